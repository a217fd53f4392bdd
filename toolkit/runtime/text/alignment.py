"""Find the words of a translation that stand for some words of its source.

Words that were copied are found as they are. For others, the model scores the translation again
with those words left out of the source: what became unlikely came from them. That needs no
attention weights, so it works on every engine.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import regex

from toolkit.runtime.arrays import Floats
from toolkit.runtime.text.scripts import UNSPACED

Range = tuple[int, int]

UNIT = regex.compile(rf"[0-9]++(?:[.,:][0-9]++)++|(?:(?![{UNSPACED}])\w)++|\S\p{{M}}*+")
_COPY_BONUS = 4  # in nats; a name's later words are likely whatever the source says


class Aligner:
    """`score` gives, for a source, the log-probability of each of the translation's tokens, whose
    text ends at `token_ends()`. No range in `whole` is ever parted.
    """

    def __init__(
        self,
        source: str,
        target: str,
        score: Callable[[str], Floats],
        token_ends: Callable[[], Sequence[int]],
        whole: Sequence[Range] = (),
    ) -> None:
        self.source, self.target = source, target
        self._score, self._token_ends = score, token_ends
        rest = target
        for start, end in whole:
            rest = rest[:start] + " " * (end - start) + rest[end:]
        self.units = sorted([*whole, *(unit.span() for unit in UNIT.finditer(rest))])

    def locate(self, start: int, end: int, free: Sequence[Range]) -> Range | None:
        """The best run of adjacent `free` units for this range of the source."""
        touched = [u for u in UNIT.finditer(self.source) if u.start() < end and u.end() > start]
        if not free or not touched:
            return None
        start, end = touched[0].start(), touched[-1].end()
        if copy := self._copy(start, end, free):
            return copy
        drops = self._plain_scores - self._score(self.source[:start] + self.source[end:])
        gains = np.bincount(self._unit_of_token, np.maximum(drops, 0), len(self.units))
        words = {unit[0].casefold() for unit in touched if unit[0][0].isalnum()}
        copied = [self.target[a:b].casefold() in words for a, b in self.units]
        gains += _COPY_BONUS * (np.array(copied) & (gains > 0.1))
        allowed = np.array([unit in free for unit in self.units])
        gains -= gains[allowed].max() * 0.4 / len(touched) ** 0.7
        first, last = _best_run(np.where(allowed, gains, -np.inf), 2 * len(touched) + 1)
        return self.units[first][0], self.units[last][1]

    def _copy(self, start: int, end: int, free: Sequence[Range]) -> Range | None:
        pattern = regex.compile(
            rf"(?<![\w--[{UNSPACED}]]){regex.escape(self.source[start:end])}(?![\w--[{UNSPACED}]])",
            regex.V1 | regex.IGNORECASE,
            cache_pattern=False,
        )
        ours = [found.start() for found in pattern.finditer(self.source)]
        theirs = [found.span() for found in pattern.finditer(self.target)]
        if start not in ours or len(ours) != len(theirs):
            return None
        first, last = theirs[ours.index(start)]
        covered = [unit for unit in self.units if unit[0] < last and unit[1] > first]
        return (covered[0][0], covered[-1][1]) if set(covered) <= set(free) else None

    @cached_property
    def _plain_scores(self) -> Floats:
        return self._score(self.source)

    @cached_property
    def _unit_of_token(self) -> list[int]:
        ends = [end for _, end in self.units]
        return [min(bisect_right(ends, end - 1), len(ends) - 1) for end in self._token_ends()]


def _best_run(gains: np.ndarray, longest: int) -> Range:
    """The first and last index of the run with the greatest sum."""
    runs = ((a, b) for a in range(len(gains)) for b in range(a, min(a + longest, len(gains))))
    return max(runs, key=lambda run: gains[run[0] : run[1] + 1].sum())
