"""Signs that a translation has gone wrong."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

from toolkit.runtime.decoding.search import Hypothesis
from toolkit.runtime.results import Notice
from toolkit.runtime.text.raw import CUT_SHORT

EMPTY = Notice("empty", "the model gave no translation, so the text is left as it was")
LOOP = Notice("loop", "the translation repeats itself")
SHORT = Notice("short", "the translation is far shorter than its source")
LONG = Notice("long", "the translation is far longer than its source")
LETTER = Notice("letter", "the translation lacks a letter that the model cannot write")
PIECES = Notice("pieces", "the sentence was translated in pieces, around text that must be kept")
NUMBERS = "numbers"
# How much each fault counts against an attempt.
_WEIGHTS = {"empty": 16, "loop": 8, "length": 4, "short": 4, "long": 4, "pieces": 3, NUMBERS: 2}

_REPEAT = re.compile(r"(.{1,24}?)\1{2,}", re.DOTALL)
# Groups of three belong to one number, however the language parts them.
_FIGURE = regex.compile(r"\d{1,3}(?:[.,'’\s]\d{3}(?!\d))++|\d++|\p{Sc}")
_LARGEST_SPELLED = 20


def find_faults(
    source: str, source_tokens: Sequence[int], output: str, best: Hypothesis, unknown: int
) -> list[Notice]:
    if not any(map(str.isalnum, output)):
        return [EMPTY]
    given, made = len(source_tokens), len(best.tokens)
    checks = {
        LOOP: _repeats(best.tokens) > max(3, _repeats(source_tokens) + 1),
        CUT_SHORT: best.truncated,
        SHORT: given >= 8 and made < 0.5 * given,
        LONG: made > 2.5 * given + 6,
        LETTER: unknown in best.tokens,
    }
    faults = [notice for notice, failed in checks.items() if failed]
    lost, invented = changed_figures(source, output)
    if lost or invented:
        changes = [f"lacks {source[a:b]}" for a, b in lost] + [f"adds {n}" for n in invented]
        faults.append(Notice(NUMBERS, f"the translation {' and '.join(changes[:3])}"))
    return faults


def badness(faults: Sequence[Notice]) -> int:
    return sum(_WEIGHTS.get(fault.kind, 1) for fault in faults)


def changed_figures(source: str, output: str) -> tuple[list[tuple[int, int]], list[str]]:
    """Where the source has numbers or currency signs that were lost, and which ones are new."""
    left = Counter(_value(found) for found in _FIGURE.findall(output))
    lost = []
    for found in _FIGURE.finditer(source):
        value = _value(found[0])
        afternoon = str(int(value) + 12) if value.isdecimal() and len(value) < 3 else None
        if kept := next((form for form in (value, afternoon) if form and left[form] > 0), None):
            left[kept] -= 1
        else:
            lost.append(found)
    invented = [value for value in left.elements() if value.isdecimal() and value != "0"]
    if not invented:  # then a small number was probably spelled out
        lost = [found for found in lost if not _is_small(_value(found[0]))]
    # With none lost, a new number is probably one that the source spelled out.
    return [found.span() for found in lost], invented if lost else []


def _value(figure: str) -> str:
    digits = "".join(str(unicodedata.decimal(c)) for c in figure if c.isdecimal())
    return (digits.lstrip("0") or "0") if digits else figure


def _is_small(value: str) -> bool:
    return value.isdecimal() and len(value) < 3 and int(value) <= _LARGEST_SPELLED


def _repeats(tokens: Sequence[int]) -> int:
    """The most times that a stretch comes in a row. A long stretch counts once more."""
    text = "".join(map(chr, tokens))
    runs = (len(run[0]) // len(run[1]) + (len(run[1]) > 3) for run in _REPEAT.finditer(text))
    return max(runs, default=1)
