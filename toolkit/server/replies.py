"""Results and failures as JSON. What a user sent may go back in a reply, but never to the log."""

import logging
import traceback

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from toolkit.runtime.errors import BundleError, EdgemtError, InputError, StoppedError
from toolkit.server.messages import Failure

_NO_MODEL = "the server's model is missing, damaged or being replaced"

_log = logging.getLogger(__name__)


def reply(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def failure(status: int, message: str) -> Response:
    return reply(Failure(message.encode(errors="replace").decode()), status)


async def reply_to_error(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            response = failure(error.status_code, error.detail)
            response.headers.update(error.headers or {})
            return response
        case InputError():
            return failure(400, str(error))
        case StoppedError() | ClientDisconnect():  # a client that has left reads no reply
            return failure(503, "the server is shutting down")
        case BundleError():
            _log.error("%s", error)
            return failure(500, f"{_NO_MODEL}. The cause: {error}")
        case EdgemtError():
            _log.error("%s", error)
            return failure(500, str(error))
    # An unknown error's message might quote the text, so only its place is logged.
    place = "".join(traceback.format_tb(error.__traceback__))
    _log.error("a request failed with %s:\n%s", type(error).__name__, place.rstrip())
    return failure(500, f"the translation failed with {type(error).__name__}")
