"""Translate a document, or each one in a folder."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from toolkit.documents.files import records
from toolkit.documents.files.names import input_format, walk
from toolkit.documents.files.single import Settings, translate_file
from toolkit.documents.formats import EXTENSIONS, format_named
from toolkit.runtime.errors import InputError, OutputError

_log = logging.getLogger(__name__)


def translate_files(
    settings: Settings,
    text: str | None,
    path: Path | None,
    out: Path | None,
    outputs: Collection[Path],
) -> None:
    """None is standard input or output. The `outputs` of all the run's languages are no input."""
    tally: Counter[str] = Counter()
    try:
        if not (path and path.is_dir()):
            tally.update(translate_file(settings, text, path, out))
        elif out is None or out.resolve() == path.resolve() or out.is_file():
            raise OutputError(f"{path} is a folder, so --output must name another folder.")
        else:
            _folder(settings, path, out, outputs, tally)
    finally:
        if settings.update and tally:
            counts = (f"{tally[what]:,} {what}" for what in ("kept", "translated", "removed"))
            _log.info("Updated %s: %s.", out, ", ".join(counts))


def _folder(
    settings: Settings, path: Path, out: Path, outputs: Collection[Path], tally: Counter[str]
) -> None:
    found = list(walk(path, outputs))
    chosen = {
        file: _output_of(file, path, out) for file in found if _is_taken(file, settings.format)
    }
    if not chosen:
        endings = format_named(settings.format).extensions if settings.format else EXTENSIONS
        raise InputError(f"{path} holds no file that ends in {', '.join(endings)}")
    if clash := {*map(Path.resolve, chosen)} & {*map(Path.resolve, chosen.values())}:
        raise OutputError(f"the results would replace {min(clash)}. Choose another --output.")
    settings.translator.details([""], **settings.options)  # wrong languages are no file's fault
    failed, without_columns = 0, replace(settings, choices=replace(settings.choices, columns=()))
    for file, result in chosen.items():
        its = settings if "columns" in input_format(file, None).takes else without_columns
        try:
            tally.update(translate_file(its, None, file, result))
        except (InputError, OutputError) as error:
            failed += 1
            _log.error("%s", error)
    if settings.update and out.is_dir():
        tally["removed"] += _remove_orphans(path, out)
    left = len(found) - len(chosen)
    done = "are up to date in" if settings.update else "were translated into"
    summary = f"{len(chosen) - failed} of {len(chosen)} files {done} {out}."
    summary += f" {left} of other kinds were left out." * bool(left)
    if failed:
        raise InputError(f"only {summary}")
    _log.info("%s", summary)


def _is_taken(file: Path, stated: str | None) -> bool:
    format = EXTENSIONS.get(file.suffix.lower())
    if stated:
        return format == format_named(stated)
    return format is not None and fnmatch(file.stem.lower(), format.names)


def _output_of(file: Path, folder: Path, out: Path) -> Path:
    """One that changes its format gains an extension, so that no two share a name."""
    format, result = input_format(file, None), out / file.relative_to(folder)
    return result.with_name(result.name + format.outputs()[0].extensions[0] * bool(format.writes))


def _remove_orphans(folder: Path, out: Path) -> int:
    """Outputs that were made from a file of this folder which is gone."""
    removed = 0
    for file in list(walk(out)):
        if (record := records.load(file)) is None:
            continue
        origin = (file.resolve().parent / record.origin).resolve()
        if origin.exists() or not origin.is_relative_to(folder.resolve()):
            continue
        if record.whole.written == records.digest(file):
            file.unlink()
            records.forget(file)
            removed += 1
        else:
            _log.warning("%s has no source any more, but it was corrected, so it is kept", file)
    return removed
