import runpy
import subprocess
import sys

import pytest

from tests.support.checkpoints import FAMILIES
from tests.support.reference import reference_for
from tests.support.sentences import ENGLISH


@pytest.mark.parametrize("family", ["t5", "marian", "marian-separate", "m2m100"])
def test_the_loop_translates_as_transformers_does(examples, checkpoint_of, float_bundle_of, family):
    reference = reference_for(checkpoint_of(family), FAMILIES[family])
    languages, lines = FAMILIES[family].direction, ENGLISH[:4]
    sources = [reference.source_ids(line, languages) for line in lines]
    expected, _ = reference.generate(sources, **reference.settings(languages) | {"num_beams": 1})
    translate = runpy.run_path(examples / "portable.py")["translate"]
    found = [translate(float_bundle_of(family), *languages, line) for line in lines]
    assert found == [reference.text(tokens).strip() for tokens in expected]


def test_it_runs_an_int8_model_with_nothing_of_ours(examples, t5_small_int8, tmp_path, monkeypatch):
    (tmp_path / "toolkit.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [sys.executable, examples / "portable.py", t5_small_int8, "en", "de"]
    output = subprocess.check_output([*command, "The house is wonderful."], encoding="utf-8")
    assert output == "Das Haus ist wunderbar.\n"
