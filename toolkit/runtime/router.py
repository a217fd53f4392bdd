"""The models behind a translator: the one it was given, or the store's, loaded as needed."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from toolkit.runtime import store
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.errors import EdgemtError, InputError
from toolkit.runtime.languages import Direction
from toolkit.runtime.model import MAX_BEAMS, Model
from toolkit.runtime.routes import Route, find_route, leg_of

_log = logging.getLogger(__name__)


class Router:
    def __init__(self, bundle: Bundle | None, load: Callable[[Bundle], Model]) -> None:
        self._given, self._load = bundle, load
        self._loaded: dict[Path, tuple[Bundle, Model]] = {}
        self._said: set[str] = set()
        self._lock = threading.Lock()
        self._closed = False
        if bundle is not None:
            self._model(bundle)

    def route(self, source: str | None, target: str | None, raw: bool = False) -> Route:
        if self._given is not None:
            return (leg_of(self._given.manifest.origin.name, self._given, source, target, raw),)
        bundles = store.bundles(lambda fault: self._say_once(logging.WARNING, fault))
        for name, bundle in bundles.items():
            if loaded := self._loaded.get(bundle.path):
                bundles[name] = loaded[0]  # its tags must be those of the weights in memory
        route = find_route(bundles, source, target, raw)
        if len(route) == 2:
            first, second = route
            self._say_once(
                logging.INFO,
                f"No installed model translates {first.direction.source} to "
                f"{second.direction.target}; going through English with {first.name}, "
                f"then {second.name}.",
            )
        return route

    def steps(
        self, source: str | None, target: str | None, beam: int | None = None, raw: bool = False
    ) -> list[tuple[Model, Direction]]:
        """Each leg of the route, ready to run."""
        self._check_open()
        if beam is not None and not 1 <= beam <= MAX_BEAMS:
            raise InputError(f"beam must be between 1 and {MAX_BEAMS}, not {beam}")
        settings = {"beams": beam} if beam else {}
        return [
            (self._model(leg.bundle), leg.direction.with_settings(**settings))
            for leg in self.route(source, target, raw)
        ]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            loaded, self._loaded = self._loaded, {}
        for _, model in loaded.values():
            model.close()

    def _model(self, bundle: Bundle) -> Model:
        if loaded := self._loaded.get(bundle.path):
            return loaded[1]  # without waiting for another model to load
        with self._lock:
            self._check_open()
            if bundle.path not in self._loaded:
                self._loaded[bundle.path] = bundle, self._load(bundle)
            return self._loaded[bundle.path][1]

    def _check_open(self) -> None:
        if self._closed:
            raise EdgemtError("the translator is closed")

    def _say_once(self, level: int, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            _log.log(level, "%s", message)
