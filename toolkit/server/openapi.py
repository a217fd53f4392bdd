"""The API's description, built from the types that the routes read and write."""

from typing import Any

import msgspec

from toolkit.server import messages
from toolkit.server.bodies import FORM, JSON, MULTIPART
from toolkit.server.replies import JSON_LINES

# A path, what it takes if it is posted to, and what it gives.
_ROUTES: list[tuple[str, Any, Any]] = [
    ("/translate", messages.TranslateParameters, messages.Translated),
    ("/translate_file", messages.FileParameters, messages.TranslatedFile),
    ("/detect", messages.TextParameters, list[messages.Detection]),
    ("/languages", None, list[messages.Language]),
    ("/frontend/settings", None, messages.FrontendSettings),
    ("/health", None, messages.Health),
]
_REFERENCE = "#/components/schemas/{name}"
_BYTES = {"type": "string", "format": "binary"}
_STREAMED = "Done. With `progress`, JSON lines: the progress, and last the result or a failure."
_FAILURES = {
    "400": "A parameter is missing or wrong, or past a limit.",
    "403": "The key is wrong, or the Host or Origin is not allowed.",
    "404": "There is no such file.",
    "429": "The queue is full.",
    "500": "The translation failed.",
    "503": "The server is shutting down.",
}


def specification() -> dict[str, Any]:
    line_kinds = [messages.FileProgress, messages.TranslatedFile, messages.Failure]
    kinds = [*line_kinds, *(kind for _, *both in _ROUTES for kind in both if kind)]
    schemas, components = msgspec.json.schema_components(
        kinds, schema_hook=lambda upload: _BYTES, ref_template=_REFERENCE
    )
    schema_of = dict(zip(kinds, schemas, strict=True))

    def content(kind: Any, *media_types: str) -> dict[str, Any]:
        return {"content": {media_type: {"schema": schema_of[kind]} for media_type in media_types}}

    failures = {
        status: {"description": cause, **content(messages.Failure, JSON)}
        for status, cause in _FAILURES.items()
    }
    file = {"description": "The file.", "content": {"application/octet-stream": {"schema": _BYTES}}}
    name = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
    download = {"parameters": [name], "responses": {"200": file, **failures}}
    paths: dict[str, Any] = {"/download_file/{name}": {"get": download}}
    for path, takes, gives in _ROUTES:
        responses = {"200": {"description": "Done.", **content(gives, JSON)}, **failures}
        paths[path] = {"get": {"responses": responses}}
        if takes:
            others = () if takes is messages.FileParameters else (JSON, FORM)
            body = {"required": True, **content(takes, *others, MULTIPART)}
            paths[path] = {"post": {"requestBody": body, "responses": responses}}
    streamed = paths["/translate_file"]["post"]["responses"]["200"]
    streamed["description"] = _STREAMED
    streamed["content"][JSON_LINES] = {"schema": {"anyOf": [schema_of[k] for k in line_kinds]}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "edgemt", "version": "1"},
        "paths": paths,
        "components": {"schemas": components},
    }
