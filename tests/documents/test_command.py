import shutil

import pytest

from tests.support.command import assert_fails, contents, edgemt, succeeds
from tests.support.documents import SAMPLES, sample
from toolkit import Translator
from toolkit.documents import translate_document


@pytest.fixture
def translate(int8_bundle):
    return "translate", "--model", int8_bundle, "--to", "de", "--beam", 1


@pytest.fixture(scope="module")
def expected(int8_bundle):
    with Translator(int8_bundle) as translator:
        return translate_document(translator, sample("talk.srt"), "srt", target="de", beam=1).data


def test_the_format_comes_from_the_extension_or_the_option(translate, expected, tmp_path):
    shutil.copy(SAMPLES / "talk.srt", tmp_path / "TALK.SRT")
    succeeds(*translate, "-i", tmp_path / "TALK.SRT", "-o", tmp_path / "out.srt")
    assert (tmp_path / "out.srt").read_bytes() == expected
    piped = succeeds(*translate, "--format", "srt", stdin=sample("talk.srt").decode())
    assert piped == expected.decode()


def test_a_bad_file_in_a_folder_is_reported_and_the_rest_go_on(translate, expected, tmp_path):
    files = {"a.json": b"{", "b/c.srt": sample("talk.srt"), "d.png": b"", ".git/e.json": b"{"}
    for name, data in (files | {"de/old.json": b"{"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    result = edgemt(*translate, "-i", tmp_path, "-o", tmp_path / "de")
    assert result.returncode == 1
    assert "a.json: line 1: the file is not JSON" in result.stderr
    assert "only 1 of 2 files" in result.stderr
    found = contents(tmp_path / "de")
    assert found.pop("b/.edgemt/c.srt.record")  # since the folder is a repository
    assert found == {"old.json": b"{", "b": None, "b/c.srt": expected, "b/.edgemt": None}


@pytest.mark.parametrize(
    ("arguments", "cause", "status"),
    [
        (("-i", "bad.json", "-o", "old.json"), "bad.json: line 1: the file is not JSON", 1),
        (("-i", "bad.json", "-o", "new.srt"), "cannot be converted", 1),
        (("-i", "a.docx", "-o", "a.pdf"), "cannot be converted to .pdf", 1),
        (("-i", "a.docx", "-o", "a.txt"), "cannot be converted to .txt", 1),
        (("-i", "a.txt", "-o", "a.docx"), "cannot be converted to .docx", 1),
        (("-i", "absent.md"), "absent.md: it cannot be read", 1),
        (("-i", "a.rtf"), ".rtf files cannot be translated", 1),
        (("-i", ".", "-o", "."), "must name another folder", 1),
        (("-i", "old.json", "--raw"), "--format text", 2),
    ],
)
def test_a_failure_writes_nothing(translate, tmp_path, arguments, cause, status):
    (tmp_path / "bad.json").write_text("{")
    (tmp_path / "old.json").write_text("{}")
    before = contents(tmp_path)
    assert_fails(edgemt(*translate, *arguments, cwd=tmp_path), cause, status=status)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "flags", "warns"),
    [
        ("a.tex", (), True),
        ("a.rst", (), True),
        ("a.rst", ("--format", "text"), False),
        ("a.en", (), False),
    ],
)
def test_an_unknown_syntax_draws_a_warning(translate, tmp_path, name, flags, warns):
    (tmp_path / name).write_text("1\n")
    result = edgemt(*translate, "-i", tmp_path / name, *flags)
    assert (result.returncode, result.stdout, "syntax" in result.stderr) == (0, "1\n", warns)


def test_a_missing_extra_gives_the_install_command(translate):
    prelude = "import sys; sys.modules['pyromark'] = None"
    result = edgemt(*translate, "-i", SAMPLES / "guide.md", prelude=prelude)
    assert_fails(result, "edgemt[documents]")
