"""The portable graphs, used as anyone would use them: with onnx and ONNX Runtime alone."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.support.checkpoints import FAMILIES
from tests.support.reference import reference_for, relative_error
from tests.support.sentences import ENGLISH
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.decoding.state import pad

pytestmark = [
    pytest.mark.parametrize("family", FAMILIES),
    pytest.mark.parametrize("precision", ["float", "int8"]),
]


@pytest.fixture
def graphs(family, precision, request):
    path = request.getfixturevalue(f"{precision}_bundle_of")(family)
    names = Bundle(path).manifest.targets["portable"].graphs
    return {part: path / name for part, name in names.items()}


def run(path, feeds):
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def centred(logits):
    """Quantizing may add a constant to all of a position's logits."""
    return logits - logits.mean(axis=-1, keepdims=True)


def test_graphs_are_valid_and_standard(graphs):
    assert graphs.keys() == {"encoder", "decoder"}
    for path in graphs.values():
        onnx.checker.check_model(path, full_check=True)
        model = onnx.load(path, load_external_data=False)
        assert {part.domain for part in [*model.graph.node, *model.opset_import]} == {""}
        assert not model.functions


def test_a_padded_batch_decodes_with_a_cache(graphs, family, precision, checkpoint_of):
    reference = reference_for(checkpoint_of(family), FAMILIES[family])
    sources = [reference.source_ids(line) for line in ENGLISH[:3]]
    targets = np.random.default_rng(0).integers(4, 50, size=(3, 8))
    tokens, lengths = pad(sources)
    mask = {"source_mask": np.arange(tokens.shape[1]) < lengths[:, None]}

    cross = run(graphs["encoder"], {"tokens": tokens} | mask)
    past = {name.replace("cross", "past"): value[:, :, :0] for name, value in cross.items()}
    logits = []
    for new in np.split(targets, [3, 4], axis=1):
        outputs = run(graphs["decoder"], {"tokens": new} | mask | cross | past)
        logits.append(outputs.pop("logits"))
        past = {name.replace("present", "past"): value for name, value in outputs.items()}

    expected = np.array([reference.logits(*pair) for pair in zip(sources, targets, strict=True)])
    if precision == "float":
        assert relative_error(np.hstack(logits), expected) < 1e-4
    else:
        error = centred(np.hstack(logits)) - centred(expected)
        assert error.std() < 0.15 * centred(expected).std()
