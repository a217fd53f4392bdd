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
    source_language: str | None = None  # its code


def translate_file(
    settings: Settings, text: str | None, path: Path | None, out: Path | None
) -> Counter[str]:
    """None is standard input or output. Counts the parts kept, translated and removed."""
    source = _Source(settings, text, path, out)
    if out is None:
        sys.stdout.buffer.write(source.translated())
        return Counter()
    if out.exists() and not out.is_file():  # a pipe has no record
        with staged_file(out) as pipe:
            pipe.write_bytes(source.translated())
        return Counter()
    present = records.output_digest(out) if settings.update else ""
    record = records.load(out) if present else None
    if present and not record:
        _log.warning(
            "%s has no record of an earlier run, so all that it holds is kept, even if outdated. "
            "Delete what should be translated again.",
            out,
        )
    messages = source.messages()
    if messages and (messages.keys or (record and record.entries)):
        plan, record = _by_entry(source, messages, out, record, present)
    else:
        made = {"": record.whole} if record else {}
        plan = Plan({"": source.digest}, {"": present} if present else {}, made)
        if plan.translate:
            with _replacing(out, settings.update, present) as staged:
                staged.write_bytes(source.translated())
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
        self.digest = records.source_digest(
            self._data,
            language=settings.language,
            format=self.format.name,
            encoding=self._encoding.lower(),
            columns=[*self._choices.columns],
            bilingual=self._choices.bilingual,
        )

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


@contextmanager
def _replacing(out: Path, update: bool, present: str) -> Iterator[Path]:
    """`present` is the output's digest when the update began."""
    with staged_file(out) as staged:  # first, to learn early that it cannot be written
        yield staged
        if not update:
            records.back_up_if_edited(out)
        elif records.output_digest(out) != present:
            raise OutputError(f"{out} was edited during the update, so it is kept. Update again.")


def _by_entry(
    source: _Source, wanted: Messages, out: Path, record: Record | None, present: str
) -> tuple[Plan, Record]:
    def opened() -> tuple[TextFile, Messages]:
        with _naming(str(out)):
            file = TextFile(out.read_bytes(), "utf-8")
            return file, Messages(read_entries(source.format, file.text))

    sources, unedited = wanted.digests(source.settings.language), True
    if not present or not out.read_bytes().strip():
        plan = Plan(sources, {}, {})
        with _replacing(out, source.settings.update, present) as staged:
            staged.write_bytes(source.translated())
    else:
        file, old = opened()
        plan = Plan(sources, old.digests(), record.entries if record else {})
        unedited = record is not None and record.whole.written == present
        if plan.translate or plan.remove:
            with _replacing(out, True, present) as staged:
                text, merged = _merged(source, wanted, out, file.text, old, plan)
                staged.write_bytes(file.saved(text))
                _save_lost(out, sorted(filter(plan.is_corrected, {*old.keys} - {*merged.keys})))
    whole = Made(source.digest, digest(out) if unedited else "")
    return plan, Record(whole=whole, entries=plan.done(opened()[1].digests()))


def _merged(
    source: _Source, wanted: Messages, out: Path, text: str, old: Messages, plan: Plan
) -> tuple[str, Messages]:
    def is_wanted(segment: Segment) -> bool:
        return not wanted.keys or wanted.name_of(segment) in plan.translate

    new = TextFile(source.translated(is_wanted), "utf-8").text
    taken, removed = {wanted.keys[n] for n in plan.translate}, {old.keys[n] for n in plan.remove}
    with _naming(f"{out} cannot be updated"):
        if wanted.keys or old.keys.keys() - plan.remove:
            merge = Merge(text, new, taken, removed, old.entries.separator)
            new = merge.text(old.entries, read_entries(source.format, new))
        # This also finds a new alias that needs an anchor which is gone.
        return new, Messages(read_entries(source.format, new))


def _save_lost(out: Path, lost: list[str]) -> None:
    if lost:
        _log.warning(
            "%s: corrected messages have no place in the source any more: %s. They are in %s.",
            out,
            ", ".join(lost[:5]) + "…" * bool(lost[5:]),
            records.back_up(out),
        )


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
