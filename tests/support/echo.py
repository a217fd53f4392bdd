"""A translator whose model copies its source, a token a step, as fast as a test lets it."""

import threading

import numpy as np
import pytest

from tests.support.scripted import ScriptedState
from toolkit import Translator
from toolkit.runtime.decoding.state import Engine

PATIENCE = 60  # seconds; only a hang takes this long


class Echo(Engine):
    """It stops before it would say the token `held`, until `go` is set."""

    def __init__(self, manifest):
        self.eos, self.size = manifest.tokenizer.eos, manifest.architecture.target_vocabulary
        self.special, self.prefix = manifest.tokenizer.special, manifest.tasks[0].tag.prefix
        self.forced = len(manifest.tasks[0].tag.forced)
        self.held, self.waiting, self.go = None, threading.Event(), threading.Event()
        self.batches, self.said = [], []

    def encode(self, sources, alone=True):
        self.batches.append(len(sources))
        return ScriptedState(self._script, map(self._answer, sources))

    def _answer(self, source):
        return tuple(token for token in source[len(self.prefix) :] if token not in self.special)

    def _script(self, answer, history):
        place = len(history) - 1 - self.forced
        token = answer[place] if 0 <= place < len(answer) else self.eos
        if token == self.held:
            self.waiting.set()
            assert self.go.wait(PATIENCE)
        self.said.append(token)
        weights = np.full(self.size, 1e-9)
        weights[token] = 1
        return weights


def echoing(engine, bundle, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("toolkit.runtime.model.open_engine", lambda *_: engine)
        return Translator(bundle, threads=1, **settings)
