import gzip
import random
from contextlib import nullcontext

import httpx2
import pytest

from toolkit.export.published import download
from toolkit.export.published.download import DownloadError

CONTENT = random.Random(0).randbytes(200_000)


@pytest.fixture
def fetch(registry, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT", httpx2.Timeout(0.6))
    registry.files["f.gz"] = gzip.compress(CONTENT)

    def fetch(*mishaps, url=registry.url):
        registry.mishaps["f.gz"] = [*mishaps]
        download.save_unzipped(f"{url}/f.gz", tmp_path / "f", len(CONTENT))
        return (tmp_path / "f").read_bytes()

    return fetch


@pytest.mark.parametrize("mishap", ["cut", "cut with no length", "stall", 503, 429])
def test_a_passing_fault_is_tried_again(fetch, registry, tmp_path, mishap):
    assert fetch(mishap) == CONTENT
    assert len(registry.requests) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["f"]


def test_a_slow_reply_outlasts_the_timeout_and_shows_its_progress(fetch, registry, monkeypatch):
    shown = []
    monkeypatch.setattr(
        download, "progress_bar", lambda *_: nullcontext(lambda *a: shown.append(a))
    )
    assert fetch("slow") == CONTENT
    size = len(registry.files["f.gz"])
    assert len(shown) > 2 and shown == sorted(shown) and shown[-1] == (size, size)


@pytest.mark.parametrize(
    ("mishap", "cause", "tries"),
    [("cut", "connection was cut", 4), (500, "answered 500", 4), (404, "answered 404", 1)],
)
def test_a_lasting_fault_is_named(fetch, registry, mishap, cause, tries):
    with pytest.raises(DownloadError, match=f"f.gz: .*{cause}"):
        fetch(*[mishap] * 9)
    assert len(registry.requests) == tries


@pytest.mark.parametrize("damage", ["a login page", "a flipped bit"])
def test_a_damaged_file(fetch, registry, damage):
    body = bytearray(registry.files["f.gz"])
    body[1000] ^= 1
    registry.files["f.gz"] = bytes(body) if damage == "a flipped bit" else b"<html>Log in</html>"
    with pytest.raises(DownloadError, match="damaged, or is not in gzip"):
        fetch()


@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_a_file_cannot_outgrow_its_stated_size(fetch, registry, tmp_path, pack):
    registry.files["f.gz"] = pack(bytes(20_000_000))
    with pytest.raises(DownloadError, match="larger than it should be"):
        fetch()
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 2_000_000


def test_a_mirror_s_password_is_not_shown(fetch, registry):
    registry.unplug()
    with pytest.raises(DownloadError, match=f"{registry.url}/f.gz: .*cannot be reached") as caught:
        fetch(url=registry.url.replace("//", "//me:secret@"))
    assert "secret" not in str(caught.value)
