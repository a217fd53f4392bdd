"""WebVTT subtitles."""

import html

from toolkit.documents.extraction import Context, Extraction
from toolkit.documents.formats.subtitles.sentences import extract_cues


def extract(text: str, context: Context) -> Extraction[str]:
    return extract_cues(text, True, lambda words: html.escape(words, quote=False))
