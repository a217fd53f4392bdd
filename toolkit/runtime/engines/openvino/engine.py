"""Decoding on OpenVINO's CPU plugin, with the cache as state inside the attention kernel."""

import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
import openvino as ov
from openvino import passes, preprocess

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.bundle.manifest import Architecture, Target
from toolkit.runtime.decoding.state import (
    ENCODER_TOKENS,
    DecodingState,
    Engine,
    cache_names,
    in_parts,
)
from toolkit.runtime.engines.candidates import CandidateState, read_shortlists
from toolkit.runtime.engines.cells import Cells
from toolkit.runtime.engines.openvino.compiler import (
    CompiledGraph,
    Compiler,
    cpu_settings,
    reporting_failures,
)
from toolkit.runtime.engines.openvino.memory import return_freed_memory

_MOST_CACHED_PER_ROW = 2
_STEPS_BETWEEN_RETURNS = 8
_FEW_ROWS = 8
_MASKED = np.float32(-1e30)


class OpenVinoEngine(Engine):
    def __init__(self, bundle: Bundle, target: Target, threads: int) -> None:
        self._compiler = Compiler(bundle)
        self._shape = bundle.manifest.architecture
        self._graphs = target.graphs
        self._shortlists = read_shortlists(bundle, target)
        self._threads = threads
        self._quantized = bundle.manifest.precision != "float32"
        self._opened: dict[tuple[int, str], CompiledGraph] = {}
        self._lock = threading.Lock()

    def encode(self, sources: Sequence[Sequence[int]], alone: bool = True) -> DecodingState:
        shape, graph = self._shape, partial(self.open, 1 if alone else self._threads)
        longest = max(map(len, sources))
        names = cache_names("cross", shape.decoder_layers)
        # One array, since NumPy asks for huge pages only for large ones.
        size = (len(names), len(sources), shape.heads, longest, shape.head_size)
        memory = {
            name: array.reshape(*array.shape[:2], -1, longest) if _is_source_key(name) else array
            for name, array in zip(names, np.zeros(size, np.float32), strict=True)
        }
        padding = np.full((len(sources), 1, 1, longest), _MASKED)
        for rows, tokens, lengths in in_parts(sources, 2 * ENCODER_TOKENS):
            mask = np.arange(tokens.shape[1]) < lengths[:, None]
            for name, part in graph("encoder").run({"tokens": tokens, "source_mask": mask}).items():
                memory[name][rows, :, : part.shape[2], : part.shape[3]] = part
            padding[rows, 0, 0, : tokens.shape[1]][mask] = 0
        return _State(graph, self._shortlists, sources, memory | {"source_bias": padding}, shape)

    def open(self, streams: int, part: str) -> CompiledGraph:
        """A graph, with the threads divided among `streams` batches."""
        with self._lock:
            if (streams, part) not in self._opened:
                model = _with_transposed_keys(self._compiler.read(self._graphs[part]))
                if part.startswith("decoder") and not self._shape.recurrent:
                    model = _stateful(model)
                settings = cpu_settings(self._threads, streams, self._quantized)
                self._opened[streams, part] = self._compiler.compile(model, "cpu", settings)
            return self._opened[streams, part]


def _is_source_key(name: str) -> bool:
    return name.startswith("cross.") and name.endswith(".key")


def _with_transposed_keys(model: ov.Model) -> ov.Model:
    """Pass the source's keys as [sentences, heads, size, source], or each step transposes them."""
    editor = preprocess.PrePostProcessor(model)
    for name in filter(_is_source_key, (port.any_name for port in model.inputs)):
        editor.input(name).preprocess().convert_layout([0, 1, 3, 2])
    for name in filter(_is_source_key, (port.any_name for port in model.outputs)):
        editor.output(name).postprocess().convert_layout([0, 1, 3, 2])
    return editor.build()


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


