"""The graphs for ONNX Runtime's CPU provider.

All attention is GroupQueryAttention. It updates its cache in place, and takes each sentence's own
length, so padding is never read and a result does not depend on the batch even in its last bit.
"""

from collections.abc import Mapping

import numpy as np
import onnx

from toolkit.export.graphs.builder import MICROSOFT, Value
from toolkit.export.graphs.candidates import TwoPass
from toolkit.export.graphs.cpu import Cpu
from toolkit.export.weights import Weights
from toolkit.runtime.manifest import Architecture

_INT8_CACHE = {
    "k_quant_type": "PER_CHANNEL",
    "v_quant_type": "PER_CHANNEL",
    "kv_cache_bit_width": 8,
}


class OnnxRuntime(Cpu):
    def __init__(self, shape: Architecture, weights: Weights) -> None:
        super().__init__(shape, weights)
        self._rows: dict[Value, tuple[Value, Value, np.uint8]] = {}
        self._cache_type = np.int8 if "decoder.layers.0.cross.key_scale" in weights else np.float32
        self._middles: Value | None = None

    def encoder(self) -> onnx.ModelProto:
        g = self.graph
        tokens = g.input("tokens", np.int64, ["sentences", "source"])
        last = g.Sub(g.input("lengths", np.int32, ["sentences"]), np.int32(1))
        total = g.cast(g.size(tokens, 1), np.int32)
        positions = g.Range(0, g.size(tokens, 1), 1)
        bias = None
        if self.shape.max_distance:
            bias = self.distance_bias("encoder", self.distances(positions, positions))

        def attention(layer: int, projected: Value) -> Value:
            inputs = {0: projected, 5: last, 6: total, 10: bias}
            return self._attention(inputs, 3, causal=0)

        for index, value in enumerate(self.encode(tokens, positions, attention)):
            g.output(f"cross.{index}", value, self._cache_type, self._cache_shape("source"))
        return g.model()

    def decoder(self) -> onnx.ModelProto:
        """A sentence's queries are the new tokens of all its beams; see engines/tree.py."""
        g = self.graph
        tokens = g.input("tokens", np.int64, ["sentences", "queries"])
        distances = g.input("distances", np.int32, ["sentences", "queries", "slots"])
        last_slots = g.input("last_slots", np.int32, ["sentences"])
        source_lengths = g.input("source_lengths", np.int32, ["sentences"])
        queries = g.cast(g.size(tokens, 1), np.int32)
        counts = g.Expand(queries, g.Shape(last_slots))
        slots = g.cast(g.size(distances, 2), np.int32)
        own_bias = self.distance_bias("decoder", distances)
        positions = "" if self.shape.max_distance else g.ReduceMax(distances, [2], keepdims=0)

        # The kernel takes several queries only if it appends as many keys, so in cross-attention
        # it gets the queries as stand-ins, after the source and masked.
        cross_ends = g.Add(source_lengths, queries)
        cross_slots = g.ReduceMax(cross_ends, keepdims=0)
        real = g.Less(
            g.Range(np.int32(0), cross_slots, np.int32(1)), g.Unsqueeze(source_lengths, [1, 2, 3])
        )
        by_query = g.Concat([1, 1], g.Shape(tokens, start=1), [1], axis=0)
        cross_bias = g.Expand(g.Where(real, 0.0, self.masked), by_query)
        cross_last = g.Sub(cross_ends, np.int32(1))

        def own_attention(layer: int, projected: Value) -> Value:
            inputs = {0: projected, 5: last_slots, 6: slots, 10: own_bias, 16: counts}
            return self._cached_attention("own", layer, inputs)

        def cross_attention(layer: int, projected: Value) -> Value:
            inputs = {5: cross_last, 6: cross_slots, 10: cross_bias, 16: counts}
            return self._cached_attention(
                "cross", layer, dict.fromkeys((0, 1, 2), projected) | inputs
            )

        self.predict(self.decode(tokens, positions, own_attention, cross_attention))
        return g.model()

    def cross_cache(self, block: str, memory: Value) -> list[Value]:
        if self._cache_type == np.float32:
            return super().cross_cache(block, memory)
        g = self.graph
        scales = g.Reshape(g.Concat(*self._cache_scales(block), axis=1), [-1])
        projected = g.Div(self.linear(f"{block}.memory", memory), scales)
        return self.heads(g.QuantizeLinear(projected, 1.0, np.int8(0)), 2)

    def activation(self, hidden: Value) -> Value:
        if self.shape.activation == "swish":
            return self.graph.QuickGelu(hidden, alpha=1.0, domain=MICROSOFT)
        return super().activation(hidden)

    def quantized_product(self, name: str, hidden: Value) -> Value:
        g = self.graph
        channels = self.weights[f"{name}.weight"].shape[name == "head"]
        if hidden not in self._rows:
            self._rows[hidden] = self._quantize(hidden, channels)
        rows, scale, zero = self._rows[hidden]
        weight, weight_scale = g.weight(f"{name}.weight"), g.weight(f"{name}.scale")
        if name != "head":
            return g.MatMulIntegerToFloat(rows, weight, scale, weight_scale, zero, domain=MICROSOFT)
        tokens = self.shape.target_vocabulary
        operands = g.Reshape(rows, [-1, channels]), 1.0, zero, weight, weight_scale
        product = g.QGemm(*operands, np.zeros(tokens, np.int8), transB=1, domain=MICROSOFT)
        return g.Mul(g.Reshape(product, g.Concat(g.Shape(rows, end=2), [tokens], axis=0)), scale)

    def nibble_product(self, name: str, hidden: Value) -> Value:
        g = self.graph
        outputs, groups, half = self.weights[f"{name}.weight"].shape
        rows = g.Reshape(self.rectified(hidden), [-1, groups * 2 * half])
        count = g.Shape(rows, end=1)
        # x86 kernels take rows in pairs, and would sum an odd one out in another order.
        product = g.MatMulNBits(
            g.Pad(rows, g.Concat([0, 0], g.Mod(count, [2]), [0], axis=0)),
            g.weight(f"{name}.weight"),
            g.weight(f"{name}.scale"),
            K=groups * 2 * half,
            N=outputs,
            bits=4,
            block_size=2 * half,
            accuracy_level=4,  # int8 arithmetic, with a scale for each group of each row
            domain=MICROSOFT,
        )
        shape = g.Concat(g.Shape(hidden, end=2), [outputs], axis=0)
        return g.Reshape(g.Slice(product, [0], count), shape)

    def _quantize(self, hidden: Value, channels: int) -> tuple[Value, Value, np.uint8]:
        """Bytes, with a scale for each row, and their zero point."""
        g = self.graph
        if hidden in self.unrectified:
            scale = g.Mul(g.Relu(self.largest(hidden)), 1 / 255)
            return g.QuantizeLinear(hidden, scale, axis=2, block_size=channels), scale, np.uint8(0)
        scale = g.Mul(self.largest(g.Abs(hidden)), 1 / 127)
        self._middles = self._middles or g.Expand(np.uint8(128), g.Shape(scale))
        rows = g.QuantizeLinear(hidden, scale, self._middles, axis=2, block_size=channels)
        return rows, scale, np.uint8(128)

    def _cached_attention(self, kind: str, layer: int, inputs: dict[int, Value]) -> Value:
        g, shape = self.graph, self._cache_shape(f"{kind}_capacity")
        key, value = (g.input(f"{kind}.{2 * layer + i}", self._cache_type, shape) for i in (0, 1))
        updated = [f"{key}.updated", f"{value}.updated"]
        inputs, settings = inputs | {3: key, 4: value}, {}
        if self._cache_type == np.int8:
            block = f"decoder.layers.{layer}.{'attention' if kind == 'own' else kind}"
            inputs[12], inputs[13] = self._cache_scales(block)
            settings = _INT8_CACHE
        mixed = self._attention(inputs, [f"{kind}.mixed.{layer}", *updated], **settings)
        for name in updated:
            g.output(name, name, self._cache_type, shape)
        return mixed

    def _cache_scales(self, block: str) -> list[Value]:
        return [self.graph.weight(f"{block}.{part}_scale") for part in ("key", "value")]

    def _attention(
        self, inputs: Mapping[int, Value | None], outputs: int | list[str], **settings: object
    ) -> Value:
        """`inputs` by position: 0-2 query, key and value, or all three in 0; 3-4 the cache;
        5 each sentence's last slot; 6 the slots in all; 10 the bias; 12-13 an int8 cache's scales;
        16 each sentence's queries.
        """
        return self.graph.node(
            "GroupQueryAttention",
            *(inputs.get(index) for index in range(max(inputs) + 1)),
            outputs=outputs,
            domain=MICROSOFT,
            num_heads=self.shape.heads,
            kv_num_heads=self.shape.heads,
            scale=self.shape.attention_scale,
            **settings,
        )[0]

    def _cache_shape(self, length: str) -> list[int | str]:
        return ["sentences", self.shape.heads, length, self.shape.head_size]


class OnnxRuntimeTwoPass(TwoPass, OnnxRuntime):
    def rough_logits(self, projected: Value, weight: Value, scale: Value, bias: Value) -> Value:
        g, zero = self.graph, np.uint8(128)
        rows = g.QuantizeLinear(projected, 1.0, zero)
        return g.MatMulIntegerToFloat(rows, weight, 1.0, scale, zero, None, bias, domain=MICROSOFT)

    def dots(self, inputs: Value, rows: Value) -> Value:
        return self.graph.FusedMatMul(inputs, rows, transB=1, domain=MICROSOFT)
