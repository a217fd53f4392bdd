"""HTML: a page or a fragment."""

import html
import re
from collections.abc import Iterator

from toolkit.documents.formats.markup.attributes import set_attribute, translate_attributes
from toolkit.documents.formats.markup.elements import Elements, Tag
from toolkit.documents.formats.markup.passages import translate_passages
from toolkit.documents.segments import Edit, Part, line_namer, spliced, written
from toolkit.documents.translating import Job

_XML_ENCODING = re.compile(r"""\A(<\?xml[^>]*encoding=["'])[^"']*""")
_UTF8 = re.compile(r"utf-?8", re.IGNORECASE)


def rewrite(text: str, job: Job) -> str:
    elements = Elements()
    tokens = list(elements.read(text))
    tags = elements.tags
    for start in elements.unfinished:
        message = "a tag, comment or script never ends, so the rest is left as it was"
        job.warn(line_namer(text)(start), "damaged", message)
    # A browser would not take a page for UTF-8 unless it says so.
    is_page = any(tag.name in ("html", "head", "body") for tag in tags)
    stays_ascii = is_page and text.isascii() and not (job.bom or any(map(_charset, tags)))
    # Attributes go first, since their tags then move with the words.
    if edits := [*translate_attributes(text, tags, job), *_declarations(text, tags, job)]:
        text = spliced(text, edits)
        tokens = list(Elements().read(text))
    text = spliced(text, translate_passages(text, tokens, job, write_html))
    text = _XML_ENCODING.sub(r"\1UTF-8", text)
    return text.encode("ascii", "xmlcharrefreplace").decode() if stays_ascii else text


def write_html(parts: list[Part]) -> str:
    return written(parts, lambda text: html.escape(text, quote=False).replace("\xa0", "&#160;"))


def _declarations(text: str, tags: list[Tag], job: Job) -> Iterator[Edit]:
    """The page's language and encoding."""
    old = next((tag.attributes.get("lang") for tag in tags if tag.name == "html"), None)
    for tag in tags:
        given = tag.attributes
        for name in ("lang", "xml:lang"):
            if name in given and not tag.kept and (tag.name == "html" or given[name] == old):
                yield from set_attribute(text, tag, name, job.language)
        if tag.name == "html" and "lang" not in given and not tag.kept:
            place = tag.start + len("<html")
            yield place, place, f' lang="{html.escape(job.language)}"'
        if (name := _charset(tag)) and not _UTF8.search(given[name]):
            value = "utf-8" if name == "charset" else "text/html; charset=utf-8"
            yield from set_attribute(text, tag, name, value)


def _charset(tag: Tag) -> str:
    """The attribute in which a tag states the encoding, if any."""
    given = tag.attributes if tag.name == "meta" else {}
    if given.get("http-equiv", "").lower() == "content-type" and "content" in given:
        return "content"
    return "charset" if "charset" in given else ""
