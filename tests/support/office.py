"""Slides, sheets and OpenDocument files that other programs wrote, and what those see in them."""

import csv
import datetime
import io
import shutil
import subprocess
import zipfile
from collections import Counter
from functools import cache

import odf.opendocument
import openpyxl
import pptx
import pytest
from odf import draw, office, presentation, style, table, teletype, text
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from pptx.enum.text import PP_ALIGN

from tests.support.documents import Ruled, saved
from toolkit.documents import translate_document

ROWS = [
    ["name", "notes", "price", "since"],
    ["red door", 'a "fine" door, with glass', 1.5, datetime.date(2024, 3, 1)],
    ["old house", "red door", 20, datetime.date(2024, 3, 2)],
    ["red door", "first line.\nsecond line", 3, None],
]


def translated(rule, data, format, target="de", **options):
    return translate_document(Ruled(rule), data, format, target=target, **options)


def part(data, name):
    return zipfile.ZipFile(io.BytesIO(data)).read(name).decode()


def repacked(data, change):
    """`change` takes each member's name and bytes."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)), zipfile.ZIP_DEFLATED)
    return out.getvalue()


def converted(folder, files, to):
    """By LibreOffice, which says "Error" of a file that it cannot open."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    for name, data in files.items():
        (folder / name).write_bytes(data)
    profile = f"-env:UserInstallation={folder.as_uri()}/profile"
    command = ["soffice", profile, "--headless", "--convert-to", to, "--outdir", "out", *files]
    said = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    assert "Error" not in said.stdout + said.stderr
    outs = ((folder / "out" / name).with_suffix(f".{to.partition(':')[0]}") for name in files)
    return [out.read_bytes() for out in outs]


def slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Good morning"
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    for words in "The ", "old", " hou", "se is ", "near the river", ".":
        paragraph.add_run().text = words
    paragraph.runs[1].font.bold = True
    paragraph.runs[2]._r.get_or_add_rPr().set("err", "1")
    paragraph.runs[4].hyperlink.address = "https://example.org/"
    paragraph._p.get_or_add_endParaRPr()
    slide.placeholders[1].text_frame.add_paragraph().text = "Price\tApples\vThank you"
    slide.notes_slide.notes_text_frame.text = "Please speak slowly."
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_table(1, 2, 0, 0, 8_000_000, 900_000).table.cell(0, 1).text = "The door is red."
    group = shapes.add_group_shape().shapes.add_group_shape()
    box = group.shapes.add_textbox(0, 2_000_000, 4_000_000, 900_000).text_frame
    box.text, box.paragraphs[0].alignment = "The end", PP_ALIGN.LEFT
    return saved(deck)


