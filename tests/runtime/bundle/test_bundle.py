import json
import shutil
from pathlib import Path

import onnx
import pytest

from tests.support.damage import editing, flip_a_byte, put_file, truncate
from toolkit import BundleError, EdgemtError, Translator
from toolkit.export.quantize import quantize
from toolkit.runtime import bundle as bundles
from toolkit.runtime.bundle import Bundle

LOADED = ["weights.bin", "spiece.model", "onnxruntime.encoder.onnx", "onnxruntime.decoder.onnx"]


@pytest.fixture
def bundle(float_bundle, tmp_path):
    return shutil.copytree(float_bundle, tmp_path / "bundle")


def translate(bundle):
    with Translator(bundle) as translator:
        return translator.translate("The house.", target="de")


@pytest.mark.parametrize("name", LOADED)
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(Path.unlink, "is missing"), (truncate, "has .* bytes"), (flip_a_byte, "does not match")],
)
def test_damage_to_any_loaded_file_is_named(bundle, name, spoil, cause):
    translate(bundle)
    spoil(bundle / name)
    with pytest.raises(BundleError, match=f"{name} {cause}"):
        translate(bundle)


def test_a_large_file_is_hashed_once_until_it_is_touched(bundle, monkeypatch):
    put_file(bundle, "large.bin", bytes(32 << 20))
    hashed, checksum = [], bundles.checksum
    monkeypatch.setattr(bundles, "checksum", lambda path: hashed.append(path) or checksum(path))
    for _ in range(2):
        Bundle(bundle).check(["large.bin"])
    assert len(hashed) == 1
    flip_a_byte(bundle / "large.bin")
    with pytest.raises(BundleError, match="does not match"):
        Bundle(bundle).check(["large.bin"])


def test_a_cache_that_cannot_be_written_is_done_without(bundle, monkeypatch):
    put_file(bundle, "large.bin", bytes(3 << 20))
    monkeypatch.setenv("EDGEMT_CACHE", str(bundle / "manifest.json"))
    assert len(Bundle(bundle).read("large.bin")) == 3 << 20


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"\xff\xfe{", b'{"format_version": 1}', b'{"a":' + b"[" * 100_000],
    ids=["empty", "list", "binary", "bare", "deep"],
)
def test_an_invalid_manifest(bundle, content):
    (bundle / "manifest.json").write_bytes(content)
    with pytest.raises(BundleError, match=r"invalid manifest\.json"):
        Bundle(bundle)


def test_a_manifest_saved_on_windows_is_the_same(bundle, float_bundle):
    path = bundle / "manifest.json"
    path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert Bundle(bundle).manifest == Bundle(float_bundle).manifest


def test_a_flipped_bit_in_the_manifest_is_noticed_or_changes_nothing(bundle):
    path, intact = bundle / "manifest.json", Bundle(bundle).manifest
    content, noticed = path.read_bytes(), 0
    for place in range(0, len(content), 3):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            assert Bundle(bundle).manifest == intact
        except BundleError as error:
            noticed += "manifest.json does not match its checksum" in str(error)
    assert noticed > 100


def test_a_manifest_may_be_laid_out_again_or_edited_without_its_checksum(bundle):
    path, intact = bundle / "manifest.json", Bundle(bundle).manifest
    path.write_text(
        json.dumps(json.loads(path.read_text().replace(": 1.0,", ": 1,")), sort_keys=True)
    )
    assert Bundle(bundle).manifest == intact
    with editing(path) as manifest:
        manifest["tasks"][0]["generation"]["beams"] = 7
    assert Bundle(bundle).manifest.tasks[0].generation.beams == 7


def test_a_newer_format_is_named_whatever_its_schema(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99, "files": 7}')
    with pytest.raises(BundleError, match=r"version 99.*Upgrade"):
        Bundle(tmp_path)


def test_a_checkpoint_gets_the_export_command(t5_checkpoint):
    with pytest.raises(BundleError, match="edgemt export"):
        Bundle(t5_checkpoint)


def test_a_file_without_a_checksum_is_not_loaded(bundle):
    with editing(bundle / "manifest.json") as manifest:
        del manifest["files"]["weights.bin"]
    with pytest.raises(BundleError, match="no checksum"):
        translate(bundle)


@pytest.mark.parametrize("name", ["../x", "{folder}/x", "..", "a\\..\\x", "C:x", "x\n", "x\0", ""])
@pytest.mark.parametrize("place", ["files", "tokenizer", "graphs", "weights"])
def test_a_path_in_a_manifest_cannot_lead_outside(bundle, name, place):
    name = name.format(folder=bundle.parent)
    with editing(bundle / "manifest.json") as manifest:
        target = manifest["targets"]["onnxruntime"]
        if place == "files":
            manifest["files"][name] = manifest["files"]["weights.bin"]
        elif place == "tokenizer":
            manifest["tokenizer"]["source"]["file"] = name
        elif place == "graphs":
            target["graphs"]["encoder"] = name
        else:
            target["weights"] = [name]
    with pytest.raises(BundleError, match=r"invalid manifest\.json"):
        Bundle(bundle)


@pytest.mark.parametrize("location", ["../outside.bin", "{folder}/outside.bin"])
def test_a_graph_cannot_read_weights_from_outside(bundle, tmp_path, location):
    shutil.copy(bundle / "weights.bin", tmp_path / "outside.bin")  # it would work, if it were read
    for name in "encoder.onnx", "onnxruntime.encoder.onnx":
        graph = onnx.load(bundle / name, load_external_data=False)
        for tensor in graph.graph.initializer:
            for entry in tensor.external_data:
                if entry.key == "location":
                    entry.value = location.format(folder=tmp_path)
        put_file(bundle, name, graph.SerializeToString())
    with pytest.raises(EdgemtError, match=r"(?i)external data"):
        translate(bundle)
    with pytest.raises(BundleError, match="outside"):
        quantize(Bundle(bundle), tmp_path / "out")
