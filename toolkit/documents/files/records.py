"""What an output was made from, and what was written, so that a person's edits can be told.

A record holds digests and no text. It lies in the user's cache until the output is first updated,
and from then on beside it, so that it travels with the files.
"""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec

from toolkit.runtime.bundle.staging import staged_file
from toolkit.runtime.errors import InputError, OutputError
from toolkit.runtime.folders import cache_folder

_log = logging.getLogger(__name__)


class Made(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """The digests of one part: a message, or a whole file."""

    source: str  # with the target language
    written: str  # empty where the part is a person's work
    reported: str = ""  # a correction whose source has changed, until a person changes it again


class Record(msgspec.Struct, kw_only=True):
    version: int = 1
    origin: str = ""  # the source's path, from the output's folder
    whole: Made
    entries: dict[str, Made] = {}


def digest(*content: str | bytes | Path) -> str:
    whole = hashlib.sha256()
    for each in content:
        if isinstance(each, Path):
            with each.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        else:
            data = each.encode(errors="surrogatepass") if isinstance(each, str) else each
            whole.update(hashlib.sha256(data).digest())
    return whole.hexdigest()[:16]


def load(out: Path) -> Record | None:
    beside, cached = _places(out)
    try:
        return msgspec.json.decode(beside.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=Record)
    except msgspec.DecodeError as error:
        raise InputError(f"{beside} is damaged: {error}. Restore it, or delete it.") from error
    except OSError:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(cached.read_bytes(), type=Record)
    return None


def save(out: Path, record: Record, source: Path | None, updating: bool = False) -> None:
    beside, cached = _places(out)
    with suppress(ValueError):  # on Windows, no path leads to another drive
        origin = source and os.path.relpath(source.resolve(), out.resolve().parent)
        record.origin = os.fsencode(Path(origin or "").as_posix()).decode(errors="replace")
    # A line for each entry, so that version control can merge it.
    content = msgspec.json.encode(record).replace(b'],"', b'],\n"') + b"\n"
    if updating or beside.exists():
        with staged_file(beside) as staged:
            staged.write_bytes(content)
    else:
        with suppress(OSError):  # the cache may be read-only
            cached.parent.mkdir(parents=True, exist_ok=True)
            cached.write_bytes(content)


def forget(out: Path) -> None:
    for place in _places(out):
        with suppress(OSError):
            place.unlink()


@contextmanager
def overwriting(out: Path | None, source: Path | None, language: str) -> Iterator[None]:
    """Around a job that writes its output in its own way."""
    made_from = digest(language, source) if out and source and source.is_file() else ""
    if out:
        back_up_if_edited(out)
    yield
    if out and out.is_file():
        save(out, Record(whole=Made(made_from, digest(out))), source)


def back_up_if_edited(out: Path) -> None:
    record = load(out) if out.is_file() and out.stat().st_size else None
    if record and record.whole.written != digest(out):
        advice = "To keep corrections, give --update."
        _log.warning("%s was edited, so it is saved as %s. %s", out, back_up(out), advice)


def back_up(out: Path) -> Path:
    """No earlier backup is replaced."""
    out = out.resolve() if out.is_symlink() else out
    names = (out.with_name(f"{out.name}.bak{number or ''}") for number in count())
    backup = next(name for name in names if not name.exists() or digest(name) == digest(out))
    try:
        return Path(shutil.copy2(out, backup))
    except OSError as error:
        raise OutputError(f"cannot save {out} as {backup}: {error.strerror}") from error


def _places(out: Path) -> tuple[Path, Path]:
    out = out.resolve()
    return out.parent / ".edgemt" / f"{out.name}.record", cache_folder() / "outputs" / digest(
        bytes(out)
    )
