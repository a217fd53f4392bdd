"""Which HTML elements are open, by the rules that let an author leave out end tags."""

from collections import Counter
from contextlib import suppress
from html.parser import HTMLParser

from toolkit.documents.limits import MAX_DEPTH, check_depth


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


VOID = names("area base br col embed hr img input link meta param source track wbr")
INLINE = names(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i img input ins kbd label mark "
    "math nobr q rp rt ruby s samp small span strike strong sub sup svg time tt u var wbr"
)
# A start tag, and the open elements that it ends.
_ENDS = {
    "li": names("li p"),
    "option": names("option"),
    "optgroup": names("option optgroup"),
    "body": names("head"),
    "a": names("a"),
    **dict.fromkeys(("dd", "dt"), names("dd dt p")),
    **dict.fromkeys(("rt", "rp"), names("rt rp")),
    **dict.fromkeys(("td", "th"), names("td th p")),
    "tr": names("tr td th p"),
    **dict.fromkeys(("tbody", "tfoot"), names("thead tbody tr td th p")),
    **dict.fromkeys(names("p div ul ol dl table pre h1 h2 h3 h4 h5 h6 section"), names("p")),
}


class Nesting:
    """The open elements, each with whether its text is kept untranslated."""

    def __init__(self) -> None:
        self._stack: list[tuple[str, bool]] = []
        self._open: Counter[str] = Counter()

    @property
    def depth(self) -> int:
        return len(self._stack)

    @property
    def kept(self) -> bool:
        return bool(self._stack) and self._stack[-1][1]

    def open(self, name: str, kept: bool = False) -> None:
        self._stack.append((name, kept))
        self._open[name] += 1
        check_depth(len(self._stack))

    def close(self, name: str) -> bool | None:
        """Whether the element's text was kept, or None if it is not open."""
        if not self._open[name]:
            return None
        while (closed := self._pop())[0] != name:
            pass
        return closed[1]

    def close_to(self, depth: int) -> None:
        while len(self._stack) > depth:
            self._pop()

    def close_implied_by(self, name: str) -> None:
        if name not in _ENDS or not self._stack:
            return
        depth = len(self._stack)
        for index in reversed(range(depth)):
            if self._stack[index][0] in _ENDS[name]:
                depth = index
            elif self._stack[index][0] not in INLINE:
                break
        self.close_to(depth)

    def check_ahead(self, text: str) -> None:
        """Refuse HTML that would nest too deeply, far sooner than a full reading would."""
        if self.depth + text.count("<") > MAX_DEPTH:
            ahead = Nesting()
            for name, _ in self._stack:
                ahead.open(name)
            with suppress(AssertionError):  # damage, which the full reading reports with its place
                _Skimmer(ahead).feed(text)

    def _pop(self) -> tuple[str, bool]:
        self._open[self._stack[-1][0]] -= 1
        return self._stack.pop()


class Parser(HTMLParser):
    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea", "xmp")  # type: ignore[misc]


class _Skimmer(Parser):
    def __init__(self, nesting: Nesting) -> None:
        super().__init__()
        self._nesting = nesting

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._nesting.close_implied_by(tag)
        if tag not in VOID:
            self._nesting.open(tag)

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self._nesting.close_implied_by(tag)

    def handle_endtag(self, tag: str) -> None:
        self._nesting.close(tag)
