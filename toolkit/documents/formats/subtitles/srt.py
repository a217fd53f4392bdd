"""SubRip subtitles."""

import re

from toolkit.documents.formats.subtitles.sentences import translate_cues
from toolkit.documents.translating import Job


def rewrite(text: str, job: Job) -> str:
    return translate_cues(text, job, False, _escape)


def _escape(text: str) -> str:
    """SRT has no escapes, so what would be markup gets a look-alike."""
    return re.sub(r"<(?=[\w/])", "‹", text.replace("-->", "→")).replace("{\\", "(\\")
