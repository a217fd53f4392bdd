"""Read a glossary from CSV or TSV, as spreadsheets save them."""

import codecs
import csv
import io
import re
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import langcodes

from toolkit.runtime.errors import InputError, LineError
from toolkit.runtime.lines import decoded

MAX_BYTES = 5_000_000

_HEADER_ROWS = 10  # a title may stand above the header
_SOURCE = {"source", "src", "term", "terms", "original", "from", "word", "phrase"}
_TARGET = {"target", "tgt", "translation", "translations", "translated", "to", "replacement"}

_Row = tuple[int, list[str]]  # its line in the file, and its cells


def read_terms(path: Path, encoding: str) -> dict[str, str | None]:
    rows, source, target = _columns(_rows(path, _text(path, encoding)))
    terms: dict[str, tuple[int, str]] = {}
    for line, cells in rows:
        term, translation = (cells[at] if at < len(cells) else "" for at in (source, target))
        if not term:
            if translation:
                raise InputError(f"{path}, line {line}: {translation[:40]!r} has no term.")
            continue
        earlier, known = terms.setdefault(term, (line, translation or term))
        if known != (translation or term):
            raise InputError(
                f"{path}, lines {earlier} and {line}: {term[:40]!r} has two translations, "
                f"{known[:40]!r} and {(translation or term)[:40]!r}. Keep one."
            )
    if not terms:
        raise InputError(f"{path} holds no terms.")
    return {term: translation for term, (_, translation) in terms.items()}


def _text(path: Path, encoding: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a glossary.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Excel's "Unicode Text"
        encoding = "utf-16"
    try:
        return decoded(data, encoding).replace("\ufeff", "")
    except LineError as error:
        raise InputError(f"{path}, {error}") from error


def _rows(path: Path, text: str) -> list[_Row]:
    """The rows that hold something other than a comment or a Markdown fence."""
    if stated := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        text, delimiter = text[stated.end() :], stated[1]
    else:
        delimiter = max("\t;,", key=lambda candidate: _rows_split(text, candidate))
        filled = sum(1 for line in text.splitlines() if line.strip())
        if path.suffix.lower() == ".tsv" and 2 * _rows_split(text, delimiter) <= filled:
            delimiter = "\t"  # one column, with a comma here and there
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, [" ".join(cell.split()) for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check its quotation marks.") from error
    return [row for row in rows if any(row[1]) and not row[1][0].startswith(("# ", "```"))]


def _rows_split(text: str, delimiter: str) -> int:
    # csv.Sniffer fails on one column, and on rows of unequal length.
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        return sum(len(cells) > 1 for cells in rows)
    return 0


def _columns(rows: list[_Row]) -> tuple[list[_Row], int, int]:
    """The rows below any header, and the columns of the term and of its translation."""
    used = sorted({at for _, cells in rows for at, cell in enumerate(cells) if cell})
    after_pair = False  # from there on, only an empty row can set a header apart from the terms
    for above, (line, cells) in enumerate(rows[:_HEADER_ROWS]):
        if (not after_pair or rows[above - 1][0] < line - 1) and (named := _header(cells)):
            return rows[above + 1 :], *named
        after_pair |= sum(map(bool, cells)) > 1
    source, target, *_ = *used, MAX_BYTES, MAX_BYTES  # a column that is not there
    return rows, source, target


def _header(cells: list[str]) -> tuple[int, int] | None:
    words = [re.split(r"[\s_(:]", cell.lower())[0] for cell in cells[:32]]
    sources = [at for at, word in enumerate(words) if word in _SOURCE]
    targets = [at for at, word in enumerate(words) if word in _TARGET]
    if sources and targets:
        return sources[0], targets[0]
    languages = [(at, code) for at, word in enumerate(words) if (code := _language(word))]
    for (source, one), (target, other) in combinations(languages, 2):
        if one != other:  # "English, Englisch" is a term
            return source, target
    return None


def _language(word: str) -> str | None:
    if re.fullmatch(r"[a-z]{2}(-\w+)?", word):
        return word[:2] if word != "id" and langcodes.tag_is_valid(word) else None
    with suppress(LookupError):
        code = langcodes.find(word).language
        return code if code and len(code) == 2 else None
    return None
