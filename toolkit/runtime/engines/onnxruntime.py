"""Decoding on ONNX Runtime's CPU provider, with fused attention and caches updated in place."""

import threading
from collections.abc import Sequence

import numpy as np
import onnxruntime as ort

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.decoding import DecodingState, Engine, pad
from toolkit.runtime.engines.sessions import open_session, reporting_failures, session_options
from toolkit.runtime.engines.tree import TokenTree
from toolkit.runtime.manifest import Architecture, Target

_SPARE_SLOTS = 8


class OnnxRuntimeEngine(Engine):
    def __init__(self, bundle: Bundle, target: Target, threads: int) -> None:
        self._bundle = bundle
        self._shape = bundle.manifest.architecture
        self._graphs = {part: bundle.read(name) for part, name in target.graphs.items()}
        # With more threads than heads, attention would split its sums by batch size.
        self._threads = min(threads, self._shape.heads)
        self._sessions: dict[int, tuple[ort.InferenceSession, ort.InferenceSession]] = {}
        self._lock = threading.Lock()

    def encode(self, sources: Sequence[Sequence[int]], alone: bool = True) -> DecodingState:
        encoder, decoder = self._open(self._threads if alone else 1)
        tokens, lengths = pad(sources)
        with reporting_failures():
            memory = encoder.run(None, {"tokens": tokens, "lengths": lengths.astype(np.int32)})
        return _State(decoder, self._shape, memory, lengths)

    def _open(self, threads: int) -> tuple[ort.InferenceSession, ort.InferenceSession]:
        with self._lock:
            if threads not in self._sessions:
                # An encoder pool that kept spinning would take cores from the decoder's.
                self._sessions[threads] = (
                    self._session("encoder", threads, {"session.force_spinning_stop": "1"}),
                    self._session("decoder", threads, {}),
                )
            return self._sessions[threads]

    def _session(self, part: str, threads: int, config: dict[str, str]) -> ort.InferenceSession:
        options = session_options(threads, config)
        # The graphs are written in their final form.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        return open_session(self._bundle, self._graphs[part], options)


class _State(DecodingState):
    """Both caches are [2 * layers, sentences, heads, slots, head_size], keys then values."""

    def __init__(
        self, decoder: ort.InferenceSession, shape: Architecture, memory: list[Array], lengths: Ids
    ) -> None:
        self._decoder = decoder
        self._vocabulary = shape.target_vocabulary
        self._source_lengths = lengths.astype(np.int32)
        self._tree = TokenTree(len(lengths))
        sentences, heads, source, size = memory[0].shape
        slots = (len(memory), sentences, heads, source + _SPARE_SLOTS, size)
        self._own = np.empty(slots, np.float32)
        self._cross = np.empty(slots, np.float32)
        for cache, computed in zip(self._cross, memory, strict=True):
            cache[:, :, :source] = computed
        self._binding: ort.IOBinding | None = None
        self._scores = np.empty(0, np.float32)

    def advance(self, tokens: Ids) -> Floats:
        sentences, (rows, new) = len(self._source_lengths), tokens.shape
        distances = self._tree.append(new)
        self._reserve(*distances.shape[1:])
        if self._scores.size < tokens.size * self._vocabulary:
            self._scores = np.empty(tokens.size * self._vocabulary, np.float32)
        scores = self._scores[: tokens.size * self._vocabulary]
        feeds = {
            "tokens": np.ascontiguousarray(tokens).reshape(sentences, -1),
            "distances": distances,
            "last_slots": self._tree.used - 1,
            "source_lengths": self._source_lengths,
        }
        with reporting_failures():
            binding = self._binding = self._binding or self._bind_caches()
            for name, array in feeds.items():
                binding.bind_cpu_input(name, array)
            output = scores.reshape(sentences, -1, self._vocabulary)
            binding.bind_ortvalue_output("scores", ort.OrtValue.ortvalue_from_numpy(output))
            self._decoder.run_with_iobinding(binding)
        return scores.reshape(rows, new, -1)

    def select(self, rows: Ids) -> None:
        branched = self._tree.width > 1
        sentences = rows[:, 0] // self._tree.width
        self._tree.select(rows)
        if len(sentences) != len(self._source_lengths):
            self._binding = None
        self._source_lengths = self._source_lengths[sentences]
        moved = (sentences != np.arange(len(sentences))).nonzero()[0]
        if len(moved):
            for cache, lengths in (self._own, self._tree.used), (self._cross, self._source_lengths):
                slots = lengths[moved].max()
                cache[:, moved, :, :slots] = cache[:, sentences[moved], :, :slots]
        if branched:
            self._compact()

    def truncate(self, length: int) -> None:
        self._tree.truncate(length)
        self._compact()

    def _compact(self) -> None:
        sentences, sources, holes = self._tree.compact()
        self._own[:, sentences, :, holes] = self._own[:, sentences, :, sources]

    def _reserve(self, queries: int, slots: int) -> None:
        if slots > self._own.shape[3]:
            self._own = self._grown(self._own, slots * 3 // 2)
        # The kernel appends a key for each query, also in cross-attention, where it is masked.
        cross_slots = int(self._source_lengths.max()) + queries
        if cross_slots > self._cross.shape[3]:
            self._cross = self._grown(self._cross, cross_slots)

    def _grown(self, cache: Array, slots: int) -> Array:
        self._binding = None
        live = cache[:, : len(self._source_lengths)]
        grown = np.empty((*live.shape[:3], slots, live.shape[4]), cache.dtype)
        grown[:, :, :, : live.shape[3]] = live
        return grown

    def _bind_caches(self) -> ort.IOBinding:
        binding = self._decoder.io_binding()
        for kind, cache in ("own", self._own), ("cross", self._cross):
            for index, array in enumerate(cache[:, : len(self._source_lengths)]):
                value = ort.OrtValue.ortvalue_from_numpy(array)
                binding.bind_ortvalue_input(f"{kind}.{index}", value)
                binding.bind_ortvalue_output(f"{kind}.{index}.updated", value)
        return binding
