"""WebVTT subtitles."""

import html

from toolkit.documents.formats.subtitles.sentences import translate_cues
from toolkit.documents.translating import Job


def rewrite(text: str, job: Job) -> str:
    return translate_cues(text, job, True, lambda words: html.escape(words, quote=False))
