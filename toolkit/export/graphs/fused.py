"""The graphs for the fused operators in kernels/operators. They need tiled weights.

Activations are [tokens, channels], with no padding. The few stock operators here only move values
or do one IEEE operation on each, so that every processor gives the same bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from toolkit.export.graphs.builder import EDGEMT, Value
from toolkit.export.graphs.forward import Forward
from toolkit.export.storage.weights import FINE_STEPS, LEXICAL, Weights
from toolkit.runtime.bundle.manifest import Architecture

# With half as many, t5-small misses its best token six times as often.
_CANDIDATES = 128
_LEXICAL_MARGIN = 3.0  # in nats. Tuned on newstest2013, with Firefox's en-pt.


class Fused(Forward):
    """With a `sketch`, the decoder's head has two passes."""

    def __init__(self, shape: Architecture, weights: Weights, sketch: str | None = None) -> None:
        super().__init__(shape, weights)
        self._sketch = sketch
        self._heads = {"heads": shape.heads, "scale": shape.attention_scale, "domain": EDGEMT}

    def encoder(self) -> onnx.ModelProto:
        g, tokens = self.graph, self._tokens()
        lengths = g.input("lengths", np.int32, ["sentences"])
        bias = self._optional("encoder.distance_bias")

        def attention(layer: int, projected: Value) -> Value:
            return g.EncoderAttend(projected, lengths, bias, **self._heads)

        for layer, records in enumerate(self.encode(*tokens, attention)):
            g.output(f"cross.{layer}", records, np.int8, [self.shape.heads, "tokens", "record"])
        return g.model()

    def decoder(self) -> onnx.ModelProto:
        """A row's new tokens lie side by side; see engines/fused/cache.py for the slots.

        The graph calls the self-attention cache "own".
        """
        g, shape = self.graph, self.shape

        def attention(kind: str, bias: Value | None) -> Callable[[int, Value], Value]:
            sizes = shape.decoder_layers, shape.heads, f"{kind}_capacity", "record"
            cache = g.input(kind, np.int8, sizes)
            slots = g.input(f"{kind}_slots", np.int32, ["rows", f"{kind}_length"])
            return lambda layer, projected: g.Attend(
                projected, cache, slots, bias, layer=layer, own=int(kind == "own"), **self._heads
            )

        bias = self._optional("decoder.distance_bias")
        causal = self.recurrence if shape.recurrent else attention("own", bias)
        hidden = self.decode(*self._tokens(), causal, self.with_query(attention("cross", None)))
        self._best_tokens(hidden)
        g.output("hidden", hidden, np.float32, ["tokens", shape.width])
        return g.model()

    def whole_head(self) -> onnx.ModelProto:
        """For callers that want every token's score."""
        g, shape = self.graph, self.shape
        logits = self.head(g.input("hidden", np.float32, ["tokens", shape.width]))
        g.output("scores", g.LogSoftmax(logits), np.float32, ["tokens", shape.target_vocabulary])
        return g.model()

    def recurrence(self, layer: int, projected: Value) -> Value:
        g, shape = self.graph, ("rows", self.shape.width)
        past = g.input(f"past.{layer}.cell", np.float32, shape)
        mixed, present = g.node("Recur", projected, past, outputs=2, domain=EDGEMT)
        g.output(f"present.{layer}.cell", present, np.float32, shape)
        return mixed

    def levels(self, table: str, tokens: Value) -> Value:
        g, levels, fine = self.graph, super().levels(table, tokens), f"{table}.fine"
        if fine not in self.weights:
            return levels
        rows = g.Gather(g.weight(fine), g.Min(tokens, self.weights[fine].shape[0] - 1))
        return g.Add(levels, g.Mul(g.cast(rows, np.float32), 1 / FINE_STEPS))

    def cross_cache(self, block: str, memory: Value) -> list[Value]:
        projected = self.linear(f"{block}.memory", memory)
        return [self.graph.Store(projected, heads=self.shape.heads, domain=EDGEMT)]

    def block(self, name: str, hidden: Value, mix: Callable[[Value], Value]) -> Value:
        shape, first, last = self.shape, f"{name}.input", f"{name}.output"
        if shape.pre_norm:
            inputs, settings = self._norm(f"{name}.norm")
            projected = self._product(first, hidden, None, *inputs, **settings)
        elif f"{first}.input_mean" in self.weights:  # as a shift, which needs a gain
            mean = self.weights[f"{first}.input_mean"].load()
            gain, shift = map(self.graph.value, (np.ones_like(mean), -mean))
            projected = self._product(first, hidden, None, gain, shift)
        else:
            projected = self._product(first, hidden, None, self._optional(f"{first}.input_gain"))
        if name.endswith("feed_forward"):  # whose activation is part of its second product
            gated = int(shape.gated)
            hidden = self._product(
                last, projected, hidden, activation=shape.activation, gated=gated
            )
        elif name.endswith("recurrence"):
            hidden = self.graph.Add(hidden, mix(projected))
        else:
            hidden = self._product(last, mix(projected), hidden)
        return hidden if shape.pre_norm else self.norm(f"{name}.norm", hidden)

    def norm(self, name: str, hidden: Value) -> Value:
        inputs, settings = self._norm(name)
        return self.graph.Norm(hidden, *inputs, **settings, domain=EDGEMT)

    def linear(self, name: str, hidden: Value) -> Value:
        return self._product(name, self.adjusted(name, hidden))

    def _product(self, name: str, hidden: Value, *optional: Value | None, **settings: Any) -> Value:
        """The `optional` inputs are a residual, a gain and a shift."""
        g = self.graph
        weights = g.stored(f"{name}.weight"), g.weight(f"{name}.tile_scales")
        inputs = hidden, *weights, self._optional(f"{name}.bias"), *optional
        columns = self.weights[f"{name}.scale"].shape[0]
        return g.Linear(*inputs, columns=columns, **settings, domain=EDGEMT)

    def _best_tokens(self, hidden: Value) -> None:
        g = self.graph
        wanted = [g.input("count", np.int64, [1])]
        wanted += [g.input(name, np.int64, ["tokens", name]) for name in ("banned", "asked")]
        settings: dict[str, Any] = {"candidates": _CANDIDATES, "domain": EDGEMT}
        if self._sketch:
            inputs = self.adjusted("head", hidden)
            projected = self.linear(f"{self._sketch.partition('.')[0]}.input", inputs)
            rough = self.linear(f"{self._sketch}.output", projected)
            table = (g.weight(f"head.{part}") for part in ("weight", "scale", "bias"))
            optional = map(self._optional, ("head.fine", f"{self._sketch}.tokens"))
            operands = [rough, *wanted, inputs, *table, *optional]
        else:
            operands = [self.head(hidden), *wanted]
        if self._sketch == LEXICAL:
            sources = g.input("sources", np.int32, ["rows", "cross_length"])
            operands += g.weight(f"{LEXICAL}.lists"), sources
            settings["margin"] = _LEXICAL_MARGIN
        best, scores, asked = g.node("Head", *operands, outputs=3, **settings)
        g.output("best", best, np.int64, ["tokens", "count"])
        g.output("scores", scores, np.float32, ["tokens", "count"])
        g.output("asked_scores", asked, np.float32, ["tokens", "asked"])

    def _tokens(self) -> tuple[Value, Value]:
        g = self.graph
        return g.input("tokens", np.int64, ["tokens"]), g.input("positions", np.int64, ["tokens"])

    def _norm(self, name: str) -> tuple[list[Value | None], dict[str, Any]]:
        inputs = [self._optional(f"{name}.{part}") for part in ("weight", "bias")]
        return inputs, {"norm": self.shape.norm, "epsilon": self.shape.norm_epsilon}

    def _optional(self, name: str) -> Value | None:
        return self.graph.weight(name) if name in self.weights else None
