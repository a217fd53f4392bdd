"""The static targets, run on the CPU. tests/runtime/test_parity.py checks the float values."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from benchmarks.half import rounded_copy
from tests.support.backends import compiled
from tests.support.checkpoints import edit_weights
from tests.support.command import contents
from tests.support.sentences import ENGLISH
from toolkit import BundleError, EngineError, InputError, Translator
from toolkit.export.compile import compile_bundle
from toolkit.export.export import export
from toolkit.export.npu import lower
from toolkit.export.npu.operators import OPERATORS, lint
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.engines import open_engine
from toolkit.runtime.engines.backend import Backend

STATIC = Backend(static=True)
BACKENDS = [STATIC, Backend(provider="qnn"), Backend(provider="coreml")]
every_target = pytest.mark.parametrize("backend", BACKENDS, ids=lambda backend: backend.target)


def scores(bundle, backend, source_length=12, target_length=10):
    shape, random = bundle.manifest.architecture, np.random.default_rng(0)
    sources = [random.integers(3, shape.source_vocabulary, source_length - n) for n in range(5)]
    targets = random.integers(3, shape.target_vocabulary, (5, target_length))
    return open_engine(bundle, backend, 1).encode(sources).advance(targets).copy()


def divergence(expected, found):
    return (np.exp(expected) * (expected - found)).sum(axis=2).mean()


def graphs_of(bundle, backend):
    names = bundle.manifest.targets[backend.target].graphs.values()
    return [onnx.load_model_from_string(bundle.read(name)) for name in names]


@every_target
def test_no_dynamic_dimension_and_no_unlisted_op(int8_bundle, backend):
    bundle = compiled(int8_bundle, backend)
    limit = bundle.manifest.architecture.max_positions
    assert bundle.manifest.targets[backend.target].buckets == [32, 64, 128, limit]
    for model in graphs_of(bundle, backend):
        graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
        assert {node.op_type for node in graph.node} <= OPERATORS[backend.target]
        values = {value.name: value for value in (*graph.input, *graph.value_info, *graph.output)}
        assert {name for node in graph.node for name in node.output} <= values.keys()
        dimensions = [d for value in values.values() for d in value.type.tensor_type.shape.dim]
        assert all(dimension.dim_value > 0 for dimension in dimensions)


@pytest.mark.parametrize(
    ("op", "length", "cause"), [("Erf", 4, "does not allow Erf"), ("Relu", "n", "no fixed shape")]
)
def test_lint_refuses(op, length, cause):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [length]) for name in "xy")
    graph = helper.make_graph([helper.make_node(op, ["x"], ["y"])], "one", [x], [y])
    with pytest.raises(EngineError, match=cause):
        lint(helper.make_model(graph), "qnn")


@every_target
@pytest.mark.parametrize("family", ["t5", "flan-t5", "marian", "mbart-50"])
def test_each_target_stays_close_to_float(family, backend, float_bundle_of, int8_bundle_of):
    expected = scores(Bundle(float_bundle_of(family)), Backend())
    assert divergence(expected, expected[::-1]) > 0.5
    assert divergence(expected, scores(compiled(int8_bundle_of(family), backend), backend)) < 0.02


@pytest.mark.parametrize(("source", "target"), [(34, 70), (130, 5), (6, 512)])
def test_moving_between_buckets_changes_nothing(float_bundle, source, target):
    bundle = compiled(float_bundle, STATIC)
    expected = scores(bundle, Backend(), source, target)
    np.testing.assert_allclose(scores(bundle, STATIC, source, target), expected, atol=2e-3)


def test_qnn_weights_have_8_bits_and_activations_16(int8_bundle):
    backend = Backend(provider="qnn")
    graph = graphs_of(compiled(int8_bundle, backend), backend)[1].graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    makers = {name: node for node in graph.node for name in node.output}
    products = [node for node in graph.node if node.op_type == "MatMul"]
    assert {makers[name].op_type for node in products for name in node.input} == {
        "DequantizeLinear"
    }
    assert {types.get(makers[node.input[1]].input[0]) for node in products} == {
        TensorProto.INT8,
        None,
    }
    zeros = {types[node.input[2]] for node in graph.node if node.op_type == "QuantizeLinear"}
    assert zeros == {TensorProto.UINT16}


def test_coreml_holds_no_float32(int8_bundle):
    backend = Backend(provider="coreml")
    for model in graphs_of(compiled(int8_bundle, backend), backend):
        graph = onnx.shape_inference.infer_shapes(model).graph
        types = {value.type.tensor_type.elem_type for value in graph.value_info}
        assert types == {TensorProto.FLOAT16}


def test_large_activations_survive_fp16(checkpoint_of, tmp_path, monkeypatch):
    def enlarge(tensors):
        for name in tensors:
            if name.endswith(("wo.weight", "wi_1.weight", ".o.weight")):
                tensors[name] *= 300

    checkpoint = shutil.copytree(checkpoint_of("flan-t5"), tmp_path / "checkpoint")
    edit_weights(checkpoint, enlarge)
    export(checkpoint, tmp_path / "float")
    bundle = compile_bundle(Bundle(tmp_path / "float"), STATIC)
    found = scores(rounded_copy(bundle, tmp_path / "rounded"), STATIC)
    assert np.isfinite(found).all()
    assert 0 < divergence(scores(bundle, Backend()), found) < 0.01

    monkeypatch.setattr(lower, "_RESIDUAL_PEAK", np.inf)  # so that nothing is scaled down
    unsafe = rounded_copy(compile_bundle(bundle, STATIC), tmp_path / "unsafe")
    assert np.isnan(scores(unsafe, STATIC)).any()


def test_compiling_again_replaces_the_target(int8_bundle, tmp_path):
    bundle = Bundle(shutil.copytree(int8_bundle, tmp_path / "bundle"))
    backend = Backend(provider="coreml")
    first = compile_bundle(bundle, backend)
    expected = scores(first, backend)
    second = compile_bundle(first, backend, ENGLISH, rows=2)
    assert contents(bundle.path).keys() == {*second.manifest.files, "manifest.json"}
    assert len(second.manifest.files) == len(first.manifest.files)
    np.testing.assert_allclose(scores(second, backend), expected, atol=0.05)


def test_static_runs_a_providers_target_when_it_is_the_only_one(int8_bundle):
    path = compiled(int8_bundle, Backend(provider="qnn")).path
    with Translator(path, static=True) as a, Translator(path, provider="qnn", device="cpu") as b:
        first, second = (t.details([ENGLISH[0]], target="de", raw=True) for t in (a, b))
    assert first == second


def test_impossible_routes_are_refused(float_bundle):
    before = contents(float_bundle)
    with pytest.raises(BundleError, match="edgemt quantize"):
        compile_bundle(Bundle(float_bundle), Backend(provider="qnn"))
    with pytest.raises(InputError, match="--provider qnn"):
        compile_bundle(Bundle(float_bundle), Backend(device="npu"))
    with pytest.raises(InputError, match="provider of onnxruntime"):
        Backend("openvino", provider="qnn")
    assert contents(float_bundle) == before
