"""Round matrices to 8 or 4 bits."""

from collections.abc import Callable, Sequence

import numpy as np

from toolkit.runtime.arrays import Array, Floats

GROUP = 128  # 4-bit weights that share a scale
SPAN = 1024  # inputs whose errors offset each other; the products of all would not fit in memory
_ROWS_AT_ONCE = 32  # which take all earlier errors in one product
_DAMPING = 0.3  # high, since the sample is small and may be made up


def channel_scales(matrix: Floats, steps: Floats | None = None) -> Floats:
    """A scale for each column of [in, out] under which no CPU saturates.

    Without VNNI, x86 adds the products of two adjacent weights with bytes of up to 255 in 16
    signed bits, so no such pair may sum past 128. Weights that are multiples of `steps` keep
    those, and so their values, in each column that has no such pair.
    """
    paired = len(matrix) // 2 * 2
    pairs = np.abs(matrix[0:paired:2] + matrix[1:paired:2]).max(axis=0, initial=0)
    largest = np.maximum(np.abs(matrix).max(axis=0), pairs)
    scales = np.where(largest > 0, largest / 127, 1).astype(np.float32)
    if steps is None:
        return scales
    fits = (pairs < 128.5 * steps) & (np.abs(matrix).max(axis=0) < 127.5 * steps)
    return np.where(fits, steps, scales)


def round_columns(matrix: Floats, steps: Floats | None = None) -> tuple[Array, Floats]:
    scales = channel_scales(matrix, steps)
    return np.rint(matrix / scales).astype(np.int8), scales


def round_rows(table: Floats) -> tuple[Array, Floats]:
    """For a table that is only looked up, and so cannot saturate."""
    largest = np.abs(table).max(axis=1)
    scales = np.where(largest > 0, largest / 127, 1).astype(np.float32)
    return np.rint(table / scales[:, None]).astype(np.int8), scales


def round_to_bytes(matrix: Floats, products: Sequence[Floats]) -> tuple[Array, Floats]:
    """As `round_columns`, with each row making up for the errors of those before it."""
    levels, scales = np.empty(matrix.shape, np.int8), channel_scales(matrix)

    def round_row(row: int, wanted: Floats) -> Floats:
        level = np.rint(wanted / scales)
        if row % 2:
            partner = levels[row - 1].astype(np.float32)
            level = np.minimum(np.maximum(level + partner, -128), 128) - partner
        levels[row] = level = np.minimum(np.maximum(level, -127), 127)  # clip is slower
        return level * scales

    _compensate(matrix, products, round_row)
    return levels, scales


def round_to_nibbles(matrix: Floats, products: Sequence[Floats]) -> tuple[Array, Floats]:
    """[in, out] to [out, groups, GROUP / 2] bytes and [out, groups] scales."""
    levels = np.empty(matrix.shape, np.int8)
    scales = [_group_scale(group) for group in matrix.reshape(-1, GROUP, matrix.shape[1])]

    def round_row(row: int, wanted: Floats) -> Floats:
        levels[row] = np.rint(wanted / scales[row // GROUP]).clip(-8, 7)
        return levels[row] * scales[row // GROUP]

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
    """Round rows in turn; each makes up for earlier ones whose inputs move with its own.

    `products` are the inputs' products with each other, by span; only their upper triangles are
    read. `round_row` gets a row's number and the values wanted of it, and returns them rounded.
    This is GPTQ (Frantar and others, 2022), in the form of LDLQ (Chee and others, 2023), which
    needs no inverse.
    """
    for span, product in zip(spans(len(matrix)), products, strict=True):
        damped, diagonal = product.astype(np.float64), product.diagonal()
        np.fill_diagonal(damped, diagonal + _DAMPING * (diagonal + diagonal.mean() / 4) + 1e-12)
        # Reversed, so that damped = root @ root.T with an upper triangular root.
        root = np.linalg.cholesky(damped[::-1, ::-1])[::-1, ::-1]
        carry = (root / root.diagonal()).astype(np.float32).T
        errors = matrix[span].copy()  # a row holds its weights until it is rounded
        for start in range(0, len(errors), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            carried = carry[block, :start] @ errors[:start]
            within = np.ascontiguousarray(carry[block, block])
            for index, wanted in enumerate(carried):
                row = start + index
                wanted += within[index, : index + 1] @ errors[start : row + 1]
                errors[row] -= round_row(span.start + row, wanted)
