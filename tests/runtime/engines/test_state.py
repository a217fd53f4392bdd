"""The decoding state of every back end, against transformers or NumPy run with no cache."""

import numpy as np
import pytest

from tests.support.backends import compiled
from tests.support.checkpoints import FAMILIES
from tests.support.reference import reference_for, relative_error
from tests.support.sentences import ENGLISH
from toolkit.runtime.decoding.state import NO_TOKEN
from toolkit.runtime.engines import open_engine


@pytest.fixture(scope="module", params=["attention", "ssru"])
def recurrent(request):
    return request.param == "ssru"


@pytest.fixture(scope="module")
def engine(recurrent, float_bundle, firefox_of, backend):
    path = firefox_of().float if recurrent else float_bundle
    return open_engine(compiled(path, backend), backend, threads=1)


@pytest.fixture(scope="module")
def reference(recurrent, t5_checkpoint, firefox_of):
    return firefox_of().reference if recurrent else reference_for(t5_checkpoint, FAMILIES["t5"])


@pytest.fixture(scope="module")
def sources(reference):
    return [reference.source_ids(line) for line in ENGLISH[:4]]


class Checked:
    """A state beside a plain record of its rows. Every step is compared with the reference."""

    def __init__(self, engine, reference, sources, seed=0):
        self.state = engine.encode(sources)
        self.reference = reference
        self.random = np.random.default_rng(seed)
        self.sources = list(sources)
        self.history = np.empty((len(sources), 0), np.int64)
        self.width = 1

    def advance(self, new=1):
        tokens = self.random.integers(self.reference.vocabulary, size=(len(self.sources), new))
        self.history = np.hstack([self.history, tokens])
        rows = zip(self.sources, self.history, strict=True)
        expected = np.array([self.reference.scores(*row)[-new:] for row in rows])
        assert relative_error(self.state.advance(tokens), expected) < 1e-4

    def select(self, rows):
        rows = np.array(rows, np.int64)
        self.state.select(rows)
        self.sources = [self.sources[row] for row in rows.ravel()]
        self.history, self.width = self.history[rows.ravel()], rows.shape[1]


@pytest.fixture
def checked(engine, reference, sources):
    return Checked(engine, reference, sources)


def random_tokens(rows, new):
    return np.random.default_rng(0).integers(3, 100, size=(rows, new))


@pytest.mark.parametrize("steps", [[1] * 6, [20], [3, 1, 11, 2]], ids=["one", "all", "mixed"])
def test_any_number_of_tokens_a_step_gives_uncached_scores(checked, steps):
    for new in steps:
        checked.advance(new)


def test_later_tokens_change_nothing(engine, sources):
    tokens = random_tokens(len(sources), 8)
    other = np.hstack([tokens[:, :5], tokens[:, 5:] + 1])
    first, second = (engine.encode(sources).advance(fed).copy() for fed in (tokens, other))
    assert relative_error(first[:, :5], second[:, :5]) < 1e-6
    assert relative_error(first[:, 5], second[:, 5]) > 1e-2


def test_padding_changes_nothing(engine, sources):
    short, long = min(sources, key=len), max(sources, key=len)
    tokens = random_tokens(2, 6)
    alone = engine.encode([short]).advance(tokens[:1]).copy()
    assert len(long) > len(short) + 8
    assert relative_error(engine.encode([short, long]).advance(tokens)[:1], alone) < 1e-5


def test_a_source_of_one_token(engine, reference):
    Checked(engine, reference, [[1]]).advance(3)


@pytest.mark.parametrize(
    "selections",
    [
        [[[3], [0], [2], [1]]],
        [[[3], [1]], [[1]]],
        [[[0, 0], [1, 1], [2, 2], [3, 3]], [[1, 0], [2, 2], [5, 5], [6, 7]]],
        [[[2, 2, 2], [0, 0, 0]], [[5, 3, 5]], [[1]]],
    ],
    ids=["reorder", "drop", "branch", "branch-drop-and-narrow"],
)
def test_select(checked, selections):
    checked.advance(2)
    for rows in selections:
        checked.select(rows)
        checked.advance()
        checked.advance(2)


def test_select_before_the_first_step(checked):
    checked.select([[1, 1], [0, 0]])
    checked.advance(2)


def test_caches_grow_past_the_source_length(engine, reference, sources):
    checked = Checked(engine, reference, sources[:1])
    checked.select([[0, 0, 0]])
    for _ in range(6):
        checked.advance(5)


def test_states_of_one_engine_do_not_disturb_each_other(engine, reference, sources):
    first, second = (Checked(engine, reference, sources[i : i + 2], seed=i) for i in (0, 2))
    for checked in [first, second] * 3:
        checked.advance()


def test_step_bans_and_reports_tokens(engine, reference, sources):
    tokens = random_tokens(len(sources), 2)
    expected = np.array([reference.scores(*row) for row in zip(sources, tokens, strict=True)])
    ranked = np.argsort(-expected, axis=2)
    nothing = np.full((*tokens.shape, 1), NO_TOKEN)
    banned = np.dstack([ranked[..., 0], nothing, ranked[..., 2]])
    asked = np.dstack([ranked[..., 0], ranked[..., -1], nothing])

    step = engine.encode(sources).step(tokens, 3, banned, asked)

    np.testing.assert_array_equal(step.tokens, ranked[..., [1, 3, 4]])
    assert relative_error(step.scores, np.take_along_axis(expected, step.tokens, 2)) < 1e-4
    assert (
        relative_error(step.asked[..., :2], np.take_along_axis(expected, asked, 2)[..., :2]) < 1e-4
    )
    assert (step.asked[..., 2] == -np.inf).all()


@pytest.mark.parametrize("seed", range(4))
def test_random_operations(engine, reference, sources, seed):
    checked = Checked(engine, reference, sources[:3], seed)
    random = checked.random
    for operation in random.choice(["advance", "select"], 30):
        sentences = len(checked.sources) // checked.width
        if operation == "advance":
            checked.advance(random.integers(1, 4))
        else:
            kept = random.permutation(sentences)[: max(1, sentences - (random.random() < 0.15))]
            picks = random.integers(checked.width, size=(len(kept), random.integers(1, 4)))
            checked.select(kept[:, None] * checked.width + picks)
    checked.advance()
