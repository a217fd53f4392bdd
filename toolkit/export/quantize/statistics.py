"""What flows through the float model on sample sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from toolkit.export.calibration import TokenPair
from toolkit.export.probe import Probe, Tapped
from toolkit.export.quantize.rounding import SPAN, spans
from toolkit.export.storage.weights import Weights
from toolkit.runtime.arrays import Floats, Ids
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.progress import progress

_PAIRS_AT_ONCE = 16


@dataclass
class Statistics:
    hidden: Floats  # [tokens, width]: the decoder's output
    # By matrix, the typical large value of each input channel: the root of its fourth moment.
    sizes: dict[str, Floats] = field(default_factory=dict)
    # By matrix, its inputs' products with each other, within each span of channels.
    products: dict[str, list[Floats]] = field(default_factory=dict)
    # By decoder attention, the [2, heads, head_size] extremes of its keys and of its values.
    lows: dict[str, Floats] = field(default_factory=dict)
    highs: dict[str, Floats] = field(default_factory=dict)


def product_bytes(weights: Weights) -> int:
    """The memory that `Statistics.products` will take."""
    shapes = (stored.shape for name, stored in weights.items() if ".layers." in name)
    return sum(4 * shape[0] * min(shape[0], SPAN) for shape in shapes if len(shape) == 2)


class Observer:
    def __init__(self, bundle: Bundle) -> None:
        self._probe = Probe(bundle, Tapped)
        self._layers = bundle.manifest.architecture.decoder_layers

    def statistics(self, pairs: Sequence[TokenPair]) -> Statistics:
        found, hidden = Statistics(np.empty(0, np.float32)), []
        powers: dict[str, list[Floats]] = {}
        for start in progress(range(0, len(pairs), _PAIRS_AT_ONCE), "measuring", "batch"):
            inputs: dict[str, list[Floats]] = {}
            for pair in pairs[start : start + _PAIRS_AT_ONCE]:
                outputs = self._probe.run(pair.source, pair.target)
                hidden.append(outputs["hidden"])
                self._track_extremes(found, outputs)
                for name in outputs:
                    if ".layers." in name:
                        inputs.setdefault(name, []).append(outputs[name])
            for name, parts in inputs.items():
                rows = np.vstack(parts)
                powers.setdefault(name, []).append(np.square(np.square(rows)).mean(axis=0))
                fresh = [rows[:, span].T @ rows[:, span] for span in spans(rows.shape[1])]
                known = found.products.get(name)
                found.products[name] = list(map(np.add, known, fresh)) if known else fresh
        found.hidden = np.vstack(hidden)
        found.sizes = {name: np.mean(parts, axis=0) ** 0.25 for name, parts in powers.items()}
        return found

    def predictions(self, pairs: Sequence[TokenPair]) -> tuple[Floats, Ids]:
        """The decoder's [tokens, width] output, and the token that each position ranks first."""
        runs = (self._probe.run(pair.source, pair.target) for pair in pairs)
        hidden, best = zip(*((run["hidden"], run["logits"].argmax(1)) for run in runs), strict=True)
        return np.vstack(hidden), np.concatenate(best)

    def _track_extremes(self, found: Statistics, outputs: dict[str, Floats]) -> None:
        for layer in range(self._layers):
            for kind, cache in ("attention", "present"), ("cross", "cross"):
                both = [outputs[f"{cache}.{layer}.{part}"] for part in ("key", "value")]
                name = f"decoder.layers.{layer}.{kind}"
                found.lows[name] = np.minimum(found.lows.get(name, np.inf), np.min(both, axis=2))
                found.highs[name] = np.maximum(found.highs.get(name, -np.inf), np.max(both, axis=2))
