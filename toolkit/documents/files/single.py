"""Translate one document into its output, or bring that up to date."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from toolkit.documents.document import TextFile, read_entries, translate_as
from toolkit.documents.extraction import Choices
from toolkit.documents.files import records
from toolkit.documents.files.merging import Merge
from toolkit.documents.files.names import input_format, output_format
from toolkit.documents.files.records import Made, Record, digest
from toolkit.documents.files.updating import Messages, Plan
from toolkit.documents.segments import Segment
from toolkit.documents.translating import SegmentTranslator
from toolkit.runtime.bundle.staging import staged_file
from toolkit.runtime.calls.options import DocumentOptions
from toolkit.runtime.errors import InputError, LanguageError, OutputError
from toolkit.runtime.progress import progress_bar
from toolkit.runtime.translator import Translator

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    translator: Translator
    options: DocumentOptions
    language: str  # the target's code; under another, every source counts as changed
    format: str | None
    encoding: str
    choices: Choices
    update: bool


def translate_file(
    settings: Settings, text: str | None, path: Path | None, out: Path | None
) -> Counter[str]:
    """None is standard input or output. Counts the parts kept, translated and removed."""
    source = _Source(settings, text, path, out)
    if out is None:
        sys.stdout.buffer.write(source.translated())
        return Counter()
    if out.exists() and not out.is_file():  # a pipe has no record
        source.replace(out)
        return Counter()
    updating = settings.update and out.exists()
    record = records.load(out) if updating else None
    messages = source.messages()
    if messages and messages.keys:
        plan, record = _by_entry(source, messages, out, record, updating)
    else:
        present = {"": digest(out)} if updating else {}
        plan = Plan({"": source.digest}, present, {"": record.whole} if record else {})
        if plan.translate:
            source.replace(out)
        record = Record(whole=plan.done({"": digest(out)})[""])
    records.save(out, record, path, settings.update)
    return plan.report(out)


class _Source:
    def __init__(
        self, settings: Settings, text: str | None, path: Path | None, out: Path | None
    ) -> None:
        self.settings, self.format = settings, input_format(path, settings.format)
        self._name = str(path or ("standard input" if text is None else "TEXT"))
        written = output_format(self._name, self.format, out)
        if out is None and (sys.stdout is None or (written.binary and sys.stdout.isatty())):
            raise OutputError("give --output, to name the file to write.")
        self._choices = replace(settings.choices, output=written.name)
        if text is None:
            self._data, self._encoding = (
                _read(path, self._name, self.format.max_bytes),
                settings.encoding,
            )
        else:
            self._data, self._encoding = os.fsencode(text.removesuffix("\n") + "\n"), "utf-8"
        self.digest = digest(settings.language, self._data)

    def messages(self) -> Messages | None:
        if not self.format.keyed or len(self._data) > self.format.max_bytes:
            return None
        with _naming(self._name):
            return Messages(read_entries(self.format, TextFile(self._data, self._encoding).text))

    def translated(self, wanted: Callable[[Segment], bool] | None = None) -> bytes:
        with _naming(self._name), progress_bar(self._name, "character") as progress:
            done = SegmentTranslator(
                self.settings.translator, self.settings.options, self._choices, progress
            )
            result = translate_as(self.format, self._data, self._encoding, done, wanted)
        for warning in result.warnings:
            _log.warning("%s: %s", self._name, warning.message)
        return result.data

    def replace(self, out: Path) -> None:
        with staged_file(out) as staged:  # first, to learn early that it cannot be written
            staged.write_bytes(self.translated())
            if not self.settings.update:
                records.back_up_if_edited(out)


def _by_entry(
    source: _Source, wanted: Messages, out: Path, record: Record | None, updating: bool
) -> tuple[Plan, Record]:
    def opened() -> tuple[TextFile, Messages]:
        with _naming(str(out)):
            file = TextFile(out.read_bytes(), "utf-8")
            return file, Messages(read_entries(source.format, file.text))

    sources, unedited = wanted.digests(source.settings.language), True
    if not updating or not out.read_bytes().strip():
        plan = Plan(sources, {}, {})
        source.replace(out)
    else:
        file, old = opened()
        plan = Plan(sources, old.digests(), record.entries if record else {})
        unedited = record is not None and record.whole.written == digest(out)
        if plan.translate or plan.remove:
            data = source.translated(lambda segment: wanted.name_of(segment) in plan.translate)
            new = TextFile(data, "utf-8").text
            taken, removed = (
                {wanted.keys[n] for n in plan.translate},
                {old.keys[n] for n in plan.remove},
            )
            merge = Merge(file.text, new, taken, removed, old.entries.separator)
            with _naming(f"{out} cannot be updated"):
                merged = merge.text(old.entries, read_entries(source.format, new))
                read_entries(source.format, merged)  # a new alias may need an anchor that is gone
            with staged_file(out) as staged:
                staged.write_bytes(file.saved(merged))
                if lost := sorted(filter(plan.is_corrected, plan.remove)):
                    message = (
                        "%s: corrected messages were removed from the source: %s. They are in %s."
                    )
                    _log.warning(
                        message,
                        out,
                        ", ".join(lost[:5]) + "…" * bool(lost[5:]),
                        records.back_up(out),
                    )
    whole = Made(source.digest, digest(out) if unedited else "")
    return plan, Record(whole=whole, entries=plan.done(opened()[1].digests()))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except LanguageError:
        raise
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _read(path: Path | None, name: str, limit: int) -> bytes:
    try:
        with open(path or 0, "rb", closefd=bool(path)) as file:
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{name}: it cannot be read: {error.strerror}") from error
