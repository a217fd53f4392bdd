"""Read Markdown as tokens, each with its range of the file."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyromark
from pyromark import Options

from toolkit.documents.formats.markup.elements import Elements
from toolkit.documents.formats.markup.passages import (
    TEMPLATE_STATEMENT,
    TEMPLATE_VALUE,
    Token,
    text_tokens,
)
from toolkit.documents.limits import MAX_DEPTH, check_depth, too_deep
from toolkit.documents.segments import Kind

OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
    | Options.ENABLE_DEFINITION_LIST
)
# Names of empty marks, which tell the writer where a passage stands.
LINE, CELL, UNDERLINED = "line", "cell", "underlined"

_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?!\s*\n).*?\n(?:\1|\.\.\.) *(?=\n|\Z)", re.DOTALL)
_JEKYLL_CODE = re.compile(
    r"(?ms)^ *+\{%-? *highlight\b(?:(?!\{%-? *(?:end)?highlight\b|^```).)*+"
    r"\{%-? *endhighlight *-?%\} *$"
)
_TOO_DEEP = re.compile(
    rf"(?m)^(?:[ \t]*+(?:>|[-+*] (?![-* ]*+$)|\d{{1,9}}[.)] )){{{MAX_DEPTH + 1}}}"
)
# Bare URLs, and the syntax of other dialects, which CommonMark takes for text.
_SPECIAL = re.compile(
    rf"""(?P<word>{TEMPLATE_VALUE}|\b(?:https?://|www\.)[^\s<]*[^\s<.,;:!?)\]'"]"""
    r"|\[\[[^\[\]]*\]\]|\[TOC\]|\[@[^\[\]]*\])"
    rf"|(?P<wall>{TEMPLATE_STATEMENT}|\{{[#:.][^{{}}]*\}}|\A(?::::+|!!!|\?\?\?\+?) ?[\w-]*)"
    r"|(?P<point>\[\^[^\s\[\]]+\])"
    r"|(?<!\\)(?:(?P<open>\[)|(?P<close>\](?: ?\[[^\s\[\]]*\])?))"
)
_IN_URL = re.compile(r"(?:https?://|www\.)[^\s<]*[/=#]\Z")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#?\w{1,32};")
_WORDS = ("Code", "InlineMath", "DisplayMath")
_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_LEVELS = {"Start": 1, "End": -1, "": 0}

_Event = tuple[str, str, Any, int, int]  # "Start", "End" or "", a name, details, and its range


class MarkdownTokens:
    def __init__(self, source: str) -> None:
        self.prose: list[Token] = []
        self.images: list[Token] = []  # their descriptions
        self.html: list[Token] = []  # in blocks of HTML
        self.elements = Elements()
        self.first_anchor: int | None = None
        self._source, self._out = source, self.prose
        self._text: tuple[int, int] | None = None  # not yet made into tokens
        self._done = 0  # where the last token or text ended
        self._context: str | None = LINE  # for the first token of a block
        self._html_depth, self._in_cell = 0, False
        self._read(iter(_events(source)))

    def _read(self, events: Iterator[_Event]) -> None:
        opened: list[tuple[Any, int]] = []
        for side, name, details, start, end in events:
            if name == "Text":
                self._add_text(start, end)
            elif side == "Start" and self._is_opaque(name, details, start, end):
                self._opaque(name, details, start, end, list(_inside(events)))
            elif side == "Start":
                opened.append((details, start))
                self._start(name, details, start, end)
            elif side == "End":
                self._end(name, *opened.pop(), end)
            else:
                self._leaf(name, start, end)

    def _is_opaque(self, name: str, details: Any, start: int, end: int) -> bool:
        if name in ("Emphasis", "Strong") and self._text:  # as in https://a.org/__init__.py
            in_url = _IN_URL.search(self._source, max(self._text[0], start - 200), start)
            return bool(in_url and re.fullmatch(r"[\w*.-]+", self._source[start:end]))
        if name != "Link":
            return name in ("CodeBlock", "HtmlBlock")
        # The first Markdown allowed a space inside a reference: [text] [label]
        before = self._source[slice(*self._text)][-2:] if self._text else ""
        kind = details["link_type"]
        return kind in ("Autolink", "Email") or (kind == "Shortcut" and before == "] ")

    def _opaque(self, name: str, details: Any, start: int, end: int, inner: list[_Event]) -> None:
        if name in ("Emphasis", "Strong") or (
            name == "Link" and details["link_type"] == "Shortcut"
        ):
            return self._add_text(start, end)
        if name == "Link":
            return self._add(Token(start, end, Kind.WORD))
        self._edge(LINE)
        if name == "HtmlBlock":
            lines: list[str] = []
            done = start
            for *_, line_start, line_end in inner:  # without the signs of a quotation around it
                lines += " " * (line_start - done), self._source[line_start:line_end]
                done = line_end
            self.html += *self.elements.read("".join(lines), start), Token(end, end)
            self._html_depth = len(self.elements.nesting.stack)

    def _start(self, name: str, details: Any, start: int, end: int) -> None:
        if name not in _INLINE:
            if name == "Heading":
                return self._edge(None if self._source[start] == "#" else UNDERLINED)
            return self._edge(CELL if name == "TableCell" else LINE)
        if name == "Image":
            self._add(Token(start, end, Kind.POINT))
            self._out, self._context = self.images, CELL
        elif name == "Link" and details["dest_url"].startswith("#") and self.first_anchor is None:
            self.first_anchor = start
        self._add(Token(start, start + self._width(name, start), Kind.OPEN, name))

    def _end(self, name: str, details: Any, start: int, end: int) -> None:
        if name not in _INLINE:
            return self._edge(LINE)
        closing, value = end - self._width(name, start), ""
        if name in ("Link", "Image"):
            closing = self._source.index("]", self._done)
            if details["link_type"] in ("Shortcut", "Collapsed"):  # the text was also the label
                label = self._source[start + self._width(name, start) : closing]
                value = "][{}]".format(details["id"] if "\n" in label else label)
                end = closing + (3 if details["link_type"] == "Collapsed" else 1)
        self._add(Token(closing, end, Kind.CLOSE, name, value=value))
        if name == "Image" and self.prose[-1].start == start:
            self.images.append(Token(end, end))
            self.prose[-1] = self.prose[-1]._replace(end=end)
            self._out = self.prose

    def _leaf(self, name: str, start: int, end: int) -> None:
        if name == "InlineHtml":
            self._flush()
            self._extend(self.elements.read(self._source[start:end], start))
        elif name in ("SoftBreak", "HardBreak"):
            kind = Kind.WRAP if name == "SoftBreak" else Kind.BREAK
            self._add(Token(self._done, end, kind))
        elif name in _WORDS or name == "FootnoteReference":
            self._add(Token(start, end, Kind.WORD if name in _WORDS else Kind.POINT))
        else:
            self._edge(LINE)

    def _width(self, name: str, start: int) -> int:
        return 1 + (name in ("Strong", "Image") or self._source.startswith("~~", start))

    def _add_text(self, start: int, end: int) -> None:
        if start > self._done and self._source[start - 1] == "\\":
            start -= 1  # an escape lies outside the event's range
        self._text, self._done = (self._text[0] if self._text else start, end), end

    def _flush(self) -> None:
        if self._text:
            (start, end), self._text = self._text, None
            tokens = text_tokens(self._source[start:end], start, _SPECIAL, _decode)
            self._extend([Token(start, end, Kind.WORD)] if self.elements.nesting.kept else tokens)

    def _add(self, token: Token) -> None:
        self._flush()
        self._extend([token._replace(kind=Kind.WORD) if self.elements.nesting.kept else token])

    def _extend(self, tokens: Iterable[Token]) -> None:
        for token in tokens:
            if self._context:
                self._out.append(Token(token.start, token.start, Kind.WALL, self._context))
            elif self._out and "\n" in self._source[self._out[-1].end - 1 : self._out[-1].end]:
                # A line's end takes in the indentation and quotation signs of the next.
                self._out[-1] = self._out[-1]._replace(end=token.start)
            self._out.append(token)
            ends_passage = not (token.kind or token.text)
            self._context = CELL if ends_passage and self._in_cell else None
            self._done = token.end

    def _edge(self, context: str | None) -> None:
        self._flush()
        self.prose.append(Token(0, 0))
        del self.elements.nesting.stack[self._html_depth :]  # as in "a List<String>"
        self._context, self._in_cell = context, context == CELL


def _events(source: str) -> list[_Event]:
    """All at once, so that a file too deep is refused before any work on its text."""
    if _TOO_DEEP.search(source):  # before the parser lists every level
        raise too_deep()
    source = _JEKYLL_CODE.sub(lambda code: re.sub(".", " ", code[0]), source)
    front = _FRONT_MATTER.match(source)
    skipped = front.end() if front else 0
    data = np.frombuffer(source[skipped:].encode(), np.uint8)
    offsets = np.concatenate([[0], np.cumsum(data & 0xC0 != 0x80)]) + skipped  # of characters
    events, depth = [], 0
    for event, span in pyromark.events_with_range(source[skipped:], options=OPTIONS):
        side, (name, details) = "", _named(event)
        if name in ("Start", "End"):
            side, (name, details) = name, _named(details)
            check_depth(depth := depth + _LEVELS[side])
        events.append((side, name, details, offsets.item(span["start"]), offsets.item(span["end"])))
    return events


def _named(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _inside(events: Iterator[_Event]) -> Iterator[_Event]:
    """Up to the end of what has just started."""
    depth = 1
    for event in events:
        depth += _LEVELS[event[0]]
        if not depth:
            return
        yield event


def _decode(text: str) -> str:
    return _ESCAPE.sub(lambda found: found[1] or html.unescape(found[0]), text)
