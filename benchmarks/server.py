"""Keep many connections to `edgemt serve` busy, and check every answer."""

import http.client
import json
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count

from benchmarks.data import TEST, read_corpus
from benchmarks.models import MODELS
from benchmarks.process import run_module
from benchmarks.report import command_parser, cpu_name, markdown, positive
from benchmarks.systems import SYSTEMS, Edgemt


@dataclass(frozen=True)
class Exchange:
    text: str
    status: int
    translation: str | None
    seconds: float


@contextmanager
def server(flags: Sequence[str]) -> Iterator[int]:
    """Its port."""
    command = [sys.executable, "-m", "toolkit", "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert process.stderr is not None
            said = process.stderr.readline()
            if not (found := re.match(r"Serving on http://127\.0\.0\.1:(\d+)", said)):
                raise SystemExit(said)
            yield int(found[1])
        finally:
            process.terminate()
            print(process.communicate()[1], end="", file=sys.stderr)


def load(port: int, lines: Sequence[str], connections: int, seconds: float) -> list[Exchange]:
    """The lines go round. There are more than the server remembers, so each is decoded."""
    numbers, end = count(), time.monotonic() + seconds

    def converse(_: int) -> list[Exchange]:
        exchanges = []
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            while (started := time.monotonic()) < end:
                text = lines[next(numbers) % len(lines)]
                body = json.dumps({"q": text, "source": "en", "target": "de"}).encode()
                connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                translation = json.load(response).get("translatedText")
                took = time.monotonic() - started
                exchanges.append(Exchange(text, response.status, translation, took))
                time.sleep(int(response.getheader("Retry-After", "0")))
        return exchanges

    with ThreadPoolExecutor(connections) as pool:
        return [each for exchanges in pool.map(converse, range(connections)) for each in exchanges]


def main() -> None:
    parser = command_parser("server", __doc__)
    parser.add_argument("--model", help="a bundle for English to German; default: int8 t5-small")
    parser.add_argument("--connections", type=positive, default=64)
    parser.add_argument("--seconds", type=positive, default=60)
    parser.add_argument("--queue", default="64")
    parser.add_argument("--beam", default="1")
    options = parser.parse_args()
    model = options.model or Edgemt(SYSTEMS["int8"], MODELS["t5-small"], options.work).bundle.path
    flags, lines = ["--model", str(model), "--beam", options.beam], read_corpus(TEST, "en")
    with server([*flags, "--queue", options.queue]) as port:
        started = time.monotonic()
        exchanges = load(port, lines, options.connections, options.seconds)
        seconds = time.monotonic() - started

    answered = [each for each in exchanges if each.status == 200]
    texts = list({each.text for each in answered})
    reference = run_module("toolkit", ["translate", *flags, "--to", "de"], texts).lines
    expected = dict(zip(texts, reference, strict=True))
    right = sum(each.translation == expected[each.text] for each in answered)
    refused = Counter(each.status for each in exchanges)[429]
    wrong = len(exchanges) - right - refused
    waits = statistics.quantiles([each.seconds for each in answered], n=100)
    header = "connections", "`--queue`", "right", "429", "other", "answers/s", "median", "99th"
    counts = f"{options.connections}", options.queue, f"{right:,}", f"{refused:,}", f"{wrong:,}"
    speeds = f"{len(answered) / seconds:.1f}", f"{waits[49]:.2f} s", f"{waits[98]:.2f} s"
    print(f"beam {options.beam}, {TEST}, {options.seconds} s, {cpu_name()}\n")
    print(markdown(header, [(*counts, *speeds)]))
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
