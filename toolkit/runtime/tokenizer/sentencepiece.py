"""SentencePiece, under its own ids or through a map to the model's."""

from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np
from sentencepiece import SentencePieceProcessor

from toolkit.runtime.bundle import Bundle
from toolkit.runtime.bundle.manifest import TokenId, Vocabulary

ID_TYPE = "<u4"


class IdMap(msgspec.Struct, frozen=True):
    """The content of a `Vocabulary.id_map` file, as MessagePack."""

    ids: bytes  # the model's id for each piece, as ID_TYPE
    extra: dict[str, TokenId]  # the model's tokens that are not among the pieces


class SentencePieces:
    def __init__(self, model: SentencePieceProcessor, reserved: Sequence[int]) -> None:
        self._model = model
        self._reserved = frozenset(reserved)
        self._unknown = model.unk_id()

    def encode(self, text: str) -> list[int]:
        pieces = self._model.encode(text)
        if self._reserved.isdisjoint(pieces):
            return pieces
        return [token for piece in pieces for token in self._spelled_out(piece)]

    def decode(self, tokens: Sequence[int]) -> str:
        size = len(self._model)
        return self._model.decode([token for token in tokens if token < size])

    def name(self, token: int) -> str | None:
        return self._model.id_to_piece(token) if token < len(self._model) else None

    def unknown_spans(self, text: str) -> list[tuple[int, int]]:
        found = self._model.encode(text, return_type="offset_mapping")
        tokens = self._model_ids(found["ids"], found["pieces"])
        spans = zip(tokens, found["offsets"], strict=True)
        return [(start, end) for token, (start, end) in spans if token == self._unknown]

    def by_frequency(self) -> list[int]:
        return sorted(range(len(self._model)), key=self._model.get_score, reverse=True)

    def _model_ids(self, pieces: list[int], texts: list[str]) -> list[int]:
        return pieces

    def _spelled_out(self, piece: int) -> list[int]:
        if piece not in self._reserved:
            return [piece]
        return self._model.piece_to_id(list(self._model.id_to_piece(piece)))


class MappedPieces(SentencePieces):
    def __init__(self, model: SentencePieceProcessor, id_map: IdMap, size: int) -> None:
        super().__init__(model, ())
        self._ids, self._extra = np.frombuffer(id_map.ids, ID_TYPE), id_map.extra
        largest = max(self._ids.max(), max(self._extra.values(), default=0))
        if len(self._ids) != len(model) or largest >= size:
            raise ValueError("the ids do not fit the model")
        self._unknown = int(self._ids[model.unk_id()])
        self._pieces = np.full(size, -1, np.int32)
        self._pieces[self._ids] = np.arange(len(model))

    def encode(self, text: str) -> list[int]:
        pieces = self._model.encode(text)
        if self._model.unk_id() not in pieces:
            return self._ids[pieces].tolist()
        return self._model_ids(pieces, self._model.encode(text, return_type=str))

    def decode(self, tokens: Sequence[int]) -> str:
        texts = map(self.name, tokens)
        # SentencePiece passes a piece that it does not know through with its space mark.
        return self._model.decode_pieces([*filter(None, texts)]).replace("▁", " ").strip()

    def name(self, token: int) -> str | None:
        piece = int(self._pieces[token])
        return self._model.id_to_piece(piece) if piece >= 0 else self._extra_texts.get(token)

    def by_frequency(self) -> list[int]:
        return self._ids[super().by_frequency()].tolist()

    def _model_ids(self, pieces: list[int], texts: list[str]) -> list[int]:
        """What is unknown to one side's pieces may be a token that came from the other's."""
        tokens = self._ids[pieces].tolist()
        return [self._extra.get(text, token) for text, token in zip(texts, tokens, strict=True)]

    @cached_property
    def _extra_texts(self) -> dict[int, str]:
        return {token: text for text, token in self._extra.items()}


def load(bundle: Bundle, vocabulary: Vocabulary, size: int) -> SentencePieces:
    model = SentencePieceProcessor()
    model.load_from_serialized_proto(bundle.read(vocabulary.file))
    if vocabulary.id_map is None:
        return SentencePieces(model, vocabulary.reserved)
    id_map = msgspec.msgpack.decode(bundle.read(vocabulary.id_map), type=IdMap)
    return MappedPieces(model, id_map, size)
