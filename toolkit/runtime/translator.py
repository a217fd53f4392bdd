"""The runtime's front door."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self, overload

from toolkit.runtime import store
from toolkit.runtime.engines import Backend
from toolkit.runtime.errors import InputError
from toolkit.runtime.model import Model
from toolkit.runtime.raw import translate_lines
from toolkit.runtime.results import Translation
from toolkit.runtime.router import Router
from toolkit.runtime.routes import chain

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
    ) -> list[str]: ...

    def translate(
        self,
        text: str | Iterable[str],
        *,
        source: str | None = None,
        target: str | None = None,
        beam: int | None = None,
        raw: bool = False,
    ) -> str | list[str]:
        """A text for a text, or a list for a list. Warnings go to the log."""
        texts = [text] if isinstance(text, str) else text
        results = self.details(texts, source=source, target=target, beam=beam, raw=raw)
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
    ) -> list[Translation]:
        """As `translate`, with each sentence's score, tokens and warnings."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        if not all(isinstance(text, str) for text in texts):
            raise InputError("only strings can be translated")
        first, *rest = self._router.steps(source, target, beam, raw)
        results = translate_lines(*first, texts)
        for step in rest:
            onward = translate_lines(*step, [result.translation for result in results])
            results = list(map(chain, results, onward))
        return results

    def close(self) -> None:
        """Stop the work in progress, and free the model's memory and threads."""
        self._router.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
