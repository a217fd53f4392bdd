"""Translate the attributes of HTML tags that people read."""

import html
import re
from collections.abc import Iterable, Iterator

from toolkit.documents.elements import Tag
from toolkit.documents.job import Job
from toolkit.documents.segments import Edit, Segment, line_namer, text_of

_READ = ("title", "alt", "placeholder", "aria-label")
_DESCRIPTIONS = re.compile(r"(?:(?:og|twitter):)?description|(?:og|twitter):title", re.IGNORECASE)
_NAME = re.compile(r"<[^\s/>]*")
_ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")


def translate_attributes(source: str, tags: Iterable[Tag], job: Job) -> list[Edit]:
    place = line_namer(source)
    found = [(tag, name) for tag in tags if not tag.kept for name in _readable(tag)]
    segments = [Segment([tag.attributes[name]], place(tag.start)) for tag, name in found]
    return [
        edit
        for (tag, name), segment, parts in zip(
            found, segments, job.translate(segments), strict=True
        )
        if parts is not segment.parts
        for edit in set_attribute(source, tag, name, text_of(parts))
    ]


def set_attribute(source: str, tag: Tag, name: str, value: str) -> list[Edit]:
    """Nothing, if the tag does not have it."""
    opening = _NAME.match(source, tag.start)
    for match in _ATTRIBUTE.finditer(source, opening.end() if opening else tag.start, tag.end):
        if match[1].lower() == name and match[2] is not None:
            # In a Markdown table, a bar would end the cell.
            return [(*match.span(2), f'"{html.escape(value).replace("|", "&#124;")}"')]
    return []


def _readable(tag: Tag) -> Iterator[str]:
    given = tag.attributes
    names = list(_READ) if tag.name not in ("link", "style") else []  # there, a title is a key
    if tag.name == "meta" and _DESCRIPTIONS.fullmatch(given.get("name", given.get("property", ""))):
        names.append("content")
    elif tag.name in ("option", "optgroup"):
        names.append("label")
    elif given.get("type", "").lower() in ("submit", "button", "reset") and "name" not in given:
        names += ["value"] * (tag.name == "input")  # with a name, the form would send it
    return (name for name in names if given.get(name))
