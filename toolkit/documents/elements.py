"""Read HTML as tokens and attributes, each with its range of the file."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from toolkit.documents.limits import check_depth
from toolkit.documents.passages import TEMPLATE_STATEMENT, TEMPLATE_VALUE, Token, text_tokens
from toolkit.documents.segments import Kind
from toolkit.runtime.errors import InputError


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_KEPT = _names("code kbd samp var tt pre script style textarea svg math xmp rt rp iframe")
_INLINE = _names(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i img input ins kbd label mark "
    "math nobr q rp rt ruby s samp small span strike strong sub sup svg time tt u var wbr"
)
# A start tag, and the open elements that it ends.
_ENDS = {
    "li": _names("li p"),
    "option": _names("option"),
    "optgroup": _names("option optgroup"),
    "body": _names("head"),
    "a": _names("a"),
    **dict.fromkeys(("dd", "dt"), _names("dd dt p")),
    **dict.fromkeys(("rt", "rp"), _names("rt rp")),
    **dict.fromkeys(("td", "th"), _names("td th p")),
    "tr": _names("tr td th p"),
    **dict.fromkeys(("tbody", "tfoot"), _names("thead tbody tr td th p")),
    **dict.fromkeys(_names("p div ul ol dl table pre h1 h2 h3 h4 h5 h6 section"), _names("p")),
}
_SPECIAL = re.compile(
    rf"(?P<word>{TEMPLATE_VALUE})|(?P<wall>{TEMPLATE_STATEMENT})"
    r"|(?P<wrap>(?<![ \t])[ \t]*+\n[ \t\n]*)"
)
_SPACES = re.compile(r"[ \t\f]+")


class Tag(NamedTuple):
    start: int
    end: int
    name: str
    attributes: dict[str, str]
    kept: bool  # it is inside something that must not be translated


class Elements:
    """Takes a page whole, or the stretches of HTML in a Markdown file in turn."""

    def __init__(self) -> None:
        self.tags: list[Tag] = []
        self.unfinished: list[int] = []  # where something starts that never ends
        self._stack: list[tuple[str, bool]] = []
        self._open: Counter[str] = Counter()

    @property
    def kept(self) -> bool:
        return bool(self._stack) and self._stack[-1][1]

    def read(self, text: str, offset: int = 0) -> Iterator[Token]:
        for item in list(self._markup(text, offset)):  # all first, to refuse a deep page soon
            if isinstance(item, slice):
                yield from text_tokens(text[item], offset + item.start, _SPECIAL, _decode)
            else:
                yield item

    def _markup(self, text: str, offset: int) -> Iterator[Token | slice]:
        for (begin, kind, name, attributes), (stop, *_) in pairwise(_events(text, offset)):
            if kind == "text" and not self.kept:
                yield slice(begin - offset, stop - offset)
            elif kind in ("start", "empty"):
                yield self._start(begin, stop, name, attributes, kind == "empty")
            elif kind == "end":
                yield self._end(begin, stop, name)
            elif kind in ("other", "unfinished"):
                self.unfinished += [begin] * (kind == "unfinished")
                yield Token(begin, stop)
            else:
                yield Token(begin, stop, Kind.WORD if self.kept else Kind.POINT, kind)

    @property
    def depth(self) -> int:
        return len(self._stack)

    def close_to(self, depth: int) -> None:
        while len(self._stack) > depth:
            self._pop()

    def _start(self, start: int, end: int, name: str, given: dict[str, str], empty: bool) -> Token:
        self._end_implied(name)
        was_kept, stated = self.kept, given.get("translate", "?").lower()
        refused = stated == "no" or "notranslate" in given.get("class", "").split()
        free = not refused and (stated in ("yes", "") or not was_kept)
        self.tags.append(Tag(start, end, name, given, not free))
        kept = not free or (name in _KEPT and stated != "yes")
        if name in _VOID or empty:
            if was_kept or name == "br":
                return Token(start, end, Kind.WORD if was_kept else Kind.BREAK)
            kind = Kind.WORD if name == "input" else Kind.POINT
            return Token(start, end, kind if name in _INLINE else None)
        self._stack.append((name, kept))
        self._open[name] += 1
        check_depth(len(self._stack))
        return _tag(start, end, name, Kind.OPEN, was_kept, kept)

    def _end(self, start: int, end: int, name: str) -> Token:
        if not self._open[name]:
            return Token(start, end, Kind.WALL if name in _INLINE else None)
        while (closed := self._pop())[0] != name:
            pass
        return _tag(start, end, name, Kind.CLOSE, self.kept, closed[1])

    def _end_implied(self, name: str) -> None:
        depth = len(self._stack)
        for index in reversed(range(depth) if name in _ENDS else ()):
            if self._stack[index][0] in _ENDS[name]:
                depth = index
            elif self._stack[index][0] not in _INLINE:
                break
        self.close_to(depth)

    def _pop(self) -> tuple[str, bool]:
        self._open[self._stack[-1][0]] -= 1
        return self._stack.pop()


def _tag(start: int, end: int, name: str, kind: Kind, outside: bool, inside: bool) -> Token:
    """`outside` and `inside` tell on which sides of the tag text is kept."""
    if outside and inside:
        return Token(start, end, Kind.WORD)
    if name not in _INLINE or outside:
        return Token(start, end)
    return Token(start, end, Kind.WORD) if inside else Token(start, end, kind, name)


def _decode(text: str) -> str:
    return _SPACES.sub(" ", html.unescape(text))


_Event = tuple[int, str, str, dict[str, str]]  # offset, kind, a tag's name and attributes
_CHUNK = 1 << 16


def _events(source: str, offset: int) -> Iterator[_Event]:
    """The last one only marks the end."""
    parser = _Parser(source, offset)
    end = offset + len(source)
    text = source + " "  # or the parser would wait for the rest of a last "&amp"
    done = 0
    try:
        while done < len(text):  # in growing steps, so that a page too deep is refused early
            parser.feed(text[done : (done := 2 * done + _CHUNK)])
            yield from (event for event in parser.events if event[0] < end)
            parser.events.clear()
    except AssertionError as error:
        at = parser.place() - offset
        raise InputError(f"the HTML is damaged at {source[at : at + 30]!r}") from error
    if parser.rawdata.strip():  # a tag, comment or script that never ends
        yield parser.place(), "unfinished", "", {}
    yield end, "", "", {}


class _Parser(HTMLParser):
    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea", "xmp")  # type: ignore[misc]

    def __init__(self, text: str, start: int) -> None:
        super().__init__()
        self.events: list[_Event] = []
        self._lines = [start, *(start + found.end() for found in re.finditer("\n", text))]
        self._last = ""

    def place(self) -> int:
        line, column = self.getpos()
        return self._lines[line - 1] + column

    def _add(
        self, kind: str, name: str = "", given: list[tuple[str, str | None]] | None = None
    ) -> None:
        if not kind == self._last == "text":
            attributes = {key: value or "" for key, value in reversed(given or ())}
            self.events.append((self.place(), kind, name, attributes))
        self._last = kind

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("empty", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)

    def handle_data(self, data: str) -> None:
        self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("comment")

    def handle_decl(self, decl: str) -> None:
        self._add("other")

    def handle_pi(self, data: str) -> None:
        self._add("other")

    def unknown_decl(self, data: str) -> None:
        self._add("other")
