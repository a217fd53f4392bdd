"""The ONNX Runtime decoder with a head in two passes.

A sketch of the head ranks all tokens roughly, and only the best few are scored from the int8 table.
"""

import numpy as np
import onnx

from toolkit.export.graphs.builder import MICROSOFT, Value
from toolkit.export.graphs.onnxruntime import OnnxRuntime
from toolkit.export.weights import Weights
from toolkit.runtime.manifest import Architecture

SKETCH = "sketch"
GROUP = 16  # tokens that are passed over together if the best of them is not a candidate


class TwoPass(OnnxRuntime):
    def __init__(self, shape: Architecture, weights: Weights, sketch: str = SKETCH) -> None:
        super().__init__(shape, weights)
        self._sketch = sketch

    def predict(self, hidden: Value) -> None:
        """The logits of `count` candidates, and then of the `extra` tokens."""
        g, width = self.graph, self.shape.width
        count = g.input("count", np.int64, [1])
        extra = g.input("extra", np.int64, ["positions", "extra"])
        inputs = self.adjusted("head", hidden)
        tokens = g.Concat(self._candidates(inputs, count), extra, axis=1)
        rows = g.cast(g.Gather(g.weight("head.weight"), tokens), np.float32)
        products = g.FusedMatMul(
            g.Reshape(inputs, [-1, 1, width]), rows, transB=1, domain=MICROSOFT
        )
        logits = g.Mul(g.Squeeze(products, [1]), g.Gather(g.weight("head.scale"), tokens))
        logits = g.Add(logits, g.Gather(g.weight("head.bias"), tokens))
        g.output("candidates", tokens, np.int64, ["positions", "candidates"])
        g.output("logits", logits, np.float32, ["positions", "candidates"])
        g.output("hidden", hidden, np.float32, ["sentences", "queries", width])

    def whole_head(self) -> onnx.ModelProto:
        """For callers that want every token's score."""
        shape = "sentences", "queries", self.shape.width
        super().predict(self.graph.input("hidden", np.float32, shape))
        return self.graph.model()

    def _candidates(self, inputs: Value, count: Value) -> Value:
        g, output, listed = self.graph, f"{self._sketch}.output", f"{self._sketch}.tokens"
        rank, columns = self.weights[f"{output}.weight"].shape
        projected = g.Reshape(self.linear(f"{SKETCH}.input", inputs), [-1, rank])
        weight, scale, bias = (g.weight(f"{output}.{part}") for part in ("weight", "scale", "bias"))
        zero = np.uint8(128)
        rows = g.QuantizeLinear(projected, 1.0, zero)
        rough = g.MatMulIntegerToFloat(rows, weight, 1.0, scale, zero, None, bias, domain=MICROSOFT)

        # ReduceMax is vectorized and TopK is not. The best tokens lie in the best groups.
        groups = columns // GROUP
        peaks = g.ReduceMax(g.Reshape(rough, [0, GROUP, groups]), [1], keepdims=0)
        best = g.Unsqueeze(self._best(peaks, g.Min(count, groups)), [1])
        members = g.Reshape(g.Add(best, np.arange(GROUP)[:, None] * groups), [0, -1])
        real = self.weights[listed if listed in self.weights else "head.bias"].shape[0]
        places = self._best(g.GatherElements(rough, members, axis=1), g.Min(count, real))
        found = g.GatherElements(members, places, axis=1)
        return g.Gather(g.weight(listed), found) if listed in self.weights else found

    def _best(self, scores: Value, count: Value) -> Value:
        return self.graph.node("TopK", scores, count, outputs=2, sorted=0)[1]
