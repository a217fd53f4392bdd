"""The structure and the texts that other parsers see in locale files and SubStation subtitles."""

import re
from xml.etree import ElementTree

import pysubs2
import yaml


def read_ass(text):
    file = pysubs2.SSAFile.from_string(text)
    events = [
        e.as_dict() | ({} if e.is_comment or e.is_drawing else {"text": bool(e.plaintext.strip())})
        for e in file
    ]
    blocks = {block for e in file for block in re.findall(r"\{[^{}]*\}", e.text)}
    return (file.info, file.styles, events, blocks), [e.plaintext for e in file]


def read_yaml(text):
    """Without Rails' root key."""
    texts = []

    def shape(node):
        if isinstance(node, str):
            texts.append(node)
            return sorted(re.findall(r"%\{\w+\}", node))
        if isinstance(node, dict):
            return [(key, shape(value)) for key, value in node.items()]
        return list(map(shape, node)) if isinstance(node, list) else node

    root = yaml.safe_load(text)
    return shape(root.get("en") or root.get("de") or root), texts


def _name(element):
    return element.tag.rpartition("}")[2]


def _inline(element):
    """Inline elements may change places in their parent."""
    code = element.text if _name(element) in ("ph", "bpt", "ept", "it") else None
    return element.tag, element.attrib, code, sorted(map(_inline, element), key=repr)


def read_xliff(text):
    """A target that has content stands in its source's place."""
    texts, marks = [], {"state", "subState", "trgLang", "target-language"}

    def shape(element):
        named = {_name(child): child for child in element}
        others = [shape(child) for child in element if _name(child) != "target"]
        if "source" in named:
            target = named.get("target")
            shown = (
                target if target is not None and (target.text or len(target)) else named["source"]
            )
            texts.append("".join(shown.itertext()))
            others.append(_inline(shown)[-1])
        given = {key: value for key, value in element.items() if key not in marks}
        return element.tag, given, (element.text or "").strip(), others

    return shape(ElementTree.fromstring(text)), texts


def read_android(text):
    texts = []

    def shape(element):
        if element.tag not in ("string", "item"):
            return element.tag, element.attrib, [*map(shape, element)]
        raw = "".join(element.itertext())
        bare = re.sub(r"\\.", "x", raw)
        assert bare.count('"') % 2 == 0 and "'" not in re.sub('"[^"]*"', "", bare)
        texts.append(re.sub(r'\\u[0-9a-f]{4}|\\[nt]|\\(.)|"', r"\1", raw))
        return _inline(element), re.match("[@?].*|", raw)[0], sorted(re.findall(r"%\d\$[sd]", raw))

    return shape(ElementTree.fromstring(text)), texts
