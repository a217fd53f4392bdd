"""Sentence pairs as padded batches of like length."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import torch
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from toolkit.export.training.pairs import Pair
from toolkit.export.training.vocabulary import EOS, PAD, START

Batch = tuple[Tensor, Tensor]  # [rows, length] sources, and targets that open with START


class Batches:
    """`tokens` counts both sides, with padding. Pairs longer than `longest` are left out."""

    def __init__(
        self, pairs: Sequence[Pair], pieces: SentencePieceProcessor, tokens: int, longest: int
    ) -> None:
        encoded = (
            (
                np.array([*pieces.encode(source), EOS], np.int32),
                np.array([START, *pieces.encode(target), EOS], np.int32),
            )
            for source, target in pairs
        )
        self.examples = [sides for sides in encoded if max(map(len, sides)) <= longest]
        lengths = np.array([[*map(len, sides)] for sides in self.examples]).reshape(-1, 2)
        source, target = lengths.T
        # Sources go up under one target length and down under the next, so neighbours are alike.
        self._keys = np.where(target % 2, source, -source), target
        self._cuts = _cuts(lengths[np.lexsort(self._keys)].tolist(), tokens)

    def __len__(self) -> int:
        return len(self._cuts) + 1

    def __iter__(self) -> Iterator[Batch]:
        return map(self._batch, np.split(np.lexsort(self._keys), self._cuts))

    def shuffled(self, seed: int, step: int) -> Iterator[Batch]:
        """Endless epochs, from `step` on. The seed and the step alone decide a batch."""
        first_epoch, done = divmod(step, len(self))
        for epoch in count(first_epoch):
            random = np.random.default_rng([seed, epoch])
            ties = random.random(len(self.examples))
            groups = np.split(np.lexsort((ties, *self._keys)), self._cuts)
            for index in random.permutation(len(groups))[done:]:
                yield self._batch(groups[index])
            done = 0

    def target_tokens(self) -> Tensor:
        """Those that the model is ever asked to predict."""
        seen = np.unique(np.concatenate([target[1:] for _, target in self.examples]))
        return torch.from_numpy(seen).long()

    def _batch(self, indices: Sequence[int] | np.ndarray) -> Batch:
        sources, targets = zip(*(self.examples[index] for index in indices), strict=True)
        return _padded(sources), _padded(targets)


def _cuts(lengths: list[list[int]], tokens: int) -> list[int]:
    cuts, start, widest = [], 0, 0
    for index, (source, target) in enumerate(lengths):  # targets never get shorter
        widest = max(widest, source)
        if index > start and (index - start + 1) * (widest + target) > tokens:
            cuts.append(index)
            start, widest = index, source
    return cuts


def _padded(rows: Sequence[np.ndarray]) -> Tensor:
    table = np.full((len(rows), max(map(len, rows))), PAD, np.int64)
    for slots, row in zip(table, rows, strict=True):
        slots[: len(row)] = row
    return torch.from_numpy(table)
