import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from tests.support.backends import compiled
from tests.support.command import assert_fails, contents, edgemt, succeeds
from tests.support.damage import truncate
from tests.support.sentences import ENGLISH
from toolkit import Translator
from toolkit.runtime.engines import Backend, open_engine
from toolkit.runtime.folders import cache_folder

OPENVINO = Backend("openvino")


@pytest.mark.parametrize("precision", ["float_bundle", "int8_bundle"])
def test_the_cache_is_state_inside_the_attention_kernel(precision, request):
    bundle = compiled(request.getfixturevalue(precision), OPENVINO)
    decoder = open_engine(bundle, OPENVINO, 1).open(1, "decoder").model
    nodes = decoder.get_runtime_model().get_ops()
    kinds = Counter(node.get_rt_info()["layerType"].astype(str) for node in nodes)
    layers = bundle.manifest.architecture.decoder_layers
    assert kinds["ScaledDotProductAttention"] == layers
    assert kinds["MemoryInput"] == len(decoder.create_infer_request().query_state()) == 2 * layers
    for node in nodes:  # fused, the kernel takes beam_idx and the state with nothing between
        if node.get_rt_info()["layerType"].astype(str) == "ScaledDotProductAttention":
            feeders = [port.get_source_output().get_node() for port in node.inputs()]
            types = [feeder.get_rt_info()["layerType"].astype(str) for feeder in feeders]
            assert types.count("MemoryInput") == 2
            assert "beam_idx" in [feeder.get_friendly_name() for feeder in feeders]


def test_int8_products_multiply_bytes(t5_small_int8):
    engine = open_engine(compiled(t5_small_int8, OPENVINO), OPENVINO, 1)
    nodes = engine.open(1, "decoder").model.get_runtime_model().get_ops()
    products = [n for n in nodes if n.get_rt_info()["layerType"].astype(str) == "FullyConnected"]
    assert len(products) == 6 * 6 + 2  # the layers and the sketch
    assert {node.get_input_element_type(0).bitwidth for node in products} == {8}


def test_no_precision_is_left_to_the_machine(float_bundle):
    decoder = open_engine(compiled(float_bundle, OPENVINO), OPENVINO, 1).open(1, "decoder").model
    assert decoder.get_property("INFERENCE_PRECISION_HINT").get_type_name() == "f32"
    assert decoder.get_property("KV_CACHE_PRECISION").get_type_name() == "f32"


def test_int8_t5_small_stays_close_to_float(t5_small_float, t5_small_int8):
    with Translator(t5_small_float) as original:
        results = original.details(ENGLISH[:12], target="de", beam=1, raw=True)
    with Translator(compiled(t5_small_int8, OPENVINO).path, engine="openvino") as ours:
        translations = ours.translate(list(ENGLISH[:12]), target="de", beam=1, raw=True)
    assert np.mean([a == b.translation for a, b in zip(translations, results, strict=True)]) > 0.6


def test_blobs_go_to_the_cache_folder_and_a_broken_one_is_rebuilt(int8_bundle):
    path = compiled(int8_bundle, OPENVINO).path
    command = ("translate", "-m", path, "--engine", "openvino", "--to", "de", "--raw", ENGLISH[0])
    before, first = contents(path), succeeds(*command)
    blobs = {blob: blob.stat().st_size for blob in (cache_folder() / "openvino").glob("*.blob")}
    assert len(blobs) == 2
    assert contents(path) == before
    for blob in blobs:
        blob.chmod(0o600)
        truncate(blob)
    assert succeeds(*command) == first
    assert all(blob.stat().st_size > size * 0.9 for blob, size in blobs.items())


def test_a_cache_folder_that_cannot_be_written_costs_only_time(int8_bundle, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EDGEMT_CACHE", str(tmp_path / "file" / "cache"))
    with Translator(compiled(int8_bundle, OPENVINO).path, engine="openvino") as translator:
        assert translator.translate(ENGLISH[0], target="de", raw=True)


RACE = """
import builtins, threading, time
import toolkit.runtime.engines.openvino.compiler
import openvino

# The bindings import NumPy while they fill their tables. A slow import lets the other thread in.
usual = builtins.__import__
builtins.__import__ = lambda *arguments: time.sleep(0.1) or usual(*arguments)
for _ in range(2):
    threading.Thread(target=openvino.Type.f32.to_dtype).start()
"""


def test_two_threads_may_be_the_first_to_use_the_bindings():
    subprocess.run([sys.executable, "-c", RACE], check=True, timeout=60)


def test_a_target_that_is_not_there_gives_the_command(int8_bundle):
    result = edgemt("translate", "-m", int8_bundle, "--engine", "openvino", "--to", "de", "Hi")
    assert_fails(result, f"edgemt compile {int8_bundle} --engine openvino")


def test_a_shrinking_batch_keeps_to_a_few_shapes_and_to_its_scores(float_bundle):
    bundle = compiled(float_bundle, OPENVINO)
    sources = [[5 + n] * (2 + n % 5) for n in range(14)]
    ours, theirs = (open_engine(bundle, b, 1).encode(sources) for b in (OPENVINO, Backend()))
    shapes = set()
    for count in range(14, 0, -1):
        tokens = np.arange(3, 3 + count)[:, None]
        np.testing.assert_allclose(ours.advance(tokens), theirs.advance(tokens), atol=1e-4)
        shapes.add(ours._decoder.get_tensor("tokens").shape[0])
        for state in (ours, theirs) if count > 1 else ():
            state.select(np.arange(count - 1, 0, -1)[:, None])
    assert shapes == {14, 12, 8, 6, 4, 3, 2, 1}


GROWTH = """
import os, pathlib, sys
import numpy as np
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.engines import Backend, open_engine

engine = open_engine(Bundle(pathlib.Path(sys.argv[1])), Backend("openvino"), 1)
for lengths in range(60, 45, -1), range(45, 5, -1):
    for length in lengths:
        engine.encode([[5] * length]).step(np.zeros((1, 1), np.int64))
    with open("/proc/self/statm") as sizes:
        print(int(sizes.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20)
assert "ONEDNN_PRIMITIVE_CACHE_CAPACITY" not in os.environ
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc")
def test_memory_does_not_grow_with_each_new_shape(int8_bundle):
    command = [sys.executable, "-c", GROWTH, compiled(int8_bundle, OPENVINO).path]
    before, after = map(int, subprocess.check_output(command, timeout=120).split())
    assert after - before < 15
