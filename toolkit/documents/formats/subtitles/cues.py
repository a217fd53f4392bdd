"""Find the text of an SRT or WebVTT file, and who says what in each cue."""

import html
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from toolkit.documents.formats.subtitles.rolling import Cue, originals
from toolkit.documents.layout import joint
from toolkit.documents.segments import (
    Kind,
    Mark,
    Part,
    has_words,
    is_kind,
    lift,
    merged,
    partners,
    text_of,
)
from toolkit.runtime.errors import InputError, LineError

NOTES = "♪♫♬♩🎵🎶"
_DOTS = r"(?:\.(?: ?\.){1,8}|…{1,2})"
STARTS_WITH_DOTS, ENDS_IN_DOTS = re.compile(rf"\s*{_DOTS}"), re.compile(rf"{_DOTS}\s*\Z")

_TIME = r"(?:[0-9]{1,4}:)?[0-9]{1,2}:[0-9]{1,2}(?:[.,][0-9]{1,9})?"
_TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})(?:\s.*)?")
_LIKE_TIMING = re.compile(r"\s*[0-9]+:[0-9]+(?::[0-9]+[.,][0-9]|\S*\s*[-–—=]+\s*>)|.*-->\s*[0-9]+:")
_TAG = re.compile(
    rf"<(?P<time>{_TIME})>|<(?P<closing>/)?(?P<name>[A-Za-z]+)(?:[\s.][^<>]*)?>|\{{\\[^{{}}]*\}}"
)
_DASH = re.compile(r"\s*(?:[-–—]+|>>+)\s*")
# Signs that belong to the cue, and not to its sentence. Teletext writes # for a note.
_NOTE = rf"[{NOTES}]\ufe0f?|(?<!\S)#(?!\S)"
_OPENING = re.compile(rf"(?:{_DASH.pattern})?(?:\s*+(?:{_NOTE}|{_DOTS}))*+\s*+")
_CLOSING = re.compile(
    rf"(?<![\s.])(?:\s*+(?:{_NOTE}|{_DOTS})){{1,8}}+\s*+\Z|(?:\s*+(?:{_NOTE})){{0,8}}+\s*+\Z"
)
_STARTS_SUNG = re.compile(_NOTE)
_ENDS_SUNG = re.compile(rf"(?:{_NOTE})\s*\Z")
_LABEL = re.compile(r"\s*[^\W\d_][\w .'-]{0,24}:(?:\s|$)")
_SOUND = re.compile(r"\s*(?:\[[^\[\]]*\]|\([^()]*\))\s*")


@dataclass
class Turn:
    """What one speaker says in one cue. `before` and `after` are tags and signs around it all."""

    lines: range  # of the file
    start: float
    end: float
    parts: list[Part]
    is_new: bool  # a sign says that it does not go on from the turn before
    before: list[Part] = field(default_factory=list)
    after: list[Part] = field(default_factory=list)
    rolls: bool = False  # it is one line of rolling captions, and must stay one
    echoes: list["Turn"] = field(
        default_factory=list
    )  # other cues' showings of it, or of its start

    @property
    def has_timed_tags(self) -> bool:
        """As in <00:01.000><c> word</c>. They follow the clock, and not the words."""
        parts = self.before[-2:] + self.parts
        return any(is_time(a) and is_kind(b, Kind.OPEN) for a, b in pairwise(parts))

    @property
    def spoken(self) -> list[Part]:
        if self.has_timed_tags:
            return [text_of(self.parts)]
        return merged(part for part in self.parts if not is_time(part))


def is_time(part: Part) -> bool:
    """A mark that says when the next word is spoken."""
    return isinstance(part, Mark) and part.kind is Kind.POINT and part.name == "time"


def read_turns(lines: list[str], vtt: bool) -> list[Turn]:
    if vtt and not "".join(lines[:8]).lstrip().startswith("WEBVTT"):
        raise LineError(1, "a WebVTT file starts with WEBVTT. If this is SRT, give `format=srt`.")
    timings = [(n, match) for n, line in enumerate(lines) if (match := _timing(n, line))]
    if not timings and not vtt and any(map(str.strip, lines)):
        raise InputError("the file has no cue. A cue starts as 00:00:01,000 --> 00:00:02,000 does.")
    cues, parts_of = [], dict[int, list[Part]]()
    for (number, timing), (stop, _) in zip(
        timings, [*timings[1:], (len(lines), None)], strict=False
    ):
        payload = {n: _parts(lines[n], vtt) for n in _payload(lines, number + 1, stop, vtt)}
        texts = {n: " ".join(text_of(parts).split()) for n, parts in payload.items()}
        cues.append(Cue(_seconds(timing[1]), _seconds(timing[2]), texts))
        parts_of |= payload
    original, voice = originals(cues), ""
    turns: dict[int, Turn] = {}
    for cue in cues:
        for numbers, parts in _speeches({n: parts_of[n] for n in cue.lines}, original):
            text, named = text_of(parts), _voice(parts)
            is_new = _starts_speech(text) or bool(_SOUND.fullmatch(text))
            if original.get(numbers[0], numbers[0]) == numbers[0]:
                is_new, voice = is_new or named != voice, named
            turn = Turn(numbers, cue.start, cue.end, parts, is_new, rolls=numbers[0] in original)
            turns[numbers[0]] = _unwrapped(turn)
    for number, first in sorted(original.items()):
        if number != first:
            turns[first].echoes.append(echo := turns.pop(number))
            turns[first].start = min(turns[first].start, echo.start)
    return [*turns.values()]


