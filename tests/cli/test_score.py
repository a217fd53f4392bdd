import json

import pytest

from tests.support.command import assert_fails, edgemt, succeeds
from tests.support.sentences import ENGLISH, GERMAN
from toolkit import Translator

PAIRS = [*zip(ENGLISH[:3], GERMAN[:3], strict=True), ("", ""), ("Yes.", "")]


@pytest.fixture
def score(int8_bundle):
    return "score", "--model", int8_bundle, "--to", "de"


@pytest.fixture
def expected(int8_bundle):
    with Translator(int8_bundle) as translator:
        return translator.score(*zip(*PAIRS, strict=True), target="de")


def write(path, lines, encoding="utf-8"):
    path.write_bytes("".join(f"{line}\r\n" for line in lines).encode(encoding))
    return path


def test_two_files(score, expected, tmp_path):
    files = [write(tmp_path / str(n), [pair[n] for pair in PAIRS], "utf-16") for n in (0, 1)]
    output = succeeds(*score, *files, "--encoding", "utf-16")
    assert [*map(float, output.split())] == pytest.approx([s.log_probability for s in expected])


def test_means_of_a_table(score, expected, tmp_path):
    table = write(tmp_path / "a.tsv", ["\t".join(pair) if any(pair) else "" for pair in PAIRS])
    output = succeeds(*score, table, "--mean")
    assert [*map(float, output.split())] == pytest.approx([s.mean for s in expected], abs=1e-5)


def test_json_from_a_pipe(score, expected):
    output = succeeds(*score, "--json", stdin="\n".join(map("\t".join, PAIRS)))
    for number, (line, result) in enumerate(zip(output.splitlines(), expected, strict=True), 1):
        found = json.loads(line)
        assert (found["line"], found["translation"]) == (number, result.translation)
        assert found["mean"] == pytest.approx(result.mean)
        assert found["tokens"] == [pytest.approx(vars(token)) for token in result.tokens]


def test_files_that_do_not_match_give_no_scores(score, tmp_path):
    short, long = write(tmp_path / "short", ["a"] * 2000), write(tmp_path / "long", ["a"] * 2001)
    assert_fails(edgemt(*score, long, short), f"{short} ends after 2,000 lines")
    assert_fails(edgemt(*score, short), "line 1: it has 0 tabs")


def test_the_scores_before_a_line_that_is_too_long_are_written(score, tmp_path):
    table = write(tmp_path / "a.tsv", ["a\tb"] * 600 + ["a\t" + "b " * 9000, "a\tb"])
    result = edgemt(*score, table)
    assert (result.returncode, len(result.stdout.split())) == (1, 600)
    assert "error: line 601: the translation has" in result.stderr
