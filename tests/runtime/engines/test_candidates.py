"""The head in two passes, against the whole head."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.backends import compiled
from tests.support.decoding import decode
from tests.support.sentences import ENGLISH, GERMAN
from toolkit.runtime.decoding.state import NO_TOKEN
from toolkit.runtime.engines.backend import ENGINES, Backend
from toolkit.runtime.engines.candidates import rank
from toolkit.runtime.model import Model

LOGITS = np.random.default_rng(0).normal(size=12).astype(np.float32)
listed = st.lists(st.integers(NO_TOKEN, 11), max_size=3)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 11), min_size=6, unique=True), listed, listed, st.integers(1, 3))
def test_ranking_counts_each_token_once(candidates, extra, banned, count):
    tokens = np.array([candidates + [max(token, 0) for token in extra]])
    as_rows = (np.array([row], np.int64) for row in (extra, banned))
    best, scores, extra_scores = rank(tokens, LOGITS[tokens], *as_rows, count)

    known = {*candidates, *extra} - {NO_TOKEN}
    expected = LOGITS - np.log(sum(np.exp(LOGITS[token]) for token in known))
    ranked = sorted(known - {*banned}, key=lambda token: -LOGITS[token])[:count]
    assert best[0].tolist() == ranked
    np.testing.assert_allclose(scores[0], expected[ranked], atol=1e-5)
    wanted = [-np.inf if token == NO_TOKEN else expected[token] for token in extra]
    np.testing.assert_allclose(extra_scores[0], wanted, atol=1e-5)


@pytest.mark.parametrize("backend", [Backend(engine) for engine in ENGINES], ids=ENGINES)
def test_t5_small_finds_what_the_whole_head_finds(t5_small_int8, backend):
    bundle, same, gaps = compiled(t5_small_int8, backend), [], []
    assert "head" in bundle.manifest.targets[backend.target].graphs
    with Model(bundle, backend) as model:
        tag = model.direction("en", "de").tag
        for english, german in zip(ENGLISH, GERMAN, strict=True):
            sources = [model.tokenizer.encode(english, tag)]
            fed = np.array([[0, *model.tokenizer.pieces(german)]])
            whole = model.scheduler.engine.encode(sources).advance(fed)
            ranked = np.argsort(-whole, axis=2)
            rare = ranked[..., 5000:5001]
            step = model.scheduler.engine.encode(sources).step(fed, 1, ranked[..., :1], rare)
            assert (step.tokens != ranked[..., :1]).all()
            same += (step.tokens == ranked[..., 1:2]).ravel().tolist()
            gaps += (step.asked - np.take_along_axis(whole, rare, 2)).ravel().tolist()
    assert np.mean(same) > 0.93
    assert np.abs(gaps).mean() < 0.1


@pytest.mark.parametrize("beam", [1, 4])
def test_t5_small_does_not_depend_on_its_batch(t5_small_int8, beam):
    assert decode(t5_small_int8, beam) == decode(t5_small_int8, beam, threads=1, batch_size=1)
