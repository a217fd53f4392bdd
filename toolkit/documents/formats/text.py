"""Plain text: a line for each line."""

from toolkit.documents.extraction import Context, Extraction
from toolkit.documents.segments import Segment, text_of


def extract(text: str, context: Context) -> Extraction[str]:
    lines = [Segment([line], f"line {n}", plain=True) for n, line in enumerate(text.split("\n"), 1)]
    return Extraction(lines, lambda done: "\n".join(text_of(done[line]) for line in lines))
