"""Round matrices to 8 or 4 bits."""

from collections.abc import Callable, Sequence

import numpy as np

from toolkit.runtime.arrays import Array, Floats

GROUP = 128  # 4-bit weights that share a scale
SPAN = 1024  # inputs whose errors offset each other; the products of all would not fit in memory
_DAMPING = 0.3  # high, since the sample is small and may be made up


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


def round_to_bytes(matrix: Floats, products: Sequence[Floats]) -> tuple[Array, Floats]:
    """As `round_columns`, with each row making up for the errors of those before it."""
    levels, scales = np.empty(matrix.shape, np.int8), channel_scales(matrix)

    def round_row(row: int, rest: Floats) -> Floats:
        partner = levels[row - 1].astype(np.float32) if row % 2 else 0
        low, high = np.maximum(-127, -128 - partner), np.minimum(127, 128 - partner)
        levels[row] = np.minimum(np.maximum(np.rint(rest[0] / scales), low), high)
        return levels[row] * scales

    _compensate(matrix, products, round_row)
    return levels, scales


def round_to_nibbles(matrix: Floats, products: Sequence[Floats]) -> tuple[Array, Floats]:
    """[in, out] to [out, groups, GROUP / 2] bytes and [out, groups] scales."""
    levels, scales = np.empty(matrix.shape, np.int8), []

    def round_row(row: int, rest: Floats) -> Floats:
        if row % GROUP == 0:
            scales.append(_group_scale(rest))
        levels[row] = np.rint(rest[0] / scales[-1]).clip(-8, 7)
        return levels[row] * scales[-1]

    _compensate(matrix, products, round_row)
    return pack_nibbles(levels, len(scales)), np.stack(scales, axis=1)


def round_group(group: Floats) -> tuple[Array, Floats]:
    """[in, out] to weights from -8 to 7, with one scale for each column."""
    scales = _group_scale(group)
    return np.rint(group / scales).clip(-8, 7).astype(np.int8), scales


def pack_nibbles(levels: Array, groups: int) -> Array:
    """[in, out] weights from -8 to 7, as [out, groups, group / 2] bytes.

    A byte holds two weights plus 8, the first in its low half.
    """
    raised = (levels + 8).astype(np.uint8)
    return (raised[0::2] | raised[1::2] << 4).T.reshape(levels.shape[1], groups, -1)


def spans(channels: int) -> list[slice]:
    return [slice(start, start + SPAN) for start in range(0, channels, SPAN)]


def floored(sizes: Array) -> Array:
    """A channel that hardly varied in the sample may still vary in use."""
    return np.maximum(sizes, max(0.05 * float(np.median(sizes)), 1e-12))


def _group_scale(group: Floats) -> Floats:
    """For each column, the scale with the least error. Its sign gives the largest weight -8."""
    extreme = np.take_along_axis(group, np.abs(group).argmax(axis=0)[None], axis=0)[0]
    tried = (
        np.where(extreme == 0, 1, extreme) / -np.arange(7.5, 10.5, 0.5, dtype=np.float32)[:, None]
    )
    errors = [np.square(group - np.rint(group / s).clip(-8, 7) * s).sum(axis=0) for s in tried]
    return np.take_along_axis(tried, np.argmin(errors, axis=0)[None], axis=0)[0]


def _compensate(
    matrix: Floats, products: Sequence[Floats], round_row: Callable[[int, Floats], Floats]
) -> None:
    """Round rows in turn, and move each error onto later rows whose inputs move with its own.

    `products` are the inputs' products with each other, by span. `round_row` gets a row's number
    and its group from that row on, and returns the rounded row. This is GPTQ (Frantar and others,
    2022).
    """
    for span, product in zip(spans(len(matrix)), products, strict=True):
        diagonal = product.diagonal().astype(np.float64)
        damped = product + np.diag(_DAMPING * diagonal + _DAMPING / 4 * diagonal.mean() + 1e-12)
        carry = np.linalg.cholesky(np.linalg.inv(damped), upper=True)
        carry = (carry / carry.diagonal()[:, None]).astype(np.float32)
        rest = matrix[span].copy()
        for start in range(0, len(rest), GROUP):
            end = min(start + GROUP, len(rest))
            for row in range(start, end):
                rest[row] -= carry[start:row, row] @ rest[start:row]
                rest[row] -= round_row(span.start + row, rest[row:end])  # which leaves its error
            rest[end:] -= carry[start:end, end:].T @ rest[start:end]
