"""The fused products' speed on one core, beside what that core can multiply at all."""

import ctypes
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime as ort

from benchmarks.report import command_parser, cpu_name, markdown, positive
from scripts import build_kernels as build
from toolkit.export.graphs.builder import EDGEMT, Graph
from toolkit.export.quantize.rounding import GROUP, round_columns
from toolkit.export.storage.tiles import tile_scales
from toolkit.export.storage.weights import weight_file
from toolkit.runtime.engines.fused.engine import load_kernels
from toolkit.runtime.engines.fused.library import LIBRARY, instruction_sets
from toolkit.runtime.engines.onnxruntime.sessions import session_options

_ROWS = (1, 4, 32, 128)
# A feed-forward block, repeated until the weights are as many as a decoder's.
_SHAPES = [(512, 2048), (2048, 512)] * 11
_SECONDS = 0.1

Work = Callable[[], int]  # returns its number of multiplications


def peak(isa: str, folder: Path) -> Work:
    system = build.this_system()
    assert system is not None
    path = folder / f"{isa}{LIBRARY.suffix}"
    build.compile_(system, isa, "-shared", Path(__file__).with_name("peak.c"), "-o", path)
    multiply = ctypes.CDLL(str(path)).multiply_registers
    multiply.argtypes, multiply.restype = [ctypes.c_int64, ctypes.c_char_p], ctypes.c_int64
    return partial(multiply, 100_000, ctypes.create_string_buffer(b"\x11" * 4096))


def chain(bits: int, folder: Path) -> bytes:
    """A graph of products with random weights, each fed by the one before."""
    random = np.random.default_rng(0)
    with weight_file(folder / f"{bits}.bin") as file:
        graph = Graph(file.weights, 23)
        hidden = graph.input("inputs", np.float32, ["rows", _SHAPES[0][0]])
        for index, (width, columns) in enumerate(_SHAPES):
            levels, scales = round_columns(
                random.normal(0, width**-0.5, (width, columns)).astype("f")
            )
            if bits == 4:
                levels = random.integers(256, size=(columns, width // GROUP, GROUP // 2), dtype="B")
                scales = np.full(levels.shape[:2], width**-0.5 / 4.6, np.float32)
            file.add_tiled(f"{index}.weight", levels)
            file.add(f"{index}.scales", tile_scales(levels, scales))
            weights = graph.stored(f"{index}.weight"), graph.weight(f"{index}.scales")
            hidden = graph.Linear(hidden, *weights, columns=columns, domain=EDGEMT)
    graph.output("outputs", hidden, np.float32, ["rows", _SHAPES[-1][1]])
    return graph.model().SerializeToString()


def products(graph: bytes, isa: str, folder: Path) -> list[Work]:
    setting = {"session.model_external_initializers_file_folder_path": str(folder)}
    options = session_options(1, setting)
    load_kernels(isa, options)
    session = ort.InferenceSession(graph, options)

    def run(rows: int) -> int:
        session.run(None, {"inputs": inputs[:rows]})
        return rows * sum(width * columns for width, columns in _SHAPES)

    inputs = np.random.default_rng(0).normal(size=(max(_ROWS), _SHAPES[0][0])).astype(np.float32)
    return [partial(run, rows) for rows in _ROWS]


def giga_per_second(work: Work) -> float:
    work()
    start, done = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < _SECONDS:
        done += work()
    return done / seconds / 1e9


def main() -> None:
    parser = command_parser("products", __doc__)
    parser.add_argument("--isa", nargs="+", default=instruction_sets(LIBRARY))
    parser.add_argument("--rounds", type=positive, default=9)
    options, table = parser.parse_args(), []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        graphs = {bits: chain(bits, folder) for bits in (8, 4)}
        for isa in options.isa:
            limit = peak(isa, folder)
            for bits, graph in graphs.items():
                works = [*products(graph, isa, folder), limit]
                rounds = [[*map(giga_per_second, works)] for _ in range(options.rounds)]
                cells = (f"{median(figures):.0f}" for figures in zip(*rounds, strict=True))
                share = median(figures[-2] / figures[-1] for figures in rounds)
                table.append([isa, str(bits), *cells, f"{share:.0%}"])
    header = ["path", "bits", *(f"{rows} rows" for rows in _ROWS), "peak", f"{_ROWS[-1]} / peak"]
    print(f"GMAC/s on one core of {cpu_name()}\n\n{markdown(header, table)}")


if __name__ == "__main__":
    main()
