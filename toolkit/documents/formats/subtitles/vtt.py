"""WebVTT subtitles."""

import html

from toolkit.documents.extraction import Context, Extraction
from toolkit.documents.formats.subtitles.blocks import TIMES, read_cues
from toolkit.documents.formats.subtitles.sentences import Dialect, extract_cues


def extract(text: str, context: Context) -> Extraction[str]:
    dialect = Dialect(lambda words: html.escape(words, quote=False), TIMES)
    return extract_cues(text, read_cues(text, True), dialect, context)
