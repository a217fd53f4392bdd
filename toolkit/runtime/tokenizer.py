"""Text to token ids and back. Text that looks like a special token is text."""

from collections.abc import Sequence

from sentencepiece import SentencePieceProcessor

from toolkit.runtime.bundle import Bundle
from toolkit.runtime.errors import InputError
from toolkit.runtime.manifest import Tag


class Tokenizer:
    def __init__(self, bundle: Bundle) -> None:
        self._spec = spec = bundle.manifest.tokenizer
        self._source = SentencePieceProcessor(model_proto=bundle.read(spec.source.file))
        self._target = self._source
        if spec.target != spec.source:
            self._target = SentencePieceProcessor(model_proto=bundle.read(spec.target.file))
        self._special = frozenset(spec.special)

    def encode(self, text: str, tag: Tag) -> list[int]:
        return self.frame(self.pieces(text), tag)

    def pieces(self, text: str) -> list[int]:
        try:
            return self._source.encode(text.encode())
        except UnicodeError as error:
            raise InputError("the text is not valid Unicode: it holds a lone surrogate") from error

    def frame(self, tokens: Sequence[int], tag: Tag) -> list[int]:
        return [*tag.prefix, *tokens, *self._spec.source_suffix]

    def decode(self, tokens: Sequence[int]) -> str:
        size = len(self._target)
        return self._target.decode([t for t in tokens if t < size and t not in self._special])

    def common_tokens(self) -> list[int]:
        """The ordinary source tokens, most frequent first."""
        ordinary = (t for t in range(len(self._source)) if t not in self._special)
        return sorted(ordinary, key=self._source.get_score, reverse=True)
