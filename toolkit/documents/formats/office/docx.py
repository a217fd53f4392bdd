"""Word documents. Parts with nothing to translate keep their bytes."""

import re
from pathlib import PurePosixPath

from toolkit.documents.direction import turn_of
from toolkit.documents.extraction import Context, Extraction, Translations
from toolkit.documents.formats.archive import Archive
from toolkit.documents.formats.office.direction import Direction
from toolkit.documents.formats.office.runs import Paragraphs
from toolkit.documents.segments import Segment
from toolkit.runtime.errors import InputError

_TEXT_PART = re.compile(
    r"application/vnd\.(?:openxmlformats-officedocument\.wordprocessingml|ms-word)\."
    r"(?:(?P<main>.*\.main)|header|footer|footnotes|endnotes|comments)\+xml"
)
_STYLE_PARTS = ("word/styles.xml", "word/numbering.xml")


def extract(data: bytes, context: Context) -> Extraction[bytes]:
    archive = Archive(data, "a Word document", ".docx")
    names = _text_parts(archive)
    archive.check_xml_size(names)
    roots = {name: archive.parse(name) for name in names}
    found = {}
    for name, root in roots.items():
        paragraphs = Paragraphs(root)
        for number, paragraph in enumerate(paragraphs.all, 1):
            place = f"{PurePosixPath(name).stem}, paragraph {number}"
            found[Segment(paragraphs.read(paragraph), place)] = name, paragraphs, paragraph

    def apply(translations: Translations) -> bytes:
        turn, touched = turn_of(found, context), []
        for segment, (name, paragraphs, paragraph) in found.items():
            if is_new := (parts := translations[segment]) is not segment.parts:
                paragraphs.write(paragraph, parts)
            if is_new or (turn and turn.reverses):
                touched.append((name, paragraph))
        changed = {name: roots[name] for name, _ in touched}
        if turn:  # only now, since a paragraph may hold others
            for name, paragraph in touched:
                Direction(roots[name], turn.to_rtl).set_paragraph(paragraph)
        if turn and turn.reverses:
            for root in changed.values():
                Direction(root, turn.to_rtl).set_layout()
        if turn and turn.reverses and turn.from_rtl:
            for name in archive.parts.keys() & _STYLE_PARTS:
                changed[name] = archive.parse(name)
                Direction(changed[name], False).clear_styles()
        return archive.packed(changed) if changed else bytes(data)

    return Extraction([*found], apply)


def _text_parts(archive: Archive) -> list[str]:
    """The body first. Names in a package ignore case."""
    stored = {f"/{name.lower()}": name for name in archive.parts}
    main, others = [], []
    for entry in archive.parse("[Content_Types].xml"):
        if kind := _TEXT_PART.fullmatch(entry.get("ContentType") or ""):
            name = entry.get("PartName", "/word/document.xml")  # with none, it is a default
            if kind["main"]:
                main.append(stored.get(name.lower(), name.lstrip("/")))
            elif name.lower() in stored:
                others.append(stored[name.lower()])
    if not main:
        raise InputError("the file is not a Word document. It may be a spreadsheet, or slides.")
    return list(dict.fromkeys(main + others))
