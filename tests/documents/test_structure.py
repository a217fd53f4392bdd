"""Every format, on the project's samples and on other people's files."""

import os
import re
import shutil
import subprocess

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import SAMPLE_NAMES, SHOUT, TAG, Ruled, reading, sample, wordwise
from toolkit import Translator
from toolkit.documents import format_of, translate_document

PUBLIC = [
    "astisub-example-in-carriage-return.srt",
    "astisub-example-in-styled.srt",
    "astisub-example-in.srt",
    "astisub-example-in.vtt",
    "astisub-missing-sequence-in.srt",
    "humanize-de_DE.po",
    "humanize-ru_RU.po",
    "mammoth-footnotes.docx",
    "mammoth-tables.docx",
    "mammoth-text-box.docx",
    "polib-test_msgctxt.po",
    "pymarkdown-basics.html",
    "pymarkdown-basics.md",
    "pymarkdown-footnote.md",
    "pythondocx-hdr-header-footer.docx",
    "videojs-index.html",
    "webvttpy-comments.vtt",
    "webvttpy-cue_tags.vtt",
]
NAMES = SAMPLE_NAMES + PUBLIC
every_file = pytest.mark.parametrize("name", NAMES)


@pytest.fixture
def content(name, request):
    if name in SAMPLE_NAMES:
        return sample(name)
    return (request.getfixturevalue("data") / "formats" / name).read_bytes()


def blanked(data):
    catalogue = polib.pofile(data.decode())
    for entry in catalogue:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    return str(catalogue).encode()


def translated(translator, data, name):
    return translate_document(translator, data, format_of(name), target="de", beam=1).data


def msgfmt_errors(data):
    if not shutil.which("msgfmt"):
        pytest.skip("gettext is not installed")
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", os.devnull, "-"]
    said = subprocess.run(command, input=data, capture_output=True).stderr.decode()
    lines = (line for line in said.splitlines() if "warning" not in line and "msgfmt:" not in line)
    return {re.sub(r"^<stdin>:\d+: ", "", line) for line in lines}


@pytest.fixture(scope="module")
def t5(t5_small_int8):
    with Translator(t5_small_int8) as translator:
        yield translator


@every_file
def test_a_translator_that_changes_nothing_changes_nothing(name, content):
    data, format = content, format_of(name)
    result = translated(Ruled(), data, name)
    if format in ("markdown", "srt", "vtt", "json"):
        assert result == data
    elif format == "po":  # its empty entries are filled
        (shape, forms), (new_shape, new_forms) = reading(data, format), reading(result, format)
        assert new_shape == shape
        assert all(old in ("", new) for old, new in zip(forms, new_forms, strict=True))
    else:
        assert reading(result, format) == reading(data, format)


@pytest.mark.parametrize("name", [name for name in NAMES if format_of(name) != "po"])
def test_text_that_is_written_back_loses_nothing(name, content):
    def letters(texts):
        return re.sub(r"\s", "", "".join(texts)).upper().replace("’", "'")

    data, format = content, format_of(name)
    shape, texts = reading(data, format)
    new_shape, new_texts = reading(translated(Ruled(SHOUT), data, name), format)
    assert new_shape == shape
    assert letters(new_texts) == letters(texts)
    assert new_texts != texts


@every_file
def test_a_real_model_keeps_the_structure(t5, name, content):
    data, format = content, format_of(name)
    data = blanked(data) if format == "po" else data
    result = translated(t5, data, name)
    (shape, texts), (new_shape, new_texts) = reading(data, format), reading(result, format)
    assert new_shape == shape
    assert new_texts != texts or name == "webvttpy-comments.vtt"  # which is in Swedish
    if format == "po":
        entries = [entry for entry in polib.pofile(result.decode()) if not entry.obsolete]
        assert all(e.fuzzy and all(e.msgstr_plural.values() or [e.msgstr]) for e in entries)
        assert msgfmt_errors(result) <= msgfmt_errors(data)


SIGNS = [
    *"*_`[]()<>&\"'\\|#{}%~!-=:\n\r ", "**", "<b>", "</p>", "<script>", "<!--", "-->", "&amp;",
    "%s", "{x}", "1. ", "\n\n", "](u)", "[door]", "[^1]", "```", "]]>", "word", "\x0b",
]  # fmt: skip
NOISE = st.lists(st.sampled_from(SIGNS), min_size=1, max_size=6).map("".join)


@pytest.mark.parametrize("name", SAMPLE_NAMES)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(before=NOISE, after=NOISE)
def test_whatever_a_model_writes_stays_text(name, before, after):
    data, format = sample(name), format_of(name)
    rule = wordwise(lambda text: f"{before}a {text} b{after}")
    result = translated(Ruled(rule), data, name)
    assert reading(result, format)[0] == reading(data, format)[0]
    if format == "po":
        assert not msgfmt_errors(result)


@pytest.mark.parametrize("name", SAMPLE_NAMES)
@pytest.mark.parametrize(
    "spoil",
    [
        lambda line: TAG.sub("", line).upper(),
        lambda line: "".join(reversed(TAG.split(line))),
        lambda line: f"{SHOUT(line)} {line}" if TAG.search(line) else line.upper(),
    ],
    ids=["lost", "reversed", "doubled"],
)
def test_a_translator_that_spoils_tags_cannot_spoil_the_document(name, spoil):
    data, format = sample(name), format_of(name)
    assert reading(translated(Ruled(spoil), data, name), format)[0] == reading(data, format)[0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_reads_a_translated_word_file(t5, tmp_path):
    (tmp_path / "a.docx").write_bytes(translated(t5, sample("report.docx"), "a.docx"))
    profile = f"-env:UserInstallation={tmp_path.as_uri()}/profile"
    command = ["soffice", profile, "--headless", "--convert-to", "txt:Text", "a.docx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "Die Tür ist rot." in (tmp_path / "a.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("The <b>old house</b> stands near the river.", "Das <b>alte Haus</b> "),
        ("Yesterday I <i>bought</i> a new car.", "<i>(gekauft|kaufte)</i>"),
        ("<b>Note:</b> the door is open.", "<b>(Hinweis|Anmerkung):</b> "),
        ('Read <a href="x">the <i>red</i> book</a> today.', '<a href="x">das <i>rote</i> Buch</a>'),
    ],
)
def test_markup_lands_on_the_matching_words(t5, source, expected):
    assert re.search(expected, translated(t5, source.encode(), "a.html").decode())
