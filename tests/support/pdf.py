"""PDFs that are small as files, and large to PDFium."""

import zlib

SENTENCE = "The house is small."
TEXT = f"BT /F 12 Tf 50 700 Td ({SENTENCE}) Tj ET\n".encode()
PATH = b"1 1 m 2 2 l S\n"
NESTED = b"/X0 Do\n"  # draws 20**7 forms, each of which draws the next


def pdf(*pages):
    """A page is its content. Equal pages share one stream. PDFium makes the index of objects."""
    forms = " ".join(f"/X{n} {10 + n} 0 R" for n in range(8))
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    resources = f"/Resources<</Font<</F {font}>>/XObject<<{forms}>>>>"
    streams = {content: 20 + n for n, content in enumerate(dict.fromkeys(pages))}
    numbers = range(20 + len(streams), 20 + len(streams) + len(pages))
    kids = " ".join(f"{number} 0 R" for number in numbers)

    def stream(content, keys=""):
        packed = zlib.compress(content)
        head = f"<<{keys}/Length {len(packed)}/Filter/FlateDecode>>stream\n"
        return head.encode() + packed + b"\nendstream"

    objects = {
        1: b"<</Type/Catalog/Pages 2 0 R>>",
        2: f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]{resources}>>".encode(),
    }
    for n in range(8):
        content = f"/X{n + 1} Do\n".encode() * 20 if n < 7 else PATH
        objects[10 + n] = stream(content, f"/Subtype/Form/BBox[0 0 9 9]{resources}")
    objects |= {number: stream(content) for content, number in streams.items()}
    for number, content in zip(numbers, pages, strict=True):
        page = f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {streams[content]} 0 R>>"
        objects[number] = page.encode()
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % item for item in objects.items())
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"
