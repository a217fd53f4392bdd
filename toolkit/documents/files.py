"""Documents on the command line: a file, standard input, or a folder."""

import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit.documents.document import run
from toolkit.documents.formats import EXTENSIONS, format_named, format_of
from toolkit.documents.limits import max_bytes
from toolkit.runtime.bundle.staging import staged_file
from toolkit.runtime.errors import InputError, LanguageError, OutputError

if TYPE_CHECKING:
    from toolkit.runtime.translator import Options, Translator

_log = logging.getLogger(__name__)

# Translated line by line, these would be ruined.
_UNSUPPORTED = {
    *(".pdf", ".doc", ".docm", ".odt", ".rtf", ".epub", ".pages"),
    *(".xls", ".xlsx", ".ods", ".ppt", ".pptx", ".odp"),
    *(".ass", ".ssa", ".mo", ".xml", ".xlf", ".xliff", ".yaml", ".yml"),
}


def is_document(path: Path | None, format: str | None) -> bool:
    """Otherwise it is plain text, which is translated as it is read."""
    if path and path.is_dir():
        return True
    if format:
        return format_named(format) != "text"
    if path and path.suffix.lower() in _UNSUPPORTED:
        raise InputError(
            f"{path}: {path.suffix.lower()} files cannot be translated. Save it as one of "
            f"{', '.join(EXTENSIONS)}, or give --format text to translate each line as it is."
        )
    return path is not None and EXTENSIONS.get(path.suffix.lower(), "text") != "text"


@dataclass(frozen=True)
class DocumentFiles:
    translator: "Translator"
    options: "Options"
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
            raise InputError(f"{path} holds no file that ends in {_endings(wanted)}")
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
        from toolkit.documents.translating import Job

        name = str(path or ("standard input" if text is None else "TEXT"))
        format = format_named(self.format) if self.format else format_of(name)
        if out is None and (sys.stdout is None or (format == "docx" and sys.stdout.isatty())):
            raise OutputError("give --output, to name the file to write.")
        if out and EXTENSIONS.get(out.suffix.lower(), format) not in (format, "text"):
            raise OutputError(f"{name} is {format}, and cannot be converted to {out.suffix}.")

        def translated() -> bytes:
            try:
                if text is None:
                    data, encoding = _read(path, max_bytes(format)), self.encoding
                else:
                    data, encoding = os.fsencode(text.removesuffix("\n") + "\n"), "utf-8"
                result = run(Job(self.translator, self.options, name), data, format, encoding)
            except LanguageError:
                raise
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
            for warning in result.warnings:
                _log.warning("%s: %s", name, warning.message)
            return result.data

        if out is None:
            sys.stdout.buffer.write(translated())
            return
        with staged_file(out) as staged:  # first, to learn early that it cannot be written
            staged.write_bytes(translated())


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


def _endings(formats: set[str]) -> str:
    return ", ".join(ending for ending, format in EXTENSIONS.items() if format in formats)
