"""One of Firefox's models, from the registry to a checkpoint that knows its origin."""

import hashlib
import logging
from pathlib import Path

from toolkit.export.checkpoint.marian_folder import MarianFolder
from toolkit.export.published.download import DownloadError, save_unzipped
from toolkit.export.published.registry import LARGEST_UNSTATED, LICENCE, Release
from toolkit.export.resources import require_room
from toolkit.runtime.bundle import megabytes

_log = logging.getLogger(__name__)


class _Released(MarianFolder):
    licence = LICENCE  # no file of the model states it


def fetch(release: Release, folder: Path) -> MarianFolder:
    # The zipped file, the unzipped one and the small ones; `export` checks its own needs.
    require_room(f"downloading {release.name}", folder, memory=0, disk=3 * release.size)
    size = megabytes(release.size)
    _log.info("Downloading %s (%s, %s).", release.name, release.architecture, size)
    folder.mkdir()
    for name, file in release.files.by_name().items():
        url, path = release.url_of(file), folder / name
        if file is release.files.model:
            save_unzipped(url, path, release.size)
            _check(path, release, url)
        else:  # it has only gzip's own checksum
            save_unzipped(url, path, LARGEST_UNSTATED)
    return _Released(folder, release.name, release.sha256)


def _check(path: Path, release: Release, url: str) -> None:
    if (size := path.stat().st_size) != release.size:
        raise DownloadError(url, f"it has {size:,} bytes, and should have {release.size:,}")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != release.sha256:
            raise DownloadError(url, "it does not match its hash in the registry")
