"""Which HTML elements are open, by the rules that let an author leave out end tags."""

import re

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
RAW_TEXT = ("script", "style", "textarea", "xmp")
_ATTRIBUTES = r"""(?: [^>=/]++ | =\s*+(?: "[^"]*+"? | '[^']*+'? | [^\s>]*+ ) | /(?!>) )*+"""
# What never ends matches up to the end of the text, which keeps the time linear.
_MARKUP = re.compile(
    rf"""<(?: !--.*?(?:--\s*>|\Z) | !\[cdata\[.*?(?:]]>|\Z) | [!?][^>]*+
    | (?P<raw>{"|".join(RAW_TEXT)})(?=[\s/>]) {_ATTRIBUTES} >.*?(?:</(?P=raw)\s*>|\Z)
    | (?P<end>/?) (?P<name>[a-z][^\s/>]*+) {_ATTRIBUTES} (?P<empty>/?) )""",
    re.VERBOSE | re.DOTALL,
)


class Nesting:
    """The open elements, each with whether its text is kept untranslated."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._kept = [False] * (MAX_DEPTH + 1)  # by depth

    @property
    def depth(self) -> int:
        return len(self._names)

    @property
    def kept(self) -> bool:
        return self._kept[self.depth]

    def open(self, name: str, kept: bool = False) -> None:
        self._names.append(name)
        check_depth(depth := len(self._names))
        self._kept[depth] = kept

    def close(self, name: str) -> bool | None:
        """Whether the element's text was kept, or None if it is not open."""
        if name not in self._names:
            return None
        while self._names.pop() != name:
            pass
        return self._kept[len(self._names) + 1]

    def close_to(self, depth: int) -> None:
        del self._names[depth:]

    def close_implied_by(self, name: str) -> None:
        if name not in _ENDS:
            return
        ends, depth = _ENDS[name], len(self._names)
        while depth:
            depth -= 1
            if (outer := self._names[depth]) in ends:
                self.close_to(depth)
            elif outer not in INLINE:
                break

    def check_ahead(self, text: str) -> None:
        """Refuse HTML that would nest too deeply, several times sooner than the parser would."""
        if self.depth + text.count("<") <= MAX_DEPTH:
            return
        ahead = Nesting()
        ahead._names += self._names
        for _, end, name, empty in _MARKUP.findall(text.lower()):
            if end:
                ahead.close(name)
            elif name:
                ahead.close_implied_by(name)
                if not empty and name not in VOID:
                    ahead.open(name)
