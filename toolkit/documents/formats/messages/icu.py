"""ICU MessageFormat: plurals and choices, each branch of which is a message of its own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from toolkit.documents.formats.messages.placeholders import inert, message_parts
from toolkit.documents.limits import MAX_NESTED_CODE, check_depth
from toolkit.documents.segments import Kind, Mark, Part, merged

_CHOICE = re.compile(r"\{\s*[\w.]+\s*,\s*(?:plural|selectordinal|select)\s*,")
_SIGN = re.compile(
    rf"(?P<choice>{_CHOICE.pattern})|(?P<quoted>'[{{}}][^']*')"
    r"|\{(?:[^{}]|\{[^{}]*\})*\}|(?P<sign>''|(?<!&)#|\})"
)
_SELECTOR = re.compile(r"\s*(?:offset:\s*[0-9]+\s*)?=?[\w.-]+\s*\{")
_END = re.compile(r"\s*\}")


class ChoiceError(ValueError):
    pass


@dataclass(frozen=True, eq=False)
class Message:
    """A mark for a choice has a list as its value: its syntax, and the messages in it."""

    parts: list[Part]

    def with_branches(self) -> Iterator["Message"]:
        yield self
        for part in self.parts:
            if isinstance(part, Mark) and isinstance(part.value, list):
                for branch in part.value[1::2]:
                    yield from branch.with_branches()


def parse(text: str) -> Message:
    return _message(text, 0, 0)[0] if "{" in text else Message(message_parts(text))


def write(message: Message, translated: Mapping[Message, list[Part]], icu: bool) -> str:
    """An apostrophe is ICU's escape sign, so a message that may be ICU's gets curly ones."""

    def piece(part: Part) -> str:
        if isinstance(part, str):
            return inert(part.replace("'", "’").replace("#", "№") if icu else part)
        if isinstance(part.value, str):
            return part.value
        return "".join(p if isinstance(p, str) else write(p, translated, icu) for p in part.value)

    return "".join(map(piece, translated[message]))


def _message(text: str, start: int, depth: int) -> tuple[Message, int]:
    """Up to the brace that ends a branch."""
    check_depth(depth, MAX_NESTED_CODE)
    parts: list[Part] = []
    place = start
    while sign := _SIGN.search(text, place):
        place = sign.end()
        if sign[0] == "}" and depth:
            return Message(merged([*parts, *message_parts(text[start : sign.start()])])), place
        found: Part
        if sign["choice"]:
            pieces, place = _branches(text, sign[0], place, depth + 1)
            found = Mark(Kind.WORD, pieces)
        elif sign[0] == "''":
            found = "'"
        elif sign["quoted"] or sign[0] == "#":
            found = Mark(Kind.WORD, sign[0])
        else:
            continue
        parts += *message_parts(text[start : sign.start()]), found
        start = place
    if depth:
        raise ChoiceError
    return Message(merged([*parts, *message_parts(text[start:])])), len(text)


def _branches(text: str, head: str, place: int, depth: int) -> tuple[list[str | Message], int]:
    pieces: list[str | Message] = []
    while selector := _SELECTOR.match(text, place):
        message, place = _message(text, selector.end(), depth)
        pieces += head + selector[0], message
        head = "}"
    if not pieces or not (end := _END.match(text, place)):
        raise ChoiceError
    return [*pieces, head + end[0]], end.end()
