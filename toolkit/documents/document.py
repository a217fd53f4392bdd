"""A document's bytes in, its translation's bytes out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from threading import Event
from typing import TYPE_CHECKING

from toolkit.documents.formats import format_named
from toolkit.documents.limits import check_size, max_bytes
from toolkit.runtime.errors import InputError, LineError, needs_extra
from toolkit.runtime.results import Notice

if TYPE_CHECKING:
    from toolkit.documents.translating import Job
    from toolkit.runtime.text.glossary import Terms
    from toolkit.runtime.translator import Options, Translator

_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class TranslatedDocument:
    data: bytes
    warnings: tuple[Notice, ...] = ()  # each message starts with its place in the source


def translate_document(
    translator: "Translator",
    data: bytes,
    format: str,
    *,
    source: str | None = None,
    target: str | None = None,
    beam: int | None = None,
    glossary: "Terms | None" = None,
    encoding: str = "utf-8",
    timeout: float | None = None,
    cancel: Event | None = None,
) -> TranslatedDocument:
    """`format` is a key of `FORMATS`. Text is read as `encoding`, and written as UTF-8.

    The other keywords are those of `Translator.translate`; `timeout` is for the whole document.
    """
    from toolkit.documents.translating import Job

    options: Options = {"source": source, "target": target, "beam": beam, "glossary": glossary}
    options |= {"timeout": timeout, "cancel": cancel}
    return run(Job(translator, options), data, format, encoding)


def run(job: "Job", data: bytes, format: str, encoding: str) -> TranslatedDocument:
    format = format_named(format)
    check_size(len(data), max_bytes(format))
    with needs_extra("documents"):
        rewrite = import_module(f"toolkit.documents.{format}").rewrite
    job.check_languages()
    output = rewrite(data, job) if format == "docx" else _as_text(rewrite, data, encoding, job)
    return TranslatedDocument(output, tuple(job.warnings))


def _as_text(rewrite: Callable[[str, "Job"], str], data: bytes, encoding: str, job: "Job") -> bytes:
    """A format sees LF endings and no BOM. The result has the file's own again."""
    text = _decode(data, encoding)
    first_end = _LINE_END.search(text)
    job.bom = text.startswith("\ufeff")
    text = text.lstrip("\ufeff")
    plain = _LINE_END.sub("\n", text)
    if (result := rewrite(plain, job)) != plain:  # where endings are mixed, the first one wins
        text = result.replace("\n", first_end[0] if first_end else "\n")
    return ("\ufeff" * job.bom + text).encode()


def _decode(data: bytes, encoding: str) -> str:
    def refuse(before: str, example: str, fault: str = "") -> LineError:
        return LineError(
            len(_LINE_END.findall(before)) + 1,
            f"{fault}the file is not {encoding.upper()} text. "
            f"Save it as UTF-8, or name its encoding, as in --encoding {example}.",
        )

    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise InputError(f"{encoding!r} is not a text encoding. Try cp1252 or utf-16.") from error
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode("latin-1")
        raise refuse(before, "utf-16" if b"\0" in data else "cp1252") from error
    if wrong := re.search("[\0\ud800-\udfff]", text):
        raise refuse(
            text[: wrong.start()], "utf-16", "it holds a NUL byte, so " * (wrong[0] == "\0")
        )
    return text
