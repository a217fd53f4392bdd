"""A segment as the one line of text that a translator takes, and its translation as parts again.

The runtime keeps `<g1>…</g1>` on the matching words, `<x1/>` beside them and `{c1}` among them,
and moves nothing past a tab. So no format's own markup reaches it, and nothing that a model
writes is ever taken for markup.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from toolkit.documents.addresses import Addresses
from toolkit.documents.layout import ends_sentence, joint, shown, spread
from toolkit.documents.segments import Kind, Mark, Part, has_words, is_kind, lift, merged, partners

_TAG = re.compile(r"</?g[0-9]+>|<x[0-9]+/>|\{c[0-9]+\}")
_LINE_ENDS = re.compile(r"[\t\n\r]")
_LITERAL, _GAP = "literal text", "gap"  # marks that are made here, and that no format sees
_BETWEEN_ITEMS = re.compile(r"[\s|·•/]*")


class Tagged:
    def __init__(self, parts: Sequence[Part]) -> None:
        self._addresses = Addresses(parts)
        parts = self._addresses.parts
        self._pairs = partners(parts)
        self._paired = {*self._pairs, *self._pairs.values()}
        self._marks: dict[str, Mark] = {}
        self._walls: list[Mark] = []
        # For each stretch between walls: its lines, and the marks that ended them.
        self._stretches: list[tuple[list[str], list[Mark]]] = [([], [])]
        self._parts = merged(self._in_one_line(_set_apart(_outside_words(parts))))
        self.text = "".join(self._tags())

    def restore(self, translation: str) -> list[Part] | None:
        """None unless every mark is there once, in an order that keeps the document sound."""
        if Counter(_TAG.findall(translation)) != Counter(self._marks.keys()):
            return None
        parts = lift(one_line(translation.replace("\t", "")), _TAG, lambda tag: self._marks[tag[0]])
        parts = self._addresses.gathered(_points_in_order(parts, self._parts))
        if self._outline(parts) != self._outline(self._parts):
            return None
        result: list[Part] = []
        walls, stretches, start = set(self._walls), iter(self._stretches), 0
        for end in [*(n for n, part in enumerate(parts) if part in walls), len(parts)]:
            if (lines := _in_lines(parts[start:end], *next(stretches))) is None:
                return None
            result += *lines, *parts[end : end + 1]
            start = end + 1
        return merged(
            part.value if isinstance(part, Mark) and part.name in (_LITERAL, _GAP) else part
            for part in self._addresses.restored(result)
        )

    def _in_one_line(self, parts: list[Part]) -> Iterator[Part]:
        """Line ends inside a sentence become spaces, and the others walls."""
        line: list[Part] = []
        worded = False
        for part, following in zip(parts, self._next_words(parts), strict=True):
            lines, ends = self._stretches[-1]
            if isinstance(part, str):
                line += lift(one_line(part), _TAG, lambda tag: Mark(Kind.WORD, tag[0], _LITERAL))
                worded |= has_words(part)
                continue
            inside = bool(following) and (worded or bool(lines))
            flows = part.kind is Kind.WRAP or (
                part.kind is Kind.BREAK
                and worded
                and following[:1].islower()
                and not ends_sentence(shown(line))
            )
            if inside and flows:
                yield from line
                yield joint(shown(line), following)
                if worded:
                    lines.append(shown(line))
                    ends.append(part)
                line, worded = [], False
            elif part.kind is Kind.WRAP or self._is_wall(part):
                yield from (*line, part)
                lines.append(shown(line))
                self._walls.append(part)
                self._stretches.append(([], []))
                line, worded = [], False
            else:
                line.append(part)
                worded |= has_words(part)
        self._stretches[-1][0].append(shown(line))
        yield from line

    def _next_words(self, parts: list[Part]) -> list[str]:
        """For each part, the next text with words in it before a wall."""

        def step(following: str, part: Part) -> str:
            if has_words(part):
                return shown([part]).lstrip()
            return "" if isinstance(part, Mark) and self._is_wall(part) else following

        return list(accumulate(reversed(parts), step, initial=""))[-2::-1]

    def _is_wall(self, mark: Mark) -> bool:
        alone = is_kind(mark, Kind.OPEN, Kind.CLOSE) and mark not in self._paired
        return alone or is_kind(mark, Kind.BREAK, Kind.WALL)

    def _tags(self) -> Iterator[str]:
        walls, closings = set(self._walls), {}
        for part in self._parts:
            if isinstance(part, str):
                yield part
                continue
            number = len(self._marks) + 1
            if part in self._pairs:
                tag, closings[self._pairs[part]] = f"<g{number}>", f"</g{number}>"
            elif part in closings:
                tag = closings[part]
            else:
                tag = f"{{c{number}}}" if part.kind is Kind.WORD else f"<x{number}/>"
            self._marks[tag] = part
            yield f"\t{tag}\t" if part in walls else tag

    def _outline(self, parts: list[Part]) -> object:
        """What must hold of a translation: pairs, their nesting, and the order of some marks."""
        closings, walls = {close: open_ for open_, close in self._pairs.items()}, set(self._walls)
        facts: dict[Mark, object] = {}
        ordered: dict[str, list[Mark]] = defaultdict(list)
        stack: list[tuple[Mark, int]] = []
        seen = walls_seen = seen_at_wall = 0
        for part in parts:
            seen += bool(part.strip()) if isinstance(part, str) else part.kind is Kind.WORD
            if isinstance(part, str):
                continue
            parent = stack[-1][0] if stack else None
            if part in self._pairs:
                facts[part] = parent, walls_seen
                stack.append((part, seen))
            elif part in closings:
                if parent is not closings[part]:
                    return None
                facts[part] = stack.pop()[1] < seen, walls_seen
            elif part in walls:
                facts[part] = walls_seen, seen > seen_at_wall
                walls_seen, seen_at_wall = walls_seen + 1, seen
            elif part.kind is Kind.WORD and part.name not in ("", _LITERAL):
                ordered[part.name].append(part)
        return facts, ordered


def one_line(text: str) -> str:
    return _LINE_ENDS.sub(" ", text)


def _in_lines(parts: list[Part], lines: list[str], ends: list[Mark]) -> list[Part] | None:
    needed = any(end.kind is Kind.BREAK for end in ends)
    first, *rest = spread(parts, lines, unspaced=needed)
    if needed and len(rest) < len(ends):
        return None
    return first + [part for end, line in zip(ends, rest, strict=False) for part in (end, *line)]


def _outside_words(parts: Sequence[Part]) -> list[Part]:
    """A point inside a word, such as a bookmark, moves to the word's end."""
    result = merged(parts)
    for index in range(1, len(result) - 1):
        before, point, after = result[index - 1 : index + 2]
        if is_kind(point, Kind.POINT) and isinstance(before, str) and isinstance(after, str):
            rest = re.match(r"[^\W\d]*", after)
            if rest and before[-1:].isalpha() and after[:1].islower():
                result[index - 1], result[index + 1] = before + rest[0], after[rest.end() :]
    return merged(result)


def _set_apart(parts: list[Part]) -> list[Part]:
    """Like elements side by side, as the links of a menu are, are not one sentence."""
    result: list[Part] = []
    closed = None
    for index, part in enumerate(parts):
        if isinstance(part, str):
            closed = closed if _BETWEEN_ITEMS.fullmatch(part) else None
        elif part.kind is Kind.OPEN and closed and closed[0] == part.name:
            text = shown(parts[index : index + 4]).lstrip(" \ue001\ue002")
            if not text[:1].islower():
                result.insert(closed[1], Mark(Kind.WALL, name=_GAP))
                result.append(Mark(Kind.WALL, name=_GAP))
            closed = None
        elif part.kind is not Kind.WRAP:
            closed = (part.name, len(result) + 1) if part.kind is Kind.CLOSE else None
        result.append(part)
    return result


def _points_in_order(parts: list[Part], source: list[Part]) -> list[Part]:
    queues: dict[str, list[Mark]] = defaultdict(list)
    for part in reversed(source):
        if isinstance(part, Mark) and part.kind is Kind.POINT and part.name:
            queues[part.name].append(part)
    return [
        queues[p.name].pop() if isinstance(p, Mark) and p.kind is Kind.POINT and p.name else p
        for p in parts
    ]
