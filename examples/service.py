"""An asyncio service that answers each line it is sent with a line of JSON.

    python examples/service.py MODEL --to de --port 8500
    echo "Good morning." | nc -N 127.0.0.1 8500

Lines from different clients share batches.
"""

import argparse
import asyncio
import json
from contextlib import closing, suppress

from toolkit import EdgemtError, Translator


async def serve(translator: Translator, options: argparse.Namespace) -> None:
    async def answer(line: bytes) -> dict[str, str]:
        try:
            translation = await translator.translate_async(
                line.decode().strip(), source=options.source, target=options.target, timeout=30
            )
        except (EdgemtError, UnicodeError) as error:
            return {"error": str(error)}
        return {"translation": translation}

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError):
            try:
                async for line in reader:
                    writer.write(json.dumps(await answer(line)).encode() + b"\n")
                    await writer.drain()
            except ValueError:
                writer.write(b'{"error": "a line may have at most 64 KiB"}\n')

    server = await asyncio.start_server(attend, "127.0.0.1", options.port)
    print("Listening on port", server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--from", dest="source")
    parser.add_argument("--to", dest="target")
    parser.add_argument("--port", type=int, default=8500)
    options = parser.parse_args()
    with Translator(options.model) as translator, suppress(KeyboardInterrupt):
        asyncio.run(serve(translator, options))


if __name__ == "__main__":
    main()
