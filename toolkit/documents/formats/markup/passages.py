"""Gather the tokens of HTML or Markdown into passages, and replace each where it stands."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from toolkit.documents.segments import Edit, Kind, Mark, Part, Segment, line_namer, merged
from toolkit.documents.translating import Job

# What the pages of site generators hold.
TEMPLATE_VALUE = r"\{\{[^{}]{0,500}\}\}"
TEMPLATE_STATEMENT = r"\{%[^{}]{0,500}%\}"


class Token(NamedTuple):
    """A range of the file. With neither `kind` nor `text`, it ends a passage."""

    start: int
    end: int
    kind: Kind | None = None
    name: str = ""
    text: str = ""  # what the reader sees
    value: str = ""  # to write for a mark in place of its source, if its passage changes


def text_tokens(
    text: str, offset: int, special: re.Pattern[str], decode: Callable[[str], str]
) -> Iterator[Token]:
    """`special` finds marks, in groups that are named for their kinds."""
    done = 0
    for match in (*special.finditer(text), None):
        start, end = match.span() if match else (len(text), len(text))
        if done < start:
            yield Token(offset + done, offset + start, text=decode(text[done:start]) or " ")
        if match:
            yield Token(offset + start, offset + end, Kind[str(match.lastgroup).upper()])
        done = end


def translate_passages(
    source: str, tokens: Iterable[Token], job: Job, write: Callable[[list[Part]], str]
) -> list[Edit]:
    groups = groupby(tokens, lambda token: bool(token.kind or token.text))
    passages = [_joined(group) for inside, group in groups if inside]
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
    return Mark(token.kind, token.value or source[token.start : token.end], token.name)


def _joined(tokens: Iterable[Token]) -> list[Token]:
    """Words that touch are one word, a break takes in the space after it, and the ends are bare."""
    result: list[Token] = []
    for token in tokens:
        blank = _is_blank(token)
        last = result[-1].kind if result else None
        if last is token.kind is Kind.WORD or (last is Kind.BREAK and blank):
            result[-1] = result[-1]._replace(end=token.end)
        elif result or not blank:
            result.append(token)
    while result and _is_blank(result[-1]):
        result.pop()
    return result


def _is_blank(token: Token) -> bool:
    return token.kind is Kind.WRAP or token.text == " "
