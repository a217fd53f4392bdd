"""The graphs for OpenVINO on a CPU.

OpenVINO fuses a cache into its attention kernel where it finds Gather by `beam_idx`, Concat and
Attention in a row, once the runtime has turned `past` and `present` into state.
"""

import numpy as np
import onnx

from toolkit.export.graphs.builder import Value
from toolkit.export.graphs.portable import Portable
from toolkit.runtime.decoding import cache_names


class OpenVino(Portable):
    def decoder(self) -> onnx.ModelProto:
        """A sentence's rows lie side by side, and attend to its source together.

        The cache may have more rows than `tokens`, because dropping one copies all the others.
        """
        g, shape, layers = self.graph, self.shape, self.shape.decoder_layers
        tokens = g.input("tokens", np.int64, ["rows", "new"])
        parents = g.input("beam_idx", np.int32, ["cached"])
        distances = g.input("distances", np.int32, [1, "new", "total"])
        padding = g.input("source_bias", np.float32, ["sentences", 1, 1, "source"])
        cross = self.cache_inputs("cross", "source", "sentences")
        past = self.cache_inputs("past", "past", "past_rows")
        look_ahead = self.distance_bias("decoder", distances)
        positions = "" if shape.max_distance else g.ReduceMax(distances, [2], keepdims=0)
        rows = g.Shape(tokens, end=1)
        spread = g.Mod(g.Range(0, g.size(parents, 0), 1), rows)
        by_sentence = g.Concat(g.Shape(padding, end=1), [-1, shape.heads, shape.head_size], axis=0)
        by_row = g.Concat(g.Shape(tokens), [shape.heads * shape.head_size], axis=0)
        present: list[Value] = []

        def own_attention(layer: int, projected: Value) -> Value:
            query, *fresh = self.heads(g.Gather(projected, spread), 3)
            key, value = (
                g.Concat(g.Gather(past[2 * layer + i], parents), fresh[i], axis=2) for i in (0, 1)
            )
            present.extend([key, value])
            mixed = g.Attention(query, key, value, look_ahead, scale=shape.attention_scale)
            return g.Slice(self.merge_heads(mixed), [0], rows)

        def cross_attention(layer: int, projected: Value) -> Value:
            query = g.Transpose(g.Reshape(projected, by_sentence), perm=[0, 2, 1, 3])
            key, value = cross[2 * layer : 2 * layer + 2]
            return g.Reshape(self.attend(f"cross.{layer}", query, key, value, padding), by_row)

        hidden = self.decode(tokens, positions, own_attention, cross_attention)
        scores = g.LogSoftmax(self.head(hidden))
        g.output("scores", scores, np.float32, ["rows", "new", shape.target_vocabulary])
        for name, value in zip(cache_names("present", layers), present, strict=True):
            g.output(name, value, np.float32, self.cache_shape("total", "cached"))
        return g.model()

    def attend(self, name: str, query: Value, key: Value, value: Value, bias: Value) -> Value:
        """With no cache to fuse, OpenVINO spells Attention out with extra checks for NaN."""
        return self.merge_heads(self.graph.MatMul(self.attention_weights(query, key, bias), value))

    def quantized_product(self, name: str, hidden: Value) -> Value:
        """OpenVINO keeps such weights as bytes, and quantizes the rows inside its kernel."""
        return self.graph.MatMul(hidden, self.dequantized(name))
