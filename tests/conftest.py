"""Session fixtures are shared: copy a checkpoint or bundle before changing it."""

import os
from functools import cache
from pathlib import Path

import pytest

from tests.support.backends import FLOAT_BACKENDS
from toolkit.export.quantize import quantize
from toolkit.runtime.bundle import Bundle


def _isolate(patch, folder):
    patch.setenv("EDGEMT_HOME", str(folder / "home"))
    patch.setenv("EDGEMT_CACHE", str(folder / "cache"))


@pytest.fixture(scope="session", autouse=True)
def _session_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, tmp_path_factory.mktemp("user"))
        yield


@pytest.fixture(autouse=True)
def _test_folders(monkeypatch, tmp_path_factory):
    _isolate(monkeypatch, tmp_path_factory.mktemp("user"))


@pytest.fixture(scope="session", params=FLOAT_BACKENDS, ids=lambda b: f"{b.engine}-{b.target}")
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def checkpoint_of(tmp_path_factory):
    """A family's name -> its tiny checkpoint."""
    from tests.support.checkpoints import FAMILIES

    return cache(lambda family: FAMILIES[family](tmp_path_factory.mktemp("checkpoint") / family))


@pytest.fixture(scope="session")
def float_bundle_of(checkpoint_of, tmp_path_factory):
    """A family's name -> its tiny float bundle."""
    return cache(lambda family: _exported(checkpoint_of(family), tmp_path_factory))


@pytest.fixture(scope="session")
def int8_bundle_of(float_bundle_of):
    """A family's name -> its tiny int8 bundle."""
    return cache(lambda family: _quantized(float_bundle_of(family)))


@pytest.fixture(scope="session")
def t5_checkpoint(checkpoint_of):
    return checkpoint_of("t5")


@pytest.fixture(scope="session")
def float_bundle(float_bundle_of):
    return float_bundle_of("t5")


@pytest.fixture(scope="session")
def int8_bundle(int8_bundle_of):
    return int8_bundle_of("t5")


@pytest.fixture(scope="session")
def t5_small_checkpoint():
    from toolkit.export.hub import find_checkpoint

    return find_checkpoint("google-t5/t5-small").folder


@pytest.fixture(scope="session")
def t5_small_float(tmp_path_factory):
    return _exported("google-t5/t5-small", tmp_path_factory)


@pytest.fixture(scope="session")
def t5_small_int8(t5_small_float):
    return _quantized(t5_small_float)


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("EDGEMT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EDGEMT_DATA does not name a folder of evaluation data")
    return Path(folder)


def _exported(checkpoint, tmp_path_factory):
    from toolkit.export.export import export  # late, since torch is slow to import

    out = tmp_path_factory.mktemp("bundles") / "float"
    export(checkpoint, out)
    return out


def _quantized(path):
    quantize(Bundle(path), path.with_name("int8"))
    return path.with_name("int8")
