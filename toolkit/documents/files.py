"""Documents on the command line: a file, standard input, or a folder."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toolkit.documents.document import translate_as
from toolkit.documents.formats import EXTENSIONS, PLAIN, Format, format_named, format_of
from toolkit.documents.translating import SegmentTranslator
from toolkit.runtime.bundle.staging import staged_file
from toolkit.runtime.calls.options import DocumentOptions
from toolkit.runtime.errors import InputError, LanguageError, OutputError
from toolkit.runtime.languages import naming
from toolkit.runtime.translator import Translator

_log = logging.getLogger(__name__)

# Translated line by line, these would be ruined.
_OTHER_BINARIES = {".pdf", ".doc", ".docm", ".odt", ".rtf", ".epub", ".pages", ".mo"}
_OTHER_BINARIES |= {".xls", ".xlsx", ".ods", ".ppt", ".pptx", ".odp"}
_UNSUPPORTED = {*_OTHER_BINARIES, ".ass", ".ssa", ".xml", ".xlf", ".xliff", ".yaml", ".yml"}
# Others may have a syntax. A corpus is often named for its language, or for its side.
_PROSE = re.compile(r"(?:\.(?:te?xt|log|asc|src|tgt|ref|in|out|raw|tok|[0-9]+))?")


def is_document(path: Path | None, format: str | None) -> bool:
    """Otherwise it is plain text, which is translated as it is read."""
    if path and path.is_dir():
        return True
    if format:
        return format_named(format) != PLAIN
    if path and path.suffix.lower() in _UNSUPPORTED:
        raise InputError(
            f"{path}: {path.suffix.lower()} files cannot be translated. Save it as one of "
            f"{', '.join(EXTENSIONS)}, or give --format text to translate each line as it is."
        )
    return path is not None and EXTENSIONS.get(path.suffix.lower(), PLAIN) != PLAIN


def warn_of_syntax(path: Path, language: str | None) -> None:
    suffix = path.suffix.lower()
    if not (_PROSE.fullmatch(suffix) or naming.matching(suffix[1:], [language or "en"])):
        _log.warning(
            "the syntax of %s files is not known, so each line is translated as prose, and any "
            "syntax may be damaged. If it is prose, give --format text.",
            suffix,
        )


def check_output_name(name: str, format: Format, out: Path | None) -> None:
    """Nothing is converted, so the name must not promise another kind of file."""
    suffix = out.suffix.lower() if out else ""
    promised = EXTENSIONS.get(suffix)
    binary = promised.binary if promised else suffix in _OTHER_BINARIES
    as_text = not (binary or format.binary) and PLAIN in (format, promised)
    if promised != format and (promised or suffix in _UNSUPPORTED) and not as_text:
        raise OutputError(f"{name} is {format.name}, and cannot be converted to {suffix}.")


@dataclass(frozen=True)
class DocumentFiles:
    translator: Translator
    options: DocumentOptions
    format: str | None
    encoding: str

    def translate(self, text: str | None, path: Path | None, out: Path | None) -> None:
        """None is standard input or output."""
        if not (path and path.is_dir()):
            return self._file(text, path, out)
        if out is None or out.resolve() == path.resolve() or out.is_file():
            raise OutputError(f"{path} is a folder, so --output must name another folder.")
        found = list(_walk(path, out))
        wanted = {format_named(self.format)} if self.format else set(EXTENSIONS.values())
        chosen = [file for file in found if EXTENSIONS.get(file.suffix.lower()) in wanted]
        if not chosen:
            endings = ", ".join(ending for ending in EXTENSIONS if EXTENSIONS[ending] in wanted)
            raise InputError(f"{path} holds no file that ends in {endings}")
        if clash := {file.resolve() for file in chosen} & {
            (out / file.relative_to(path)).resolve() for file in chosen
        }:
            raise OutputError(f"the results would replace {min(clash)}. Choose another --output.")
        self.translator.details([""], **self.options)  # wrong languages are no file's fault
        failed = 0
        for file in chosen:
            try:
                self._file(None, file, out / file.relative_to(path))
            except (InputError, OutputError) as error:
                failed += 1
                _log.error("%s", error)
        others = f" {len(found) - len(chosen)} of other kinds were left out." * (found != chosen)
        summary = (
            f"{len(chosen) - failed} of {len(chosen)} files were translated into {out}.{others}"
        )
        if failed:
            raise InputError(f"only {summary}")
        _log.info("%s", summary)

    def _file(self, text: str | None, path: Path | None, out: Path | None) -> None:
        name = str(path or ("standard input" if text is None else "TEXT"))
        format = format_named(self.format or format_of(name))
        if out is None and (sys.stdout is None or (format.binary and sys.stdout.isatty())):
            raise OutputError("give --output, to name the file to write.")
        check_output_name(name, format, out)

        def output() -> bytes:
            try:
                if text is None:
                    data, encoding = _read(path, format.max_bytes), self.encoding
                else:
                    data, encoding = os.fsencode(text.removesuffix("\n") + "\n"), "utf-8"
                result = translate_as(
                    format, data, encoding, SegmentTranslator(self.translator, self.options, name)
                )
            except LanguageError:
                raise
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
            for warning in result.warnings:
                _log.warning("%s: %s", name, warning.message)
            return result.data

        if out is None:
            sys.stdout.buffer.write(output())
            return
        with staged_file(out) as staged:  # first, to learn early that it cannot be written
            staged.write_bytes(output())


def _read(path: Path | None, limit: int) -> bytes:
    try:
        with open(path or 0, "rb", closefd=bool(path)) as file:
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error


def _walk(folder: Path, out: Path) -> Iterator[Path]:
    """Without hidden files, Word's lock files, linked folders and the results."""

    def refuse(error: OSError) -> None:
        _log.warning("%s cannot be read: %s", error.filename, error.strerror)

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and Path(parent, name).resolve() != out.resolve()
        )
        files = (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from (file for file in files if file.is_file() or not file.exists())
