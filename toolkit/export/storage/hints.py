"""What a checkpoint knows that helps to quantize it. A float bundle carries it in one file."""

import io
from dataclasses import dataclass, field

import numpy as np

from toolkit.runtime.arrays import Array, Floats
from toolkit.runtime.bundle import Bundle

HINTS = "hints.npz"


@dataclass(frozen=True)
class Hints:
    # By module that came in int8: for each output, the step of which its weights are multiples.
    steps: dict[str, Floats] = field(default_factory=dict)
    lexicon: Array | None = None  # [source tokens, n]: each one's likely target tokens

    def files(self) -> dict[str, bytes]:
        arrays = self.steps if self.lexicon is None else self.steps | {"lexicon": self.lexicon}
        np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
        return {HINTS: content.getvalue()} if arrays else {}


def read_hints(bundle: Bundle) -> Hints:
    if HINTS not in bundle.manifest.files:
        return Hints()
    arrays = dict(np.load(io.BytesIO(bundle.read(HINTS))))
    lexicon = arrays.pop("lexicon", None)
    return Hints(arrays, lexicon)
