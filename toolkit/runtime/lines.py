"""Translate a file or a pipe, some lines at a time."""

import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from toolkit.runtime.errors import InputError, LineError, OutputError
from toolkit.runtime.progress import progress
from toolkit.runtime.results import Translation
from toolkit.runtime.staging import staged_file

_WINDOW_LINES = 1024  # enough to sort into batches of like length
_MAX_LINE_CHARACTERS = 1_000_000

_log = logging.getLogger(__name__)


def read_lines(path: Path | None) -> Iterator[str]:
    """A file's lines, or standard input's, without their endings."""
    name, limit = path or "standard input", _MAX_LINE_CHARACTERS
    if path is None and sys.stdin is None:
        raise InputError("standard input is closed. Give TEXT or --input.")
    try:
        with io.TextIOWrapper(path.open("rb") if path else sys.stdin.buffer, "utf-8-sig") as text:
            for number, whole in enumerate(iter(lambda: text.readline(limit + 1), ""), 1):
                line = whole.removesuffix("\n")
                if "\0" in line:
                    raise LineError(number, f"it holds a NUL byte. Save {name} as UTF-8 text.")
                if len(line) > limit:
                    raise LineError(number, f"it has over {limit:,} characters. Split it.")
                yield line
    except UnicodeError as error:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error


@contextmanager
def writing(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        if sys.stdout is None:
            raise OutputError("standard output is closed. Give --output.")
        yield sys.stdout
        return
    with staged_file(path) as staged, staged.open("w", encoding="utf-8") as file:
        yield file


def translate_file(
    translate: Callable[[str], Translation], source: str | Path | None, out: Path | None
) -> None:
    """Translate a text or a file into a file. None is standard input or output."""
    translate("")  # fail before input is awaited
    interactive = source is None and sys.stdin is not None and sys.stdin.isatty()
    with writing(out) as output:
        given = [source] if isinstance(source, str) else read_lines(source)
        lines = translate_stream(translate, given, interactive)
        for line in lines if output.isatty() else progress(lines, "translating", "line"):
            print(line, file=output, flush=interactive)


def translate_stream(
    translate: Callable[[str], Translation], lines: Iterable[str], interactive: bool = False
) -> Iterator[str]:
    done, lines = 0, iter(lines)
    while window := list(islice(lines, 1 if interactive else _WINDOW_LINES)):
        try:
            result = translate("\n".join(window))
        except LineError as error:
            raise LineError(done + error.line, error.cause) from error
        for sentence in result.sentences:
            for notice in sentence.warnings:
                _log.warning("line %d: %s", done + sentence.line, notice.message)
        yield from result.translation.split("\n")
        done += len(window)
