"""A loaded model: one line of text in, hypotheses out, with nothing added or repaired."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TypeVar

from toolkit.runtime.bundle import Bundle
from toolkit.runtime.decoding.scheduler import Job, Scheduler
from toolkit.runtime.decoding.search import Hypothesis, Search
from toolkit.runtime.decoding.state import Engine
from toolkit.runtime.engines import Backend, open_engine
from toolkit.runtime.errors import InputError
from toolkit.runtime.languages.directions import Direction, choose_direction
from toolkit.runtime.stop import NEVER, Stop
from toolkit.runtime.tokenizer import Tokenizer

MAX_BEAMS = 64
_LARGEST_GROUP = 64

Item = TypeVar("Item")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def growing_groups(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """For a stream: the first comes alone, and so soonest, and later ones share batches."""
    start = 0
    while start < len(items):
        end = start + min(start + 1, _LARGEST_GROUP)
        yield items[start:end]
        start = end


class Model:
    def __init__(
        self,
        bundle: Bundle,
        backend: Backend | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        for name, value in (("threads", threads), ("batch_size", batch_size)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}")
        threads = threads or usable_cores()
        self.manifest = bundle.manifest
        self.max_tokens = bundle.manifest.architecture.max_positions
        self.tokenizer = Tokenizer(bundle)
        engine = open_engine(bundle, backend or Backend(), threads)
        self._shortlists = {name for t in bundle.manifest.targets.values() for name in t.shortlists}
        self._scheduler = Scheduler(engine, threads, batch_size)

    @property
    def engine(self) -> Engine:
        return self._scheduler.engine

    def direction(
        self, source: str | None, target: str | None, beam: int | None = None
    ) -> Direction:
        direction = choose_direction(self.manifest.tasks, source, target)
        if beam is None:
            return direction
        if not 1 <= beam <= MAX_BEAMS:
            raise InputError(f"beam must be between 1 and {MAX_BEAMS}, not {beam}")
        return direction.with_settings(beams=beam)

    def job(
        self,
        source: Sequence[int],
        direction: Direction,
        on_token: Callable[[int], None] | None = None,
    ) -> Job:
        if not source:  # only where a model's sources have no BOS or EOS
            raise InputError("the text has no characters that the model reads")
        if len(source) > self.max_tokens:
            raise InputError(
                f"the text has {len(source):,} tokens, and the model takes {self.max_tokens:,}. "
                "Split it into shorter lines."
            )
        spec, settings = self.manifest.tokenizer, direction.generation
        prompt = (spec.start, *direction.tag.forced)
        by_source = max(3 * len(source) + 16, settings.min_length + 1)
        limit = min(settings.max_length or by_source, self.max_tokens)
        # A raw line may have brought the tag of another language.
        tagged = tuple(source[: len(direction.tag.prefix)]) == direction.tag.prefix
        language = direction.target if tagged and direction.target in self._shortlists else None
        return Job(source, prompt, limit, Search(settings, spec.eos), on_token, language)

    @contextmanager
    def running(self, jobs: Sequence[Job]) -> Iterator[None]:
        """Start the jobs, and cancel those that are unfinished on the way out."""
        try:
            self._scheduler.submit(jobs)
            yield
        finally:
            for job in jobs:
                job.future.cancel()

    def decode(self, jobs: Sequence[Job], stop: Stop = NEVER) -> list[list[Hypothesis]]:
        finished: SimpleQueue[Future[list[Hypothesis]]] = SimpleQueue()
        for job in jobs:
            job.future.add_done_callback(finished.put)
        with self.running(jobs):
            for _ in jobs:
                stop.take(finished).result()
            return [job.future.result() for job in jobs]

    def close(self) -> None:
        self._scheduler.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
