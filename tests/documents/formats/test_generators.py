"""The syntax of site generators. In each example, only what stands ‹here› is translated."""

import re

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.colon_fence import colon_fence_plugin

from tests.support.documents import SHOUT, Ruled, asked, through, wordwise
from tests.support.generators import EXAMPLES, MDX_EXAMPLES, filled
from toolkit.documents import format_of, translate_document


@pytest.mark.parametrize(
    ("format", "example"),
    [("markdown", each) for each in EXAMPLES] + [("mdx", each) for each in MDX_EXAMPLES],
)
def test_prose_is_translated_and_syntax_keeps_its_bytes(format, example):
    assert through(SHOUT, filled(example), format) == filled(example, str.upper)


@pytest.mark.parametrize(
    "example",
    [
        "<p>‹a› {{<icon name='b'>}} ‹c› {% if d<e %}‹f›{% endif %}</p>",
        "{{< highlight html >}}<b>a</b>{{< /highlight >}}<p>‹b›</p>",
        "<p onclick={() => a > b} title={c}>‹d›</p>",
        "<p>‹a & b > c < d›</p>",
    ],
)
def test_a_page_may_hold_a_generators_code_too(example):
    assert through(SHOUT, filled(example), "html") == filled(example, str.upper)


def test_their_extensions_are_known():
    assert [*map(format_of, ["a.mdx", "a.qmd", "a.Rmd"])] == ["mdx", "markdown", "markdown"]


def test_a_sentence_stays_whole_around_a_tag_on_a_line_of_its_own():
    (line,) = asked('A small\n{{< term id="pod" >}}\nis <Em>very</Em> near @fig-a.', "markdown")
    assert re.fullmatch(r"\t<x1/>\tA small \{c2\} is <g3>very</g3> near \{c5\}\.", line)


def test_a_longer_translation_stays_out_of_the_marker_lines():
    source = '!!! tip "a"\n    b c\n    d\n\n:::{note}\ne\n:::\n'
    result = through(wordwise(lambda text: f"{text} x y z"), source, "markdown")
    tokens = MarkdownIt().use(admon_plugin).use(colon_fence_plugin).parse(result)
    assert [t.content.split() for t in tokens if t.type in ("inline", "colon_fence")] == [
        [*"axyz"],
        [*"bcdxyz"],
        [*"exyz"],
    ]


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("a * b", "*x* y", r"\*x\* y"),
        ("a < b", "x <y> z", "x &lt;y> z"),
        ("a", "x {y <3", r"x \{y &lt;3"),
        ("a: b", "::: x", r"\::: x"),
        ("a!", "!!! x", r"\!!! x"),
        ("a", "x!", "x!"),
        ("see @fig-a", "如{c2}所示", "如 @fig-a 所示"),
    ],
)
def test_a_sign_is_escaped_where_the_translation_would_make_it_syntax(
    source, translation, expected
):
    assert through(lambda _: f"\t<x1/>\t{translation}", source, "mdx") == expected


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("a\n\n{{< sql >}}\nselect b\n{{< /sql >}}", "line 3: the shortcode sql is not known"),
        ("+---+\n| a |\n+---+", "line 1: a grid table is not translated"),
    ],
)
def test_what_cannot_be_known_or_done_gets_a_warning(source, warning):
    (notice,) = translate_document(Ruled(SHOUT), source.encode(), "md", target="de").warnings
    assert notice.message.startswith(warning)
