"""Write a model in Marian's binary format. The benchmarks and the tests make random ones."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

BYTES, FLOAT32, INT8 = 0x101, 0x404, 0x4101
_ALIGNMENT = 256

Item = tuple[int, tuple[int, ...], bytes]  # Marian's type, the shape and the data


def settings_for(
    sizes: Sequence[int],
    width: int = 32,
    heads: int = 4,
    feed_forward: int = 48,
    encoder: int = 2,
    decoder: int = 2,
    split: bool = False,
) -> dict[str, Any]:
    """Those of Firefox's network. `sizes` are the two vocabularies'."""
    return {
        "type": "transformer",
        "dim-emb": width,
        "dim-vocabs": [*sizes],
        "enc-depth": encoder,
        "dec-depth": decoder,
        "dec-cell": "ssru",
        "transformer-heads": heads,
        "transformer-dim-ffn": feed_forward,
        "transformer-ffn-activation": "relu",
        "transformer-ffn-depth": 2,
        "transformer-decoder-autoreg": "rnn",
        "transformer-preprocess": "",
        "transformer-postprocess": "dan",
        "transformer-postprocess-emb": "d",
        "tied-embeddings": split,
        "tied-embeddings-all": not split,
    }


def float_item(values: Any) -> Item:
    """A vector becomes a matrix of one row."""
    matrix = np.array(values, "<f4", ndmin=2)
    return FLOAT32, matrix.shape, matrix.tobytes()


def int8_item(levels: NDArray[Any], shape: tuple[int, ...], multiplier: float) -> Item:
    """A matrix's `levels` are [out, in], though its `shape` is [in, out]."""
    rounded = levels.round().clip(-127, 127).astype(np.int8)
    return INT8, shape, rounded.tobytes() + struct.pack("<f", multiplier)


def marian_file(settings: Mapping[str, Any], tensors: Mapping[str, Item]) -> bytes:
    text = f"{yaml.dump(settings)}\0".encode()
    items = {**tensors, "special:model.yml": (BYTES, (len(text),), text)}
    headers, names, shapes, blocks = [], [], [], []
    for name, (kind, shape, data) in items.items():
        names.append(f"{name}\0".encode())
        shapes.append(struct.pack(f"<{len(shape)}i", *shape))
        blocks.append(data + bytes(-len(data) % _ALIGNMENT))
        headers.append(struct.pack("<4Q", len(names[-1]), kind, len(shape), len(blocks[-1])))
    start = b"".join([struct.pack("<2Q", 1, len(items)), *headers, *names, *shapes])
    gap = -(len(start) + 8) % _ALIGNMENT
    return b"".join([start, struct.pack("<Q", gap), bytes(gap), *blocks])
