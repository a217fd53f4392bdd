"""Rank the few tokens that a two-pass head has scored; see export/graphs/candidates.py."""

from collections.abc import Sequence

import numpy as np

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.decoding import NO_TOKEN

CANDIDATES = 64  # beyond those that a step must return or may ban


def shortlist_file(language: str) -> str:
    return f"shortlist.{language}.bin"


def unlisted(sources: Sequence[Sequence[int]], listed: Array) -> Ids:
    """[sentences, n]: each source's tokens that a shortlist lacks, since names are copied."""
    found = [[token for token in dict.fromkeys(source) if not listed[token]] for source in sources]
    longest = max(map(len, found))
    return np.array([row + [NO_TOKEN] * (longest - len(row)) for row in found], np.int64)


def rank(
    tokens: Ids, logits: Floats, extra: Ids, banned: Ids, count: int
) -> tuple[Ids, Floats, Floats]:
    """The best `count` tokens and their scores, and the scores of the `extra` tokens.

    `tokens` and `logits` are [positions, candidates + extra]. Scores are normalized over these
    alone, each counted once.
    """
    first = tokens.shape[1] - extra.shape[1]
    logits[:, first:][extra == NO_TOKEN] = -np.inf
    logits -= logits.max(axis=1, keepdims=True)
    extra_logits = logits[:, first:].copy()
    rows = np.arange(len(tokens))[:, None]
    if extra.size:
        tokens[:, first:] = extra
        order = np.argsort(tokens, axis=1, kind="stable")
        tokens, logits = tokens[rows, order], logits[rows, order]
        logits[:, 1:][tokens[:, 1:] == tokens[:, :-1]] = -np.inf
    # Summed in order, so that padding cannot change the last bit.
    total = np.log(np.exp(logits).cumsum(axis=1)[:, -1:])
    if banned.size:
        logits[(tokens[:, :, None] == banned[:, None]).any(axis=2)] = -np.inf
    order = logits.argmax(axis=1)[:, None] if count == 1 else np.argsort(-logits, axis=1)[:, :count]
    return np.maximum(tokens[rows, order], 0), logits[rows, order] - total, extra_logits - total
