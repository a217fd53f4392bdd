"""export, quantize, compile, install, models, remove and --version."""

import re
import shutil
import tomllib
from pathlib import Path

from tests.support.command import assert_fails, contents, edgemt, succeeds
from tests.support.damage import editing
from tests.support.hub import MODEL_ID, serving
from toolkit import Translator

TEXT = "The house is small."


def translation(model):
    with Translator(model) as translator:
        return translator.translate(TEXT, target="de")


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert succeeds("--version") == f"edgemt {project['project']['version']}\n"


def test_export_then_quantize(t5_checkpoint, float_bundle, int8_bundle, tmp_path):
    exported, quantized = tmp_path / "my models" / "flöat", tmp_path / "int8"
    result = edgemt("export", t5_checkpoint, exported)
    assert (result.returncode, result.stderr) == (0, "")
    assert translation(exported) == translation(float_bundle)

    report = succeeds(
        "quantize", exported, quantized, prelude="import sys; sys.modules['torch']=None"
    )
    assert re.search(r"MB before, [\d.]+ MB after. Agreement .* [\d.]+%", report)
    assert translation(quantized) == translation(int8_bundle)


def test_calibration_text_is_used(float_bundle, int8_bundle, tmp_path):
    (text := tmp_path / "text.txt").write_text(f"{TEXT}\n\nGood morning.\nThank you.\n")
    succeeds("quantize", float_bundle, tmp_path / "out", "--calibration", text)
    assert contents(tmp_path / "out")["weights.bin"] != contents(int8_bundle)["weights.bin"]


def test_calibration_without_text(float_bundle, tmp_path):
    (text := tmp_path / "text.txt").write_text("\n \n")
    result = edgemt("quantize", float_bundle, tmp_path / "out", "--calibration", text)
    assert_fails(result, "holds no text")
    assert [*contents(tmp_path)] == ["text.txt"]


def test_quantizing_twice_is_refused(int8_bundle, tmp_path):
    assert_fails(edgemt("quantize", int8_bundle, tmp_path / "out"), "already int8")


def test_a_missing_target_gives_the_command_that_makes_it(float_bundle, tmp_path):
    bundle = shutil.copytree(float_bundle, tmp_path / "bundle")
    with editing(bundle / "manifest.json") as manifest:
        del manifest["targets"]["onnxruntime"]
    result = edgemt("translate", TEXT, "-m", bundle, "--to", "de")
    assert_fails(result, "edgemt compile")
    succeeds(*result.stderr.partition("Run: edgemt")[2].split())
    assert translation(bundle) == translation(float_bundle)


def test_install_list_and_remove(t5_checkpoint, int8_bundle, home):
    assert succeeds("install", t5_checkpoint, "--name", "mine").startswith("Installed mine.")
    assert [path.name for path in home.iterdir()] == ["mine"]
    assert translation("mine") == translation(int8_bundle)
    assert re.fullmatch(r"mine +int8 +[\d.]+ MB .*en to de, en to fr\n", succeeds("models"))

    assert succeeds("remove", "mine") == "Removed mine.\n"
    assert contents(home) == {}
    result = edgemt("models")
    assert (result.returncode, result.stdout) == (0, "")
    assert "edgemt install" in result.stderr
    assert_fails(edgemt("remove", "mine"), "no model named mine")


def test_a_hub_id_is_installed_on_first_use_only(t5_checkpoint, int8_bundle, tmp_path):
    arguments = "translate", TEXT, "-m", MODEL_ID, "--to", "de"
    with serving(t5_checkpoint) as hub:
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path, "HF_HUB_OFFLINE": 0}
        env |= {"HF_HUB_CACHE": tmp_path / "hub", "NO_PROXY": "127.0.0.1"}
        assert succeeds(*arguments, env=env) == translation(int8_bundle) + "\n"
        hub.requests.clear()
        assert succeeds(*arguments, env=env) == translation(int8_bundle) + "\n"
        assert hub.requests == []
    assert re.match(f"{MODEL_ID} .* mit ", succeeds("models"))


def test_a_damaged_model_hides_no_other_and_can_be_removed(int8_bundle, home):
    (home / "broken").mkdir()
    shutil.copytree(int8_bundle, home / "sound")
    result = edgemt("models")
    assert result.returncode == 0
    assert result.stdout.startswith("sound ")
    assert re.match("warning: .*broken", result.stderr)
    succeeds("remove", "broken")
    assert [path.name for path in home.iterdir()] == ["sound"]
