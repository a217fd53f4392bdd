"""Recur against NumPy."""

import numpy as np
import pytest

from tests.support.operators import normal, run


@pytest.mark.parametrize(("rows", "new", "width"), [(1, 1, 256), (3, 5, 37), (2, 1, 5)])
def test_a_cell_forgets_by_its_gate(rows, new, width):
    projected, past = normal(rows * new, 2 * width) * 4, normal(rows, width)
    projected[0, -2:] = -200, 200
    cell, cells = past.astype(float), []
    for token in projected.reshape(rows, new, 2, width).astype(float).swapaxes(0, 1):
        kept = 1 / (1 + np.exp(-token[:, 1]))
        cells.append(cell := kept * cell + (1 - kept) * token[:, 0])

    mixed, present = run("Recur", projected, past)

    np.testing.assert_allclose(present, cell, atol=1e-5)
    np.testing.assert_allclose(mixed, np.stack(cells, 1).reshape(-1, width).clip(0), atol=1e-5)
