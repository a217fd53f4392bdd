"""Weight files: aligned raw tensors that ONNX graphs refer to as external data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import onnx
from onnx import helper

from toolkit.runtime.arrays import Array
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.errors import BundleError

WEIGHTS = "weights.bin"
_ALIGNMENT = 64
_BLOCK_BYTES = 2**26


@dataclass(frozen=True)
class Stored:
    """Where one tensor lies."""

    path: Path
    offset: int
    dtype: np.dtype[np.generic]
    shape: tuple[int, ...]

    def load(self) -> Array:
        """A read-only map, so that a large model is never in memory as a whole."""
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, self.shape))

    def as_initializer(self, name: str, nibbles: bool = False) -> onnx.TensorProto:
        """With `nibbles`, each byte stands for two values along the last axis."""
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        tensor = onnx.TensorProto(
            name=name,
            dims=(*self.shape[:-1], 2 * self.shape[-1]) if nibbles else self.shape,
            data_type=onnx.TensorProto.UINT4 if nibbles else element,
            data_location=onnx.TensorProto.EXTERNAL,
        )
        length = self.dtype.itemsize * int(np.prod(self.shape))
        for key, value in ("location", self.path.name), ("offset", self.offset), ("length", length):
            tensor.external_data.add(key=key, value=str(value))
        return tensor


Weights = dict[str, Stored]


def dequantized(weights: Weights, module: str) -> Array:
    """A module's weight as floats. A matrix has a scale for each column, a table for each row.

    The head is a matrix when it is float, and is stored as a table when it is not.
    """
    weight = weights[f"{module}.weight"].load()
    if f"{module}.scale" not in weights:
        return weight
    scales = weights[f"{module}.scale"].load()
    if module == "head":
        return weight.T * scales
    return weight * (scales[:, None] if module.endswith("embedding") else scales)


class WeightWriter:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.weights: Weights = {}
        self.path = path
        self._file = file

    def add(self, name: str, array: Array) -> Stored:
        self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
        self.weights[name] = Stored(self.path, self._file.tell(), array.dtype, array.shape)
        # A transposed view is copied to be written, so a large one goes in blocks of rows.
        for block in np.array_split(np.atleast_1d(array), array.nbytes // _BLOCK_BYTES + 1):
            self._file.write(np.ascontiguousarray(block).data)
        self._file.flush()
        return self.weights[name]


@contextmanager
def weight_file(path: Path) -> Iterator[WeightWriter]:
    with path.open("wb") as file:
        yield WeightWriter(path, file)


def read_weights(bundle: Bundle, target: str = "portable") -> Weights:
    """The model's tensors, as a target's graphs name them."""
    if "portable" not in bundle.manifest.targets:
        raise BundleError(
            f"{bundle.path} has no portable graphs. Use the bundle that it was packed from."
        )
    form = bundle.manifest.targets[target]
    bundle.check(form.files)
    weights = {}
    for graph in form.graphs.values():
        for tensor in onnx.load_model_from_string(bundle.read(graph)).graph.initializer:
            if place := {entry.key: entry.value for entry in tensor.external_data}:
                if place["location"] not in form.weights:
                    raise BundleError(f"{graph} refers to a file outside {bundle.path}")
                dtype, shape = helper.tensor_dtype_to_np_dtype(tensor.data_type), (*tensor.dims,)
                if tensor.data_type == onnx.TensorProto.UINT4:
                    dtype, shape = np.dtype(np.uint8), (*shape[:-1], shape[-1] // 2)
                path = bundle.path / place["location"]
                weights[tensor.name] = Stored(path, int(place["offset"]), dtype, shape)
    return weights
