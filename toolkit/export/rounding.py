"""Round matrices to int8."""

import numpy as np

from toolkit.runtime.arrays import Array, Floats


def channel_scales(matrix: Floats) -> Floats:
    """A scale for each column of [in, out] under which no CPU saturates.

    Without VNNI, x86 adds the products of two adjacent weights with bytes of up to 255 in 16
    signed bits, so no such pair may sum past 128.
    """
    paired = len(matrix) // 2 * 2
    pairs = np.abs(matrix[0:paired:2] + matrix[1:paired:2]).max(axis=0, initial=0)
    largest = np.maximum(np.abs(matrix).max(axis=0), pairs)
    return np.where(largest > 0, largest / 127, 1).astype(np.float32)


def round_columns(matrix: Floats) -> tuple[Array, Floats]:
    scales = channel_scales(matrix)
    return np.rint(matrix / scales).astype(np.int8), scales


def round_rows(table: Floats) -> tuple[Array, Floats]:
    """For a table that is only looked up, and so cannot saturate."""
    largest = np.abs(table).max(axis=1)
    scales = np.where(largest > 0, largest / 127, 1).astype(np.float32)
    return np.rint(table / scales[:, None]).astype(np.int8), scales
