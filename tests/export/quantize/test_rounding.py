import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from toolkit.export.quantize.rounding import (
    GROUP,
    round_columns,
    round_rows,
    round_to_bytes,
    round_to_nibbles,
    spans,
)

seeded = settings(derandomize=True, database=None, deadline=None)
matrices = arrays(
    np.float32,
    array_shapes(min_dims=2, max_dims=2, max_side=9),
    elements=st.floats(-1e4, 1e4, width=32, allow_subnormal=False),
)


@seeded
@given(matrices)
@example(np.float32([[63.5], [63.5]]))  # both halves round up
@example(np.float32([[-1], [-1], [1]]))
def test_no_adjacent_pair_can_saturate_16_bits(matrix):
    rounded = round_columns(matrix)[0].astype(int)
    pairs = rounded[: len(rounded) // 2 * 2].reshape(-1, 2, rounded.shape[1])
    for activations in [0, 255], [255, 0], [255, 255]:
        assert np.abs(np.dot(activations, pairs)).max(initial=0) < 2**15


@seeded
@given(matrices)
def test_columns_are_off_by_half_a_step_at_most_and_lose_one_bit_at_most(matrix):
    rounded, scales = round_columns(matrix)
    assert (np.abs(rounded * scales - matrix) <= 0.501 * scales).all()
    assert (np.abs(rounded).max(axis=0)[matrix.any(axis=0)] >= 63).all()


@seeded
@given(matrices)
def test_rows_are_off_by_half_a_step_at_most_and_use_the_whole_range(table):
    rounded, scales = round_rows(table)
    assert (np.abs(rounded * scales[:, None] - table) <= 0.501 * scales[:, None]).all()
    assert (np.abs(rounded).max(axis=1)[table.any(axis=1)] == 127).all()


def layer(inputs):
    """A matrix, rows whose channels move together, and those rows' products by span."""
    random = np.random.default_rng(0)
    matrix = random.normal(size=(inputs, 24)).astype(np.float32)
    rows = random.normal(size=(600, 16)) @ random.normal(size=(16, inputs))
    rows += random.normal(size=rows.shape)
    return matrix, rows, [rows[:, span].T @ rows[:, span] for span in spans(inputs)]


def from_bytes(matrix, products):
    levels, scales = round_to_bytes(matrix, products)
    assert np.abs(levels[0::2].astype(int) + levels[1::2]).max() <= 128
    return levels * scales


def from_nibbles(matrix, products):
    packed, scales = round_to_nibbles(matrix, products)
    levels = np.stack([packed & 15, packed >> 4], axis=3).reshape(*scales.shape, GROUP)
    return ((levels - 8.0) * scales[..., None]).reshape(len(packed), -1).T


@pytest.mark.parametrize("inputs", [GROUP, 1024 + 2 * GROUP])
@pytest.mark.parametrize(("restored", "most"), [(from_bytes, 0.015), (from_nibbles, 0.12)])
def test_making_up_for_errors_beats_plain_rounding(inputs, restored, most):
    matrix, rows, products = layer(inputs)
    unrelated = [np.eye(len(product)) for product in products]
    plain, compensated = (
        np.linalg.norm(rows @ (restored(matrix, given) - matrix)) / np.linalg.norm(rows @ matrix)
        for given in (unrelated, products)
    )
    assert 0 < 1.5 * compensated < plain < most


def test_bytes_are_those_of_gptq_as_published():
    matrix, _, [product] = layer(100)
    levels, scales = round_to_bytes(matrix, [np.triu(product)])
    diagonal = product.diagonal()
    inverse = np.linalg.inv(product + np.diag(0.3 * (diagonal + diagonal.mean() / 4)))
    rest = matrix.astype(float)
    for row, level in enumerate(levels):
        free = np.abs(level + (levels[row - 1] if row % 2 else 0.0)) < 127  # of the pair's limit
        assert np.abs(rest[row] / scales - level)[free].max() < 0.501
        share = inverse[:, row] / inverse[row, row]
        rest -= np.outer(share, rest[row] - level * scales)
        inverse -= np.outer(share, inverse[row])


def test_a_column_of_zeros_stays_zero():
    matrix, _, products = layer(GROUP)
    matrix[:, 3] = 0
    for restored in from_bytes, from_nibbles:
        assert not restored(matrix, products)[:, 3].any()
