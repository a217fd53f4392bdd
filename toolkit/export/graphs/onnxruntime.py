"""The graphs for ONNX Runtime's stock operators: for float weights, and where kernels are absent.

All attention is GroupQueryAttention. It updates its cache in place, and takes each sentence's true
length, so padding is never read and a result does not depend on the batch even in its last bit.
"""

from collections.abc import Mapping

import numpy as np
import onnx

from toolkit.export.graphs.builder import MICROSOFT, Value
from toolkit.export.graphs.candidates import TwoPass
from toolkit.export.graphs.forward import Attention, Forward


class OnnxRuntime(Forward):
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
            return self._attention(inputs, outputs=3, causal=0)

        for index, value in enumerate(self.encode(tokens, positions, attention)):
            g.output(f"cross.{index}", value, np.float32, self.cache_shape("sentences", "source"))
        return g.model()

    def decoder(self) -> onnx.ModelProto:
        """A sentence's queries are the new tokens of all its beams; see the engine's tree.py."""
        g = self.graph
        tokens = g.input("tokens", np.int64, ["sentences", "queries"])
        source_lengths = g.input("source_lengths", np.int32, ["sentences"])
        queries = g.cast(g.size(tokens, 1), np.int32)
        counts = g.Expand(queries, g.Shape(source_lengths))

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

        def cross_attention(layer: int, projected: Value) -> Value:
            inputs = {5: cross_last, 6: cross_slots, 10: cross_bias, 16: counts}
            return self._cached_attention(
                "cross", layer, dict.fromkeys((0, 1, 2), projected) | inputs
            )

        self.predict(
            self.decode(tokens, *self._look_back(counts), self.with_query(cross_attention))
        )
        return g.model()

    def _look_back(self, counts: Value) -> tuple[Value, Attention]:
        g = self.graph
        if self.shape.recurrent:
            return g.input("positions", np.int64, ["queries"]), self.recurrence
        distances = g.input("distances", np.int32, ["sentences", "queries", "slots"])
        last_slots = g.input("last_slots", np.int32, ["sentences"])
        slots = g.cast(g.size(distances, 2), np.int32)
        bias = self.distance_bias("decoder", distances)
        positions = "" if self.shape.max_distance else g.ReduceMax(distances, [2], keepdims=0)

        def self_attention(layer: int, projected: Value) -> Value:
            inputs = {0: projected, 5: last_slots, 6: slots, 10: bias, 16: counts}
            return self._cached_attention("own", layer, inputs)

        return positions, self_attention

    def activation(self, hidden: Value) -> Value:
        if self.shape.activation == "swish":
            return self.graph.QuickGelu(hidden, alpha=1.0, domain=MICROSOFT)
        return super().activation(hidden)

    def _cached_attention(self, kind: str, layer: int, inputs: dict[int, Value]) -> Value:
        """`kind` names the cache in the graph: "own" for self-attention, or "cross"."""
        g, shape = self.graph, self.cache_shape("sentences", f"{kind}_capacity")
        key, value = (g.input(f"{kind}.{2 * layer + i}", np.float32, shape) for i in (0, 1))
        updated = [f"{key}.updated", f"{value}.updated"]
        mixed = self._attention(inputs | {3: key, 4: value}, [f"{kind}.mixed.{layer}", *updated])
        for name in updated:
            g.output(name, name, np.float32, shape)
        return mixed

    def _attention(
        self,
        inputs: Mapping[int, Value | None],
        outputs: int | list[str],
        causal: int | None = None,
    ) -> Value:
        """`inputs` by position: 0-2 query, key and value, or all three in 0; 3-4 the cache;
        5 each sentence's last slot; 6 the slots in all; 10 the bias; 16 each sentence's queries.
        """
        return self.graph.node(
            "GroupQueryAttention",
            *(inputs.get(index) for index in range(max(inputs) + 1)),
            outputs=outputs,
            domain=MICROSOFT,
            num_heads=self.shape.heads,
            kv_num_heads=self.shape.heads,
            scale=self.shape.attention_scale,
            causal=causal,
        )[0]


class OnnxRuntimeTwoPass(TwoPass, OnnxRuntime):
    def rough_logits(self, name: str, projected: Value) -> Value:
        g, zero = self.graph, np.uint8(128)
        weight = g.weight(f"{name}.weight", self.has_nibbles(name))
        if self.has_nibbles(name):  # a column has one scale, so the same weights fit in bytes
            levels = g.Sub(g.Squeeze(g.cast(weight, np.int32), [1]), np.int32(8))
            weight = g.Transpose(g.cast(levels, np.int8))
        scale, bias = g.Reshape(g.weight(f"{name}.scale"), [-1]), self.bias(name)
        rows = g.QuantizeLinear(projected, 1.0, zero)
        return g.MatMulIntegerToFloat(rows, weight, 1.0, scale, zero, None, bias, domain=MICROSOFT)

    def dots(self, inputs: Value, rows: Value) -> Value:
        return self.graph.FusedMatMul(inputs, rows, transB=1, domain=MICROSOFT)
