"""What the graphs of the two CPU engines share."""

import numpy as np

from toolkit.export.graphs.builder import Value
from toolkit.export.graphs.forward import Forward
from toolkit.export.weights import Weights
from toolkit.runtime.manifest import Architecture


class Cpu(Forward):
    def __init__(self, shape: Architecture, weights: Weights) -> None:
        super().__init__(shape, weights)
        self.unrectified: set[Value] = set()

    def predict(self, hidden: Value) -> None:
        """End the decoder."""
        g, shape = self.graph, ("sentences", "queries", self.shape.target_vocabulary)
        g.output("scores", g.LogSoftmax(self.head(hidden)), np.float32, shape)

    def activate(self, projected: Value) -> Value:
        if self.shape.activation == "relu" and not self.shape.gated and self.quantized("head"):
            # Left to the next product: rounding to unsigned bytes clips at zero, and gains a bit.
            self.unrectified.add(projected)
            return projected
        return super().activate(projected)

    def rectified(self, hidden: Value) -> Value:
        """For a product that does not round to unsigned bytes."""
        return self.graph.Relu(hidden) if hidden in self.unrectified else hidden
