"""Files as large as people bring them. The quick tests pass the same limits with fewer cells."""

import io
import re
import zipfile
from threading import Event

import openpyxl
import pytest
import xlsxwriter

from tests.support.documents import SHOUT, Ruled, run, word_document
from tests.support.office import (
    delimited,
    open_sheet,
    part,
    repacked,
    rows_of,
    translated,
    workbook,
)
from toolkit import InputError, StoppedError
from toolkit.documents import limits, translate_document
from toolkit.documents.formats.markup import elements


def stock(rows, columns):
    """Texts that repeat, and numbers."""
    return [
        [
            f"red door {row % 97} of room {column}" if column % 2 else row
            for column in range(columns)
        ]
        for row in range(1, rows + 1)
    ]


def written(rows, inline):
    """With shared strings, as Excel writes it, or with inline ones, as exporters do."""
    with xlsxwriter.Workbook(data := io.BytesIO(), {"constant_memory": inline}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        sheet.data_validation("A1", {"validate": "list", "source": ["kept"]})
    return data.getvalue()


def shout(rows, columns):
    return [
        tuple(c.upper() if isinstance(c, str) and n in columns else c for n, c in enumerate(row))
        for row in rows
    ]


@pytest.mark.parametrize("count", [60_000, pytest.param(400_000, marks=pytest.mark.slow)])
def test_a_long_csv(count):
    note = "a door that is red " * (400_000 // count)
    source = "".join(f"{row},{note}{row % 97}\n" for row in range(count))
    assert len(source) > 6_000_000
    assert translated(SHOUT, source.encode(), "csv").data.decode() == source.upper()


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("columns", [(), ("D",)])
def test_a_sheet_of_many_blocks_is_written_back_whole(inline, columns):
    rows = [[*row, "same", "same", "kept"] for row in stock(700, 2)]
    result = translated(SHOUT, written(rows, inline), "xlsx", columns=columns).data
    sheet = openpyxl.load_workbook(io.BytesIO(result)).active
    assert [*sheet.values] == shout(rows, [3] if columns else range(4))
    assert sheet.data_validations.dataValidation[0].formula1 == '"kept"'


def open_rows(xml, sheets=("One",)):
    """An OpenDocument spreadsheet, each of whose sheets holds this."""
    tables = "".join(f'<table:table table:name="{name}">{xml}</table:table>' for name in sheets)
    old = re.compile(b"<table:table .*</table:table>", re.DOTALL)
    return repacked(open_sheet([["a"]]), lambda _, xml: old.sub(tables.encode(), xml))


def open_row(*texts):
    cells = (f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in texts)
    return f"<table:table-row>{''.join(cells)}</table:table-row>"


@pytest.mark.parametrize("columns", [(), ("B",)])
def test_grouped_rows_of_many_blocks_keep_their_places(columns):
    def sheet(change):
        left = str if columns else change
        rows = [
            open_row(left("same"), change("same" if n % 2 else f"door {n}")) for n in range(700)
        ]
        groups = (
            f"<table:table-row-group>{''.join(rows[n : n + 9])}</table:table-row-group>{rows[n]}"
            for n in range(0, 700, 9)
        )
        xml = f"<table:table-header-rows>{rows[0]}</table:table-header-rows>{''.join(groups)}"
        return open_rows(f"{xml}{''.join(rows)}<table:named-expressions/>", ["One", "Two"])

    result = translated(SHOUT, sheet(str), "ods", columns=columns).data
    ours, right = (part(each, "content.xml") for each in (result, sheet(str.upper)))
    assert ours.partition("<office:body>")[2] == right.partition("<office:body>")[2] != ""


def test_an_open_sheet_with_much_xml_in_its_rows():
    result = translated(SHOUT, open_rows((open_row("a door") + " " * 8000) * 4000), "ods").data
    assert part(result, "content.xml").count("A DOOR") == 4000


@pytest.mark.slow
def test_a_workbook_of_60_000_rows_by_20_columns():
    rows = stock(60_000, 20)
    result = translated(SHOUT, written(rows, inline=True), "xlsx").data
    sheet = openpyxl.load_workbook(io.BytesIO(result), read_only=True).active
    assert [*sheet.values] == shout(rows, range(20))


def with_rows(xml):
    return repacked(
        workbook([["a"]]), lambda _, old: old.replace(b"</sheetData>", xml + b"</sheetData>")
    )


def test_rows_do_not_count_as_held_but_one_endless_row_does(monkeypatch):
    long = with_rows((b"<row/>" + b" " * 2000) * 16_000)  # 32 MB
    assert rows_of(translated(SHOUT, long, "xlsx").data, "xlsx")[0] == ["A"]
    monkeypatch.setattr(limits, "MAX_TABLE_XML_BYTES", 1_000_000)
    assert translated(SHOUT, with_rows(b"<row/>" * 100_000), "xlsx").data
    with pytest.raises(InputError, match="limit of 50,000 XML tags"):
        translated(SHOUT, with_rows(b"<row>" + b"<c/>" * 100_000 + b"</row>"), "xlsx")


def test_a_document_with_a_long_film():
    data, film = io.BytesIO(word_document(run("a door"))), bytes(60_000_000)
    with zipfile.ZipFile(data, "a") as file:
        file.writestr("word/media/film.mp4", film)
    with zipfile.ZipFile(io.BytesIO(translated(SHOUT, data.getvalue(), "docx").data)) as file:
        assert b"A DOOR" in file.read("word/document.xml")
        assert file.read("word/media/film.mp4") == film


def test_a_damaged_picture_is_refused_before_anything_is_translated():
    data, translator = io.BytesIO(word_document(run("a door"))), Ruled()
    with zipfile.ZipFile(data, "a") as file:
        file.writestr("word/media/a.png", b"a picture")
    with pytest.raises(InputError, match="damaged"):
        translate_document(translator, data.getvalue().replace(b"a picture", b"a mixture"), "docx")
    assert not translator.asked


def test_a_page_with_its_pictures_inside():
    page = f'<img src="data:image/png;base64,{"A" * 6_000_000}"><p>a door</p>'
    assert translated(SHOUT, page.encode(), "html").data.decode() == page.replace(
        "a door", "A DOOR"
    )


@pytest.mark.parametrize(
    ("format", "write"), [("csv", delimited), ("xlsx", workbook), ("ods", open_sheet)]
)
def test_reading_a_table_can_be_cancelled(format, write):
    (cancel := Event()).set()
    with pytest.raises(StoppedError):  # no text, so that only the reading can notice
        translate_document(Ruled(), write([[1]] * 1001), format, target="de", cancel=cancel)


def test_the_different_texts_of_a_csv_are_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_TEXTS", 2)
    assert translated(SHOUT, b"x\ty\nx\ty\n", "tsv").data == b"X\tY\nX\tY\n"
    with pytest.raises(InputError, match="limit of 2 different texts"):
        translated(SHOUT, b"x\ty\nx\tz\n", "tsv")


def test_a_long_page_is_the_same_wherever_it_is_cut(monkeypatch):
    monkeypatch.setattr(elements, "_SMALLEST_PIECE", 0)
    block = '<p title="a < b">x &amp; y < z</p><!-- <p>no --><script>a <b; "</p>"</script>\n'
    shouted = block.replace("a < b", "A &lt; B").replace("x &amp; y < z", "X &amp; Y < Z")
    for padding in range(2 * len(block)):
        page = block * 3 + " " * padding
        assert translated(SHOUT, page.encode(), "html").data.decode() == shouted * 3 + " " * padding


def test_a_deep_page_is_refused_before_the_rest_is_parsed():
    with pytest.raises(InputError, match="200 levels"):
        translated(SHOUT, b"<div>" * 100_000 + b"<![damaged]>", "html")
