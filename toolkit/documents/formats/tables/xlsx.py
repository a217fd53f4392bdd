"""Excel's workbooks. A translation is stored as a string, which is never read as a formula."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from toolkit.documents.direction import turn_of
from toolkit.documents.extraction import Context, Extraction, Translations
from toolkit.documents.formats.office.openxml import EscapingRuns, Package, insert_in_order
from toolkit.documents.formats.office.runs import name_of, prefix_of
from toolkit.documents.formats.tables.cells import Cell, chosen, column_at
from toolkit.documents.formats.tables.formulas import Dependencies
from toolkit.documents.segments import Part

_MAIN = r"\.(?:spreadsheetml|ms-excel)\.[\w.]{1,40}\.main\+xml"
_ADDRESS = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_FORMULAS = [f"{{*}}{name}" for name in ("f", "formula", "definedName", "calculatedColumnFormula")]
_WORKBOOK_ORDER = (
    "fileVersion fileSharing workbookPr AlternateContent revisionPtr workbookProtection bookViews "
    "sheets functionGroups externalReferences definedNames calcPr"
)


class _Stored(NamedTuple):
    element: Element
    string: Element  # inside it, or shared with other cells


_Cell = Cell[_Stored]


class _CellRuns(EscapingRuns):
    dropped = ("rPh",)  # how the old words are spoken

    def write(self, paragraph: Element, parts: list[Part]) -> None:
        super().write(paragraph, parts)
        runs = paragraph.findall("{*}r")
        if len(runs) == 1 and len(runs[0]) == 1:
            paragraph.replace(runs[0], runs[0][0])
        paragraph.extend(paragraph.findall("{*}phoneticPr"))


def extract(data: bytes, context: Context) -> Extraction[bytes]:
    package, runs = Package(data, "an Excel workbook", ".xlsx", _MAIN), _CellRuns()
    workbook = package.open([package.main])[package.main]
    parts = _sheet_parts(package, workbook)
    roots = package.open(parts.values())
    sheets = {sheet: roots[part] for sheet, part in parts.items()}
    tables = package.open(package.related(package.main, "sharedStrings").values()).values()
    shared = [string for table in tables for string in table.iterfind("{*}si")]
    strings = {str(n): (string, _text(string)) for n, string in enumerate(shared)}
    cells = [[*_cells(name, root, strings, package)] for name, root in sheets.items()]
    free = chosen(cells, context.choices.columns)
    free = _outside_table_names(free, package, parts, context)
    free = _dependencies(package, {"the workbook": workbook, **sheets}, context).free(free)

    others = {cell for sheet in cells for cell in sheet}.difference(free)
    copies = _copy_strings(free, {cell.source.string for cell in others}, shared)
    firsts: dict[Element, _Cell] = {}
    for cell in free:
        firsts.setdefault(cell.source.string, cell)
    for string, cell in firsts.items():
        runs.read(copies.get(string, string), cell.place)

    def apply(translations: Translations) -> bytes:
        if not (changes := runs.changes(translations)):
            return bytes(data)
        for string, translation in changes.items():
            runs.write(string, translation)
        for table in tables:
            if table.get("uniqueCount"):
                table.set("uniqueCount", str(len(shared)))
        if any(root.find(".//{*}c/{*}f") is not None for root in sheets.values()):
            _child(workbook, "calcPr", _WORKBOOK_ORDER).set("fullCalcOnLoad", "1")
        turn = None if context.choices.columns else turn_of(runs.paragraphs, context)
        turned = [*sheets.values()] if turn and turn.reverses else []
        for root in turned:
            _set_direction(root, bool(turn and turn.to_rtl))
        moved = [cell.source.element for cell in free if cell.source.string in copies]
        return package.saved([workbook, *changes, *copies.values(), *moved, *turned])

    return Extraction([*runs.paragraphs], apply)


def _sheet_parts(package: Package, workbook: Element) -> dict[str, str]:
    parts = package.related(package.main, "worksheet")
    return {
        sheet.get("name", ""): parts[value]
        for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in parts
    }


def _text(string: Element) -> str:
    texts = (*string.iterfind("{*}t"), *string.iterfind("{*}r/{*}t"))
    return "".join(each.text or "" for each in texts)


def _cells(
    sheet: str, root: Element, strings: dict[str, tuple[Element, str]], package: Package
) -> Iterator[_Cell]:
    """Those that hold a string. One that states no address follows the last."""
    row = -1
    for line in root.iterfind("{*}sheetData/{*}row"):
        stated = _ADDRESS.fullmatch(f"A{line.get('r')}")
        row, column = int(stated[2]) - 1 if stated else row + 1, -1
        for cell in line.iterchildren("{*}c"):
            stated = _ADDRESS.fullmatch(cell.get("r", ""))
            column = column_at(stated[1]) if stated else column + 1
            if cell.get("t") not in ("s", "inlineStr") or cell.find("{*}f") is not None:
                continue
            if (string := cell.find("{*}is")) is not None:
                yield Cell(sheet, row, column, _text(string), _Stored(cell, string))
            elif cell.get("t") == "s" and (index := cell.findtext("{*}v", "").strip()):
                if index not in strings:
                    raise package.damaged(f"a cell of {sheet} has a string that is missing")
                yield Cell(sheet, row, column, strings[index][1], _Stored(cell, strings[index][0]))


def _copy_strings(
    cells: list[_Cell], needed: set[Element], shared: list[Element]
) -> dict[Element, Element]:
    """Where other cells need a shared string as it is, these get a copy of it."""
    indices: dict[Element, int] = {}
    for element, string in (cell.source for cell in cells if cell.source.string in needed):
        if string not in indices:
            indices[string] = len(shared)
            shared.append(deepcopy(string))
            shared[-2].addnext(shared[-1])
        for value in element.iterfind("{*}v"):
            value.text = str(indices[string])
    return {string: shared[index] for string, index in indices.items()}


def _outside_table_names(
    cells: list[_Cell],
    package: Package,
    parts: dict[str, str],
    context: Context,
) -> list[_Cell]:
    """Excel calls a file damaged if a table's header or total's label differs from its cell."""
    names: dict[tuple[str, int, int], str | None] = {}
    for sheet, part in parts.items():
        for table in package.open(package.related(part, "table").values()).values():
            corners = _ADDRESS.findall(table.get("ref", ""))
            counts = table.get("headerRowCount", "1"), table.get("totalsRowCount", "0")
            for (_, row), count in zip(corners, counts, strict=False):
                columns = range(column_at(corners[0][0]), column_at(corners[-1][0]) + 1)
                if count != "0":
                    names |= {(sheet, int(row) - 1, n): table.get("displayName") for n in columns}
    for cell in cells:
        if name := names.get((cell.sheet, cell.row, cell.column)):
            message = (
                f"the headers and totals of table {name} are kept, since they name its columns"
            )
            context.warn(cell.sheet, "formula", message)
    return [cell for cell in cells if (cell.sheet, cell.row, cell.column) not in names]


def _dependencies(package: Package, roots: dict[str, Element], context: Context) -> Dependencies:
    found = Dependencies(context)
    others = package.open(package.of_type(r"spreadsheetml\.(?:table|pivotCacheDefinition)"))
    places: Iterable[tuple[str, Element]] = (("the workbook", root) for root in others.values())
    for sheet, root in (*roots.items(), *places):
        for formula in root.iter(*_FORMULAS):
            found.formula(formula.text or "", sheet)
        for rule in root.iter("{*}dataValidation"):
            add = found.choices if rule.get("type") == "list" else found.formula
            add("".join(map(str, rule.itertext())), sheet)
        for each in root.iter("{*}filter", "{*}customFilter", "{*}cacheField"):
            found.name([each.get("name" if name_of(each) == "cacheField" else "val", "")])
    return found


def _child(parent: Element, name: str, order: str) -> Element:
    if (found := parent.find(prefix_of(parent) + name)) is not None:
        return found
    return insert_in_order(parent, etree.Element(prefix_of(parent) + name), order)


def _set_direction(sheet: Element, rtl: bool) -> None:
    views = _child(sheet, "sheetViews", "sheetPr dimension sheetViews")
    _child(views, "sheetView", "sheetView")
    for view in views.iterfind("{*}sheetView"):
        view.set("workbookViewId", view.get("workbookViewId", "0"))
        view.set("rightToLeft", str(int(rtl)))
