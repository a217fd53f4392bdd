"""The runtime's front door."""

import logging
import os
from collections.abc import AsyncGenerator, Generator, Iterable
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Self, TypedDict, Unpack, overload

from toolkit.runtime import store
from toolkit.runtime.calls.background import Background
from toolkit.runtime.calls.call import Call
from toolkit.runtime.calls.model_pool import LoadedModels
from toolkit.runtime.engines import Backend
from toolkit.runtime.errors import EdgemtError
from toolkit.runtime.model import Model
from toolkit.runtime.results import Translation
from toolkit.runtime.stop import Stop
from toolkit.runtime.store.catalog import Router

if TYPE_CHECKING:
    from toolkit.runtime.text.glossary import Terms

logging.getLogger("toolkit").addHandler(logging.NullHandler())

Texts = list[str] | tuple[str, ...]


class Options(TypedDict, total=False):
    """The keywords that every call takes."""

    source: str | None
    target: str | None
    beam: int | None  # default: the model's, or 1 in a stream
    raw: bool  # hand each line to the model as it is
    glossary: "Terms | None"
    timeout: float | None  # seconds, after which the call raises DeadlineError
    cancel: Event | None  # once it is set, the call raises StoppedError


class Translator:
    """A loaded model: a bundle's folder or packed file, or an installed model's name.

    With no model, each call picks from the installed ones by its languages, through English if
    need be. They are loaded on first use, and at most `max_models` are kept.

    `device` defaults to "cpu", or to "npu" if a `provider` is named. `threads` defaults to all the
    cores that the process may use. `batch_size` caps the sentences that are decoded together.

    Threads and tasks may share a translator; their sentences then share batches.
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
        max_models: int = 4,
    ) -> None:
        bundle = None
        if model is not None:
            bundle = store.open_bundle(model if isinstance(model, str) else Path(model))
        backend = Backend.of(engine, device, static, provider)
        models = LoadedModels(lambda found: Model(found, backend, threads, batch_size), max_models)
        self._router = Router(bundle, models)
        self._background = Background()
        self._closed = Event()
        self._process = os.getpid()

    @overload
    def translate(self, text: str, **options: Unpack[Options]) -> str: ...

    @overload
    def translate(self, text: Texts, **options: Unpack[Options]) -> list[str]: ...

    def translate(self, text: str | Iterable[str], **options: Unpack[Options]) -> str | list[str]:
        """A text for a text, or a list for a list. Warnings go to the log."""
        return self._call(options).translate(text)

    def details(
        self, texts: Iterable[str], *, alternatives: int = 0, **options: Unpack[Options]
    ) -> list[Translation]:
        """As `translate`, with each sentence's score, tokens, warnings and alternatives."""
        return self._call(options).details(texts, alternatives)

    def stream(self, text: str, **options: Unpack[Options]) -> Generator[str, None, None]:
        """Sentences, or tokens with `raw`, that join to the translation. Greedy by default."""
        call = _greedy_by_default(self._call(options))
        return self._background.stream(call.stream(text), call.stop)

    @overload
    async def translate_async(self, text: str, **options: Unpack[Options]) -> str: ...

    @overload
    async def translate_async(self, text: Texts, **options: Unpack[Options]) -> list[str]: ...

    async def translate_async(
        self, text: str | Iterable[str], **options: Unpack[Options]
    ) -> str | list[str]:
        """`translate` for asyncio. Cancelling the task stops the decoding."""
        call = self._call(options)
        return await self._background.run(lambda: call.translate(text), call.stop)

    async def details_async(
        self, texts: Iterable[str], *, alternatives: int = 0, **options: Unpack[Options]
    ) -> list[Translation]:
        """`details` for asyncio."""
        call = self._call(options)
        return await self._background.run(lambda: call.details(texts, alternatives), call.stop)

    def stream_async(self, text: str, **options: Unpack[Options]) -> AsyncGenerator[str, None]:
        """`stream` for `async for`."""
        call = _greedy_by_default(self._call(options))
        return self._background.stream_async(call.stream(text), call.stop)

    def close(self) -> None:
        """Stop the calls in progress, and free the models' memory and threads."""
        if os.getpid() == self._process:  # a forked child has none of the threads to wait for
            self._closed.set()
            self._router.close()
            self._background.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _call(self, options: Options) -> Call:
        if os.getpid() != self._process:
            raise EdgemtError(
                "this translator was made before a fork, which its threads do not survive. "
                "Make a new Translator in the child process."
            )
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        return Call(
            self._router,
            Stop(options.get("timeout"), options.get("cancel"), self._closed),
            options.get("source"),
            options.get("target"),
            options.get("beam"),
            options.get("raw", False),
            options.get("glossary"),
        )


def _greedy_by_default(call: Call) -> Call:
    return replace(call, beam=1) if call.beam is None else call
