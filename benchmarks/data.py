"""The public data in $EDGEMT_DATA."""

import os
from collections.abc import Sequence
from pathlib import Path

TEST, TUNING, FLORES = "newstest2014", "newstest2013", "FLORES devtest"
_WMT_SETS = {TEST: "wmt14/full", TUNING: "wmt13"}


def data_path(name: str, remedy: str) -> Path:
    folder = os.environ.get("EDGEMT_DATA")
    if not folder or not Path(folder, name).exists():
        cause = f"{Path(folder, name)} is missing" if folder else "EDGEMT_DATA is not set"
        raise SystemExit(f"error: {cause}. Set EDGEMT_DATA to a folder that has {name}. {remedy}")
    return Path(folder, name).absolute()


def corpus_path(corpus: str, language: str) -> Path:
    if corpus == FLORES:
        remedy = "It is that language's file in the devtest folder of FLORES-101."
        return data_path(f"firefox/flores.{language}", remedy)
    name, side = f"wmt/{corpus}.en-de.{language}", "src" if language == "en" else "ref"
    fetch = f"sacrebleu -t {_WMT_SETS[corpus]} -l en-de --echo {side} > $EDGEMT_DATA/{name}"
    return data_path(name, f"To download it: {fetch}")


def read_corpus(corpus: str, language: str) -> list[str]:
    return _read_lines(corpus_path(corpus, language))


def float_reference(model: str) -> list[str] | None:
    """A Firefox model's greedy output for FLORES in float32, by another program, if it is there."""
    path = Path(os.environ.get("EDGEMT_DATA", ""), f"firefox/flores.{model}.float")
    return _read_lines(path) if path.exists() else None


def _read_lines(path: Path) -> list[str]:
    # Not splitlines(), which also splits at characters that a sentence may hold.
    return path.read_text("utf-8-sig").removesuffix("\n").split("\n")


def spread(lines: Sequence[str], count: int) -> list[str]:
    """Up to `count` lines, evenly spaced."""
    count = min(count, len(lines))
    return [lines[index * len(lines) // count] for index in range(count)]
