"""The requests in progress: at most so many, each stopped when its client leaves."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

Result = TypeVar("Result")


def overloaded(cause: str) -> HTTPException:
    return HTTPException(429, f"{cause}. Try again shortly.", {"Retry-After": "1"})


class Queue:
    def __init__(self, most: int) -> None:
        self._most = most
        # A thread each, so that the translator sees them all and can batch their sentences.
        self._pool = ThreadPoolExecutor(most, thread_name_prefix="edgemt-request")
        self._admitted: set[Event] = set()

    async def run(self, request: Request, work: Callable[[Event], Result]) -> Result:
        """`work` must end soon after the event that it is given is set."""
        if len(self._admitted) >= self._most:
            raise overloaded(f"the server is busy, and takes {self._most} requests at a time")
        cancel = Event()
        self._admitted.add(cancel)
        watch = asyncio.create_task(_set_on_leaving(request, cancel))
        try:
            return await asyncio.wrap_future(self._pool.submit(work, cancel))
        finally:
            cancel.set()
            watch.cancel()
            self._admitted.remove(cancel)

    def cancel_all(self) -> None:
        for cancel in self._admitted:
            cancel.set()

    def close(self) -> None:
        self.cancel_all()
        self._pool.shutdown()


async def _set_on_leaving(request: Request, cancel: Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    cancel.set()
