"""The formats, and which one a file's name stands for."""

import os
from collections.abc import Mapping
from pathlib import PurePath
from types import MappingProxyType

from toolkit.runtime.errors import InputError

FORMATS: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {
        "text": (".txt",),
        "srt": (".srt",),
        "vtt": (".vtt",),
        "markdown": (".md", ".markdown"),
        "html": (".html", ".htm", ".xhtml"),
        "po": (".po", ".pot"),
        "json": (".json",),
        "docx": (".docx",),
    }
)
EXTENSIONS = {extension: name for name, its in FORMATS.items() for extension in its}


def format_of(name: str | os.PathLike[str]) -> str:
    """The key in `FORMATS` for a file's name. An unknown extension is an `InputError`."""
    extension = PurePath(name).suffix.lower()
    if extension not in EXTENSIONS:
        kind = f"{extension} files" if extension else "files with no extension"
        raise InputError(f"{kind} cannot be translated. These can: {', '.join(EXTENSIONS)}")
    return EXTENSIONS[extension]


def format_named(name: str) -> str:
    """A format's name or one of its extensions, in any case."""
    plain = name.lower().removeprefix(".")
    if plain not in FORMATS and f".{plain}" not in EXTENSIONS:
        raise InputError(f"{name!r} is not a format. Choose from: {', '.join(FORMATS)}")
    return EXTENSIONS.get(f".{plain}", plain)
