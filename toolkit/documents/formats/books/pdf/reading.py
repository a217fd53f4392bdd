"""Read the words of each page with PDFium, or say why there are none."""

import ctypes
import math
import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby

import pypdfium2 as pdfium
from pypdfium2 import raw

from toolkit.documents import limits
from toolkit.documents.extraction import Context
from toolkit.documents.formats.books.pdf.lines import Line, lines_of
from toolkit.runtime.errors import InputError

_PDFIUM = threading.Lock()  # it is not safe on two threads, even with two documents
_MAY_COPY = 1 << 4  # among the permissions
_WORD = re.compile(r"[^\s\x02]+\x02?|\x02")  # PDFium puts \x02 for a hyphen and its line's end
_SIGNS = {2: "-", 0xAD: "-", 0xF0B7: "•", 0xF0A7: "•"}  # the last two are Word's bullets
_UNPRINTED = re.compile("[\0-\x1f\x7f-\x9f\xad\ufffe\uffff]")
_LIGATURES = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")  # with Arabic's shaped letters
_STAMP_CHARACTERS = 80  # a scanner or an archive may add so much text to a picture of a page
_NEEDS_OCR = "Run OCR on the file first."


def read_pages(data: bytes, context: Context) -> list[list[Line]]:
    if b"%PDF-" not in data[:1024]:
        raise InputError("the file is damaged, or is not a PDF: it does not start with %PDF")
    if b"%%EOF" not in data.rstrip(b"\0")[-4096:]:  # PDFium might read a part, and not say so
        raise InputError("the PDF is damaged: its end is missing")
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(bytes(data))) as document:
            pages, scans = _read(document)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("the PDF is encrypted. Save it with no password.") from error
        raise InputError(f"the PDF is damaged: {error}") from error
    if not any(pages):
        raise InputError(f"the PDF has no text, so it may be a scan. {_NEEDS_OCR}")
    for _, run in groupby(enumerate(scans), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        place = f"pages {first} to {rest[-1]}" if rest else f"page {first}"
        context.warn(place, "scan", f"a scan or a picture cannot be translated. {_NEEDS_OCR}")
    return pages


def _read(document: pdfium.PdfDocument) -> tuple[list[list[Line]], list[int]]:
    """Each page's lines, and the numbers of the scanned pages."""
    if not raw.FPDF_GetDocPermissions(document) & _MAY_COPY:
        raise InputError("the PDF is encrypted, and forbids copying. Save it with no password.")
    if len(document) > limits.MAX_MEMBERS:
        raise InputError(f"the file is over the limit of {limits.MAX_MEMBERS:,} pages. Split it.")
    pages, scans, characters = [], [], 0
    for index in range(len(document)):
        with closing(document[index]) as page, closing(page.get_textpage()) as text:
            characters += (count := text.count_chars())
            limits.check_size(characters, limits.MAX_XML_BYTES, "its text")
            pages.append(lines_of(list(_words(text.raw, count))))
            if count < _STAMP_CHARACTERS and _is_picture(page, bool(pages[-1])):
                scans.append(index + 1)
    return pages, scans


def _is_picture(page: pdfium.PdfPage, has_text: bool) -> bool:
    images = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return area > (math.prod(page.get_size()) / 2 if has_text else 0)


def _words(page: raw.FPDF_TEXTPAGE, count: int) -> Iterator[Line]:
    codes = (raw.FPDFText_GetUnicode(page, index) for index in range(count))
    characters = "".join(chr(code if code < 0x110000 else 0) for code in codes)
    box, matrix, x, y = raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    for word in _WORD.finditer(characters):
        if not (text := _cleaned(word[0])):
            continue
        middle = (word.start() + word.end() - 1) // 2  # either end may be a footnote's number
        raw.FPDFText_GetMatrix(page, middle, matrix)
        raw.FPDFText_GetCharOrigin(page, middle, x, y)
        angle = math.atan2(matrix.b, matrix.a)
        cos, sin = math.cos(angle), math.sin(angle)
        ends = []
        for index in (word.start(), word.end() - 1):
            raw.FPDFText_GetLooseCharBox(page, index, box)
            ends += [box.left * cos + box.bottom * sin, box.right * cos + box.top * sin]
        size = abs(raw.FPDFText_GetFontSize(page, middle)) * math.hypot(matrix.c, matrix.d)
        size = round(size, 1) if size > 2 else 10  # a bitmap font states no real size
        down = x.value * sin - y.value * cos
        if math.isfinite(sum(ends) + down + size):
            yield Line(text, min(ends), max(ends), down, size, 15 * round(math.degrees(angle) / 15))


def _cleaned(word: str) -> str:
    """A soft hyphen shows only at a line's end."""
    if word.isascii() and word.isprintable():
        return word
    word = _UNPRINTED.sub("", word[:-1] + word[-1].translate(_SIGNS))
    word = _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), word)
    return word.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
