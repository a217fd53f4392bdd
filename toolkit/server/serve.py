"""Listen, serve until Ctrl-C or SIGTERM, and let the requests in progress finish."""

import asyncio
import ipaddress
import logging
import socket
from contextlib import suppress

import python_multipart  # noqa: F401 (Starlette would miss it only at the first upload)
import uvicorn

from toolkit.runtime.errors import BundleError, EdgemtError
from toolkit.runtime.translator import Translator
from toolkit.server.app import create_app
from toolkit.server.queue import Queue
from toolkit.server.service import Service
from toolkit.server.settings import Settings

_GRACE_SECONDS = 5

_log = logging.getLogger(__name__)


def serve(translator: Translator, settings: Settings) -> None:
    with translator:
        service = Service(translator, settings.beam)
        if not service.languages():
            raise BundleError(
                "no model that translates is installed. Try: edgemt install en-de"
                if translator.catalog.uses_store
                else "the model has no languages: it is plain text to text, and cannot be served"
            )
        server = Server(service, settings)
        # Uvicorn handles the signal, and raises it again when it has shut down.
        with listen(settings) as listener, suppress(KeyboardInterrupt):
            server.run([listener])


def listen(settings: Settings) -> socket.socket:
    host, port = settings.host.strip("[]"), settings.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise EdgemtError(
            f"cannot listen on {host}, port {port}: {cause}. Give another --host or --port."
        ) from error
    # asyncio sets this only on sockets of its own making. Without it a reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(self, service: Service, settings: Settings) -> None:
        self._settings, self._queue = settings, Queue(settings.queue)
        config = uvicorn.Config(
            create_app(service, self._queue, settings),
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # an address may hold text or a key
            timeout_graceful_shutdown=_GRACE_SECONDS + 2,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            self._announce(*listener.getsockname()[:2])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._queue.cancel_all)
        await super().shutdown(sockets)
        self._queue.close()

    def _announce(self, host: str, port: int) -> None:
        address = ipaddress.ip_address(host)
        if not address.is_loopback and self._settings.api_key is None:
            _log.warning("other machines can use this server, and it has no --api-key")
        if address.is_unspecified:
            host = "::1" if address.version == 6 else "127.0.0.1"
        shown = f"[{host}]" if address.version == 6 else host
        _log.info("Serving on http://%s:%d. Ctrl-C stops it.", shown, port)
