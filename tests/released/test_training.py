"""A training run that c3fd391 stopped part-way still exports, and resumes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.support.command import BASE_INSTALL, edgemt, succeeds
from toolkit import Translator

RELEASED = Path(__file__).with_name("c3fd391") / "training"
RECORDED = json.loads((RELEASED / "recorded.json").read_bytes())
# A GPU would draw other dropout masks.
NO_GPU = "import torch; torch.cuda.is_available = torch.backends.mps.is_available = lambda: False"


@pytest.fixture(autouse=True)
def _copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "training"))


def test_it_exports_and_translates_as_it_did():
    succeeds("export", "run", "bundle", prelude=BASE_INSTALL)
    with Translator("bundle") as translator:
        found = [each.sentences[0] for each in translator.details(RECORDED["sources"], raw=True)]
    assert [sentence.translation for sentence in found] == RECORDED["translations"]
    assert [sentence.score for sentence in found] == pytest.approx(RECORDED["scores"], abs=1e-3)


def test_the_same_command_resumes_it_to_the_same_weights():
    stopped, expected = _weights("run/model.safetensors"), _weights("resumed.safetensors")

    result = edgemt(*RECORDED["command"].split(), prelude=NO_GPU, env={"OMP_NUM_THREADS": 1})

    assert result.returncode == 0, result.stderr
    assert "Resuming after step 107." in result.stderr
    assert "step 130 of 130" in result.stdout
    # As a share of the way that was left, other float32 kernels end 0.0004 off and bfloat16 0.11.
    # Losing either optimizer's state, or the seed, ends at least 0.33 off.
    error = np.linalg.norm(_weights("run/model.safetensors") - expected)
    assert error < 0.2 * np.linalg.norm(stopped - expected)


def _weights(path):
    return np.concatenate([tensor.ravel() for _, tensor in sorted(load_file(path).items())])
