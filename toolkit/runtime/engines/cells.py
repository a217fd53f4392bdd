"""All that a recurrent decoder keeps of its past: a cell for each row and layer."""

from collections.abc import Sequence

import numpy as np

from toolkit.runtime.arrays import Array, Ids
from toolkit.runtime.bundle.manifest import Architecture


def cell_names(kind: str, layers: int) -> list[str]:
    return [f"{kind}.{layer}.cell" for layer in range(layers)]


class Cells:
    """A step is given the `feeds`, and what it returns under the names `outputs` is kept."""

    def __init__(self, shape: Architecture, rows: int) -> None:
        self._inputs = cell_names("past", shape.decoder_layers)
        self.outputs = cell_names("present", shape.decoder_layers)
        self._values = [np.zeros((rows, shape.width), np.float32) for _ in self._inputs]

    def feeds(self) -> dict[str, Array]:
        return dict(zip(self._inputs, self._values, strict=True))

    def keep(self, present: Sequence[Array]) -> None:
        self._values = [*present]

    def select(self, rows: Ids) -> None:
        self._values = [layer[rows] for layer in self._values]
