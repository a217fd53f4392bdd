import pytest

from benchmarks.data import TEST, read_corpus, spread
from benchmarks.figures import ratios, table
from benchmarks.measures import DEFAULT, GREEDY
from benchmarks.models import MODELS
from benchmarks.peers.peer import Peer
from benchmarks.process import Run, run_module
from benchmarks.work import remembered_lines

MIB = 2**20


def test_peak_memory_is_the_childs_and_not_ours():
    ballast = b"x" * (200 * MIB)
    run = run_module("timeit", ["-n1", "-r1", f"b'x' * {60 * MIB}"])
    assert 60 * MIB < run.peak_bytes < len(ballast) / 2


def test_a_failed_process_is_never_a_measurement():
    with pytest.raises(SystemExit, match="No module named"):
        run_module("no_such_module", [])


def test_another_checkout_runs_its_own_code(tmp_path):
    (tmp_path / "toolkit").mkdir()
    (tmp_path / "toolkit" / "__init__.py").touch()
    (tmp_path / "toolkit" / "__main__.py").write_text("print('the other')")
    assert run_module("toolkit", [], checkout=tmp_path).lines == ["the other"]


def test_ratios_are_of_speeds_for_times_and_of_sizes_for_memory():
    keys = "single_ms", "startup_ms", "greedy_tokens_per_s", "greedy_peak_mib", "greedy_bleu"
    ours = dict(zip(keys, (100, 400, 30, 60, 25), strict=True))
    theirs = dict(zip(keys, (200, 200, 10, 100, 24), strict=True))
    assert ratios(ours, theirs) == dict(zip(keys, (2, 0.5, 3, 0.6), strict=False))


def test_the_table_has_medians_and_the_spread_of_each_rounds_ratio():
    rounds = {
        name: [{"single_ms": ms, "greedy_bleu": 40} for ms in times]
        for name, times in (("peer", (12, 30, 10)), ("int8", (4, 6, 8)))
    }
    assert table(rounds, "peer").split("\n")[2:] == [
        "| one sentence, ms (ratio of speeds) | 12.0 (10.0 to 30.0) | 6.0 (4.0 to 8.0) "
        "| 2.00× (1.25 to 5.00) |",
        "| BLEU, greedy | 40.00 | 40.00 |  |",
    ]


def test_a_sweep_finds_the_fastest_on_the_tuning_set_and_is_not_repeated(tmp_path, monkeypatch):
    (tmp_path / "wmt").mkdir()
    (tmp_path / "wmt" / "newstest2013.en-de.en").write_text("Tuning text.\n")
    monkeypatch.setenv("EDGEMT_DATA", str(tmp_path))
    seen = []

    class Timed(Peer):
        name, version, switches, sweep_lines = "timed", "1", ("TIMED_",), 10

        def size(self):
            return 0

        def _swept_as(self, measure):
            return GREEDY

        def _choices(self, measure):
            return [[{"workers": n} for n in (1, 2)], [{"batch": n} for n in (8, 16, 32)]]

        def _run(self, measure, lines, settings):
            seen.append(lines)
            workers, batch = settings["workers"], settings["batch"]
            return Run([], 1 / workers + abs(batch - 16 * workers) / 100, 0, 0)

    Timed(MODELS["en-pt"], tmp_path).tune(GREEDY)
    assert seen[1:] == [["Tuning text."]] * 10
    later = Timed(MODELS["pt-en"], tmp_path)
    later.tune(DEFAULT)
    assert (later.settings, len(seen)) == ({DEFAULT: {"workers": 2, "batch": 32}}, 11)
    monkeypatch.setenv("TIMED_ISA", "AVX2")
    later.tune(DEFAULT)
    assert len(seen) == 22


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
