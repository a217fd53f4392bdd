"""WebVTT subtitles."""

import html

from toolkit.documents.job import Job
from toolkit.documents.subtitles import translate_cues


def rewrite(text: str, job: Job) -> str:
    return translate_cues(text, job, True, lambda words: html.escape(words, quote=False))
