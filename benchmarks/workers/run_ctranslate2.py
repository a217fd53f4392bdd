"""Translate standard input with CTranslate2 alone, or time each line. The argument is JSON."""

import json
import sys

import ctranslate2
from sentencepiece import SentencePieceProcessor


def main() -> None:
    job = json.loads(sys.argv[1])
    translator = ctranslate2.Translator(job["folder"], compute_type="int8", **job["threads"])
    pieces = [SentencePieceProcessor(model_file=path) for path in job["tokenizers"]]
    source, target = pieces[0], pieces[-1]

    def translate(lines: list[str]) -> list[str]:
        encoded = source.encode([job["prefix"] + line for line in lines], out_type=str)
        # translate_batch sorts by length, cuts batches and hands them to its workers.
        results = translator.translate_batch([[*row, "</s>"] for row in encoded], **job["search"])
        return [target.decode_pieces(result.hypotheses[0]) for result in results]

    lines = [line.decode().removesuffix("\n") for line in sys.stdin.buffer]
    if job["latency"]:
        from benchmarks.workers.latency import seconds_each

        print(seconds_each(lambda line: translate([line]), lines))
    else:
        sys.stdout.buffer.write("".join(f"{line}\n" for line in translate(lines)).encode())


if __name__ == "__main__":
    main()
