import shutil

import numpy as np
import onnx
import pytest

from tests.support.backends import compiled
from tests.support.checkpoints import make_t5
from tests.support.decoding import compare, decode, scores_along
from tests.support.sentences import ENGLISH
from toolkit.export.compile import compile_bundle
from toolkit.export.export import export
from toolkit.export.probe import Probe
from toolkit.export.quantize import quantize
from toolkit.export.weights import read_weights
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.engines import Backend
from toolkit.runtime.errors import BundleError, InputError
from toolkit.runtime.model import Model


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A float bundle wide enough for groups of 4-bit weights."""
    folder = tmp_path_factory.mktemp("wide")
    make_t5(folder, d_model=128, d_kv=32, num_heads=4, d_ff=256)
    out = tmp_path_factory.mktemp("bundles") / "float"
    export(folder, out)
    return out


@pytest.fixture(scope="module")
def int4(wide):
    quantize(Bundle(wide), wide.with_name("int4"), bits=4)
    return wide.with_name("int4")


def test_only_the_head_keeps_8_bits(int4):
    weights = read_weights(Bundle(int4))
    assert {name for name, stored in weights.items() if stored.dtype == np.int8} == {"head.weight"}
    assert sum(stored.dtype == np.uint8 for stored in weights.values()) == 2 * 4 + 2 * 7
    assert Bundle(int4).manifest.precision == "int4"


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
def test_4_bits_stay_near_float(wide, int4, engine):
    backend = Backend(engine)
    path = compiled(int4, backend).path
    # Random weights round worse than trained ones: int8 gives 0.005 here.
    assert 0 < compare(wide, path, backend=backend)[1] < 0.1
    assert compare(int4, path, backend=backend)[1] < 0.01


def test_the_portable_graphs_are_standard_and_agree(int4):
    bundle = Bundle(int4)
    for name in bundle.manifest.targets["portable"].graphs.values():
        onnx.checker.check_model(int4 / name)
    outputs = decode(int4)
    with Model(bundle) as model:
        direction = model.direction("en", "de")
        jobs = [model.job(model.tokenizer.encode(s, direction.tag), direction) for s in ENGLISH]
    probe = Probe(bundle)
    logits = [
        probe.run(job.source, [*job.prompt, *found.tokens])["logits"]
        for job, found in zip(jobs, outputs, strict=True)
    ]
    assert (np.vstack(logits).argmax(1) == scores_along(int4, outputs).argmax(1)).mean() > 0.9


@pytest.mark.parametrize("beam", [1, 4])
def test_results_do_not_depend_on_the_batch(int4, beam):
    assert decode(int4, beam) == decode(int4, beam, threads=1, batch_size=1)


def test_static_graphs_are_refused(int4, tmp_path):
    copy = Bundle(shutil.copytree(int4, tmp_path / "copy"))
    with pytest.raises(BundleError, match="no 4-bit weights"):
        compile_bundle(copy, Backend(static=True))


def test_other_widths_are_refused(wide, tmp_path):
    with pytest.raises(InputError, match="8 or 4"):
        quantize(Bundle(wide), tmp_path / "out", bits=3)
