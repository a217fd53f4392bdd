"""Decoding on OpenVINO's CPU plugin, with the cache as state inside the attention kernel."""

import threading
import weakref
from collections.abc import Sequence

import numpy as np
import openvino as ov
from openvino import passes

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.decoding import DecodingState, Engine, pad
from toolkit.runtime.engines.compiled import Compiled, Compiler, cpu_settings, reporting_failures
from toolkit.runtime.manifest import Target

_MOST_CACHED_PER_ROW = 1.5
_FORGOTTEN = 1 << 20  # a position in every token's future
_MASKED = np.float32(-1e30)


class OpenVinoEngine(Engine):
    def __init__(self, bundle: Bundle, target: Target, threads: int) -> None:
        self._compiler = Compiler(bundle)
        self._graphs = target.graphs
        self._threads = threads
        self._quantized = bundle.manifest.precision != "float32"
        self._opened: dict[int, tuple[Compiled, Compiled]] = {}
        self._lock = threading.Lock()

    def encode(self, sources: Sequence[Sequence[int]], alone: bool = True) -> DecodingState:
        encoders, decoders = self.open(1 if alone else self._threads)
        tokens, lengths = pad(sources)
        mask = np.arange(tokens.shape[1]) < lengths[:, None]
        memory = encoders.run({"tokens": tokens, "source_mask": mask})
        with reporting_failures():
            decoder = decoders.take()
            decoder.reset_state()
        state = _State(decoder, memory, np.where(mask, 0, _MASKED)[:, None, None])
        weakref.finalize(state, decoders.idle.put, decoder)
        return state

    def open(self, streams: int) -> tuple[Compiled, Compiled]:
        """The encoder and decoder, with the threads divided among `streams` batches."""
        with self._lock:
            if streams not in self._opened:
                settings = cpu_settings(self._threads, streams, self._quantized)
                encoder = self._compiler.read(self._graphs["encoder"])
                decoder = _stateful(self._compiler.read(self._graphs["decoder"]))
                self._opened[streams] = (
                    self._compiler.compile(encoder, "cpu", settings),
                    self._compiler.compile(decoder, "cpu", settings),
                )
            return self._opened[streams]


def _stateful(decoder: ov.Model) -> ov.Model:
    """Turn each `past` input and `present` output into one variable that starts empty."""
    names = (port.any_name for port in decoder.inputs)
    pairs = {name: name.replace("past", "present") for name in names if name.startswith("past.")}
    manager = passes.Manager()
    manager.register_pass(passes.MakeStateful(pairs))
    manager.run_passes(decoder)
    ops = ov.opset13
    rows = ops.shape_of(decoder.input("beam_idx"))
    for node in decoder.get_ops():
        if node.get_type_name() == "ReadValue":
            _, heads, _, size = node.get_output_partial_shape(0)
            empty = np.array([heads.get_length(), 0, size.get_length()], np.int64)
            shape = ops.concat([rows, ops.constant(empty)], 0)
            node.set_arguments([ops.broadcast(ops.constant(np.float32(0)), shape)])
    decoder.validate_nodes_and_infer_types()
    return decoder


class _State(DecodingState):
    def __init__(self, decoder: ov.InferRequest, memory: dict[str, Array], padding: Array) -> None:
        self._decoder = decoder
        self._source = memory | {"source_bias": padding}  # each [sentences, ...]
        self._sentences = len(padding)
        self._bound = False
        self._cached_rows = 0
        self._parents = np.arange(len(padding), dtype=np.int32)  # each row's row in the cache
        # The cache cannot shrink, so truncating hides its slots.
        self._positions = np.empty(0, np.int32)
        self._length = 0

    def advance(self, tokens: Ids) -> Floats:
        rows, new = tokens.shape
        fresh = np.arange(self._length, self._length + new, dtype=np.int32)
        own_rows = np.arange(rows, dtype=np.int32)
        # Resizing the cache copies it, so finished rows stay until they are a good part of it.
        if not rows <= self._cached_rows < _MOST_CACHED_PER_ROW * rows:
            self._cached_rows = rows
        parents = self._parents if len(self._positions) else own_rows
        feeds = {
            "tokens": np.array(tokens, order="C"),
            "beam_idx": np.resize(parents, self._cached_rows),
        }
        self._positions = np.concatenate([self._positions, fresh])
        feeds["distances"] = (fresh[:, None] - self._positions)[None]
        if not self._bound:
            feeds |= {name: array[: self._sentences] for name, array in self._source.items()}
        self._length, self._parents, self._bound = self._length + new, own_rows, True
        with reporting_failures():
            for name, array in feeds.items():
                self._decoder.set_tensor(name, ov.Tensor(array, shared_memory=True))
            return self._decoder.infer(share_outputs=True)[0]

    def select(self, rows: Ids) -> None:
        sentences = rows[:, 0] // (len(self._parents) // self._sentences)
        moved = (sentences != np.arange(len(sentences))).nonzero()[0]
        for array in self._source.values() if len(moved) else ():
            array[moved] = array[sentences[moved]]
        self._bound &= len(sentences) == self._sentences
        self._sentences, self._parents = len(sentences), self._parents[rows.ravel()]

    def truncate(self, length: int) -> None:
        self._length = min(self._length, length)
        self._positions[self._positions >= length] = _FORGOTTEN
