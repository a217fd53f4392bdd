"""Translated files that wait to be fetched. They are held in memory, and given out once."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from pathlib import PurePath
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import Response, StreamingResponse

from toolkit.server.queue import overloaded

_KEPT_SECONDS = 600
_MOST_BYTES = 500_000_000
_BLOCK_BYTES = 1 << 16


class Downloads:
    def __init__(self) -> None:
        self._files: dict[str, tuple[str, bytes]] = {}

    def check_room(self) -> None:
        """Before the work, so that none is thrown away."""
        if sum(len(data) for _, data in self._files.values()) >= _MOST_BYTES:
            raise overloaded("too many translated files wait to be downloaded")

    def add(self, name: str, data: bytes) -> str:
        """The key to fetch it with, which cannot be guessed."""
        key = secrets.token_hex(16) + PurePath(name).suffix
        self._files[key] = name, data
        asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._files.pop, key, None)
        return key

    def fetch(self, key: str, keep: bool) -> Response:
        if key not in self._files:
            raise HTTPException(
                404,
                f"there is no such file. One is kept until it is downloaded, "
                f"for at most {_KEPT_SECONDS // 60} minutes.",
            )
        name, data = self._files[key]

        async def blocks() -> AsyncIterator[bytes]:
            """A client that is cut off ends this, and so can ask again."""
            for start in range(0, len(data), _BLOCK_BYTES):
                await asyncio.sleep(0)  # where that is noticed
                yield data[start : start + _BLOCK_BYTES]
            self._files.pop(key, None)

        quoted = quote(name, safe="", errors="replace")
        disposition = f"attachment; filename=\"{quoted}\"; filename*=utf-8''{quoted}"
        headers = {"Content-Disposition": disposition, "Content-Length": str(len(data))}
        body = () if keep else blocks()
        return StreamingResponse(body, headers=headers, media_type="application/octet-stream")
