import shutil

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty model store for each test."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EDGEMT_HOME", str(folder))
    return folder


@pytest.fixture
def bundle(int8_bundle, tmp_path):
    """A copy that a test may spoil."""
    return shutil.copytree(int8_bundle, tmp_path / "bundle")


@pytest.fixture
def translate(int8_bundle):
    """The start of a command line."""
    return "translate", "--model", int8_bundle, "--to", "de"
