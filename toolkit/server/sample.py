"""A document's prose without its markup, to tell its language from."""

from threading import Event
from typing import cast

from toolkit.documents import translate_document
from toolkit.runtime.results import Translation
from toolkit.runtime.stop import Stop
from toolkit.runtime.translator import Translator


class _Listener:
    """Stands in for a translator, and changes nothing."""

    def __init__(self, cancel: Event) -> None:
        self.heard: list[str] = []
        self._stop = Stop(cancel=cancel)

    def details(self, texts: list[str], **options: object) -> list[Translation]:
        self._stop.check()
        self.heard += texts
        return [Translation(text, text, ()) for text in texts]


def prose_of(data: bytes, format: str, target: str, cancel: Event, encoding: str = "utf-8") -> str:
    listener = _Listener(cancel)
    translate_document(cast(Translator, listener), data, format, target=target, encoding=encoding)
    return "\n".join(listener.heard)
