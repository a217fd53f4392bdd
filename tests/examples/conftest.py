from pathlib import Path

import pytest


@pytest.fixture
def examples(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.setenv("PYTHONPATH", str(root))
    monkeypatch.setenv("PYTHONUTF8", "1")
    return root / "examples"
