import pytest

from benchmarks.compare import ratios
from benchmarks.data import TEST, read_corpus, spread
from benchmarks.process import run_module
from benchmarks.work import remembered_lines

MIB = 2**20


def test_peak_memory_is_the_childs_and_not_ours():
    ballast = b"x" * (200 * MIB)
    run = run_module("timeit", ["-n1", "-r1", f"b'x' * {60 * MIB}"])
    assert 60 * MIB < run.peak_bytes < len(ballast) / 2


def test_a_failed_process_is_never_a_measurement():
    with pytest.raises(SystemExit, match="No module named"):
        run_module("no_such_module", [])


def test_ratios_are_of_speeds_for_single_sentences_and_of_costs_for_start_up():
    ours = {"single_ms": 100, "startup_ms": 300, "greedy_tokens_per_s": 30, "greedy_bleu": 25}
    theirs = {"single_ms": 200, "startup_ms": 200, "greedy_tokens_per_s": 10, "greedy_bleu": 24}
    assert ratios(ours, theirs) == {"single_ms": 2, "startup_ms": 1.5, "greedy_tokens_per_s": 3}


def test_only_new_lines_are_translated(tmp_path):
    path = tmp_path / "lines.json"
    assert remembered_lines(path, ["a", "a"], lambda lines: ["Ä"]) == ["Ä", "Ä"]
    assert remembered_lines(path, ["b", "a"], lambda lines: [x * 2 for x in lines]) == ["bb", "Ä"]


def test_samples_are_evenly_spaced():
    assert spread("abcdef", 3) == ["a", "c", "e"]
    assert spread("ab", 5) == ["a", "b"]


def test_missing_data_says_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEMT_DATA", str(tmp_path))
    with pytest.raises(SystemExit, match="sacrebleu -t wmt14/full -l en-de --echo ref"):
        read_corpus(TEST, "de")
