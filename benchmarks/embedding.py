"""One Translator in a long-lived app: many callers, and memory over time, with int8 t5-small."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks.bundles import build_bundle
from benchmarks.data import TEST, read_corpus, spread
from benchmarks.report import command_parser, cpu_name, markdown, positive, share_identical
from toolkit import Translator

Rows = list[tuple[str, str]]

CALLS, CYCLES = 10_000, 50


def callers(model: Path, engine: str, lines: Sequence[str]) -> Rows:
    def run(count: int) -> tuple[list[str], float]:
        """A new translator, since one remembers its latest sentences."""
        with Translator(model, engine=engine) as translator:
            _call(translator, ["Good morning."], 1)
            _call(translator, [f"Room {number} is free." for number in range(32)], 32)
            started = time.perf_counter()
            return _call(translator, lines, count), len(lines) / (time.perf_counter() - started)

    (alone, single), (eight, _), (_, many) = map(run, (1, 8, 32))
    return [
        ("8 threads: results identical to one thread's", f"{share_identical(eight, alone):.1%}"),
        ("1 caller, lines/s", f"{single:.1f}"),
        ("32 callers, lines/s", f"{many:.1f} ({many / single:.2f}×)"),
    ]


def calls(model: Path, engine: str, lines: Sequence[str]) -> Rows:
    sizes, mapped = [], []
    with Translator(model, engine=engine) as translator:
        for start in range(0, CALLS, CALLS // 10):
            texts = [f"Room {n} is free." for n in range(start, start + CALLS // 10)]
            _call(translator, texts, 32)
            sizes.append(_resident())
            mapped.append(f"{getattr(psutil.Process().memory_info(), 'shared', 0) / 2**20:.0f}")
    return [
        ("MiB after each 1,000 calls", ", ".join(sizes)),
        ("of which pages of mapped files, on Linux", ", ".join(mapped)),
    ]


def cycles(model: Path, engine: str, lines: Sequence[str]) -> Rows:
    sizes = []
    for _ in range(CYCLES):
        with Translator(model, engine=engine) as translator:
            translator.translate(lines[0], target="de", beam=1)
            loaded = _resident()
        sizes.append(_resident())
    return [
        ("MiB after closing: cycle 1, then each tenth", ", ".join([sizes[0], *sizes[9::10]])),
        ("MiB before the last closing", loaded),
    ]


def _call(translator: Translator, texts: Iterable[str], threads: int) -> list[str]:
    with ThreadPoolExecutor(threads) as pool:
        return [*pool.map(lambda text: translator.translate(text, target="de", beam=1), texts)]


def _resident() -> str:
    return f"{psutil.Process().memory_info().rss / 2**20:.0f}"


MEASURES: dict[str, Callable[[Path, str, Sequence[str]], Rows]] = {
    measure.__name__: measure for measure in (callers, calls, cycles)
}


def main() -> None:
    parser = command_parser("embedding", __doc__)
    parser.add_argument("--measures", choices=MEASURES, nargs="+", default=list(MEASURES))
    parser.add_argument("--engine", choices=["onnxruntime", "openvino"], default="onnxruntime")
    parser.add_argument("--lines", type=positive, default=256, help="evenly spaced")
    parser.add_argument("--bundle", type=Path, help="in place of t5-small; English to German")
    options = parser.parse_args()
    flags = ["--engine", "openvino"] if options.engine == "openvino" else []
    work = options.work / "t5-small"
    model = options.bundle or build_bundle("google-t5/t5-small", work, [], flags).path
    lines, rows = spread(read_corpus(TEST, "en"), options.lines), []
    for name in options.measures:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            rows += fresh.submit(MEASURES[name], model, options.engine, lines).result()
    print(f"{options.engine}, greedy, {cpu_name()}\n\n{markdown(['', ''], rows)}")


if __name__ == "__main__":
    main()
