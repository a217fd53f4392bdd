"""The base install: every family is exported by a process that cannot import torch."""

import subprocess
import sys

import numpy as np
import pytest

from tests.support.checkpoints import FAMILIES
from tests.support.command import BASE_INSTALL, assert_fails, edgemt, invocation, succeeds
from tests.support.reference import reference_for, relative_error
from tests.support.sentences import ENGLISH
from toolkit.export.probe import Probe
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.engines import open_engine
from toolkit.runtime.engines.backend import Backend

# Python 3.11 on Windows on ARM64
SMALLEST = f"{BASE_INSTALL}; sys.modules.update(huggingface_hub=None, tokenizers=None)"
EXPORT_ALL = """
from pathlib import Path
from toolkit.export.export import export
for checkpoint in map(Path, sys.argv[2:]):
    export(checkpoint, Path(sys.argv[1], checkpoint.name))
"""


@pytest.fixture(scope="module")
def exported(checkpoint_of, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported")
    command = [sys.executable, "-c", BASE_INSTALL + EXPORT_ALL, out, *map(checkpoint_of, FAMILIES)]
    subprocess.run(command, env=invocation()["env"], check=True, timeout=600)
    return out


def assert_matches(bundle, reference):
    source = reference.source_ids(ENGLISH[0])
    target = np.random.default_rng(0).integers(4, 50, size=20).tolist()
    logits = Probe(bundle).run(source, target)["logits"]
    assert relative_error(logits, reference.logits(source, target)) < 1e-4
    scores = open_engine(bundle, Backend(), 1).encode([source]).advance(np.array([target]))[0]
    assert relative_error(scores, reference.scores(source, target)) < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_matches_transformers(family, exported, checkpoint_of):
    reference = reference_for(checkpoint_of(family), FAMILIES[family])
    assert_matches(Bundle(exported / family), reference)


@pytest.mark.slow
def test_t5_small_matches_transformers(t5_small_checkpoint, tmp_path):
    succeeds("export", "google-t5/t5-small", tmp_path / "out", prelude=BASE_INSTALL)
    assert_matches(Bundle(tmp_path / "out"), reference_for(t5_small_checkpoint, FAMILIES["t5"]))


def test_the_smallest_install_takes_a_folder(t5_checkpoint, checkpoint_of, tmp_path):
    assert "Installed t5." in succeeds("install", t5_checkpoint, prelude=SMALLEST)
    assert "Compiled" in succeeds("compile", "t5", "--static", prelude=SMALLEST)
    bart = edgemt("export", checkpoint_of("bart"), tmp_path / "out", prelude=SMALLEST)
    assert_fails(bart, '"edgemt[bpe]"')
