import pytest

from tests.support.hub import point_client_at, serving


@pytest.fixture
def hub(t5_checkpoint, tmp_path, monkeypatch):
    with serving(t5_checkpoint) as server:
        point_client_at(server, tmp_path / "cache", monkeypatch)
        yield server
