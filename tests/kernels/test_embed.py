"""Embed against NumPy."""

import numpy as np
import pytest

from tests.support.operators import normal, run


@pytest.mark.parametrize("width", [5, 64])
@pytest.mark.parametrize("optional", [False, True])
def test_rows_are_scaled_and_placed(width, optional):
    table, fine = np.split(np.random.default_rng(0).integers(-127, 128, (13, width), np.int8), [9])
    steps, (gain, mean), places = normal(9), normal(2, width), normal(6, width)
    tokens, positions = np.array([8, 0, 3, 4, 0]), np.array([0, 1, 5, 0, 2])
    levels = table + np.pad(fine, ((0, 5), (0, 0))) / 256 * optional
    expected = (levels * steps[:, None] * gain + mean)[tokens] * 1.5 + places[positions] * optional
    rest = (fine, positions, places) if optional else ()
    found = run("Embed", tokens, table, steps, gain, mean, *rest, scale=1.5)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-4)
