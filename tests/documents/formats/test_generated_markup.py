"""Generated Markdown, HTML, Word and text files, through translators that follow a rule."""

import codecs
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.documents import Ruled, field, reading, run, through, word_document, wordwise
from tests.support.generators import EXAMPLES, filled
from toolkit.documents import translate_document

seeded = settings(
    max_examples=30, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
WORD = re.compile(r"[^\W\d_]+")
EVERY_WORD = wordwise(lambda text: WORD.sub(lambda word: f"{word[0][::-1]}zz", text))


def joined(items, *gaps, most=4):
    pairs = st.lists(st.tuples(st.sampled_from(gaps), items), min_size=1, max_size=most)
    return pairs.map(lambda pairs: "".join(gap + item for gap, item in pairs)[len(pairs[0][0]) :])


def within(items, *frames):
    return st.builds(lambda frame, item: frame.replace("…", item), st.sampled_from(frames), items)


WORDS = joined(st.sampled_from(["door", "The river", "café", "old,", "it's red.", "家"]), " ")


def prefixed(first, rest, text):
    return first + text.replace("\n", f"\n{rest}")


MD_INLINE = st.one_of(
    WORDS,
    within(WORDS, "*…*", "__…__", "[…](u 't')", "[…][ref]", "![…](a.png)", "<b>…</b>", "~~…~~"),
    within(WORDS, "`…`", "… 2 * 3", "… \\* \\[", "… &amp; &lt;", "… <https://a.org>", "…[^1]"),
)
MD_LINE = joined(MD_INLINE, " ", most=3)
MD_BLOCK = st.one_of(
    joined(MD_INLINE, " ", "\n", "  \n", "\\\n"),
    within(MD_LINE, "## …", "…\n===", "| a | … |\n|-|:-:|\n| … | |", "```\n…\n```"),
    within(WORDS, "<div title='door'>\n…\n</div>", "<!-- … -->", "***"),
)
MD_NESTED = st.builds(
    lambda margins, text: prefixed(*margins, text),
    st.sampled_from([("", ""), ("> ", "> "), ("- ", "  "), ("1. > ", "   > ")]),
    joined(MD_BLOCK, "\n\n", most=2),
)
MARKDOWN = within(
    joined(MD_NESTED, "\n\n"),
    "door\n\n…\n\n[ref]: u\n\n[^1]: river\n",
    "---\na: b\n---\n# door\n\n…\n\n[ref]: <u> 't'\n\n[^1]: river",
)

HTML_INLINE = st.one_of(
    WORDS,
    within(WORDS, "<b>…</b>", "<A HREF=u title='door'>… <i>…</i></A>", "<code>…</code>", "…<br>…"),
    within(WORDS, '<img alt="…" src=a>', "… &amp; &lt;b&gt;&nbsp;", "… <!-- … -->", "… & 1 > 0"),
)
HTML_BLOCK = within(
    joined(HTML_INLINE, " ", "\n  "),
    *("<p>…", "<h1>…</h1>", "<ul><li>…<li>…</ul>", "<table><tr><td>…<td>…</table>"),
    *("<pre>…</pre>", "<script>a = '…'</script>", "<div translate=no>…</div>"),
)
HTML = within(
    joined(HTML_BLOCK, "", "\n"),
    "<p>door</p>…",
    '<!DOCTYPE html>\n<html lang="en"><meta charset=utf-8><title>door</title>…</html>\n',
)

RUN = st.builds(run, WORDS.map("{} ".format), st.sampled_from(["", "<w:b/>", "<w:i/>"]))
DOCX_INLINE = st.one_of(
    RUN,
    within(RUN, '<w:hyperlink w:anchor="a">…</w:hyperlink>', '<w:ins w:id="1">…</w:ins>'),
    within(RUN, "<w:r><w:tab/></w:r>…", "…<w:r><w:br/></w:r>…", "<w:proofErr/>…"),
    within(RUN, '<w:bookmarkStart w:id="2"/>…<w:bookmarkEnd w:id="2"/>', field("HYPERLINK u", "…")),
)
DOCX = st.lists(joined(DOCX_INLINE, ""), min_size=1, max_size=3).map(lambda ps: word_document(*ps))

TEXT = within(joined(within(WORDS, "…", "  …\t", "", "* <b>…"), "\n"), "door\n…", "door\n…\n")


def saved_variously(texts):
    def saved(text, bom, end):
        return bom + text.replace("\n", end).encode()

    boms, ends = st.sampled_from([b"", codecs.BOM_UTF8]), st.sampled_from(["\n", "\r\n", "\r"])
    return st.builds(saved, texts, boms, ends)


FILES = {
    "markdown": saved_variously(MARKDOWN),
    "html": saved_variously(HTML),
    "text": saved_variously(TEXT),
    "docx": DOCX,
}


def read(data, format):
    if format != "text":
        return reading(data, format)
    return WORD.sub("a", data.decode()), [data.decode()]


@pytest.mark.parametrize("format", FILES)
@seeded
@given(data=st.data())
def test_an_identity_keeps_the_bytes_and_new_words_keep_the_structure(format, data):
    source = data.draw(FILES[format])
    same = translate_document(Ruled(), source, format, target="de").data
    assert same == source.replace(b'<html lang="en">', b'<html lang="de">')

    result = translate_document(Ruled(EVERY_WORD), source, format, target="de")
    (shape, texts), (new_shape, new_texts) = read(source, format), read(result.data, format)
    assert new_shape == shape
    assert new_texts != texts and not result.warnings


@seeded
@given(st.lists(st.sampled_from(EXAMPLES), min_size=2, max_size=6).map("\n\n***\n\n".join))
def test_generators_syntax_is_kept_in_any_company(example):
    assert through(str, filled(example), "markdown") == filled(example)
    result = through(wordwise(str.upper), filled(example), "markdown")
    assert result == filled(example, str.upper)
