"""Keep the texts that a workbook's formulas, validations and filters depend on."""

import re
from collections.abc import Iterable

from toolkit.documents.extraction import Context
from toolkit.documents.formats.tables.cells import Cell, Source, folded

_STRING = re.compile(r'"((?:[^"]++|"")*+)"')
_READS_TEXT = re.compile(
    r"\b(?:[VHX]?LOOKUP|X?MATCH|\w+IFS?|FILTER|SWITCH|EXACT|FIND|SEARCH|LEFT|RIGHT|MID|SUBSTITUTE"
    r"|TEXT(?:BEFORE|AFTER|SPLIT)|INDIRECT|D(?:SUM|GET|COUNTA?|AVERAGE|MIN|MAX)|SUMPRODUCT)\(",
    re.IGNORECASE,
)


class Dependencies:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._named: set[str] = set()
        self._doubts: dict[str, None] = {}

    def name(self, texts: Iterable[str]) -> None:
        self._named.update(map(folded, texts))

    def formula(self, formula: str, sheet: str) -> None:
        """A criterion such as "<>Done" names its text too."""
        self.name(each.replace('""', '"').lstrip("<>=") for each in _STRING.findall(formula))
        if _READS_TEXT.search(formula):
            self._doubts[sheet] = None

    def choices(self, formula: str, sheet: str) -> None:
        """A validation's list. One in cells is translated as the cells that take from it are."""
        self.name(each for listed in _STRING.findall(formula) for each in listed.split(","))
        if '"' not in formula and self._context.choices.columns:
            self._doubts[sheet] = None

    def free(self, cells: list[Cell[Source]]) -> list[Cell[Source]]:
        """Those that may change. It warns once of each text that may not."""
        kept = {cell.text: cell for cell in reversed(cells) if folded(cell.text) in self._named}
        for cell in sorted(kept.values(), key=lambda cell: (cell.sheet, cell.row, cell.column)):
            message = f"{cell.text!r} is kept, since a formula, list or filter names it"
            self._context.warn(cell.place, "formula", message)
        free = [cell for cell in cells if cell.text not in kept]
        for sheet in self._doubts if free else ():
            message = "formulas or lists here look up or compare text, so check their results"
            self._context.warn(sheet, "formula", message)
        return free
