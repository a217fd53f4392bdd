"""BLEU and chrF of two systems, with a paired bootstrap interval for their difference."""

from collections.abc import Sequence

import numpy as np
from sacrebleu import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from toolkit.export.verify.report import Score

_RESAMPLES = 1000
# Languages written without spaces, by their two- and three-letter codes.
_TOKENIZERS = dict.fromkeys(["zh", "zho", "cmn", "yue"], "zh") | dict.fromkeys(
    ["ja", "jpn", "th", "tha", "km", "khm", "lo", "lao", "my", "mya"], "char"
)


def bleu_metric(language: str | None) -> BLEU:
    code = (language or "").replace("-", "_").partition("_")[0]
    return BLEU(tokenize=_TOKENIZERS.get(code, "13a"), force=True)


def compare_scores(
    original: Sequence[str], bundle: Sequence[str], references: Sequence[str], language: str | None
) -> dict[str, Score]:
    metrics = {"bleu": bleu_metric(language), "chrf": CHRF()}
    return {name: _compare(m, original, bundle, references) for name, m in metrics.items()}


def _compare(
    metric: Metric, original: Sequence[str], bundle: Sequence[str], references: Sequence[str]
) -> Score:
    # sacrebleu's paired test gives an interval for each system, but none for the difference.
    statistics = np.array(  # [2, sentences, counts]
        [metric._extract_corpus_statistics(system, [references]) for system in (original, bundle)]
    )

    def scores(sample: np.ndarray) -> list[float]:
        totals = statistics[:, sample].sum(axis=1).tolist()
        return [metric._compute_score_from_stats(total).score for total in totals]

    random, count = np.random.default_rng(0), len(references)
    changes = np.diff([scores(random.integers(count, size=count)) for _ in range(_RESAMPLES)])
    low, high = np.percentile(changes, [2.5, 97.5]).tolist()
    before, after = scores(np.arange(count))
    return Score(before, after, after - before, (low, high), str(metric.get_signature()))
