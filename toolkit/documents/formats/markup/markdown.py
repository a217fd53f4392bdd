"""Markdown: CommonMark, with GitHub's tables, task lists, footnotes and mathematics."""

import re

import pyromark

from toolkit.documents.extraction import Context, Extraction, Translations
from toolkit.documents.formats.markup.attributes import extract_attributes
from toolkit.documents.formats.markup.html import write_html
from toolkit.documents.formats.markup.markdown_tokens import (
    CELL,
    LINE,
    OPTIONS,
    UNDERLINED,
    MarkdownTokens,
)
from toolkit.documents.formats.markup.passages import Passages
from toolkit.documents.segments import Kind, Mark, Part, is_kind, line_namer, partners, spliced

_EMPHASIS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_SIGNS = re.compile(
    r"[\\`\[\]]|(?<! )[*~]|[*~](?! )|(?<![^\W_])_|_(?![^\W_])|\$(?![\s\d.,])"
    r"|!\Z|(?<!\S)#(?=#*\s*\Z)"
)
_BARS = {CELL: r"\|", UNDERLINED: "&#124;"}  # where a bare one would make a table's column
_ENTITY = re.compile(r"&(?=#?\w+;)")
_TAG = re.compile(r"<(?![\s\d=])")
_BLOCK_START = re.compile(r"\A *(?:(?=[-+*=>#:|~])|\d{1,9}(?=[.)](?:\s|\Z)))")


def extract(text: str, context: Context) -> Extraction[str]:
    tokens = MarkdownTokens(text)
    if tokens.first_anchor is not None:
        message = (
            "links to headings keep their targets, which the translated headings may not match"
        )
        context.warn(line_namer(text)(tokens.first_anchor), "anchor", message)
    attributes = extract_attributes(text, tokens.elements.tags)
    layers = (  # the innermost first
        Passages(text, tokens.images, _write),
        Passages(text, tokens.prose, _write),
        Passages(text, tokens.html, write_html),
    )

    def apply(translations: Translations) -> str:
        edits = attributes.apply(translations)
        for passages in layers:
            edits = passages.edits(translations, edits)
        return spliced(text, edits)

    return Extraction([*attributes.segments, *(s for each in layers for s in each.segments)], apply)


def _write(parts: list[Part]) -> str:
    """Emphasis needs the right neighbours: `_` fails inside a word, and `*` beside some signs."""
    pairs = {a: b for a, b in partners(parts).items() if a.name in _EMPHASIS}
    marks = {*pairs, *pairs.values()}
    # Parsers differ on "~~", and the strictest treat it as "**".
    struck = {mark: "**" for mark in marks if mark.name == "Strikethrough"}
    wanted = sorted("Strong" if mark in struck else mark.name for mark in marks)
    for spelling in ({}, {mark: mark.value.replace("_", "*") for mark in marks}):
        if not marks or sorted(_emphasis_in(parts, spelling | struck)) == wanted:
            return _escaped(parts, spelling)
    slashes = {Kind.OPEN: "", Kind.CLOSE: "/"}
    return _escaped(parts, {m: f"<{slashes[m.kind]}{_EMPHASIS[m.name]}>" for m in marks})


def _emphasis_in(parts: list[Part], spelling: dict[Mark, str]) -> list[str]:
    ends = {p: " " for p in parts if isinstance(p, Mark) and is_kind(p, Kind.WRAP, Kind.BREAK)}
    # Emphasis inside a bare URL is not the passage's own.
    ends |= {p: "x" for p in parts if isinstance(p, Mark) and p.value.startswith(("http", "www."))}
    events = pyromark.events(f"x {_escaped(parts, spelling | ends)}", options=OPTIONS)
    values = (value for event in events if isinstance(event, dict) for value in event.items())
    return [
        name
        for side, name in values
        if side in ("Start", "End") and isinstance(name, str) and name in _EMPHASIS
    ]


def _escaped(parts: list[Part], spelling: dict[Mark, str]) -> str:
    pieces = [""]
    bar, starts_line, bracketed = "|", False, False
    for part in parts:
        if isinstance(part, Mark):
            pieces.append(spelling.get(part, part.value))
            bar = _BARS.get(part.name, bar)
            bracketed = pieces[-1].startswith("[") if starts_line else bracketed
            starts_line = part.name in (LINE, UNDERLINED) or is_kind(part, Kind.WRAP, Kind.BREAK)
            continue
        text = _TAG.sub("&lt;", _ENTITY.sub("&amp;", _SIGNS.sub(r"\\\g<0>", part)))
        text = text.replace("|", bar)
        if starts_line:
            text = _BLOCK_START.sub(r"\g<0>\\", text.lstrip(" "))
        elif pieces[-1].endswith("]") and text.startswith(("(", ":") if bracketed else "("):
            text = f"\\{text}"  # or the brackets would become a link, or a link's definition
        pieces.append(text)
        starts_line, bracketed = False, bracketed and not starts_line
    return "".join(pieces)