def workbook(*sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    change(book)
    return saved(book)


def _stock():
    def change(book):
        book.active["C5"] = "=SUM(C2:C4)"
        book.active["A5"] = CellRichText("the ", TextBlock(InlineFont(b=True), "whole"), " sum")
        book.active.merge_cells("A5:B5")

    return workbook(ROWS, [["The end", True]], change=change)


def _holding(element, *children):
    for child in children:
        element.addText(child) if isinstance(child, str) else element.addElement(child)
    return element


def _sentence(document):
    bold = style.Style(name="T1", family="text")
    document.automaticstyles.addElement(_holding(bold, style.TextProperties(fontweight="bold")))
    link = text.A(href="https://example.org/", text="near the river")
    old = text.Span(stylename=bold, text="old")
    return _holding(text.P(), "The ", old, " house", text.S(), "is ", link, ".")


def _table(rows):
    def cell(value):
        if isinstance(value, str):
            lines = (text.P(text=line) for line in value.split("\n"))
            return _holding(table.TableCell(valuetype="string"), *lines)
        if isinstance(value, datetime.date):
            dated = table.TableCell(valuetype="date", datevalue=value.isoformat())
            return _holding(dated, text.P(text=f"the day {value.day}"))
        return table.TableCell(valuetype="float", value=value or 0)

    lines = (_holding(table.TableRow(), *map(cell, row)) for row in rows)
    return _holding(table.Table(name="Sheet"), table.TableColumn(numbercolumnsrepeated=4), *lines)


def _master(document):
    size = style.PageLayoutProperties(pagewidth="21cm", pageheight="16cm", margin="2cm")
    layout = _holding(style.PageLayout(name="Page"), size)
    document.automaticstyles.addElement(layout)
    document.masterstyles.addElement(
        master := style.MasterPage(name="Standard", pagelayoutname=layout)
    )
    return master


def open_text():
    document = odf.opendocument.OpenDocumentText()
    _master(document).addElement(_holding(style.Header(), text.P(text="Good morning")))
    note = _holding(
        text.Note(id="n1", noteclass="footnote"),
        text.NoteCitation(text="1"),
        _holding(text.NoteBody(), text.P(text="Please speak slowly.")),
    )
    start, end = text.BookmarkStart(name="top"), text.BookmarkEnd(name="top")
    _holding(
        document.text,
        text.H(outlinelevel=1, text="A short report"),
        _sentence(document),
        _holding(text.P(), start, "See page ", text.PageNumber(text="1"), end, " today.", note),
        _holding(text.P(), "Price", text.Tab(), "Apples", text.LineBreak(), "Thank you"),
        _holding(text.List(), _holding(text.ListItem(), text.P(text="The door is red."))),
        _holding(text.P(), _holding(office.Annotation(), text.P(text="The end"))),
        _table(ROWS),
    )
    return saved(document)


def open_slides():
    def frame(paragraph):
        box = _holding(draw.TextBox(), paragraph)
        return _holding(draw.Frame(x="1cm", y="1cm", width="15cm", height="3cm"), box)

    document = odf.opendocument.OpenDocumentPresentation()
    master = _master(document)
    notes = _holding(presentation.Notes(), frame(text.P(text="Please speak slowly.")))
    group = _holding(draw.G(), frame(text.P(text="The door is red.")))
    for shapes in [frame(_sentence(document)), notes], [group]:
        document.presentation.addElement(_holding(draw.Page(masterpagename=master), *shapes))
    return saved(document)


def open_sheet(rows=ROWS, change=lambda sheet: None):
    document = odf.opendocument.OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(sheet := _table(rows))
    change(sheet)
    return saved(document)


def delimited(rows=ROWS, **dialect):
    csv.writer(out := io.StringIO(), lineterminator="\n", **dialect).writerows(rows)
    return out.getvalue().encode()


_WRITERS = {
    "pptx": slides,
    "xlsx": _stock,
    "odt": open_text,
    "odp": open_slides,
    "ods": open_sheet,
    "csv": delimited,
    "tsv": lambda: delimited(delimiter="\t"),
}
FORMATS = [*_WRITERS]


@cache
def sample(format):
    return _WRITERS[format]()


def reading(data, format):
    """A file's structure, and its texts."""
    if format in ("csv", "tsv"):
        rows = rows_of(data, format)
        cells = [cell for row in rows for cell in row]
        numbers = [cell for cell in cells if not any(map(str.isalpha, cell))]
        formulas = [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
        return ([*map(len, rows)], numbers, formulas, data.count(b"\n")), cells
    return {"pptx": _slides, "xlsx": _cells}.get(format, _open_document)(data)


def rows_of(data, format):
    if format == "xlsx":
        return [list(row) for row in openpyxl.load_workbook(io.BytesIO(data)).active.values]
    if format == "ods":
        rows = odf.opendocument.load(io.BytesIO(data)).getElementsByType(table.TableRow)
        return [
            ["\n".join(map(teletype.extractText, cell.childNodes)) for cell in row.childNodes]
            for row in rows
        ]
    lines = io.StringIO(data.decode("utf-8-sig"), newline="")
    return [*csv.reader(lines, delimiter="\t" if format == "tsv" else ",")]


def _slides(data):
    texts = []

    def paragraph(each):
        texts.append(each.text)
        looks = {(run.font.bold, run.hyperlink.address) for run in each.runs}
        ends = each._p.xpath("a:br | a:endParaRPr/following-sibling::*")
        return looks, each.alignment, each.level, each.text.count("\t"), len(ends)

    def frame(each):
        return [*map(paragraph, each.paragraphs)]

    def shape(each):
        inner = [*map(shape, getattr(each, "shapes", ()))]
        inner += [frame(each.text_frame)] if each.has_text_frame else []
        if getattr(each, "has_table", False):
            inner += [frame(cell.text_frame) for cell in each.table.iter_cells()]
        return each.shape_id, each.name, each.left, each.top, inner

    deck = pptx.Presentation(io.BytesIO(data))
    pages = [*deck.slides, *(each.notes_slide for each in deck.slides if each.has_notes_slide)]
    return [[*map(shape, page.shapes)] for page in pages], texts


def _cells(data):
    texts = []

    def shape(cell):
        if cell.data_type != "s":
            return cell.data_type, cell.value, cell.number_format
        texts.append(str(cell.value))
        blocks = cell.value if isinstance(cell.value, CellRichText) else ()
        return str(cell.value).count("\n"), any(getattr(b, "font", 0) and b.font.b for b in blocks)

    book = openpyxl.load_workbook(io.BytesIO(data), rich_text=True)
    return [
        (sheet.title, str(sheet.merged_cells), [[*map(shape, row)] for row in sheet.rows])
        for sheet in book
    ], texts


def _open_document(data):
    """Inline elements may change places in their paragraph, so they are counted."""
    texts = []

    def inside(node):
        for child in node.childNodes:
            yield from (child, *inside(child)) if child.nodeType == child.ELEMENT_NODE else ()

    def shape(node):
        tags = Counter(
            (each.tagName, *sorted(each.attributes.items()))
            for each in inside(node)
            if each.tagName not in ("text:s", "text:span", "text:soft-page-break")
        )
        texts.extend([teletype.extractText(node)] * (node.tagName in ("text:p", "text:h")))
        return tags

    document = odf.opendocument.load(io.BytesIO(data))
    roots = document.body, document.masterstyles
    blocks = [e for root in roots for e in inside(root) if e.tagName in ("text:p", "text:h")]
    return [*map(shape, (*roots, *blocks))], texts
