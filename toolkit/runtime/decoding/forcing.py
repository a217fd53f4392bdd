"""A beam search whose results hold given phrases.

As in Post and Vilar (2018), the beam is shared among hypotheses that have come different ways
through the phrases, so one that has paid for an unlikely phrase is not pushed out by the rest.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.decoding.search import Search
from toolkit.runtime.decoding.state import NO_TOKEN, DecodingState

Phrases = tuple[tuple[int, ...], ...]  # one that must come twice is listed twice
_LAST_RESORT = 1e4  # taken from the score of a result that lacks a phrase


@dataclass(frozen=True)
class Forcing(Search):
    """Only a result that is cut short may lack a phrase. It needs at least two beams."""

    phrases: tuple[Phrases, ...]  # for each sentence

    def batch_key(self, prompt: Sequence[int]) -> Hashable:
        return replace(self, phrases=()), len(prompt)

    def joined(self, batch: Sequence[Search]) -> Search:
        own = (search.phrases[0] for search in batch if isinstance(search, Forcing))
        return replace(self, phrases=tuple(own), prefix=super().joined(batch).prefix)

    def _ranked(
        self, state: DecodingState, history: Ids, totals: Floats, at_limit: Array, sentences: Ids
    ) -> tuple[Ids, Floats, Ids]:
        width, count = totals.shape[1], self.settings.beams + 1
        rows = zip(history.tolist(), sentences.repeat(width), strict=True)
        written, ways = zip(*(_progress(row, self.phrases[n]) for row, n in rows), strict=True)
        wanted = np.full((len(ways), max(1, *map(len, ways))), NO_TOKEN)
        for row, way in zip(wanted, ways, strict=True):
            row[: len(way)] = list(way)
        at_limit = at_limit.repeat(width)
        tokens, scores = self._candidates(state, history, count, at_limit, wanted)
        # These are [rows, count + wanted].
        scores[:, count:][(wanted[:, :, None] == tokens[:, None, :count]).any(axis=2)] = -np.inf
        missing, must_end = wanted[:, 0] != NO_TOKEN, at_limit & self.settings.force_eos
        scores[(tokens == self.eos) & (missing & ~must_end)[:, None]] = -np.inf
        scores[missing & at_limit] -= _LAST_RESORT
        banks = np.array(
            [
                [done + way.get(token, 0) for token in row]
                for row, done, way in zip(tokens.tolist(), written, ways, strict=True)
            ]
        )
        scores = (scores + totals.reshape(-1, 1)).reshape(len(totals), -1)
        tokens = np.maximum(tokens, 0).reshape(scores.shape)  # a dead beam is still fed
        return tokens, scores, _in_turns(scores, banks.reshape(scores.shape))


def _progress(tokens: list[int], phrases: Phrases) -> tuple[int, dict[int, int]]:
    """How many tokens whole phrases have taken, and for each token that goes on with a missing
    phrase, how long that phrase's start then is.
    """
    text, written, ways = _as_text(tokens), 0, dict[int, int]()
    for phrase in sorted(phrases, key=len, reverse=True):
        spelled = _as_text(phrase)
        if spelled in text:
            text, written = text.replace(spelled, "\0", 1), written + len(phrase)
        else:
            start = next(n for n in reversed(range(len(phrase))) if text.endswith(spelled[:n]))
            ways[phrase[start]] = max(start + 1, ways.get(phrase[start], 0))
    return written, ways


def _as_text(tokens: Sequence[int]) -> str:
    return "".join([chr(token + 1) for token in tokens])


def _in_turns(scores: Floats, banks: Ids) -> Ids:
    """For each sentence: the best of each bank, then each one's second best, and so on."""
    ahead = (banks[:, :, None] == banks[:, None]) & (scores[:, :, None] < scores[:, None])
    return np.lexsort((-banks, ahead.sum(axis=2), np.isinf(scores)))
