"""The API's description, built from the types that the routes read and write."""

from typing import Any

import msgspec

from toolkit.server import messages
from toolkit.server.bodies import FORM, JSON, MULTIPART

# A path, what it takes if it is posted to, and what it gives.
_ROUTES: list[tuple[str, Any, Any]] = [
    ("/translate", messages.TranslateParameters, messages.Translated),
    ("/detect", messages.TextParameters, list[messages.Detection]),
    ("/languages", None, list[messages.Language]),
    ("/frontend/settings", None, messages.FrontendSettings),
    ("/health", None, messages.Health),
]
_REFERENCE = "#/components/schemas/{name}"
_FAILURES = {
    "400": "A parameter is missing or wrong, or past a limit.",
    "403": "The key is wrong, or the Host or Origin is not allowed.",
    "429": "The queue is full.",
    "500": "The translation failed.",
    "503": "The server is shutting down.",
}


def specification() -> dict[str, Any]:
    kinds = [messages.Failure, *(kind for _, *both in _ROUTES for kind in both if kind)]
    schemas, components = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    schema_of = dict(zip(kinds, schemas, strict=True))

    def content(kind: Any, *media_types: str) -> dict[str, Any]:
        return {"content": {media_type: {"schema": schema_of[kind]} for media_type in media_types}}

    failures = {
        status: {"description": cause, **content(messages.Failure, JSON)}
        for status, cause in _FAILURES.items()
    }
    paths: dict[str, Any] = {}
    for path, takes, gives in _ROUTES:
        responses = {"200": {"description": "Done.", **content(gives, JSON)}, **failures}
        paths[path] = {"get": {"responses": responses}}
        if takes:
            body = {"required": True, **content(takes, JSON, FORM, MULTIPART)}
            paths[path] = {"post": {"requestBody": body, "responses": responses}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "edgemt", "version": "1"},
        "paths": paths,
        "components": {"schemas": components},
    }
