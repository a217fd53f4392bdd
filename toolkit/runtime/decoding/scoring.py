"""Searches that follow given tokens, to learn what the model makes of them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from toolkit.runtime.arrays import Floats, Ids
from toolkit.runtime.bundle.manifest import Generation
from toolkit.runtime.decoding.search import (
    POSITIONS_AT_ONCE,
    Hypothesis,
    Prompts,
    Search,
    Watcher,
    log_sum,
    survivors,
)
from toolkit.runtime.decoding.state import NO_TOKEN, DecodingState, pad

_SCORED_AT_ONCE = 4  # tokens of a row, each of which takes as much memory as a beam


@dataclass(frozen=True)
class Scoring(Search):
    """A search whose whole path is its prompt. It tells how likely each of those tokens is."""

    settings: Generation = field(default_factory=Generation)
    eos: int = NO_TOKEN

    def batch_key(self, prompt: Sequence[int]) -> Hashable:
        return self

    def run(
        self,
        state: DecodingState,
        prompts: Prompts,
        limits: Sequence[int],
        watch: Watcher = lambda sentences, tokens: None,
    ) -> list[list[Hypothesis]]:
        """Prompts may differ in length. Each starts with the start token, which has no score."""
        scores = np.zeros((len(prompts), max(map(len, prompts))), np.float32)
        for sentences, places, part in self._parts(state, prompts, watch):
            scores[sentences, places] = self._scores(state, part, sentences)
        kept = (row[1 : len(prompt)].tolist() for row, prompt in zip(scores, prompts, strict=True))
        return [
            [Hypothesis(tuple(prompt[1:]), sum(row) / max(len(row), 1), False, tuple(row))]
            for prompt, row in zip(prompts, kept, strict=True)
        ]

    def _parts(
        self, state: DecodingState, prompts: Prompts, watch: Watcher
    ) -> Iterator[tuple[Ids, slice, Ids]]:
        """The sentences still in the state, some places, and the tokens there and one before."""
        tokens, lengths = pad([*prompts])
        sentences, start = np.arange(len(tokens)), 1
        while len(keep := survivors(lengths[sentences] <= start)):
            state.select(keep[:, None])
            sentences = sentences[keep]
            end = min(start + self._at_once(len(sentences)), lengths[sentences].max())
            yield sentences, slice(start, end), tokens[sentences, start - 1 : end]
            watch(sentences, tokens[sentences, start:end])
            start = end

    def _at_once(self, rows: int) -> int:
        return _SCORED_AT_ONCE

    def _scores(self, state: DecodingState, tokens: Ids, sentences: Ids) -> Floats:
        """Of all but the first of [rows, 1 + new] tokens."""
        return state.step(tokens[:, :-1], asked=tokens[:, 1:, None]).asked[:, :, 0]


@dataclass(frozen=True)
class ExactScoring(Scoring):
    """Over the whole vocabulary, where a head in two passes would take only its candidates.

    A prompt may end in NO_TOKEN, which stands for any of the sentence's `endings`.
    """

    endings: tuple[Ids | None, ...] = field(default=(None,), compare=False)

    def joined(self, batch: Sequence[Search]) -> Search:
        own = (search.endings[0] for search in batch if isinstance(search, ExactScoring))
        return replace(self, endings=tuple(own))

    def _at_once(self, rows: int) -> int:
        return max(1, POSITIONS_AT_ONCE // rows)

    def _scores(self, state: DecodingState, tokens: Ids, sentences: Ids) -> Floats:
        every, asked = state.advance(np.maximum(tokens[:, :-1], 0)), tokens[:, 1:]
        scores = np.take_along_axis(every, asked[:, :, None], axis=2)[:, :, 0]
        for row, place in np.argwhere(asked == NO_TOKEN):
            scores[row, place] = log_sum(every[row, place, self.endings[sentences[row]]])
        return scores


@dataclass(frozen=True)
class Aligning(Scoring):
    """For a model with a head that aligns words.

    Its result's `attention` is [tokens, n]: that head's logits as each token was written. Only as
    many columns count as the source has tokens.
    """

    def run(
        self,
        state: DecodingState,
        prompts: Prompts,
        limits: Sequence[int],
        watch: Watcher = lambda sentences, tokens: None,
    ) -> list[list[Hypothesis]]:
        found: list[list[Floats]] = [[] for _ in prompts]
        for sentences, _, part in self._parts(state, prompts, watch):
            for sentence, logits in zip(sentences, state.align(part[:, :-1]), strict=True):
                found[sentence].append(logits)
        results = []
        for prompt, parts in zip(prompts, found, strict=True):
            width = min(part.shape[1] for part in parts)
            attention = np.vstack([part[:, :width] for part in parts])[: len(prompt) - 1]
            results.append([Hypothesis(tuple(prompt[1:]), 0, False, attention=attention)])
        return results
