"""HTML: a page or a fragment."""

import html
import re
from collections.abc import Iterator

from toolkit.documents.extraction import Context, Extraction, Translations
from toolkit.documents.formats.markup.attributes import extract_attributes, set_attribute
from toolkit.documents.formats.markup.elements import Elements, StartTag
from toolkit.documents.formats.markup.passages import Passages
from toolkit.documents.segments import Edit, Part, line_namer, spliced, written

_XML_ENCODING = re.compile(r"""\A(<\?xml[^>]*encoding=["'])[^"']*""")
_UTF8 = re.compile(r"utf-?8", re.IGNORECASE)


def extract(text: str, context: Context) -> Extraction[str]:
    elements = Elements()
    passages = Passages(text, elements.read(text), write_html)
    tags = elements.tags
    for start in elements.unfinished:
        message = "a tag, comment or script never ends, so the rest is left as it was"
        context.warn(line_namer(text)(start), "damaged", message)
    # A browser would not take a page for UTF-8 unless it says so.
    is_page = any(tag.name in ("html", "head", "body") for tag in tags)
    stays_ascii = is_page and text.isascii() and not (context.bom or any(map(_charset, tags)))
    attributes = extract_attributes(text, tags)

    def apply(translations: Translations) -> str:
        in_tags = [*attributes.apply(translations), *_declarations(text, tags, context)]
        page = _XML_ENCODING.sub(r"\1UTF-8", spliced(text, passages.edits(translations, in_tags)))
        return page.encode("ascii", "xmlcharrefreplace").decode() if stays_ascii else page

    return Extraction([*attributes.segments, *passages.segments], apply)


def write_html(parts: list[Part]) -> str:
    return written(parts, lambda text: html.escape(text, quote=False).replace("\xa0", "&#160;"))


def _declarations(text: str, tags: list[StartTag], context: Context) -> Iterator[Edit]:
    """The page's language and encoding."""
    old = next((tag.attributes.get("lang") for tag in tags if tag.name == "html"), None)
    for tag in tags:
        given = tag.attributes
        for name in ("lang", "xml:lang"):
            if name in given and not tag.kept and (tag.name == "html" or given[name] == old):
                yield from set_attribute(text, tag, name, context.language())
        if tag.name == "html" and "lang" not in given and not tag.kept:
            place = tag.start + len("<html")
            yield place, place, f' lang="{html.escape(context.language())}"'
        if (name := _charset(tag)) and not _UTF8.search(given[name]):
            value = "utf-8" if name == "charset" else "text/html; charset=utf-8"
            yield from set_attribute(text, tag, name, value)


def _charset(tag: StartTag) -> str:
    """The attribute in which a tag states the encoding, if any."""
    given = tag.attributes if tag.name == "meta" else {}
    if given.get("http-equiv", "").lower() == "content-type" and "content" in given:
        return "content"
    return "charset" if "charset" in given else ""