def _bucket(sentences: int) -> int:
    """The first of 1, 2, 3, 4, 6, 8, 12, 16, 24... that holds them."""
    step = 1 << max(sentences.bit_length() - 2, 0)
    return -(-sentences // step) * step


class _State(CandidateState):
    def __init__(
        self,
        graph: Callable[[str], CompiledGraph],
        shortlists: dict[str, Array],
        sources: Sequence[Sequence[int]],
        memory: dict[str, Array],
        shape: Architecture,
    ) -> None:
        super().__init__(shortlists, sources)
        self._graph, self._shape = graph, shape
        self._cells = Cells(shape, len(sources)) if shape.recurrent else None
        self._memory = memory  # each [sentences, ...]
        self._sentences = len(sources)
        self._bound = 0  # how many sentences of the memory the decoder has been given
        self._cached_rows = 0
        self._parents = np.arange(len(sources), dtype=np.int32)  # each row's row in the cache
        self._length = 0

    def select(self, rows: Ids) -> None:
        sentences = rows[:, 0] // (len(self._parents) // self._sentences)
        moved = (sentences != np.arange(len(sentences))).nonzero()[0]
        for array in self._memory.values() if len(moved) else ():
            array[moved] = array[sentences[moved]]
        self._keep_sentences(sentences)
        self._sentences, self._parents = len(sentences), self._parents[rows.ravel()]

    @cached_property
    def _decoder(self) -> ov.InferRequest:
        compiled = self._graph(self._part)
        with reporting_failures():
            decoder = compiled.take()
            decoder.reset_state()
        weakref.finalize(self, compiled.idle.put, decoder)
        return decoder

    @cached_property
    def _has_two_passes(self) -> bool:
        return all("scores" not in port.names for port in self._decoder.model_outputs)

    def _aligning_keys(self) -> Floats:
        layer, head = self._shape.alignment_head or (0, 0)
        return self._memory[f"cross.{layer}.key"][: self._sentences, head].swapaxes(1, 2)

    def _whole_head(self, hidden: Floats) -> Floats:
        return self._graph("head").run({"hidden": hidden})["scores"]

    def _run(self, tokens: Ids, feeds: dict[str, Array], outputs: Sequence[str]) -> list[Array]:
        live, new = tokens.shape
        # Each new shape compiles kernels, so finished sentences stay to fill a bucket.
        sentences = min(_bucket(self._sentences), len(self._sources))
        rows = live // self._sentences * sentences
        feeds = feeds | self._past_feeds(rows, new) | {"tokens": np.resize(tokens, (rows, new))}
        if (extra := feeds.get("extra")) is not None:
            feeds["extra"] = np.resize(extra, (rows * new, extra.shape[1]))
        if self._bound != sentences:
            feeds |= {name: array[:sentences] for name, array in self._memory.items()}
        self._length, self._bound = self._length + new, sentences
        self._parents = np.arange(live, dtype=np.int32)
        with reporting_failures():
            for name, array in feeds.items():
                self._decoder.set_tensor(name, ov.Tensor(array, shared_memory=True))
            results = self._decoder.infer(share_outputs=True)
        if rows > _FEW_ROWS and self._length % _STEPS_BETWEEN_RETURNS == 0:
            return_freed_memory()
        if self._cells:
            self._cells.keep([results[name] for name in self._cells.outputs])
        return [results[name][: len(results[name]) // rows * live] for name in outputs]

    def _past_feeds(self, rows: int, new: int) -> dict[str, Array]:
        fresh = np.arange(self._length, self._length + new)
        if self._cells:
            self._cells.select(np.resize(self._parents, rows))  # a copy of the last outputs
            return self._cells.feeds() | {"positions": fresh}
        # Resizing the cache copies it, so finished rows stay until they are half of it.
        if not rows <= self._cached_rows < _MOST_CACHED_PER_ROW * rows:
            self._cached_rows = rows
        parents = self._parents if self._length else np.arange(len(self._parents), dtype=np.int32)
        return {
            "beam_idx": np.resize(parents, self._cached_rows),
            "distances": (fresh[:, None] - np.arange(fresh[-1] + 1))[None].astype(np.int32),
        }
