"""The engine for a quantized bundle's `fused` target."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import chain

import numpy as np
import onnxruntime as ort

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.bundle.manifest import Target
from toolkit.runtime.decoding.state import (
    NO_TOKEN,
    DecodingState,
    Engine,
    Step,
    attention_logits,
    by_position,
)
from toolkit.runtime.engines.candidates import ShortlistState, read_shortlists
from toolkit.runtime.engines.cells import Cells
from toolkit.runtime.engines.fused import library
from toolkit.runtime.engines.fused.cache import PADDING, GrowingCache, source_slots, stored_keys
from toolkit.runtime.engines.onnxruntime.sessions import Sessions, reporting_failures

ENCODER_TOKENS = 128  # at a time, so that activations stay in the core's own cache
_RANKED = ["best", "scores", "asked_scores"]


def load_kernels(instruction_set: str, options: ort.SessionOptions) -> None:
    options.add_session_config_entry("edgemt.isa", instruction_set)
    options.register_custom_ops_library(str(library.LIBRARY))


class FusedEngine(Engine):
    batch_scale = 2  # its caches are small, and each step reads all the weights

    def __init__(self, bundle: Bundle, target: Target, threads: int) -> None:
        prepare = partial(load_kernels, library.instruction_set())
        self._sessions = Sessions(bundle, target, prepare, in_place=True)
        self.shape = bundle.manifest.architecture
        self.shortlists = read_shortlists(bundle, target)
        self._threads = threads

    def encode(self, sources: Sequence[Sequence[int]], alone: bool = True) -> DecodingState:
        lengths = np.array([len(source) for source in sources], np.int32)
        tokens = np.fromiter(chain.from_iterable(sources), np.int64)
        slots = source_slots(lengths)
        positions = (slots != PADDING).nonzero()[1].copy()
        cross = None
        for sentences, span in _parts(lengths):
            feeds = {"tokens": tokens[span], "positions": positions[span]}
            with reporting_failures():
                layers = self.session("encoder", alone).run(
                    None, feeds | {"lengths": lengths[sentences]}
                )
            if cross is None:
                heads, _, record = layers[0].shape
                cross = np.empty((len(layers), heads, len(tokens), record), np.int8)
            np.stack(layers, out=cross[:, :, span])
        assert cross is not None
        return _State(self, alone, sources, tokens, cross, slots)

    def session(self, part: str, alone: bool) -> ort.InferenceSession:
        return self._sessions.get(self._threads if alone else 1, part)


def _parts(lengths: Array) -> Iterator[tuple[slice, slice]]:
    """Runs of whole sentences of about ENCODER_TOKENS, and the places of their tokens."""
    first = start = 0
    for last, end in enumerate(lengths.cumsum().tolist(), 1):
        if end - start >= ENCODER_TOKENS or last == len(lengths):
            yield slice(first, last), slice(start, end)
            first, start = last, end


class _State(ShortlistState):
    def __init__(
        self,
        engine: FusedEngine,
        alone: bool,
        sources: Sequence[Sequence[int]],
        source_tokens: Ids,
        cross: Array,
        cross_slots: Array,
    ) -> None:
        super().__init__(engine.shortlists, sources)
        self._engine, self._alone = engine, alone
        self._cross, self._cross_slots = cross, cross_slots
        # By slot. Padding finds the last.
        self._source_tokens = np.append(source_tokens, NO_TOKEN).astype(np.int32)
        self._length = 0
        self._past: Cells | GrowingCache
        if engine.shape.recurrent:
            self._past = Cells(engine.shape, len(sources))
        else:
            self._past = GrowingCache(np.empty_like(cross), len(sources))

    def advance(self, tokens: Ids) -> Floats:
        hidden = self._output("hidden", tokens)
        with reporting_failures():
            [scores] = self._engine.session("head", self._alone).run(None, {"hidden": hidden})
        return scores.reshape(*tokens.shape, -1)

    def align(self, tokens: Ids) -> Floats:
        shape = self._engine.shape
        records = self._cross[shape.alignment_head][self._cross_slots]
        keys = stored_keys(records, shape.head_size)
        return attention_logits(self._output("query", tokens), keys)

    def step(
        self, tokens: Ids, count: int = 1, banned: Ids | None = None, asked: Ids | None = None
    ) -> Step:
        shape = tokens.shape
        banned, asked = by_position(banned, shape), by_position(asked, shape)
        best, scores, extra = self._run(_RANKED, tokens, count, banned, self._with_unlisted(asked))
        return Step.shaped(shape, best, scores, extra[:, : asked.shape[1]])

    def select(self, rows: Ids) -> None:
        self._keep_sentences(rows[:, 0] // (len(self._cross_slots) // len(self._unlisted)))
        self._past.select(rows.ravel())
        self._cross_slots = self._cross_slots[rows.ravel()]

    def share(self, alone: bool) -> None:
        self._alone = alone

    @cached_property
    def _has_lexicon(self) -> bool:
        inputs = self._engine.session(self._part, self._alone).get_inputs()
        return any(port.name == "sources" for port in inputs)

    def _output(self, name: str, tokens: Ids) -> Array:
        nothing = by_position(None, tokens.shape)
        return self._run([name], tokens, 1, nothing, nothing)[0]

    def _run(
        self, outputs: list[str], tokens: Ids, count: int, banned: Ids, asked: Ids
    ) -> list[Array]:
        past, (rows, new) = self._past, tokens.shape
        session = self._engine.session(self._part, self._alone)
        feeds = {
            "tokens": tokens.ravel(),
            "positions": np.arange(rows * new) % new + self._length,
            "cross": self._cross,
            "cross_slots": self._cross_slots,
            "count": np.array([count]),
            "banned": banned,
            "asked": asked,
        }
        if self._has_lexicon:
            feeds["sources"] = self._source_tokens[self._cross_slots]
        self._length += new
        with reporting_failures():
            if isinstance(past, GrowingCache):
                past.append(new)
                return session.run(outputs, feeds | past.feeds())
            results = session.run(outputs + past.outputs, feeds | past.feeds())
        past.keep(results[len(outputs) :])
        return results[: len(outputs)]
