"""One call of a translator: its texts, through each model of its route."""

import logging
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from toolkit.runtime.errors import InputError
from toolkit.runtime.model import MAX_BEAMS
from toolkit.runtime.results import Notice, Translation
from toolkit.runtime.stop import Stop
from toolkit.runtime.store.catalog import Router
from toolkit.runtime.store.routes import Leg, chain
from toolkit.runtime.text.raw import RawLines

if TYPE_CHECKING:
    from toolkit.runtime.text.glossary import Terms
    from toolkit.runtime.text.pipeline import Pipeline

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Call:
    router: Router
    stop: Stop
    source: str | None = None
    target: str | None = None
    beam: int | None = None
    raw: bool = False
    glossary: "Terms | None" = None

    def translate(self, text: str | Iterable[str]) -> str | list[str]:
        translations = [_logged(result) for result in self.details(text)]
        return translations[0] if isinstance(text, str) else translations

    def details(self, texts: str | Iterable[str], alternatives: int = 0) -> list[Translation]:
        if isinstance(texts, Mapping):  # which would yield its keys
            raise InputError("give a string or a list of strings, not a mapping")
        # Anything that is neither a string nor a collection of them fails as one bad item.
        texts = (
            list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
        )
        _check_texts(texts)
        if not 0 <= alternatives < MAX_BEAMS:
            raise InputError(f"alternatives must be 0 to {MAX_BEAMS - 1}, not {alternatives}")
        first, *rest = self._route()
        with self._path(first, alternatives) as path:
            results = path.translate(texts)
        for leg in rest:
            with self._path(leg, onward=True) as path:
                onward = path.translate([result.translation for result in results])
            results = [chain(*both, self.raw) for both in zip(results, onward, strict=True)]
        return results

    def stream(self, text: str) -> Generator[str, None, None]:
        """Of two models, the second one streams."""
        _check_texts([text])
        *before, last = self._route()
        for leg in before:
            with self._path(leg) as path:
                text = _logged(path.translate([text])[0])
        with self._path(last, onward=bool(before)) as path:
            yield from path.stream(text, _warn)

    def _route(self) -> tuple[Leg, ...]:
        self.stop.check()
        if self.beam not in (None, *range(1, MAX_BEAMS + 1)):
            raise InputError(f"beam must be between 1 and {MAX_BEAMS}, not {self.beam!r}")
        return self.router.route(self.source, self.target, self.raw)

    @contextmanager
    def _path(
        self, leg: Leg, alternatives: int = 0, onward: bool = False
    ) -> "Iterator[RawLines | Pipeline]":
        """A call holds one model at a time, so calls that wait for room cannot deadlock."""
        direction = (
            leg.direction.with_settings(beams=int(self.beam)) if self.beam else leg.direction
        )
        with self.router.models.using(leg.bundle, self.stop) as model:
            # A summary or an answer is not a sentence-by-sentence copy of its source.
            if self.raw or direction.target is None:
                if self.glossary is not None:
                    raise InputError("raw lines, and a model with no languages, take no glossary")
                yield RawLines(model, direction, alternatives, self.stop)
                return
            from toolkit.runtime.text.glossary import Glossary
            from toolkit.runtime.text.pipeline import Pipeline

            terms = None if self.glossary is None else Glossary.of(self.glossary)
            terms = terms.translated() if terms and onward else terms
            yield Pipeline(model, direction, terms, alternatives, self.stop)


def _check_texts(texts: Iterable[object]) -> None:
    if not all(isinstance(text, str) for text in texts):
        raise InputError("only strings can be translated")


def _logged(result: Translation) -> str:
    for sentence in result.sentences:
        for notice in sentence.warnings:
            _warn(sentence.line, notice)
    return result.translation


def _warn(line: int, notice: Notice) -> None:
    _log.warning("line %d: %s", line, notice.message)
