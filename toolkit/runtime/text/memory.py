"""A model's latest sentences, so that one that comes again in a later call is translated once."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import replace
from weakref import WeakKeyDictionary

from toolkit.runtime.model import Model
from toolkit.runtime.text.attempts import Outcome

_REMEMBERED_SENTENCES = 1024


class Memory:
    def __init__(self) -> None:
        self._outcomes: OrderedDict[Hashable, Outcome] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Outcome | None:
        with self._lock:
            if key in self._outcomes:
                self._outcomes.move_to_end(key)
            return self._outcomes.get(key)

    def put(self, key: Hashable, outcome: Outcome) -> None:
        with self._lock:
            self._outcomes[key] = replace(outcome, draft=None)
            if len(self._outcomes) > _REMEMBERED_SENTENCES:
                self._outcomes.popitem(last=False)


_memories: WeakKeyDictionary[Model, Memory] = WeakKeyDictionary()


def memory_of(model: Model) -> Memory:
    """It is freed with the model."""
    return _memories.setdefault(model, Memory())
