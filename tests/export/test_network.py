import pytest
import torch
from msgspec.structs import replace

from toolkit.export.network import weight_shapes
from toolkit.export.transformer import Transformer
from toolkit.runtime.bundle.manifest import Architecture

SHAPE = Architecture(
    source_vocabulary=11,
    target_vocabulary=13,
    width=6,
    heads=2,
    head_size=5,
    feed_forward=7,
    encoder_layers=2,
    decoder_layers=3,
    max_positions=17,
    attention_scale=1.0,
)
CHANGES = {
    "norm": "rms",
    "final_norm": True,
    "embedding_norm": True,
    "decoder_feed_forward": 19,
    "gated": True,
    "bias": False,
    "head_bias": True,
    "max_distance": 4,
    "shared_embeddings": False,
    "tied_head": False,
}


@pytest.mark.parametrize("changes", [{}, CHANGES, *({k: v} for k, v in CHANGES.items())], ids=str)
def test_the_listed_weights_are_the_torch_models(changes):
    shape = replace(SHAPE, **changes)
    with torch.device("meta"):
        state = Transformer(shape).state_dict()
    assert [*weight_shapes(shape).items()] == [(name, each.shape) for name, each in state.items()]
