"""Attention weights, from separate graphs, so that ordinary decoding is not slowed."""

from collections.abc import Mapping

import numpy as np

from toolkit.export.graphs.builder import Value
from toolkit.export.graphs.portable import Portable
from toolkit.runtime.arrays import Array
from toolkit.runtime.bundle.manifest import Architecture


class Attending(Portable):
    """Also yields each layer's weights, as `attention.KIND.LAYER`."""

    def attend(self, name: str, query: Value, key: Value, value: Value, bias: Value) -> Value:
        weights = self.attention_weights(query, key, bias)
        dimensions: list[int | str] = ["batch", self.shape.heads, f"{name}.rows", f"{name}.columns"]
        self.graph.output(f"attention.{name}", weights, np.float32, dimensions)
        return super().attend(name, query, key, value, bias)


def attention_maps(outputs: Mapping[str, Array], shape: Architecture) -> dict[str, Array]:
    """[layers, heads, queries, keys] for each kind of attention."""
    layers = {
        "encoder": shape.encoder_layers,
        "decoder": 0 if shape.recurrent else shape.decoder_layers,
        "cross": shape.decoder_layers,
    }
    return {
        kind: np.stack([outputs[f"attention.{kind}.{layer}"] for layer in range(count)])
        for kind, count in layers.items()
        if count
    }


def as_bytes(weights: Array) -> bytes:
    """A byte holds a weight's square root, which keeps small weights apart from zero."""
    return np.rint(np.sqrt(weights) * 255).astype(np.uint8).tobytes()
