"""Read a file or a pipe as lines, and refuse what is not text."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toolkit.runtime.errors import InputError, LineError, check_type

MAX_LINE_CHARACTERS = 1_000_000
LINE_END = re.compile(r"(\r\n|\r|\n)")

# Bytes are decoded a block at a time. Marking the wrong ones lets the lines before them through,
# and tells which line to name.
MARK_WRONG_BYTES = "edgemt.mark"
codecs.register_error(MARK_WRONG_BYTES, lambda error: ("\udc80", error.end))
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def read_lines(path: Path) -> Iterator[str]:
    """A UTF-8 file's lines, without their endings."""
    return (line.rstrip("\r\n") for line in whole_lines(path))


def whole_lines(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """A file's lines, or standard input's, with their endings.

    With no `encoding` it is UTF-8, and messages do not offer another.
    """
    name = path or "standard input"
    if path is None and sys.stdin is None:
        raise InputError("standard input is closed. Give TEXT or --input.")
    try:
        # Unbuffered, since a thread that waits inside a buffer's lock would crash Python's exit.
        with (
            _naming_encoding(name, encoding),
            open(path or sys.stdin.fileno(), "rb", buffering=0, closefd=bool(path)) as file,
            io.TextIOWrapper(file, encoding or "utf-8", MARK_WRONG_BYTES, newline="") as text,
        ):
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 3), "")):
                line = line.removeprefix("\ufeff")  # on any line: files get concatenated
                check_line(number + 1, line, name, encoding)
                if line:
                    yield line
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error


def decoded(data: bytes, encoding: str) -> str:
    """A whole file's text."""
    check_type("encoding", encoding, str, "an encoding's name")
    with _naming_encoding("the file", encoding):
        text = data.decode(encoding, MARK_WRONG_BYTES)
    if wrong := _NOT_TEXT.search(text):
        number = len(LINE_END.findall(text, 0, wrong.start())) + 1
        check_line(number, text[wrong.start() :][:100], "the file", encoding)
    return text


@contextmanager
def _naming_encoding(name: object, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except LookupError as error:
        raise InputError(f"{encoding!r} is not a text encoding. Try cp1252 or utf-16.") from error
    except UnicodeError as error:
        raise InputError(f"cannot read {name} as {encoding}: {error}") from error


def check_line(number: int, line: str, name: object, encoding: str | None = None) -> None:
    if _NOT_TEXT.search(line):
        shown = (encoding or "utf-8").upper()
        fault = "it holds a NUL byte, so " if "\0" in line else ""
        example = "utf-16" if "\0" in line else "cp1252"
        flag = f", or name its encoding, as in `encoding={example}`" if encoding else ""
        raise LineError(number, f"{fault}{name} is not {shown} text. Save it as UTF-8{flag}.")
    check_length(number, line.rstrip("\r\n"))


def check_length(number: int, line: str) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise LineError(number, f"it has over {MAX_LINE_CHARACTERS:,} characters. Split it.")
