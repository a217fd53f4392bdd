"""Decoding with ONNX Runtime's stock operators: float bundles, and any that lack the kernels."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
import onnxruntime as ort

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.bundle.manifest import FUSED, Target
from toolkit.runtime.decoding.state import ENCODER_TOKENS, DecodingState, Engine, in_parts
from toolkit.runtime.engines.candidates import TWO_PASS_OUTPUTS, CandidateState, read_shortlists
from toolkit.runtime.engines.onnxruntime.sessions import Sessions, reporting_failures
from toolkit.runtime.engines.onnxruntime.tree import TokenTree

_SPARE_SLOTS = 8


class OnnxRuntimeEngine(Engine):
    def __init__(self, bundle: Bundle, target: Target, threads: int) -> None:
        self._shape = shape = bundle.manifest.architecture
        tiled = FUSED in bundle.manifest.targets

        def prepare(options: ort.SessionOptions) -> None:
            if tiled:  # so that the matrices are put back in order once, and not at each step
                options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC

        self._sessions = Sessions(bundle, target, prepare)
        self._shortlists = read_shortlists(bundle, target)
        # With more threads than heads, attention would split its sums by batch size.
        self._threads = min(threads, shape.heads)

    def encode(self, sources: Sequence[Sequence[int]], alone: bool = True) -> DecodingState:
        shape, session = self._shape, partial(self._sessions.get, self._threads if alone else 1)
        longest = max(map(len, sources))
        slots = (len(sources), shape.heads, longest + _SPARE_SLOTS, shape.head_size)
        encoder = session("encoder")
        # Bundles from before the fused kernels have int8 caches.
        dtype = np.int8 if encoder.get_outputs()[0].type == "tensor(int8)" else np.float32
        cross = np.empty((2 * shape.decoder_layers, *slots), dtype)
        for rows, tokens, lengths in in_parts(sources, ENCODER_TOKENS):
            feeds = {"tokens": tokens, "lengths": lengths.astype(np.int32)}
            with reporting_failures():
                memory = encoder.run(None, feeds)
            for cache, computed in zip(cross, memory, strict=True):
                cache[rows, :, : tokens.shape[1]] = computed
        return _State(session, self._shortlists, sources, cross, shape.target_vocabulary)


class _State(CandidateState):
    """Both caches are [2 * layers, sentences, heads, slots, head_size], keys then values."""

    def __init__(
        self,
        session: Callable[[str], ort.InferenceSession],
        shortlists: dict[str, Array],
        sources: Sequence[Sequence[int]],
        cross: Array,
        vocabulary: int,
    ) -> None:
        super().__init__(shortlists, sources)
        self._session, self._vocabulary = session, vocabulary
        self._source_lengths = np.array([len(source) for source in sources], np.int32)
        self._tree = TokenTree(len(sources))
        self._past, self._cross = np.empty_like(cross), cross
        self._binding: ort.IOBinding | None = None
        self._scores = np.empty(0, np.float32)

    def select(self, rows: Ids) -> None:
        branched = self._tree.width > 1
        sentences = rows[:, 0] // self._tree.width
        self._tree.select(rows)
        if len(sentences) != len(self._source_lengths):
            self._binding = None
        self._source_lengths = self._source_lengths[sentences]
        self._keep_sentences(sentences)
        moved = (sentences != np.arange(len(sentences))).nonzero()[0]
        if len(moved):
            for cache, lengths in (
                (self._past, self._tree.used),
                (self._cross, self._source_lengths),
            ):
                slots = lengths[moved].max()
                cache[:, moved, :, :slots] = cache[:, sentences[moved], :, :slots]
        if branched:
            self._compact()

    @cached_property
    def _decoder(self) -> ort.InferenceSession:
        return self._session(self._part)

    @cached_property
    def _has_two_passes(self) -> bool:
        return all(output.name != "scores" for output in self._decoder.get_outputs())

    def _one_pass(self, tokens: Ids) -> Floats:
        size = tokens.size * self._vocabulary
        if self._scores.size < size:
            self._scores = np.empty(size, np.float32)
        scores = self._scores[:size].reshape(len(self._source_lengths), -1, self._vocabulary)
        with reporting_failures():
            binding = self._bind(tokens, {})
            binding.bind_ortvalue_output("scores", ort.OrtValue.ortvalue_from_numpy(scores))
            self._decoder.run_with_iobinding(binding)
        return scores

    def _whole_head(self, hidden: Floats) -> Floats:
        with reporting_failures():
            return np.asarray(self._session("head").run(None, {"hidden": hidden})[0])

    def _two_passes(self, tokens: Ids, feeds: dict[str, Array]) -> list[Array]:
        with reporting_failures():
            binding = self._bind(tokens, feeds)
            for name in TWO_PASS_OUTPUTS:
                binding.bind_output(name)
            self._decoder.run_with_iobinding(binding)
            outputs = binding.get_outputs_as_ortvaluevector()
            first = len(outputs) - len(TWO_PASS_OUTPUTS)
            return [outputs[index].numpy().copy() for index in range(first, len(outputs))]

    def _bind(self, tokens: Ids, feeds: dict[str, Array]) -> ort.IOBinding:
        """Make room for [rows, new] tokens, and bind the decoder's inputs."""
        distances = self._tree.append(tokens.shape[1])
        self._reserve(*distances.shape[1:])
        # The binding does not keep its inputs alive.
        self._feeds = feeds | {
            "tokens": np.ascontiguousarray(tokens).reshape(len(distances), -1),
            "distances": distances,
            "last_slots": self._tree.used - 1,
            "source_lengths": self._source_lengths,
        }
        binding = self._binding = self._binding or self._bind_caches()
        for name, array in self._feeds.items():
            binding.bind_cpu_input(name, array)
        return binding

    def _compact(self) -> None:
        sentences, sources, holes = self._tree.compact()
        self._past[:, sentences, :, holes] = self._past[:, sentences, :, sources]

    def _reserve(self, queries: int, slots: int) -> None:
        if slots > self._past.shape[3]:
            self._past = self._grown(self._past, slots * 3 // 2)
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
        for kind, cache in ("own", self._past), ("cross", self._cross):
            for index, array in enumerate(cache[:, : len(self._source_lengths)]):
                value = ort.OrtValue.ortvalue_from_numpy(array)
                binding.bind_ortvalue_input(f"{kind}.{index}", value)
                binding.bind_ortvalue_output(f"{kind}.{index}.updated", value)
        return binding
