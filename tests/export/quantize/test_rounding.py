import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from toolkit.export.quantize.rounding import round_columns, round_rows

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
