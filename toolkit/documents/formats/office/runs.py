"""A Word paragraph's runs as text and marks, and back.

Word cuts text into runs wherever an edit or the spelling checker has been. Here a mark stands only
where the formatting differs from that of most of the text around it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from toolkit.documents.limits import MAX_NESTED_CODE, check_depth
from toolkit.documents.segments import Kind, Mark, Part, merged, text_of

_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "sdtContent"}
_CONTAINERS |= {"dir", "bdo"}  # which set the direction of writing
_DROPPED = {"proofErr", "softHyphen"}  # they belong to the old words
_UNSEEN = {"lang", "noProof", "webHidden", "rtl", "cs"}
_KINDS = {
    **dict.fromkeys(("fldSimple", "oMath", "sym", "pgNum", "ruby"), Kind.WORD),
    **dict.fromkeys(("br", "cr"), Kind.BREAK),
    **dict.fromkeys(("tab", "ptab", "oMathPara", "instrText", "fldChar", "footnoteRef"), Kind.WALL),
}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class _Item(NamedTuple):
    """A child of a paragraph or container, or one child of a `run` in it."""

    element: Element
    run: Element | None = None

    @property
    def name(self) -> str:
        return _name(self.element)

    @property
    def text(self) -> str:
        return {"t": self.element.text or "", "noBreakHyphen": "\u2011"}.get(self.name, "")


@dataclass(frozen=True)
class _Scope:
    """The value of an OPEN: text after it looks as `run` does, and lies in `container`."""

    run: Element | None
    container: Element | None = None
    items: tuple[_Item, ...] = ()  # to write first


class Paragraphs:
    def __init__(self, root: Element) -> None:
        self._w = f"{{{etree.QName(root).namespace}}}"  # strict documents have their own
        self.all: list[Element] = list(root.iter(f"{self._w}p"))
        self._usual: dict[Element, Element | None] = {}

    def read(self, paragraph: Element) -> list[Part]:
        self._usual[paragraph], parts = self._parts(list(_items(paragraph)))
        return parts

    def write(self, paragraph: Element, parts: list[Part]) -> None:
        _empty(paragraph)
        stack = [(paragraph, self._usual[paragraph])]
        for part in parts:
            parent, run = stack[-1]
            if isinstance(part, str):
                text = etree.Element(f"{self._w}t", {_SPACE: "preserve"})
                text.text = _NOT_XML.sub("", part)
                self._append(
                    parent, _Item(text, etree.Element(f"{self._w}r") if run is None else run)
                )
                continue
            for item in part.value.items if part.kind is Kind.OPEN else part.value:
                self._append(parent, item)
            if part.kind is Kind.CLOSE:
                stack.pop()
            elif part.kind is Kind.OPEN:
                if (container := part.value.container) is not None:
                    _empty(container)
                    parent.append(container)
                stack.append((parent if container is None else container, part.value.run))

    def _append(self, parent: Element, item: _Item) -> None:
        if item.run is not None:
            parent = etree.SubElement(parent, item.run.tag, item.run.attrib)
            parent.extend(map(deepcopy, item.run.findall(f"{self._w}rPr")))
        parent.append(item.element)

    def _parts(self, items: list[_Item]) -> tuple[Element | None, list[Part]]:
        """A run with the commonest look, and the parts."""
        looks: Counter[str] = Counter()
        runs: dict[str, Element | None] = {}
        looked: list[tuple[str | None, list[Part]]] = []
        for piece in self._pieces(items):
            if isinstance(piece, list):
                looked.append((None, piece))
                continue
            # A space between two runs is no reason for a mark.
            blank = piece.text.isspace() and looked and looked[-1][0] is not None
            look = str(looked[-1][0]) if blank else self._look(piece.run)
            looks[look] += len(piece.text)
            runs.setdefault(look, piece.run)
            looked.append((look, [piece.text]))
        plain = looks.pop("", 0) * 4  # so that a long bold stretch is the one that is marked
        usual = max({"": plain, **looks}.items(), key=lambda item: item[1])[0]
        parts: list[Part] = []
        for its, group in groupby(looked, lambda item: item[0]):
            inner = merged(part for _, each in group for part in each)
            parts += (
                inner if its in (None, usual) else _marked(text_of(inner), str(its), runs[str(its)])
            )
        return runs.get(usual), merged(parts)

    def _pieces(self, items: list[_Item]) -> Iterator[_Item | list[Part]]:
        """An item for text, and the parts of anything else."""
        fields, index = self._fields(items), 0
        while index < len(items):
            item, (middle, end) = items[index], fields.get(index, (index, index))
            if end > index:
                yield self._field(items[index : middle + 1], items[middle + 1 : end], items[end])
            elif self._is_blank_to_fill(item):
                yield [Mark(Kind.WORD, (item,))]
            elif item.text:
                yield item
            elif item.name in _CONTAINERS and not self._is_bound(item.element):
                run, inner = self._parts(list(_items(item.element)))
                yield _pair(_Scope(run, item.element), inner, (), item.name)
            elif item.name != "t":
                yield [self._mark(item)]
            index = end + 1

    def _fields(self, items: list[_Item]) -> dict[int, tuple[int, int]]:
        """For each field that starts and ends here: where its result starts, and its end."""
        fields, stack = {}, []
        for index, item in enumerate(items):
            kind = item.element.get(f"{self._w}fldCharType")
            if kind == "begin":
                stack.append([index])
                check_depth(len(stack), MAX_NESTED_CODE)
            elif kind and stack:
                stack[-1].append(index)
                if kind == "end":
                    begin, *rest = stack.pop()
                    fields[begin] = rest[0] if len(rest) > 1 else index - 1, index
        return fields

    def _field(self, code: list[_Item], result: list[_Item], end: _Item) -> list[Part]:
        """Word computes a field's result, unless it is a link's text."""
        instruction = "".join(item.element.text or "" for item in code if item.name == "instrText")
        if not result:
            return [Mark(Kind.POINT, (*code, end))]
        if not instruction.lstrip().upper().startswith("HYPERLINK"):
            return [Mark(Kind.WORD, (*code, *result, end))]
        run, inner = self._parts(result)
        return _pair(_Scope(run, None, tuple(code)), inner, (end,), "field")

    def _is_blank_to_fill(self, item: _Item) -> bool:
        """Whether it is underlined spaces, as forms have."""
        if item.run is None or len(item.text) < 3 or not item.text.isspace():
            return False
        line = item.run.find(f"{self._w}rPr/{self._w}u")
        return line is not None and line.get(f"{self._w}val") != "none"

    def _is_bound(self, element: Element) -> bool:
        """Whether it is a control whose content Word fills in."""
        kinds = {_name(child) for child in element.iterfind(f"{self._w}sdtPr/*")}
        return bool(kinds & {"dataBinding", "date", "checkbox", "dropDownList", "citation"})

    def _mark(self, item: _Item) -> Mark:
        kind = _KINDS.get(item.name, Kind.WORD if item.name == "sdt" else Kind.POINT)
        if item.element.get(f"{self._w}type") in ("page", "column"):
            kind = Kind.WALL
        # The start of a bookmark or comment must stay before its end.
        is_range = item.name.endswith(("Start", "End", "commentReference"))
        return Mark(kind, (item,), "range" if is_range else "")

    def _look(self, run: Element | None) -> str:
        children = () if run is None else run.iterfind(f"{self._w}rPr//*")
        return "".join(
            f"{child.tag}{sorted(child.items())}"
            for child in children
            if _name(child) not in _UNSEEN and child.keys() != [f"{self._w}hint"]
        )


def _marked(text: str, look: str, run: Element | None) -> list[Part]:
    """The marks hug the words, since spaces are the translation's own."""
    if not (core := text.strip()):
        return [text]
    before, _, after = text.partition(core)
    return [before, *_pair(_Scope(run), [core], (), look), after]


def _pair(scope: _Scope, inner: list[Part], last: tuple[_Item, ...], name: str) -> list[Part]:
    return [Mark(Kind.OPEN, scope, name), *inner, Mark(Kind.CLOSE, last, name)]


def _items(parent: Element) -> Iterator[_Item]:
    for child in _content(parent):
        found = (
            [_Item(each, child) for each in _content(child)]
            if _name(child) == "r"
            else [_Item(child)]
        )
        yield from (item for item in found if item.name not in _DROPPED)


def _content(parent: Element) -> list[Element]:
    return [child for child in parent.iterchildren("*") if not _name(child).endswith("Pr")]


def _empty(parent: Element) -> None:
    for child in _content(parent):
        parent.remove(child)


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
