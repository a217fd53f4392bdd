"""What the graphs of the two CPU engines share."""

import numpy as np

from toolkit.export.graphs.builder import Value
from toolkit.export.graphs.forward import Forward


class Cpu(Forward):
    def predict(self, hidden: Value) -> None:
        """End the decoder."""
        g, shape = self.graph, ("sentences", "queries", self.shape.target_vocabulary)
        g.output("scores", g.LogSoftmax(self.head(hidden)), np.float32, shape)
