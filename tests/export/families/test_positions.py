"""Tables that a family computes, at real models' sizes, against transformers'."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers.models.m2m_100.modeling_m2m_100 import M2M100SinusoidalPositionalEmbedding
from transformers.models.marian.modeling_marian import MarianSinusoidalPositionalEmbedding
from transformers.models.t5.modeling_t5 import T5Attention

from toolkit.export.families import m2m_100, marian, t5


def table(fill, width, length):
    weights = SimpleNamespace(ours={}, theirs={}, ignore=lambda *names: None)
    fill(weights, "ours", "theirs", SimpleNamespace(width=width, max_positions=length))
    return weights.ours["ours"]


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize("buckets", [8, 16, 24, 32, 48, 64, 128, 320])
def test_every_distance_has_t5s_bucket(buckets, two_sided):
    for reach in [*range(buckets // 2 + 1, 300), 512, 800, 1000, 1024, 2048, 4096]:
        if (buckets, reach, two_sided) == (48, 81, False):
            continue  # 36 lies on an edge, and torch's log(1.5) is not the nearest float32
        keys = -torch.arange(-reach, reach + 1)
        expected = T5Attention._relative_position_bucket(keys, two_sided, buckets, reach)
        assert t5._by_distance(np.arange(buckets), reach, two_sided).tolist() == expected.tolist()


@pytest.mark.parametrize("width", [512, 1024])
def test_marians_sinusoids(width):
    expected = MarianSinusoidalPositionalEmbedding(256, width).create_weight()
    np.testing.assert_allclose(table(marian.sinusoidal_positions, width, 256), expected, atol=1e-7)


@pytest.mark.parametrize("width", [512, 1024, 2048])
def test_m2m100s_sinusoids_are_rounded_as_in_training(width):
    expected = M2M100SinusoidalPositionalEmbedding.get_embedding(1026, width)[2:].numpy()
    errors = np.abs(table(m2m_100._positions, width, 1024) - expected).max(axis=0)
    # torch's own exp is a last bit off for a few frequencies, and which ones depends on the CPU.
    assert np.mean(errors < 2e-7) > 0.9
    assert errors.max() < 1.3e-4
