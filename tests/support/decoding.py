"""Decode the test sentences with a bundle, and compare two bundles token by token."""

import numpy as np

from tests.support.sentences import ENGLISH
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.model import Model


def decode(path, beam=1, languages=("en", "de"), lines=ENGLISH, **options):
    with Model(Bundle(path), **options) as model:
        direction = model.direction(*languages, beam)
        sources = [model.tokenizer.encode(line, direction.tag) for line in lines]
        return [
            found[0] for found in model.scheduler.decode([model.job(s, direction) for s in sources])
        ]


def scores_along(path, hypotheses, languages=("en", "de"), **options):
    """[tokens, vocabulary] log-probabilities when the model is fed these outputs."""
    with Model(Bundle(path), **options) as model:
        direction, scores = model.direction(*languages), []
        for line, hypothesis in zip(ENGLISH, hypotheses, strict=True):
            job = model.job(model.tokenizer.encode(line, direction.tag), direction)
            fed = np.array([[*job.prompt, *hypothesis.tokens]])
            scores.append(model.scheduler.engine.encode([job.source]).advance(fed)[0].copy())
        return np.vstack(scores)


def compare(float_path, quantized_path, languages=("en", "de"), **options):
    """The share of equal top tokens, and the mean KL divergence in nats."""
    outputs = decode(float_path, 1, languages)
    exact = scores_along(float_path, outputs, languages)
    rounded = scores_along(quantized_path, outputs, languages, **options)
    divergence = (np.exp(exact) * (exact - rounded)).sum(axis=1).mean()
    return (exact.argmax(1) == rounded.argmax(1)).mean(), divergence
