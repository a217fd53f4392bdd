"""The limits that `verify` holds a bundle to; apart from it, to be quick to import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    min_identical: float = 0.0  # off: it falls with the length of the sentences
    min_similarity: float = 0.75
    min_agreement: float = 0.95
    max_kl: float = 0.02
    max_bleu_drop: float = 0.5
    max_chrf_drop: float = 0.5
