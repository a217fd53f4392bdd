"""An address or hashtag stays whole, however many tags it is spread over."""

import io

import docx
import pytest

from tests.support.documents import SHOUT, TAG, Ruled, run, through, word_document
from tests.support.generators import filled
from toolkit.documents import translate_document

EXAMPLES = [
    ("html", "‹at› <a href=x><i>https://</i><b>a.org/red/</b><i>door</i></a> ‹now›"),
    ("html", "‹at› a.org/<wbr>red/<wbr>door, ‹or› <b>ann</b>@<i>a</i>.org"),
    ("html", "‹in› <a href=x>#<span>wood</span></a> @<a href=y>ann</a> #<b>лес</b>"),
    ("html", "<b>‹go to› www.a.org/</b>red/<i>door ‹now›</i>"),
    ("html", "<h2><a href=#a>#</a>‹About us›</h2>"),
    ("html", "<b>‹wo›</b>‹od›, <b>#</b> ‹one›"),
    ("markdown", "‹at› [https://a.org/**red**/door](x) ‹and› #**wood**"),
    ("markdown", "‹at› <span>https://</span><span>a.org/</span>red ‹now›"),
    ("markdown", "‹at› *https://a.org*/red ‹now›"),
]


@pytest.mark.parametrize(("format", "example"), EXAMPLES)
@pytest.mark.parametrize(
    "rule", [SHOUT, lambda line: TAG.sub("", line).upper()], ids=["whole", "in pieces"]
)
def test_it_keeps_its_bytes(format, example, rule):
    assert through(rule, filled(example), format) == filled(example, str.upper)


def test_a_tag_that_ends_inside_it_is_not_parted_from_it():
    source = "<b>go to a.org/</b>door now"
    assert through(lambda _: "<g1>{c2} x</g1> y", source, "html") == "<b>a.org/</b>door x y"


def test_words_runs_keep_their_text_and_looks():
    inner = (
        run("go to https://a.org/")
        + run("red", "<w:b/>")
        + run("/door or #")
        + run("wood", "<w:i/>")
    )
    result = translate_document(Ruled(SHOUT), word_document(inner), "docx", target="de")
    paragraph = docx.Document(io.BytesIO(result.data)).paragraphs[0]
    assert paragraph.text == "GO TO https://a.org/red/door OR #wood"
    assert [each.text for each in paragraph.runs if each.bold or each.italic] == ["red", "wood"]
