"""Join cues into sentences, translate those, and spread them back over the cues."""

import math
import re
from collections.abc import Callable, Iterator

from toolkit.documents.extraction import Extraction, Translations
from toolkit.documents.formats.subtitles.cues import TIME, Turn, read_turns, stands_alone
from toolkit.documents.layout import ends_sentence, joint, shown, spread, width
from toolkit.documents.segments import (
    Kind,
    Mark,
    Part,
    Segment,
    has_words,
    is_kind,
    lift,
    merged,
    partners,
    text_of,
    written,
)

LINE_WIDTH = 42  # columns; the usual limit of broadcasters
_LONGEST_PAUSE = 2.0  # seconds, inside a sentence
_LONGEST_GROUP = 200  # columns; captions with no punctuation must be cut somewhere
# The sentence splitter's abbreviations include "No.", which in speech is a whole sentence.
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dra?|Prof|Sra?|Srta|Hr|Fr|Sgt|Lt|Capt|Col|Rev)\.\Z")
_SECOND_SPEAKER = re.compile(r"(?<=[.!?…]) +[-–—] ?(?=[^\W\d])")


def extract_cues(text: str, vtt: bool, escape: Callable[[str], str]) -> Extraction[str]:
    lines = text.split("\n")
    turns = [turn for turn in read_turns(lines, vtt) if any(map(has_words, turn.parts))]
    groups = {_segment(group): group for run in _sentences(turns) for group in _short(run)}

    def apply(translations: Translations) -> str:
        new: dict[int, list[str]] = {}
        for segment, group in groups.items():
            for turn, share in _shares(segment, group, translations):
                new |= {number: [] for number in turn.lines}
                new[turn.lines[0]] = [written(line, escape) for line in _lines(turn, share)]
        return "\n".join(each for n, line in enumerate(lines) for each in new.get(n, [line]))

    return Extraction([*groups], apply)


def _shares(
    segment: Segment, group: list[Turn], translations: Translations
) -> list[tuple[Turn, list[Part]]]:
    if (parts := translations[segment]) is segment.parts:
        return []
    shares = _balanced(spread(parts, [shown(_spoken(turn)) for turn in group]))
    if len(shares) < len(group):  # too few words to give each cue one
        return [each for turn in group for each in _shares(_segment([turn]), [turn], translations)]
    return list(zip(group, shares, strict=True))


def _sentences(turns: list[Turn]) -> Iterator[list[Turn]]:
    run: list[Turn] = []
    for turn in turns:
        if run and not _goes_on(run[-1], turn):
            yield run
            run = []
        run.append(turn)
    if run:
        yield run


def _goes_on(last: Turn, turn: Turn) -> bool:
    before, text = text_of(last.parts).rstrip(), text_of(turn.parts).lstrip(" .…")
    if turn.is_new or stands_alone(before) or before.endswith("♪"):
        return False
    if turn.start - last.end > _LONGEST_PAUSE or turn.start <= last.start:
        return False
    # A tag with no partner holds for its own cue alone.
    if _has_lone_tag(last) or _has_lone_tag(turn):
        return False
    trails_off = before.endswith(("...", "…")) and text[:1].islower()
    return trails_off or not ends_sentence(before) or bool(_TITLE.search(before))


def _has_lone_tag(turn: Turn) -> bool:
    tags = [p for p in turn.before + turn.parts + turn.after if is_kind(p, Kind.OPEN, Kind.CLOSE)]
    tags = [tag for tag in tags if isinstance(tag, Mark) and tag.name != "v"]  # it needs no end
    return len(tags) != 2 * len(partners(tags))


def _short(run: list[Turn]) -> Iterator[list[Turn]]:
    """Cut a long run after punctuation, or else at the longest silence."""
    start = 0
    while start < len(run):
        end, total = start, 0
        while end < len(run) and (end == start or total < _LONGEST_GROUP):
            total, end = total + width(shown(run[end].parts)), end + 1
        if end < len(run):
            end = max(range((start + end + 1) // 2, end + 1), key=lambda n: _pause(run, n))
        yield run[start:end]
        start = end


def _pause(run: list[Turn], index: int) -> tuple[bool, float, int]:
    last = run[index - 1]
    return text_of(last.parts)[-1:] in ",;:，", round(run[index].start - last.end, 1), index


def _is_time(part: Part) -> bool:
    return isinstance(part, Mark) and part.name == TIME


def _spoken(turn: Turn) -> list[Part]:
    return merged(part for part in turn.parts if not _is_time(part))


def _segment(group: list[Turn]) -> Segment:
    parts: list[Part] = []
    for turn in group:
        if parts:
            parts.append(joint(shown(parts[-2:]), shown(turn.parts)))
        for part in _spoken(turn):
            if isinstance(part, str):
                part = re.sub(" {2,}", " ", part)
                parts += lift(part, _SECOND_SPEAKER, lambda dash: Mark(Kind.WALL, dash[0]))
            else:
                parts.append(part)
    return Segment(merged(parts), f"line {group[0].lines[0] + 1}")


def _balanced(shares: list[list[Part]]) -> list[list[Part]]:
    """Tags that a cut parts are closed before it, and opened again after it."""
    pairs = partners(part for share in shares for part in share)
    result = []
    opened: list[Mark] = []
    for share in shares:
        start = list(opened)
        for part in share:
            if isinstance(part, Mark) and part in pairs:
                opened.append(part)
            elif opened and part is pairs[opened[-1]]:
                opened.pop()
        result.append([*start, *share, *(pairs[mark] for mark in reversed(opened))])
    return result


def _lines(turn: Turn, share: list[Part]) -> list[list[Part]]:
    parts = merged([*turn.before, *_timed(turn, share), *turn.after])
    columns = width(shown(parts))
    count = max(math.ceil(columns / LINE_WIDTH), min(len(turn.lines), 1 + (columns > 24)))
    for extra in (0, 1):  # even lines may still be too long, where the words are
        lines = spread(parts, ["x"] * (count + extra))
        if all(width(shown(line)) <= LINE_WIDTH for line in lines):
            return lines
    return spread(parts, ["x"] * count)


def _timed(turn: Turn, share: list[Part]) -> list[Part]:
    """Times inside a cue stay in it, in order, and as far along as they were."""
    times, stretches = [], [""]
    for part in turn.parts:
        if _is_time(part):
            times.append(part)
            stretches.append("")
        else:
            stretches[-1] += shown([part])
    parts, *rest = spread(share, stretches)
    for time, piece in zip(times, rest, strict=False):
        parts += joint(shown(parts[-2:]), shown(piece)), time, *piece
    return parts + times[len(rest) :]
