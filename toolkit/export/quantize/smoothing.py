"""Even out the channels that enter each matrix, without changing what the model computes.

A row of activations shares one scale, so a few large channels would leave the rest no precision.
Each is divided by a factor, and the matrix's row is multiplied by it. The division is free where
it can be folded into the norm or the matrix that comes before. Keys and values are centred
too where a bias can take the shift, since their int8 caches have no zero point.

Matrices that are int8 already take no factors, which would round them again. Their inputs are
centred instead.
"""

from dataclasses import dataclass, field

import numpy as np

from toolkit.export.quantize.rounding import floored
from toolkit.export.quantize.statistics import Statistics
from toolkit.export.storage.weights import Weights
from toolkit.runtime.arrays import Array, Floats
from toolkit.runtime.bundle.manifest import Architecture


@dataclass
class Smoothing:
    """Factors and shifts, by module."""

    rows: dict[str, Floats] = field(default_factory=dict)  # of a matrix
    outputs: dict[str, Floats] = field(default_factory=dict)  # of a matrix or a norm
    inputs: dict[str, Floats] = field(default_factory=dict)  # applied when the model runs
    means: dict[str, Floats] = field(default_factory=dict)  # taken from inputs when it runs
    shifts: dict[str, Floats] = field(default_factory=dict)  # of a bias, before its factors

    def apply(self, module: str, tensor: Floats) -> Floats:
        """A module's weight or bias."""
        if module in self.shifts and tensor.ndim == 1:
            tensor = tensor + self.shifts[module]
        if module in self.outputs:
            tensor = tensor * self.outputs[module]
        if module in self.rows and tensor.ndim == 2:
            tensor = tensor * self.rows[module][:, None]
        return tensor


def plan_smoothing(shape: Architecture, weights: Weights, statistics: Statistics) -> Smoothing:
    plan = Smoothing()
    if statistics.sizes:
        _even_out(plan, shape, weights, statistics.sizes)
    for block, low in statistics.lows.items() if shape.bias else ():
        # Softmax ignores a shift of all keys, and passes one of all values on unchanged.
        middle, projection = (low + statistics.highs[block]) / 2, _projection_of(block)
        plan.shifts[projection] = np.zeros(weights[f"{projection}.bias"].shape, np.float32)
        plan.shifts[projection][-middle.size :] = -middle.ravel()
        output = weights[f"{block}.output.weight"].load()
        plan.shifts[f"{block}.output"] = middle[1].ravel() @ output
    for module, mean in statistics.means.items() if shape.bias and not shape.pre_norm else ():
        if not module.endswith("output"):  # which reads centred values, or ReLU's zeros
            plan.means[module] = mean
            shift = mean @ weights[f"{module}.weight"].load()
            plan.shifts[module] = plan.shifts.get(module, 0) + shift
    return plan


def _even_out(
    plan: Smoothing, shape: Architecture, weights: Weights, sizes: dict[str, Floats]
) -> None:
    def factors(modules: list[str], strength: float = 0.5) -> Floats:
        """`strength` is the part of the inputs' spread that moves into the weights."""
        squares = [np.square(weights[f"{name}.weight"].load()).mean(axis=1) for name in modules]
        found: Array = floored(sizes[modules[0]]) ** strength
        found /= floored(np.sqrt(np.mean(squares, axis=0))) ** (1 - strength)
        found /= np.median(found)
        plan.rows |= dict.fromkeys(modules, found)
        return np.reciprocal(found)

    for module in sizes:
        block, _, role = module.rpartition(".")
        side = shape.for_decoder() if module.startswith("decoder") else shape
        if role == "input" and shape.pre_norm:
            plan.outputs[f"{block}.norm"] = factors([module])
        elif role == "input":  # the norm before it also feeds the residual stream
            plan.inputs[module] = factors([module])
        elif role == "output":
            feed_forward = block.endswith("feed_forward")
            if feed_forward and not side.gated and side.activation != "relu":
                continue  # a factor does not pass through this activation
            projection = _projection_of(block)
            # Sparse channels may be idle in the sample, so their sizes are trusted less.
            last = factors([module], 0.25 if feed_forward else 0.5)
            plan.outputs[projection] = np.ones(weights[f"{projection}.weight"].shape[1], np.float32)
            plan.outputs[projection][-len(last) :] = last  # the values come last

    memories = [module for module in sizes if module.endswith("memory")]
    if shape.final_norm:
        plan.outputs["encoder.final_norm"] = factors(memories)
    elif not shape.pre_norm:
        last_norm = f"encoder.layers.{shape.encoder_layers - 1}.feed_forward.norm"
        plan.outputs[last_norm] = factors(memories)


def _projection_of(block: str) -> str:
    """The matrix whose last columns give a block's values: what its `output` is fed."""
    return f"{block}.{'memory' if block.endswith('cross') else 'input'}"
