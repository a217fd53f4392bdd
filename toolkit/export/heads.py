"""Widen attention heads with zeros to a size that ONNX Runtime's kernel takes."""

from msgspec.structs import replace
from torch import Tensor
from torch.nn import functional

from toolkit.export.transformer import Transformer

_MULTIPLE = 8


def with_padded_heads(model: Transformer) -> Transformer:
    """The same function: a zero channel adds nothing to a score, and the scale stays as it is."""
    size = model.shape.head_size
    extra = -size % _MULTIPLE
    if not extra:
        return model

    def widen(tensor: Tensor) -> Tensor:
        """Along the last axis, which is heads one after another."""
        return functional.pad(tensor.unflatten(-1, (-1, size)), (0, extra)).flatten(-2)

    weights = model.state_dict()
    for name, tensor in weights.items():
        match name.split(".")[-3:]:
            case ["attention" | "cross", "input" | "memory", _]:
                weights[name] = widen(tensor.movedim(0, -1)).movedim(-1, 0)
            case ["attention" | "cross", "output", "weight"]:
                weights[name] = widen(tensor)
    return Transformer.of(replace(model.shape, head_size=size + extra), weights)
