"""The first weights of a model that is trained from nothing."""

import torch
from torch import Tensor, nn

from toolkit.export.transformer import Block, Transformer, sinusoids
from toolkit.runtime.bundle.manifest import Architecture

_NEVER = -50.0  # the logit bias of pieces that no training target holds


@torch.no_grad()
def initial_model(shape: Architecture, targets: Tensor, seed: int) -> Transformer:
    """`targets` are the pieces that it may write."""
    torch.manual_seed(seed)
    model = Transformer(shape)
    for stack in (model.encoder, model.decoder):
        stack.positions.copy_(sinusoids(shape.max_positions, shape.width)).requires_grad_(False)
        blocks = [module for module in stack.modules() if isinstance(module, Block)]
        for block in blocks:
            for linear in block.children():
                if isinstance(linear, nn.Linear):
                    nn.init.xavier_uniform_(linear.weight)
                    nn.init.zeros_(linear.bias)
            # Branches start weak, so that a post-norm stack bears a high learning rate.
            block.output.weight /= len(blocks) ** 0.5
    nn.init.normal_(model.head.weight, std=0.5 / shape.embedding_scale)
    model.head.bias.fill_(_NEVER).index_fill_(0, targets, 0.0).requires_grad_(False)
    return model


@torch.no_grad()
def allow(model: Transformer, targets: Tensor) -> None:
    """Let a model that began as an `initial_model` write these pieces too."""
    if (bias := model.head.bias) is not None:
        bias[targets[bias[targets] == _NEVER]] = 0.0
