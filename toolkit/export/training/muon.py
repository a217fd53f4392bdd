"""Muon (Jordan et al., 2024): momentum, with each matrix's update made nearly orthogonal.

Adam's early updates point mostly one way. At a high rate they make a post-norm encoder give one
vector for every token, and the model learns to ignore its source.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

_MOMENTUM = 0.9
_QUINTIC = 3.4445, -4.7750, 2.0315  # five rounds of it bring singular values near 1


class Muon:
    """torch has one from 2.9, but always in bfloat16, which most CPUs only emulate."""

    def __init__(
        self, matrices: Mapping[str, Tensor], weight_decay: float, dtype: torch.dtype
    ) -> None:
        self._matrices, self._weight_decay, self._dtype = matrices, weight_decay, dtype
        self.state = {f"momentum/{name}": torch.zeros_like(m) for name, m in matrices.items()}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, momentum in zip(self._matrices.values(), self.state.values(), strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = orthogonalize(matrix.grad.lerp(momentum, _MOMENTUM).to(self._dtype))
            size = 0.2 * max(matrix.shape) ** 0.5  # as large as Adam's, so that they share a rate
            matrix.mul_(1 - rate * self._weight_decay).sub_(update, alpha=rate * size)


def orthogonalize(matrix: Tensor) -> Tensor:
    """By Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, factor, matrix, beta=linear)
    return matrix
