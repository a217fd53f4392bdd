import pytest

from benchmarks.data import FLORES, float_reference, read_corpus
from benchmarks.firefox import LENGTH
from benchmarks.measures import DEFAULT, GREEDY, SINGLE, seconds
from benchmarks.models import MODELS
from benchmarks.peers import Bergamot
from benchmarks.report import share_identical
from benchmarks.systems import SYSTEMS, Edgemt


@pytest.fixture(scope="module")
def work(data, tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.mark.slow
def test_bergamot_gives_a_line_for_each_line_and_mostly_floats_text(work):
    peer, sources = Bergamot(MODELS["en-pt"], work), read_corpus(FLORES, "en")[:40]
    assert share_identical(peer.run(GREEDY, sources).lines, float_reference("en-pt")[:40]) > 0.5
    lines = peer.run(DEFAULT, ["Good morning. The house is red.", "", "Good morning."]).lines
    assert lines == ["Bom dia. A casa é vermelha.", "", "Bom dia."]
    assert seconds(peer, SINGLE, sources[:2]) > 0


@pytest.mark.slow
def test_both_engines_write_as_much_with_random_weights(work):
    model = MODELS["base-memory"]
    sources = [line for line in read_corpus(FLORES, "en") if len(line.split()) > LENGTH / 2][:20]
    for system in Bergamot(model, work), Edgemt(SYSTEMS["int8"], model, work):
        assert {len(line.split()) for line in system.run(GREEDY, sources).lines} == {LENGTH - 1}


def test_a_python_without_bergamot_is_named(work, monkeypatch):
    monkeypatch.setenv("BERGAMOT_PYTHON", "/no/such/python")
    with pytest.raises(SystemExit, match="/no/such/python is not a Python that has bergamot"):
        Bergamot(MODELS["en-pt"], work)


def test_without_micromamba_both_remedies_are_given(work, monkeypatch, tmp_path):
    monkeypatch.delenv("BERGAMOT_PYTHON", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=r"Install micromamba.*BERGAMOT_PYTHON"):
        Bergamot(MODELS["en-pt"], tmp_path)
