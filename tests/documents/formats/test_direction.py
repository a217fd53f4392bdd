"""A translation is laid out in its own language's direction."""

import io

import docx
import pytest
from docx.oxml import OxmlElement

from tests.support.documents import (
    SHOUT,
    Ruled,
    run,
    sample,
    saved,
    through,
    word_document,
    wordwise,
)
from toolkit.documents import translate_document

HEBREW = wordwise(lambda text: "שלום")
ENGLISH = wordwise(lambda text: "hello")


@pytest.mark.parametrize("target", ["ar", "Hebrew", "fa-IR", "ur", "ckb", "dv", "pbt", "ace_Arab"])
def test_a_page_says_that_it_runs_from_right_to_left(target):
    assert ' dir="rtl"' in through(str, "<html><p>a", "html", target)


@pytest.mark.parametrize("target", ["de", "zh", "ku", "arb_Latn"])
def test_left_to_right_needs_no_saying(target):
    assert "dir" not in through(str, "<html><p>a", "html", target)


@pytest.mark.parametrize(
    ("target", "source", "expected"),
    [
        ("he", "<html DIR=LTR><body dir=ltr>", '<html lang="he" DIR="rtl"><body dir="rtl">'),
        ("he", "<ul><li>a</ul><pre>b</pre>", '<ul dir="rtl"><li>a</ul><pre>b</pre>'),
        ("he", "<p dir=auto>a <i dir=ltr>+1 2</i><input dir=ltr><code dir=ltr>b</code>", None),
        ("he", "<p dir=rtl>שלום שלום <i dir=ltr>a</i>", None),
        ("en", "<p dir=rtl>שלום <i dir=rtl>שלום</i>", '<p dir="ltr">שלום <i dir="ltr">שלום</i>'),
        ("en", "<html lang=en dir=rtl>שלום", '<html lang="en" dir="ltr">שלום'),
        ("de", "<p>a b c d <q dir=rtl>שלום</q>", None),
    ],
)  # fmt: skip
def test_what_states_the_old_direction_is_turned_and_exceptions_stay(target, source, expected):
    assert through(str, source, "html", target) == (expected or source)


def test_a_wrapper_in_markdown_is_turned():
    result = through(ENGLISH, "<div dir=rtl>\n\nשלום\n\n</div>", "markdown", "en")
    assert result == '<div dir="ltr">\n\nhello\n\n</div>'


def word(rule, data, target):
    result = translate_document(Ruled(rule), data, "docx", target=target)
    return docx.Document(io.BytesIO(result.data))


def names(element):
    return [child.tag.rpartition("}")[2] for child in element]


def test_word_turns_paragraphs_runs_tables_and_sections_and_turns_them_back():
    there = word(HEBREW, sample("report.docx"), "he")
    for root in (there.element, there.sections[0].header._element):
        assert not root.xpath(".//w:p[not(w:pPr/w:bidi)]")
        assert root.xpath(".//w:r[w:t='שלום']")
        assert not root.xpath(".//w:r[w:t='שלום'][not(w:rPr/w:rtl)]")
    assert there.tables[0].table_direction
    assert names(there.sections[0]._sectPr)[-3:] == ["cols", "bidi", "docGrid"]

    there.styles["Normal"].element.get_or_add_pPr().append(OxmlElement("w:bidi"))
    back = word(ENGLISH, saved(there), "en")
    for root in (back.element, back.sections[0].header._element, back.styles.element):
        assert not root.xpath(".//w:bidi | .//w:rtl | .//w:bidiVisual")


def test_latin_words_get_runs_of_their_own_and_looks_still_apply():
    look = '<w:b/><w:sz w:val="40"/><w:lang w:val="en-GB"/>'
    source = word_document('<w:pPr><w:keepNext/><w:jc w:val="center"/></w:pPr>' + run("a", look))
    paragraph = word(lambda _: "שלום New York, שלום.", source, "he").paragraphs[0]
    assert [(each.text, each.font.rtl, each.font.cs_bold) for each in paragraph.runs] == [
        ("שלום ", True, True),
        ("New York", None, None),
        (", שלום.", True, True),
    ]
    assert names(paragraph._p.pPr) == ["keepNext", "bidi", "jc"]
    assert names(paragraph.runs[0]._r.rPr) == ["b", "bCs", "sz", "szCs", "rtl", "lang"]


def test_a_quotation_that_is_not_translated_keeps_its_direction():
    source = word_document(run("a b c d"), "<w:pPr><w:bidi/></w:pPr>" + run("שלום", "<w:rtl/>"))
    assert len(word(SHOUT, source, "de").element.xpath(".//w:bidi | .//w:rtl")) == 2
