"""The graphs for OpenVINO on a CPU.

OpenVINO fuses a cache into its attention kernel where it finds Gather by `beam_idx`, Concat and
Attention in a row, once the runtime has turned `past` and `present` into state.
"""

import numpy as np
import onnx

from toolkit.export.graphs.builder import Value
from toolkit.export.graphs.candidates import TwoPass
from toolkit.export.graphs.forward import Attention
from toolkit.export.graphs.portable import Portable
from toolkit.export.storage.weights import Weights
from toolkit.runtime.bundle.manifest import Architecture


class OpenVino(Portable):
    def __init__(self, shape: Architecture, weights: Weights) -> None:
        super().__init__(shape, weights)
        self._relu_pending: set[Value] = set()

    def decoder(self) -> onnx.ModelProto:
        """A sentence's rows lie side by side, and attend to its source together."""
        g, shape = self.graph, self.shape
        tokens = g.input("tokens", np.int64, ["rows", "new"])
        padding = g.input("source_bias", np.float32, ["sentences", 1, 1, "source"])
        cross = self.cache_inputs("cross", self.cache_shape("sentences", "source"))
        by_sentence = g.Concat(g.Shape(padding, end=1), [-1, shape.heads, shape.head_size], axis=0)
        by_row = g.Concat(g.Shape(tokens), [shape.heads * shape.head_size], axis=0)

        def cross_attention(layer: int, projected: Value) -> Value:
            query = g.Transpose(g.Reshape(projected, by_sentence), perm=[0, 2, 1, 3])
            key, value = cross[2 * layer : 2 * layer + 2]
            return g.Reshape(self.attend(f"cross.{layer}", query, key, value, padding), by_row)

        self.predict(self.decode(tokens, *self.look_back(tokens), self.with_query(cross_attention)))
        return g.model()

    def look_back(self, tokens: Value) -> tuple[Value, Attention]:
        """The cache may have more rows than `tokens`, as dropping one copies all the others."""
        g, shape = self.graph, self.shape
        if shape.recurrent:
            return super().look_back(tokens)
        parents = g.input("beam_idx", np.int32, ["cached"])
        distances = g.input("distances", np.int32, [1, "new", "total"])
        past = self.cache_inputs("past", self.cache_shape("past_rows", "past"))
        look_ahead = self.distance_bias("decoder", distances)
        positions = "" if shape.max_distance else g.ReduceMax(distances, [2], keepdims=0)
        rows = g.Shape(tokens, end=1)
        spread = g.Mod(g.Range(0, g.size(parents, 0), 1), rows)

        def self_attention(layer: int, projected: Value) -> Value:
            query, *fresh = self.heads(g.Gather(projected, spread), 3)
            key, value = (
                g.Concat(g.Gather(past[2 * layer + i], parents), fresh[i], axis=2) for i in (0, 1)
            )
            mixed = g.Attention(query, key, value, look_ahead, scale=shape.attention_scale)
            self.layer_outputs("present", layer, [key, value], self.cache_shape("cached", "total"))
            return g.Slice(self.merge_heads(mixed), [0], rows)

        return positions, self_attention

    def attend(self, name: str, query: Value, key: Value, value: Value, bias: Value) -> Value:
        """With no cache to fuse, OpenVINO spells Attention out with extra checks for NaN."""
        return self.merge_heads(self.graph.MatMul(self.attention_weights(query, key, bias), value))

    def activate(self, projected: Value) -> Value:
        if self.shape.activation == "relu" and not self.shape.gated and self.quantized("head"):
            # Left to the next product: rounding to unsigned bytes clips at zero, and gains a bit.
            self._relu_pending.add(projected)
            return projected
        return super().activate(projected)

    def quantized_product(self, name: str, hidden: Value) -> Value:
        """OpenVINO's dynamic quantization needs VNNI. Spelled out, it is int8 on any CPU."""
        g, unsigned = self.graph, hidden in self._relu_pending
        peak = g.Max(self.row_max(hidden if unsigned else g.Abs(hidden)), 1e-30)
        step, zero = (1 / 255, 0) if unsigned else (1 / 127, 128)
        rows = self.rounded(g.Div(hidden, peak), step, zero)
        weight, scale = g.weight(f"{name}.weight"), g.weight(f"{name}.scale")
        matrix = g.DequantizeLinear(weight, scale, axis=0 if name == "head" else 1)
        return g.Mul(g.MatMul(rows, g.Transpose(matrix) if name == "head" else matrix), peak)

    def nibble_product(self, name: str, hidden: Value) -> Value:
        rectified = self.graph.Relu(hidden) if hidden in self._relu_pending else hidden
        return super().nibble_product(name, rectified)

    def rounded(self, hidden: Value, step: float, zero: int) -> Value:
        """OpenVINO multiplies bytes where it finds this pair of ops before a product."""
        g, grid = self.graph, (step, np.uint8(zero))
        return g.DequantizeLinear(g.QuantizeLinear(hidden, *grid), *grid)


class OpenVinoTwoPass(TwoPass, OpenVino):
    def rough_logits(self, name: str, projected: Value) -> Value:
        g, rows = self.graph, self.rounded(projected, 1.0, 128)
        matrix = g.DequantizeLinear(g.weight(f"{name}.weight"), g.weight(f"{name}.scale"))
        return g.Add(g.MatMul(rows, matrix), self.bias(name))

    def dots(self, inputs: Value, rows: Value) -> Value:
        return self.graph.MatMul(inputs, self.graph.Transpose(rows, perm=[0, 2, 1]))

    def pick(self, rows: Value, places: Value) -> Value:
        """OpenVINO vectorizes Gather, and not GatherElements."""
        g = self.graph
        starts = g.Range(0, g.Size(rows), g.size(rows, 1))
        return g.Gather(g.Reshape(rows, [-1]), g.Add(places, g.Unsqueeze(starts, [1])))
