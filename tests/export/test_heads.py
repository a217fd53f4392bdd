import numpy as np

from tests.support.checkpoints import FAMILIES, make_t5
from tests.support.reference import Reference, relative_error
from toolkit.export.export import export
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.engines import open_engine
from toolkit.runtime.engines.backend import Backend


def test_a_checkpoint_with_an_odd_head_size_gives_transformers_scores(tmp_path):
    make_t5(tmp_path, d_kv=10)
    export(tmp_path, tmp_path / "out")
    bundle, source, target = Bundle(tmp_path / "out"), [9, 40, 17, 5, 1], [0, 33, 8, 21]
    assert bundle.manifest.architecture.head_size == 16
    scores = open_engine(bundle, Backend(), 1).encode([source]).advance(np.array([target]))[0]
    assert relative_error(scores, Reference(tmp_path, FAMILIES["t5"]).scores(source, target)) < 1e-4
