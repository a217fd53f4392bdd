"""OpenDocument's spreadsheets. A cell is a formula only if it has that attribute."""

from collections.abc import Iterator
from copy import deepcopy

from lxml import etree
from lxml.etree import _Element as Element

from toolkit.documents.extraction import Context, Extraction
from toolkit.documents.formats.office.opendocument.names import OFFICE, TABLE, TEXT
from toolkit.documents.formats.office.opendocument.package import Package
from toolkit.documents.formats.tables.cells import Cell, chosen
from toolkit.documents.formats.tables.formulas import Dependencies
from toolkit.documents.limits import MAX_XML_BYTES, check_size

_REPEATS = f"{TABLE}number-columns-repeated"
_TEXTS = etree.XPath(".//text() | .//*[local-name() = 's']")
_FORMULAS = ("formula", "expression", "condition", "value")  # attributes


def extract(data: bytes, context: Context) -> Extraction[bytes]:
    package = Package(data, "ods", context)
    root = package.roots["content.xml"]
    sheets = root.findall(f"{OFFICE}body/{OFFICE}spreadsheet/{TABLE}table")
    if context.choices.columns:
        _write_out_repeats(root)
    cells = chosen([[*_cells(sheet)] for sheet in sheets], context.choices.columns)
    for cell in _dependencies(root, context).free(cells):
        for paragraph in cell.source.iterfind(f"{TEXT}p"):
            package.spans["content.xml"].read(paragraph, cell.place)
    return package.extraction()


def _count(element: Element, name: str = _REPEATS) -> int:
    count = element.get(name, "")
    return int(count) if count.isdecimal() and len(count) < 9 else 1


def _is_string(cell: Element) -> bool:
    stated = {f"{TABLE}formula", f"{OFFICE}string-value"}.intersection(cell.keys())
    is_string = cell.get(f"{OFFICE}value-type", "string") == "string"
    return is_string and not stated and cell.find(f"{TEXT}p") is not None


def _text(cell: Element) -> str:
    lines = (_TEXTS(paragraph) for paragraph in cell.iterfind(f"{TEXT}p"))
    return "\n".join("".join(p if isinstance(p, str) else " " for p in line) for line in lines)


def _cells(sheet: Element) -> Iterator[Cell[Element]]:
    name, row = sheet.get(f"{TABLE}name", ""), 0
    for line in sheet.iter(f"{TABLE}table-row"):
        column = 0
        for cell in line.iterchildren(f"{TABLE}table-cell", f"{TABLE}covered-table-cell"):
            if _is_string(cell):
                yield Cell(name, row, column, _text(cell), cell)
            column += _count(cell)
        row += _count(line, f"{TABLE}number-rows-repeated")


def _size(element: Element) -> int:
    """Roughly, as it is written."""
    return len(f"{element.tag}{element.items()}{element.text}{element.tail}")


def _write_out_repeats(root: Element) -> None:
    """One element stands for equal cells side by side, of which only some may be chosen."""
    cells = [each for each in root.iter(f"{TABLE}table-cell") if _count(each) > 1]
    cells = [*filter(_is_string, cells)]
    size = sum(_count(cell) * sum(map(_size, cell.iter("*"))) for cell in cells)
    check_size(size, MAX_XML_BYTES, "its XML, with repeated cells written out,")
    for cell in cells:
        count = _count(cell)
        del cell.attrib[_REPEATS]
        for _ in range(count - 1):
            cell.addnext(deepcopy(cell))


def _dependencies(root: Element, context: Context) -> Dependencies:
    found = Dependencies(context)
    for element in root.iter("*"):
        for key, value in element.items():
            name = key.rpartition("}")[2]
            if name == "source-field-name" or key == f"{TABLE}value":  # a pivot's, or a filter's
                found.name([value])
            elif "is-in-list" in value and name == "condition":
                found.choices(value, "the workbook")
            elif name in _FORMULAS and key != f"{OFFICE}value":
                sheet = next(element.iterancestors(f"{TABLE}table"), root)
                found.formula(value, sheet.get(f"{TABLE}name", "the workbook"))
    return found
