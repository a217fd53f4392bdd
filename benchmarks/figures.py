"""From the figures of each round to a table of medians, ratios and their spread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.report import markdown

Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    label: str
    digits: int = 0
    # The ratio to the peer is (ours / theirs) ** power; 0 shows none.
    power: int = 1


ROWS = {
    "greedy_tokens_per_s": Row("greedy, tokens/s"),
    "beam_tokens_per_s": Row("beam 4, tokens/s"),
    "default_tokens_per_s": Row("default settings, tokens/s"),
    "single_ms": Row("one sentence, ms (ratio of speeds)", 1, power=-1),
    "startup_ms": Row("start-up, ms (ratio of speeds)", power=-1),
    "greedy_seconds": Row("greedy, s", 2, power=0),
    "default_seconds": Row("default settings, s", 2, power=0),
    "startup_peak_mib": Row("peak memory at start-up, MiB"),
    "greedy_peak_mib": Row("peak memory, greedy, MiB"),
    "beam_peak_mib": Row("peak memory, beam 4, MiB"),
    "default_peak_mib": Row("peak memory, default settings, MiB"),
    "size_mb": Row("files loaded, MB", 1),
    "greedy_bleu": Row("BLEU, greedy", 2, power=0),
    "beam_bleu": Row("BLEU, beam 4", 2, power=0),
    "default_bleu": Row("BLEU, default settings", 2, power=0),
    "greedy_same": Row("same as float, greedy, %", 1, power=0),
}


def medians(rounds: Sequence[Figures]) -> Figures:
    return {key: median(figures[key] for figures in rounds) for key in rounds[0]}


def ratios(ours: Figures, theirs: Figures) -> Figures:
    return {
        key: (ours[key] / theirs[key]) ** row.power
        for key, row in ROWS.items()
        if row.power and key in ours
    }


def table(rounds: Mapping[str, Sequence[Figures]], peer: str) -> str:
    """A ratio is of two medians. In brackets are the least and the greatest of the rounds."""
    keys = [key for key in ROWS if key in rounds[peer][0]]
    columns = [["", *(ROWS[key].label for key in keys)]]
    for name, its in rounds.items():
        middle = medians(its)
        columns.append([name, *(_cell(key, middle, its, ROWS[key].digits) for key in keys)])
        if name != peer:
            ratio = ratios(middle, medians(rounds[peer]))
            each = [ratios(*pair) for pair in zip(its, rounds[peer], strict=True)]
            columns.append(["ratio", *(_cell(key, ratio, each, 2, "×") for key in keys)])
    header, *rows = zip(*columns, strict=True)
    return markdown(header, rows)


def _cell(key: str, middle: Figures, rounds: Sequence[Figures], digits: int, unit: str = "") -> str:
    if key not in middle:
        return ""
    values = [figures[key] for figures in rounds]
    shown, least, most = (f"{x:,.{digits}f}" for x in (middle[key], min(values), max(values)))
    return shown + unit + (f" ({least} to {most})" if least != most else "")
