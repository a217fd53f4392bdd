"""The quick check of depth agrees with the full reading, which is html.parser's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolkit import InputError
from toolkit.documents.formats.markup.elements import Elements
from toolkit.documents.formats.markup.nesting import Nesting
from toolkit.documents.limits import MAX_DEPTH

NAMES = ["div", "DIV", "p", "li", "td", "tr", "a", "b", "br", "my-tag", "svg:g", "styled"]
ATTRIBUTES = ["", " ", "\nid=a", " a='<b>'", ' a = "></div>"', " href=/a/", " a=it's", ' a="b"c']
OTHERS = [
    *("words", " 1 < 2 ", "it's", '"', ">", "&lt;b>", "<!doctype html>", "<?php a ?>"),
    *("<!-- <div> </b> -->", "<!---->", "<![CDATA[ > <div> ]]>"),
    # The quick check does not count an element of raw text, so another reaches its depth.
    "<script a='>'><div></style></scripts></div></SCRIPT ><i></i>",
    "<textarea>\n<b></textarea><i></i>",
]
TAGS = st.builds(
    str.format,
    st.sampled_from(["<{}{}>", "<{}{}>", "<{}{} />", "</{}>", "</{} >"]),
    st.sampled_from(NAMES),
    st.sampled_from(ATTRIBUTES),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(TAGS | st.sampled_from(OTHERS), min_size=5, max_size=30).map("".join))
def test_the_quick_check_finds_the_parsers_depth(markup):
    elements = Elements()
    room = MAX_DEPTH - max(elements.nesting.depth for _ in elements.read(markup))
    Nesting().check_ahead("<main>" * room + markup)
    with pytest.raises(InputError, match="200 levels"):
        Nesting().check_ahead("<main>" * (room + 1) + markup)


@pytest.mark.parametrize("opening", ["<!--", "<script>", "<a title='", '<a title="'])
def test_what_never_ends_hides_the_tags_after_it(opening):
    elements = Elements()
    list(elements.read(opening + "<div>" * 2 * MAX_DEPTH))
    assert "div" not in [tag.name for tag in elements.tags]
