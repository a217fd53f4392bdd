"""Gather the tokens of HTML or Markdown into passages, and replace each where it stands."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from toolkit.documents.job import Job
from toolkit.documents.segments import Edit, Kind, Mark, Part, Segment, line_namer, merged

# What the templates of site generators hold: {{ value }}, {% statement %}
TEMPLATE = r"(?P<word>\{\{[^{}]{0,500}\}\})|(?P<wall>\{%[^{}]{0,500}%\})"


class Token(NamedTuple):
    """A range of the file. With neither `kind` nor `text`, it ends a passage."""

    start: int
    end: int
    kind: Kind | None = None
    name: str = ""
    text: str = ""  # what the reader sees
    after: str = ""  # to write after a mark, if its passage changes


def text_tokens(
    source: str, start: int, end: int, special: re.Pattern[str], decode: Callable[[str], str]
) -> Iterator[Token]:
    """`special` finds marks, in groups that are named for their kinds."""
    for match in special.finditer(source, start, end):
        if start < match.start():
            yield Token(start, match.start(), text=decode(source[start : match.start()]) or " ")
        yield Token(*match.span(), Kind[str(match.lastgroup).upper()])
        start = match.end()
    if start < end:
        yield Token(start, end, text=decode(source[start:end]) or " ")


def translate_passages(
    source: str, tokens: Iterable[Token], job: Job, write: Callable[[list[Part]], str]
) -> list[Edit]:
    groups = groupby(tokens, lambda token: bool(token.kind or token.text))
    passages = [_joined(list(group), source) for inside, group in groups if inside]
    passages = [passage for passage in passages if passage]
    place = line_namer(source)
    segments = [
        Segment(merged(_part(token, source) for token in passage), place(passage[0].start))
        for passage in passages
    ]
    return [
        (passage[0].start, passage[-1].end, write(parts))
        for passage, segment, parts in zip(passages, segments, job.translate(segments), strict=True)
        if parts is not segment.parts
    ]


def _part(token: Token, source: str) -> Part:
    if token.kind is None:
        return token.text
    return Mark(token.kind, source[token.start : token.end] + token.after, token.name)


def _joined(tokens: list[Token], source: str) -> list[Token]:
    """Words that touch are one word, a break takes in the space after it, and the ends are bare."""
    result: list[Token] = []
    for token in tokens:
        blank = source[token.start : token.end].isspace() and token.kind in (None, Kind.WRAP)
        last = result[-1].kind if result else None
        if last is token.kind is Kind.WORD or (last is Kind.BREAK and blank):
            result[-1] = result[-1]._replace(end=token.end)
        elif result or not blank:
            result.append(token)
    while result and source[result[-1].start : result[-1].end].isspace():
        result.pop()
    return result
