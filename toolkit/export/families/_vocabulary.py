"""Read a checkpoint's SentencePiece files, and map their pieces to the model's ids."""

from collections.abc import Collection, Mapping

import msgspec
import numpy as np
from sentencepiece import SentencePieceProcessor

from toolkit.export.checkpoint import Checkpoint
from toolkit.runtime.bundle.manifest import TokenId, Vocabulary
from toolkit.runtime.tokenizer.sentencepiece import ID_TYPE, IdMap

FAIRSEQ_SPECIALS = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3}


def read_pieces(checkpoint: Checkpoint, name: str) -> SentencePieceProcessor:
    with checkpoint.reading(name) as path:
        return SentencePieceProcessor(model_proto=path.read_bytes())


def piece_texts(checkpoint: Checkpoint, name: str) -> list[str]:
    pieces = read_pieces(checkpoint, name)
    return pieces.id_to_piece(list(range(len(pieces))))


def read_ids(checkpoint: Checkpoint, name: str) -> dict[str, int]:
    content = checkpoint.json(name)
    with checkpoint.reading(name):
        return msgspec.convert(content, dict[str, TokenId])


def fairseq_ids(checkpoint: Checkpoint, name: str) -> dict[str, int]:
    """fairseq's four special tokens take the place of SentencePiece's three."""
    texts = [*FAIRSEQ_SPECIALS, *piece_texts(checkpoint, name)[3:]]
    return {text: token for token, text in enumerate(texts)}


def mapped_vocabulary(
    checkpoint: Checkpoint, name: str, ids: Mapping[str, int], tags: Collection[str], size: int
) -> tuple[Vocabulary, dict[str, bytes]]:
    """The pieces of the file `name` under the model's `ids`, and the files that hold them."""
    if max(ids.values()) >= size:
        raise ValueError(f"its tokenizer has more tokens than the model's {size:,}")
    texts, unknown = piece_texts(checkpoint, name), ids["<unk>"]
    covered = {*texts, *FAIRSEQ_SPECIALS, *tags}
    id_map = IdMap(
        ids=np.array([ids.get(text, unknown) for text in texts], ID_TYPE).tobytes(),
        extra={text: token for text, token in ids.items() if text not in covered},
    )
    files = {name: checkpoint.read(name), f"{name}.ids": msgspec.msgpack.encode(id_map)}
    return Vocabulary(file=name, id_map=f"{name}.ids"), files
