"""Widen attention heads with zeros to a size that ONNX Runtime's kernel takes."""

import numpy as np
from msgspec.structs import replace

from toolkit.export.network import Network
from toolkit.runtime.arrays import Array

_MULTIPLE = 8


def with_padded_heads(model: Network) -> Network:
    """The same function: a zero channel adds nothing to a score, and the scale stays as it is."""
    size = model.shape.head_size
    extra = -size % _MULTIPLE
    if not extra:
        return model

    def widen(tensor: Array) -> Array:
        """Along the last axis, which is heads one after another."""
        heads = np.pad(tensor.reshape(-1, size), [(0, 0), (0, extra)])
        return heads.reshape(*tensor.shape[:-1], -1)

    weights = dict(model.weights)
    for name, tensor in weights.items():
        match name.split(".")[-3:]:
            case ["attention" | "cross", "input" | "memory", _]:
                weights[name] = widen(tensor.T).T
            case ["attention" | "cross", "output", "weight"]:
                weights[name] = widen(tensor)
    return Network(replace(model.shape, head_size=size + extra), weights)
