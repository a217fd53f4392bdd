"""The models behind a translator: the one it was given, or the store's, loaded as needed."""

import logging

from toolkit.runtime import store
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.calls.model_pool import LoadedModels
from toolkit.runtime.stop import NEVER
from toolkit.runtime.store.routes import Route, find_route, leg_of

_log = logging.getLogger(__name__)


class Router:
    def __init__(self, bundle: Bundle | None, models: LoadedModels) -> None:
        self._given, self.models = bundle, models
        self._said: set[str] = set()
        if bundle is not None:
            with models.using(bundle, NEVER):
                pass  # so that a model that cannot be loaded fails here, and not in a call

    def route(self, source: str | None, target: str | None, raw: bool = False) -> Route:
        if self._given is not None:
            return (leg_of(self._given.manifest.origin.name, self._given, source, target, raw),)
        route = find_route(self._installed(), source, target, raw)
        if len(route) == 2:
            first, second = route
            self._say_once(
                logging.INFO,
                f"No installed model translates {first.direction.source} to "
                f"{second.direction.target}; going through English with {first.name}, "
                f"then {second.name}.",
            )
        return route

    def pairs(self) -> set[tuple[str | None, str]]:
        """The tags that one model translates between; a source of None is any language."""
        return {
            (source, target)
            for bundle in ([self._given] if self._given else self._installed().values())
            for task in bundle.manifest.tasks
            for source in task.sources or [None]
            for target in task.targets
        }

    def close(self) -> None:
        self.models.close()
        self._given = None  # a packed bundle keeps its file mapped

    def _installed(self) -> dict[str, Bundle]:
        bundles = store.bundles(lambda fault: self._say_once(logging.WARNING, fault))
        # A model's tags must be those of the weights in memory.
        return {name: self.models.current(bundle) for name, bundle in bundles.items()}

    def _say_once(self, level: int, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            _log.log(level, "%s", message)
