"""SubRip subtitles."""

import re

from toolkit.documents.extraction import Context, Extraction
from toolkit.documents.formats.subtitles.blocks import TIMES, read_cues
from toolkit.documents.formats.subtitles.sentences import Dialect, extract_cues


def extract(text: str, context: Context) -> Extraction[str]:
    return extract_cues(text, read_cues(text, False), Dialect(_escape, TIMES), context)


def _escape(text: str) -> str:
    """SRT has no escapes, so what would be markup gets a look-alike. <3 is a heart."""
    return re.sub(r"<(?=[\w/])(?!3)", "‹", text.replace("-->", "→")).replace("{\\", "(\\")
