"""The runtime's front door."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self, overload

from toolkit.runtime import store
from toolkit.runtime.engines import Backend
from toolkit.runtime.errors import InputError
from toolkit.runtime.languages import Direction
from toolkit.runtime.model import MAX_BEAMS, Model
from toolkit.runtime.raw import translate_lines
from toolkit.runtime.results import Translation
from toolkit.runtime.router import Router
from toolkit.runtime.routes import chain

if TYPE_CHECKING:
    from toolkit.runtime.text.glossary import Terms

_log = logging.getLogger(__name__)
logging.getLogger("toolkit").addHandler(logging.NullHandler())


class Translator:
    """A loaded model: a bundle's path, or an installed model's name.

    With no model, each call picks from the installed ones by its languages, through English if
    need be, and loads them on first use.

    `device` defaults to "cpu", or to "npu" if a `provider` is named. `threads` defaults to all the
    cores that the process may use. `batch_size` caps the sentences that are decoded together.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        engine: str = "onnxruntime",
        device: str | None = None,
        static: bool = False,
        provider: str | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        bundle = None
        if model is not None:
            bundle = store.open_bundle(model if isinstance(model, str) else Path(model))
        backend = Backend.of(engine, device, static, provider)
        self._router = Router(bundle, lambda chosen: Model(chosen, backend, threads, batch_size))

    @overload
    def translate(
        self,
        text: str,
        *,
        source: str | None = None,
        target: str | None = None,
        beam: int | None = None,
        raw: bool = False,
        glossary: "Terms | None" = None,
    ) -> str: ...

    @overload
    def translate(
        self,
        text: list[str] | tuple[str, ...],
        *,
        source: str | None = None,
        target: str | None = None,
        beam: int | None = None,
        raw: bool = False,
        glossary: "Terms | None" = None,
    ) -> list[str]: ...

    def translate(
        self,
        text: str | Iterable[str],
        *,
        source: str | None = None,
        target: str | None = None,
        beam: int | None = None,
        raw: bool = False,
        glossary: "Terms | None" = None,
    ) -> str | list[str]:
        """A text for a text, or a list for a list. Warnings go to the log."""
        texts = [text] if isinstance(text, str) else text
        results = self.details(
            texts, source=source, target=target, beam=beam, raw=raw, glossary=glossary
        )
        for result in results:
            for sentence in result.sentences:
                for notice in sentence.warnings:
                    _log.warning("line %d: %s", sentence.line, notice.message)
        translations = [result.translation for result in results]
        return translations[0] if isinstance(text, str) else translations

    def details(
        self,
        texts: Iterable[str],
        *,
        source: str | None = None,
        target: str | None = None,
        beam: int | None = None,
        raw: bool = False,
        glossary: "Terms | None" = None,
        alternatives: int = 0,
    ) -> list[Translation]:
        """As `translate`, with each sentence's score, tokens, warnings and alternatives."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        if not all(isinstance(text, str) for text in texts):
            raise InputError("only strings can be translated")
        if not 0 <= alternatives < MAX_BEAMS:
            raise InputError(f"alternatives must be 0 to {MAX_BEAMS - 1}, not {alternatives}")
        first, *rest = self._router.steps(source, target, beam, raw)
        results = _run(*first, texts, raw, glossary, alternatives)
        for step in rest:
            pivots = [result.translation for result in results]
            results = list(map(chain, results, _run(*step, pivots, raw, glossary, onward=True)))
        return results

    def close(self) -> None:
        """Stop the work in progress, and free the model's memory and threads."""
        self._router.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _run(
    model: Model,
    direction: Direction,
    texts: list[str],
    raw: bool,
    glossary: "Terms | None",
    alternatives: int = 0,
    onward: bool = False,
) -> list[Translation]:
    # A summary or an answer is not a sentence-by-sentence copy of its source.
    if raw or direction.target is None:
        if glossary is not None:
            raise InputError("raw lines, and a model with no languages, take no glossary")
        return translate_lines(model, direction, texts, alternatives)
    from toolkit.runtime.text.glossary import Glossary
    from toolkit.runtime.text.pipeline import Pipeline

    terms = None if glossary is None else Glossary.of(glossary)
    terms = terms.translated() if terms and onward else terms
    return Pipeline(model, direction, terms, alternatives).translate(texts)