def stands_alone(text: str) -> bool:
    """Nothing goes on from it."""
    is_label = _LABEL.fullmatch(text) and text.isupper()
    return bool(_SOUND.fullmatch(text) or is_label or _ENDS_SUNG.search(text[-8:]))


def _timing(number: int, line: str) -> re.Match[str] | None:
    match = _TIMING.fullmatch(line)
    if not match and _LIKE_TIMING.match(line[:100]):
        raise LineError(
            number + 1, f"{line[:40]!r} is not a cue's times, as 00:00:01,000 --> 00:00:02,000 is"
        )
    return match


def _seconds(time: str) -> float:
    fields = reversed(time.replace(",", ".").split(":"))
    return sum(float(value) * 60**power for power, value in enumerate(fields))


def _payload(lines: list[str], start: int, stop: int, vtt: bool) -> list[int]:
    """WebVTT's ends at an empty line. SRT's runs on to the next cue's number."""
    if vtt:
        stop = next((n for n in range(start, stop) if not lines[n]), stop)
    numbers = [n for n in range(start, stop) if lines[n].strip()]
    if numbers and stop < len(lines) and lines[stop] and lines[numbers[-1]].strip().isdecimal():
        numbers.pop()
    return numbers


def _parts(line: str, vtt: bool) -> list[Part]:
    parts = lift(line.strip(), _TAG, _mark)
    return [html.unescape(part) if vtt and isinstance(part, str) else part for part in parts]


def _speeches(
    lines: dict[int, list[Part]], rolling: Container[int]
) -> Iterator[tuple[range, list[Part]]]:
    held: list[Part] = []
    first = last = 0
    for number, parts in lines.items():
        text, so_far = text_of(parts), text_of(held[-16:])
        apart = (
            _starts_speech(text)
            or _voice(parts)
            or _SOUND.fullmatch(text)
            or stands_alone(so_far)
            or STARTS_WITH_DOTS.match(text)
            or number in rolling
        )
        if held and (apart or number > last + 1):
            yield range(first, last + 1), merged(held)
            held = []
        first, last = first if held else number, number
        held += [joint(so_far, text), *parts] if held else parts
    if held:
        yield range(first, last + 1), merged(held)


def _starts_speech(text: str) -> bool:
    label = _LABEL.match(text)
    return bool(_DASH.match(text) or (label and label[0].isupper()) or _STARTS_SUNG.match(text))


def _voice(parts: list[Part]) -> str:
    return next((p.value for p in parts if isinstance(p, Mark) and p.value[:2] == "<v"), "")


def _mark(match: re.Match[str]) -> Mark:
    if match["name"]:
        return Mark(Kind.CLOSE if match["closing"] else Kind.OPEN, match[0], match["name"].lower())
    return Mark(Kind.POINT, match[0], "time" if match["time"] else "")


def _unwrapped(turn: Turn) -> Turn:
    """Move what stands around the whole of it out of its parts."""
    parts, pairs = turn.parts, partners(turn.parts)
    worded = [n for n, part in enumerate(parts) if has_words(part)]
    if not worded:
        return turn
    index = {part: n for n, part in enumerate(parts) if isinstance(part, Mark)}
    inner = [
        index[mark]
        for opening, closing in pairs.items()
        for mark in (opening, closing)
        if not (index[opening] < worded[0] and worded[-1] < index[closing])
        and worded[0] < index[closing]
        and index[opening] < worded[-1]
    ]
    texts = [n for n, part in enumerate(parts) if isinstance(part, str) and part.strip()]
    texts = [
        n for n in texts if not _OPENING.fullmatch(str(parts[n])) or worded[0] < n < worded[-1]
    ]
    first, last = min(*inner, *texts, worded[0]), max(*inner, *texts, worded[-1])
    turn.before, turn.parts, turn.after = parts[:first], parts[first : last + 1], parts[last + 1 :]
    if isinstance(text := turn.parts[0], str) and (signs := _OPENING.match(text)):
        turn.before.append(signs[0])
        turn.parts[0] = text[signs.end() :]
    if isinstance(text := turn.parts[-1], str) and (signs := _CLOSING.search(text, len(text) - 64)):
        turn.after.insert(0, signs[0])
        turn.parts[-1] = text[: signs.start()]
    return turn
