"""What a format is given: a way to translate its segments, and to warn."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from toolkit.documents.segments import Kind, Part, Segment, is_kind, merged, text_of
from toolkit.documents.tagged import Tagged, one_line
from toolkit.runtime.errors import DeadlineError, InputError, LanguageError
from toolkit.runtime.languages import codes
from toolkit.runtime.lines import MAX_LINE_CHARACTERS
from toolkit.runtime.progress import progress
from toolkit.runtime.results import Notice, Translation
from toolkit.runtime.stop import Stop
from toolkit.runtime.translator import Options, Translator

_WINDOW = 256  # segments in one call: enough for full batches
_EDGES = re.compile(r"[\s,;:.]*")


class Job:
    """One document's translation. `label` names a progress bar."""

    def __init__(self, translator: Translator, options: Options, label: str | None = None) -> None:
        self._translator, self._options, self._label = translator, options, label
        self._stop, self._started = Stop(options.get("timeout")), time.monotonic()
        self.warnings: dict[Notice, None] = {}
        self.bom = False  # whether the result starts with one

    @cached_property
    def language(self) -> str:
        """The target's BCP 47 code."""
        source, target = self._options.get("source"), self._options.get("target")
        target = target or self._translator._router.route(source, None)[-1].direction.target
        if target is None:
            raise LanguageError("the target language is not known. Give --to.")
        return codes.standard_code(target)

    def check_languages(self) -> None:
        self._details([""])

    def warn(self, place: str, kind: str, message: str) -> None:
        self.warnings[Notice(kind, f"{place}: {message}")] = None

    def translate(self, segments: Sequence[Segment]) -> list[list[Part]]:
        """A segment that needs no change comes back as its own parts."""
        results = [segment.parts for segment in segments]
        lines = {
            index: Tagged(segment.parts)
            for index, segment in enumerate(segments)
            if any(map(str.isalpha, text_of(segment.parts)))
        }
        texts = self.texts([(line.text, segments[index].place) for index, line in lines.items()])
        for (index, line), text in zip(lines.items(), texts, strict=True):
            if text != line.text and text.strip():
                results[index] = line.restore(text) or self._in_pieces(segments[index])
        return results

    def texts(self, texts: Sequence[tuple[str, str]]) -> list[str]:
        """Translate plain lines, each given with its place. One that recurs warns once."""
        places = dict(reversed(texts))
        for text, place in places.items():
            if len(text) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{place}: a paragraph is over the limit of {MAX_LINE_CHARACTERS:,} characters"
                )
        distinct = list(dict.fromkeys(text for text, _ in texts))
        results: Iterable[Translation] = self._in_windows(distinct)
        if self._label:
            results = progress(results, self._label, "segment", len(distinct))
        done = {}
        for result, text in zip(results, distinct, strict=True):
            done[text] = result.translation
            for notice in (notice for each in result.sentences for notice in each.warnings):
                self.warn(places[text], notice.kind, notice.message)
        return [done[text] for text, _ in texts]

    def _details(self, texts: list[str]) -> list[Translation]:
        options = self._options.copy()
        if timeout := options.get("timeout"):
            options["timeout"] = max(0, self._started + timeout - time.monotonic())
        try:
            return self._translator.details(texts, **options)
        except DeadlineError:
            self._stop.check()  # to name the whole document's time, and not what was left of it
            raise

    def _in_windows(self, texts: list[str]) -> Iterator[Translation]:
        for start in range(0, len(texts), _WINDOW):
            yield from self._details(texts[start : start + _WINDOW])

    def _in_pieces(self, segment: Segment) -> list[Part]:
        """The last resort, which cannot harm markup since the translator sees none."""
        self.warn(segment.place, "pieces", "the text was translated in pieces, around its markup")
        parts = merged(" " if is_kind(part, Kind.WRAP) else part for part in segment.parts)
        cores = {
            index: one_line(_EDGES.sub("", part, count=1).rstrip())
            for index, part in enumerate(parts)
            if isinstance(part, str) and any(map(str.isalpha, part))
        }
        texts = self.texts([(core, segment.place) for core in cores.values()])
        for (index, core), text in zip(cores.items(), texts, strict=True):
            parts[index] = one_line(str(parts[index])).replace(
                core, one_line(text).strip() or core, 1
            )
        return parts
