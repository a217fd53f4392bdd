"""Threads that help with the operators of a batch that runs alone; see kernels/crew.c."""

import ctypes
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import onnxruntime as ort

from toolkit.runtime.arrays import Array
from toolkit.runtime.engines.fused import library
from toolkit.runtime.engines.onnxruntime.sessions import reporting_failures

# In nanoseconds. A helper waits through the Python between two steps, or two sentences.
PATIENCE = 2_000_000
ABSENCE = 700_000  # less than the system gives a busy program at a time
_SHORTEST_REST, _LONGEST_REST = 0.002, 0.25  # in seconds, of helpers whose cores are wanted


class Crew:
    def __init__(self, threads: int) -> None:
        self._kernels = kernels = library.load(library.LIBRARY)
        self._memory = ctypes.create_string_buffer(kernels.edgemt_crew_bytes())
        self._helpers: list[Future[None] | None] = [None] * (threads - 1)
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), thread_name_prefix="edgemt-crew")
        self._rest, self._rested_at = _SHORTEST_REST, 0.0

    def run(
        self,
        session: ort.InferenceSession,
        outputs: list[str] | None,
        feeds: dict[str, Array],
        alone: bool = True,
        cache: Array | None = None,
    ) -> list[Array]:
        """The operators may write into `cache`, which is also among the `feeds`."""
        if alone:
            self._summon()
        loan = (None, 0) if cache is None else (cache.ctypes.data, cache.nbytes)
        self._kernels.edgemt_lend(self._memory if alone else None, *loan)
        try:
            with reporting_failures():
                return session.run(outputs, feeds)
        finally:
            self._kernels.edgemt_lend(None, None, 0)

    def close(self) -> None:
        self._pool.shutdown()

    def _summon(self) -> None:
        for index, helper in enumerate(self._helpers):
            if (helper is None or helper.done()) and time.monotonic() >= self._rested_at:
                with suppress(RuntimeError):  # with no thread to be had, the caller does it all
                    self._helpers[index] = self._pool.submit(self._help)

    def _help(self) -> None:
        start = time.monotonic()
        was_free = self._kernels.edgemt_help(self._memory, PATIENCE, ABSENCE)
        if was_free or time.monotonic() - start > _LONGEST_REST / 10:  # a passing visitor
            self._rest = _SHORTEST_REST
        else:
            self._rest = min(2 * self._rest, _LONGEST_REST)
        if not was_free:
            self._rested_at = time.monotonic() + self._rest
