"""Every family, on every back end, against transformers."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.backends import compiled
from tests.support.checkpoints import FAMILIES
from tests.support.reference import reference_for, relative_error
from tests.support.sentences import ENGLISH
from toolkit.export.families._generation import read_generation
from toolkit.export.probe import Probe
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.model import Model

every_family = pytest.mark.parametrize("family", FAMILIES, scope="module")
one_family = pytest.mark.parametrize("family", ["flan-t5"], scope="module")


@pytest.fixture(scope="module")
def reference(family, checkpoint_of):
    return reference_for(checkpoint_of(family), FAMILIES[family])


@pytest.fixture(scope="module")
def model(family, backend, float_bundle_of):
    with Model(compiled(float_bundle_of(family), backend), backend, threads=1) as model:
        yield model


@pytest.fixture(scope="module")
def default_model(family, float_bundle_of):
    with Model(Bundle(float_bundle_of(family)), threads=1) as model:
        yield model


@pytest.fixture(scope="module")
def sources(reference):
    return [reference.source_ids(line) for line in ENGLISH]


def decode(model, sources, direction):
    """The best hypotheses, and their tokens with the forced ones in front."""
    best = [
        found[0] for found in model.scheduler.decode([model.job(ids, direction) for ids in sources])
    ]
    return best, [(*direction.tag.forced, *hypothesis.tokens) for hypothesis in best]


def random_targets(bundle_or_model, count):
    vocabulary = bundle_or_model.manifest.architecture.target_vocabulary
    # Not id 1: M2M100 gives its padding no position, and no decoder is fed padding.
    return np.random.default_rng(0).integers(2, vocabulary, size=(count, 20))


@every_family
def test_source_ids(default_model, reference, sources):
    tag = default_model.direction(*reference.family.direction).tag
    assert [default_model.tokenizer.encode(line, tag) for line in ENGLISH] == sources


@every_family
def test_portable_logits(family, float_bundle_of, reference, sources):
    bundle = Bundle(float_bundle_of(family))
    probe = Probe(bundle)
    for source, target in zip(sources[:4], random_targets(bundle, 4), strict=True):
        logits = probe.run(source, target)["logits"]
        assert relative_error(logits, reference.logits(source, target)) < 1e-4


@every_family
def test_cached_scores(model, reference, sources):
    sources, targets = sources[:4], random_targets(model, 4)
    targets[1] = targets[0]
    expected = np.array([reference.scores(*pair) for pair in zip(sources, targets, strict=True)])
    assert relative_error(expected[0], expected[1]) > 1e-2, "the model ignores its source"
    state = model.scheduler.engine.encode(sources)
    stepped = np.hstack([state.advance(column[:, None]).copy() for column in targets.T])
    assert relative_error(stepped, expected) < 1e-4


@every_family
@pytest.mark.parametrize("beams", [1, 4])
def test_output(model, reference, sources, beams):
    direction = model.direction(*reference.family.direction, beams)
    # Where a checkpoint states no limit, ours follows the source and transformers' does not.
    limit = {} if direction.generation.max_length else {"max_length": 30}
    direction = direction.with_settings(**limit)
    settings = reference.settings() | limit | {"num_beams": beams}
    expected, _ = reference.generate(sources, **settings)
    assert len(set(expected)) > len(sources) // 2, "the outputs hardly depend on the input"
    assert len(set(map(len, expected))) > 2, "the rows all end together"

    best, tokens = decode(model, sources, direction)
    assert tokens == expected
    texts = [model.tokenizer.decode(hypothesis.tokens) for hypothesis in best]
    assert [text.split() for text in texts] == [reference.text(row).split() for row in expected]


@every_family
def test_int8_is_close_to_float(family, default_model, int8_bundle_of, reference, sources):
    direction = default_model.direction(*reference.family.direction, 1)
    _, outputs = decode(default_model, sources, direction)
    start = default_model.manifest.tokenizer.start
    with Model(Bundle(int8_bundle_of(family)), threads=1) as int8:
        _, int8_outputs = decode(int8, sources, direction)
        agreed = []
        for source, output in zip(sources, outputs, strict=True):
            fed = np.array([[start, *output[:30]]])
            ours, theirs = (
                m.scheduler.engine.encode([source]).advance(fed) for m in (int8, default_model)
            )
            agreed += (ours.argmax(2) == theirs.argmax(2))[0].tolist()
    # Random weights leave near ties everywhere, so a trained model agrees far more often.
    assert np.mean(agreed) > 0.8
    assert np.mean([a[:2] == b[:2] for a, b in zip(outputs, int8_outputs, strict=True)]) > 0.6


GREEDY, BEAM = {"num_beams": 1, "max_length": 24}, {"num_beams": 4, "max_length": 24}
COMMON = "the tokens that the plain settings give most often"
RULES = {
    "bigram-ban": {"no_repeat_ngram_size": 2},
    "unigram-ban": {"no_repeat_ngram_size": 1},
    "min-length": {"min_length": 12},
    "min-new-tokens": {"min_new_tokens": 12},
    "max-length": {"max_length": 7},
    "max-new-tokens": {"max_new_tokens": 7},
    "bad-words": {"bad_words_ids": COMMON},
    "suppress-tokens": {"suppress_tokens": COMMON},
    "forced-eos": {"forced_eos_token_id": 1},
}
CASES = {
    **{f"greedy-{name}": (GREEDY, rule) for name, rule in RULES.items()},
    **{f"beam-{name}": (BEAM, rule) for name, rule in RULES.items()},
    "two-beams": (BEAM, {"num_beams": 2}),
    "seven-beams": (BEAM, {"num_beams": 7}),
    "no-length-penalty": (BEAM, {"length_penalty": 0.0}),
    "negative-length-penalty": (BEAM, {"length_penalty": -1.0}),
    "strong-length-penalty": (BEAM, {"length_penalty": 2.0}),
    "stop-early": (BEAM | {"length_penalty": 2.0}, {"early_stopping": True}),
    "stop-never": (BEAM | {"length_penalty": 2.0}, {"early_stopping": "never"}),
    "renormalize": (
        BEAM | {"no_repeat_ngram_size": 2, "min_length": 6, "suppress_tokens": [7, 9]},
        {"renormalize_logits": True},
    ),
}


@one_family
@pytest.mark.parametrize(("plain", "change"), CASES.values(), ids=CASES)
def test_generation_settings(default_model, reference, sources, plain, change):
    model = default_model

    def run(settings):
        direction = model.direction(*reference.family.direction)
        return decode(model, sources, replace(direction, generation=read_generation(settings)))

    _, before = run(plain)
    common = np.bincount([token for row in before for token in row]).argsort()[-3:].tolist()
    listed = {"bad_words_ids": [[token] for token in common], "suppress_tokens": common}
    settings = plain | {key: listed.get(key, value) for key, value in change.items()}

    expected, scores = reference.generate(sources, **settings)
    assert expected != before, "the setting changes nothing here"
    best, tokens = run(settings)
    assert tokens == expected
    if scores is not None:
        np.testing.assert_allclose([hypothesis.score for hypothesis in best], scores, rtol=1e-3)
