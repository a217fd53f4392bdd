"""Find the text of an SRT or WebVTT file, and who says what in each cue."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from toolkit.documents.layout import joint
from toolkit.documents.segments import Kind, Mark, Part, has_words, lift, merged, partners, text_of
from toolkit.runtime.errors import InputError, LineError

TIME = "time"  # the name of a mark that says when the next word is spoken

_TIME = r"(?:[0-9]{1,4}:)?[0-9]{1,2}:[0-9]{1,2}(?:[.,][0-9]{1,9})?"
_TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})(?:\s.*)?")
_LIKE_TIMING = re.compile(r"\s*[0-9]+:[0-9]+(?::[0-9]+[.,][0-9]|\S*\s*[-–—=]+\s*>)|.*-->\s*[0-9]+:")
_TAG = re.compile(
    rf"<(?P<time>{_TIME})>|<(?P<closing>/)?(?P<name>[A-Za-z]+)(?:[\s.][^<>]*)?>|\{{\\[^{{}}]*\}}"
)
_DASH = re.compile(r"\s*(?:[-–—]+|>>+)\s*")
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


def read_turns(lines: list[str], vtt: bool) -> Iterator[Turn]:
    if vtt and not "".join(lines[:8]).lstrip().startswith("WEBVTT"):
        raise LineError(1, "a WebVTT file starts with WEBVTT. If this is SRT, give `format=srt`.")
    timings = [(n, match) for n, line in enumerate(lines) if (match := _timing(n, line))]
    if not timings and not vtt and any(map(str.strip, lines)):
        raise InputError("the file has no cue. A cue starts as 00:00:01,000 --> 00:00:02,000 does.")
    voice = ""
    for (number, timing), (stop, _) in zip(
        timings, [*timings[1:], (len(lines), None)], strict=False
    ):
        times = _seconds(timing[1]), _seconds(timing[2])
        for numbers, parts in _speeches(lines, _payload(lines, number + 1, stop, vtt), vtt):
            text, named = text_of(parts), _voice(parts)
            is_new = _starts_speech(text) or bool(_SOUND.fullmatch(text)) or named != voice
            voice = named
            yield _unwrapped(Turn(numbers, *times, parts, is_new))


def stands_alone(text: str) -> bool:
    return bool(_SOUND.fullmatch(text) or (_LABEL.fullmatch(text) and text.isupper()))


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


def _speeches(
    lines: list[str], numbers: list[int], vtt: bool
) -> Iterator[tuple[range, list[Part]]]:
    held: list[Part] = []
    first = last = 0
    for number in numbers:
        parts = lift(lines[number].strip(), _TAG, _mark)
        parts = [html.unescape(p) if vtt and isinstance(p, str) else p for p in parts]
        text, so_far = text_of(parts), text_of(held[-16:])
        apart = _starts_speech(text) or _voice(parts) or stands_alone(text) or stands_alone(so_far)
        if held and (apart or number > last + 1):
            yield range(first, last + 1), merged(held)
            held = []
        first, last = first if held else number, number
        held += [joint(so_far, text), *parts] if held else parts
    if held:
        yield range(first, last + 1), merged(held)


def _starts_speech(text: str) -> bool:
    label = _LABEL.match(text)
    return bool(_DASH.match(text) or (label and label[0].isupper()) or text.startswith("♪"))


def _voice(parts: list[Part]) -> str:
    return next((p.value for p in parts if isinstance(p, Mark) and p.value[:2] == "<v"), "")


def _mark(match: re.Match[str]) -> Mark:
    if match["name"]:
        return Mark(Kind.CLOSE if match["closing"] else Kind.OPEN, match[0], match["name"].lower())
    return Mark(Kind.POINT, match[0], TIME if match["time"] else "")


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
    ]
    texts = [n for n, part in enumerate(parts) if isinstance(part, str) and part.strip()]
    first = min(n for n in (*inner, *texts) if n >= worded[0] or not _DASH.fullmatch(str(parts[n])))
    last = max(*inner, *texts, first)
    turn.before, turn.parts, turn.after = parts[:first], parts[first : last + 1], parts[last + 1 :]
    if isinstance(text := turn.parts[0], str) and (dash := _DASH.match(text)):
        turn.before.append(dash[0])
        turn.parts[0] = text[dash.end() :]
    return turn
