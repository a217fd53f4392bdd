"""What an output was made from, and what was written, so that a person's edits can be told.

A record holds digests and no text. It lies in the user's cache until the output is first updated,
and from then on beside it, so that it travels with the files.
"""

import hashlib
import io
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

    source: str  # with the target language, and other settings that shape the output
    written: str  # empty where the part is a person's work
    reported: str = ""  # a correction whose source has changed, until a person changes it again


class Record(msgspec.Struct, kw_only=True):
    version: int = 1
    origin: str = ""  # the source's path, from the output's folder
    whole: Made
    entries: dict[str, Made] = {}


def digest(*content: str | bytes | Path) -> str:
    """All line ends in bytes and files are alike, since version control converts them."""
    whole = hashlib.sha256()
    for each in content:
        part = hashlib.sha256()
        if isinstance(each, str):
            part.update(each.encode(errors="surrogatepass"))
        else:
            data = each.open("rb") if isinstance(each, Path) else io.BytesIO(each)
            with io.TextIOWrapper(data, "latin-1") as file:
                while block := file.read(1 << 20):
                    part.update(block.encode("latin-1"))
        whole.update(part.digest())
    return whole.hexdigest()[:16]


def source_digest(source: bytes | Path, **settings: object) -> str:
    """With the settings that shape the output. One that is off is the same as one not given."""
    return digest(repr(sorted(item for item in settings.items() if item[1])), source)


def output_digest(out: Path) -> str:
    """Empty for a file that is missing or empty."""
    return digest(out) if out.is_file() and out.stat().st_size else ""


def load(out: Path) -> Record | None:
    beside, cached = _places(out)
    try:
        return _read(beside)
    except msgspec.DecodeError as error:
        raise InputError(f"{beside} is damaged: {error}. Restore it, or delete it.") from error
    except (FileNotFoundError, NotADirectoryError):
        with suppress(OSError, msgspec.DecodeError):
            return _read(cached)
    except OSError as error:
        raise InputError(f"{beside} cannot be read: {error.strerror}") from error
    return None


def origin_of(out: Path) -> Path | None:
    """The file that it was made from, if a sound record tells."""
    with suppress(InputError):
        if (record := load(out)) and record.origin:
            return (out.resolve().parent / record.origin).resolve()
    return None


def is_edited(out: Path) -> bool:
    """Since edgemt wrote it. With a damaged record, it may be."""
    try:
        record = load(out)
    except InputError:
        return bool(output_digest(out))
    return record is not None and output_digest(out) not in ("", record.whole.written)


def save(out: Path, record: Record, source: Path | None, updating: bool = False) -> None:
    beside, cached = _places(out)
    if source:
        with suppress(ValueError):  # on Windows, no path leads to another drive
            origin = Path(os.path.relpath(source.resolve(), out.resolve().parent))
            record.origin = os.fsencode(origin.as_posix()).decode(errors="replace")
    with suppress(OSError, msgspec.DecodeError):
        if _read(beside) == record:
            return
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
def recording(out: Path | None, source: Path | None, **settings: object) -> Iterator[None]:
    """Around a job that writes its output in its own way."""
    made_from = source_digest(source, **settings) if out and source and source.is_file() else ""
    yield
    if out and out.is_file():
        save(out, Record(whole=Made(made_from, digest(out))), source)


def back_up_if_edited(out: Path) -> None:
    """Call it just before the file is replaced, since a person may edit it during a long job."""
    if is_edited(out):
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


def _read(place: Path) -> Record:
    return msgspec.json.decode(place.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=Record)


def _places(out: Path) -> tuple[Path, Path]:
    out = out.resolve()
    cached = cache_folder() / "outputs" / digest(str(out))
    return out.parent / ".edgemt" / f"{out.name}.record", cached
