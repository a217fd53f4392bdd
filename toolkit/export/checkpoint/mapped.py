"""View a file's bytes as tensors, without copying them or trusting the sizes that it states."""

from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from ml_dtypes import bfloat16
from msgspec import Meta

from toolkit.runtime.arrays import Array

CUT_SHORT = "it is cut short or damaged. Download or copy it again"

Size = Annotated[int, Meta(ge=0, lt=2**62)]
Sizes = Annotated[tuple[Size, ...], Meta(max_length=32)]


class Element(NamedTuple):
    dtype: np.dtype[Any]
    safetensors: str
    torch: str


ELEMENTS = [
    Element(np.dtype(kind), *names)
    for kind, *names in (
        ("<f8", "F64", "DoubleStorage"),
        ("<f4", "F32", "FloatStorage"),
        ("<f2", "F16", "HalfStorage"),
        (bfloat16, "BF16", "BFloat16Storage"),
        ("<i8", "I64", "LongStorage"),
        ("<i4", "I32", "IntStorage"),
        ("<i2", "I16", "ShortStorage"),
        ("i1", "I8", "CharStorage"),
        ("u1", "U8", "ByteStorage"),
        ("?", "BOOL", "BoolStorage"),
    )
]


def map_file(path: Path) -> Array:
    """Its bytes. They can be written to, as torch requires, and the file then stays as it is."""
    return np.asarray(np.memmap(path, np.uint8, "c"))


def part(content: Array, start: int, size: int) -> Array:
    if not 0 <= start <= start + size <= len(content):
        raise ValueError(CUT_SHORT)
    return content[start : start + size]


def strided(values: Array, offset: int, shape: Sequence[int], strides: Sequence[int]) -> Array:
    """`offset` and `strides` count values. None of the numbers is negative."""
    if 0 in shape:
        return values[:0].reshape(shape)
    last = offset + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
    # With strides of 0, a few bytes could stand for more values than any memory holds.
    if last >= len(values) or prod(shape) > len(values):
        raise ValueError("it is damaged: a tensor is larger than its data")
    steps = [step * values.itemsize * (size > 1) for size, step in zip(shape, strides, strict=True)]
    return np.ndarray(shape, values.dtype, values.view(np.uint8), offset * values.itemsize, steps)


def floats(tensor: Array) -> Array:
    """No copy of one that is float32 already."""
    return tensor.astype(np.float32, copy=False)
