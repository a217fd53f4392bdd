"""What a format hands over to be translated: text, with marks where its markup stands."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import Any


class Kind(Enum):
    OPEN = auto()  # with the CLOSE of the same name, it follows the words that it is around
    CLOSE = auto()
    WORD = auto()  # takes a word's place, as code or a placeholder does
    POINT = auto()  # stands beside a word, as a footnote's number does
    WRAP = auto()  # a line's end that only counts as a space; dropped if there is no room for it
    BREAK = auto()  # a line's end that shows; it ends a sentence, unless a small letter follows
    WALL = auto()  # nothing moves past it


@dataclass(frozen=True, eq=False)
class Mark:
    """`value` is the format's own. Words or points that share a name keep their order."""

    kind: Kind
    value: Any = ""
    name: str = ""


Part = str | Mark


@dataclass(frozen=True, eq=False, slots=True)
class Segment:
    parts: list[Part]
    place: str  # for messages, as in "line 3"
    plain: bool = False  # one line with no markup, which the translator gets as it is


def is_kind(part: Part, *kinds: Kind) -> bool:
    return isinstance(part, Mark) and part.kind in kinds


def has_words(part: Part) -> bool:
    return any(map(str.isalnum, part)) if isinstance(part, str) else part.kind is Kind.WORD


def text_of(parts: Iterable[Part]) -> str:
    return "".join(part for part in parts if isinstance(part, str))


def merged(parts: Iterable[Part]) -> list[Part]:
    """With no empty text, and none next to other text."""
    result: list[Part] = []
    for is_text, group in groupby(filter(None, parts), lambda part: isinstance(part, str)):
        run = list(group)
        result += [text_of(run)] if is_text else run
    return result


def lift(text: str, pattern: re.Pattern[str], mark: Callable[[re.Match[str]], Part]) -> list[Part]:
    """Text with a mark in the place of each match."""
    parts: list[Part] = []
    done = 0
    for match in pattern.finditer(text):
        parts += text[done : match.start()], mark(match)
        done = match.end()
    return merged([*parts, text[done:]])


def written(parts: Iterable[Part], escape: Callable[[str], str]) -> str:
    """For formats whose marks hold their own source text."""
    return "".join(escape(part) if isinstance(part, str) else part.value for part in parts)


def partners(parts: Iterable[Part]) -> dict[Mark, Mark]:
    """Each OPEN that is closed, and its CLOSE. The pairs are well nested."""
    pairs: dict[Mark, Mark] = {}
    stack: list[Mark] = []
    depths: dict[str, list[int]] = {}
    for part in parts:
        if isinstance(part, str):
            continue
        if part.kind is Kind.OPEN:
            depths.setdefault(part.name, []).append(len(stack))
            stack.append(part)
        elif part.kind is Kind.CLOSE and depths.get(part.name):
            depth = depths[part.name][-1]
            pairs[stack[depth]] = part
            while len(stack) > depth:
                depths[stack.pop().name].pop()
    return pairs


Edit = tuple[int, int, str]


def spliced(text: str, edits: Iterable[Edit]) -> str:
    """Everything outside the edits stays as the author wrote it."""

    def pieces() -> Iterator[str]:
        done = 0
        for start, end, new in sorted(edits):
            yield from (text[done:start], new)
            done = end
        yield text[done:]

    return "".join(pieces())


class Place(str):
    """A line's name. An update tells by its `offset` in the text which entry a segment is of."""

    offset = 0


def line_namer(text: str) -> Callable[[int], Place]:
    starts = array("q", (match.end() for match in re.finditer("\n", text)))

    def place_at(offset: int) -> Place:
        place = Place(f"line {bisect_right(starts, offset) + 1}")
        place.offset = offset
        return place

    return place_at
