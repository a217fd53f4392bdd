"""Spend a budget of steps or minutes, validating and saving on the way."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from sentencepiece import SentencePieceProcessor

from toolkit.export.training import folder
from toolkit.export.training.batches import Batches
from toolkit.export.training.folder import Progress
from toolkit.export.training.learner import Learner
from toolkit.export.training.recipe import Settings, default_steps, rate_factor

_VALIDATIONS = 10
_SAVE_SECONDS = 60
_REPORT_SECONDS = 30
_EXIT_SECONDS = 3.0  # for Python to start and to end

_log = logging.getLogger(__name__)


@dataclass
class Loop:
    out: Path
    settings: Settings
    learner: Learner
    pieces: SentencePieceProcessor
    training: Batches
    validation: Batches
    progress: Progress

    def run(self, started: float) -> None:
        """`started` is when the command began, by time.monotonic()."""
        progress, settings = self.progress, self.settings
        steps = settings.steps or default_steps(len(self.training))
        self._origin = started - progress.seconds
        self._saved = reported = time.monotonic()
        batches = self.training.shuffled(settings.seed, progress.step)
        losses, validating = [], 0.0  # seconds that the last validation took
        with _deferred_interrupt() as interrupted:
            while not progress.finished:
                before, began = progress.spent, time.monotonic()
                factor = rate_factor(progress.step, before)
                losses.append(self.learner.learn(next(batches), progress.step, factor))
                progress.step += 1
                now = time.monotonic()
                if settings.minutes:
                    # What is left of the schedule is spread over what is left of the time.
                    end = self._origin + 60 * settings.minutes - _EXIT_SECONDS - 2 * validating
                    took = now - began
                    last = now + 2 * took >= end
                    progress.spent = 1.0 if last else before + (1 - before) * took / (end - began)
                else:
                    progress.spent = progress.step / steps
                due = int(progress.spent * _VALIDATIONS) > int(before * _VALIDATIONS)
                if due or now - reported > _REPORT_SECONDS:
                    self._report(fmean(losses))
                    losses, reported = [], now
                if due:
                    self._validate()
                    validating = time.monotonic() - now
                elif now - self._saved > _SAVE_SECONDS:
                    self._save()
                if interrupted.is_set() and not progress.finished:
                    self._save()
                    _log.info("Saved at step %d. Repeat the command to resume.", progress.step)
                    raise KeyboardInterrupt

    def _report(self, loss: float) -> None:
        step, seconds = self.progress.step, round(time.monotonic() - self._origin)
        _log.info(
            "%s",
            f"{self.progress.spent:4.0%}  {seconds // 60}:{seconds % 60:02}  step {step:,}  "
            f"epoch {step / len(self.training):.1f}  loss {loss:.2f}",
        )

    def _validate(self) -> None:
        progress, examples = self.progress, self.validation.examples
        loss, accuracy = self.learner.validate(self.validation)
        # Loss alone turns up as a model grows sure of itself, while translations still improve.
        best = (accuracy, -loss) > (progress.best_accuracy, -progress.best_loss)
        _log.info(
            "      validation loss %.3f, accuracy %.1f%%%s", loss, 100 * accuracy, " (best)" * best
        )
        source = examples[round(progress.spent * _VALIDATIONS) % len(examples)][0].tolist()
        sample = self.pieces.decode([source, self.learner.translate(source)])
        _log.info("      %s -> %s", *sample)
        if best:
            if not (self.out / folder.STATE).exists():  # a model alone would not be resumed
                folder.save_state(self.out, {}, Progress())
            progress.best_step = progress.step
            progress.best_accuracy, progress.best_loss = accuracy, loss
            folder.save_best(self.out, self.learner.model.state_dict())
        self._save()

    def _save(self) -> None:
        self._saved = time.monotonic()
        self.progress.seconds = self._saved - self._origin
        folder.save_state(self.out, self.learner.state(), self.progress)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C waits for the step to end, since half an update cannot be resumed."""
    interrupted = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    usual = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
