"""An OpenDocument file's language and direction, which are in its styles."""

from collections.abc import Iterable

from lxml import etree
from lxml.etree import _Element as Element

from toolkit.documents.formats.office.language import Locale
from toolkit.documents.formats.office.opendocument.names import FO, OFFICE, STYLE
from toolkit.documents.formats.office.openxml import insert_in_order
from toolkit.documents.formats.office.runs import name_of

_NO_LANGUAGE = ("zxx", "none")  # as code has
_MODE, _ALIGN = f"{STYLE}writing-mode", f"{FO}text-align"
_ORDER = "table-cell-properties graphic-properties paragraph-properties text-properties"
_MIRRORED = {"start": "end", "end": "start", "left": "right", "right": "left"}


def set_language(roots: Iterable[Element], locale: Locale) -> None:
    def key(name: str) -> str:
        if locale.group != "western":
            return f"{STYLE}{name}-{locale.group}"
        return (STYLE if name.startswith("rfc") else FO) + name

    for root in roots:
        stated = [
            each
            for each in root.iter(f"{STYLE}text-properties")
            if each.get(key("language"), "none") not in _NO_LANGUAGE
        ]
        for properties in (*stated, *_defaults(root, "text-properties")):
            properties.set(key("language"), locale.language)
            properties.set(key("country"), locale.region or "none")
            for old in ("script", "rfc-language-tag"):
                properties.attrib.pop(key(old), None)


def set_direction(roots: Iterable[Element], rtl: bool) -> None:
    mode = "rl-tb" if rtl else "lr-tb"
    for root in roots:
        defaults = _defaults(root, "paragraph-properties")
        for properties in defaults:
            properties.set(_MODE, mode)
            properties.set(_ALIGN, properties.get(_ALIGN) or ("start" if rtl else "end"))
        for properties in root.iter(f"{STYLE}*"):
            is_frame = name_of(properties) in ("page-layout-properties", "table-properties")
            if properties.get(_MODE, "lr" if is_frame else "").startswith(("lr", "rl")):
                properties.set(_MODE, mode)
            if (side := properties.get(_ALIGN)) in _MIRRORED:
                properties.set(_ALIGN, _MIRRORED[side])


def _defaults(root: Element, name: str) -> list[Element]:
    """These properties of each default style that text has. They are added where missing."""
    if (styles := root.find(f"{OFFICE}styles")) is None:
        return []
    families = {each.get(f"{STYLE}family"): each for each in styles.iter(f"{STYLE}default-style")}
    found = [families[each] for each in ("paragraph", "graphic", "table-cell") if each in families]
    if not found:
        found = [
            etree.SubElement(styles, f"{STYLE}default-style", {f"{STYLE}family": family})
            for family in ("paragraph", "graphic")
        ]
    for style in found:
        if style.find(STYLE + name) is None:
            insert_in_order(style, etree.Element(STYLE + name), _ORDER)
    return [each for style in found for each in style.iterfind(STYLE + name)]
