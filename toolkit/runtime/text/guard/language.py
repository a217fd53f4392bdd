"""Notice text that is not in the source's language, or that the model cannot read."""

from toolkit.runtime.languages.detection import doubt_language, is_in
from toolkit.runtime.results import Notice
from toolkit.runtime.text.template import Template

UNREADABLE = Notice("language", "the model lacks this text's letters, so it is left as it was")


class LanguageWatch:
    """Sees a text's sentences in order. A run in one wrong language is reported at its first."""

    def __init__(self, source: str | None) -> None:
        self._source = source
        self._run: set[Notice] = set()

    def doubt(self, sentence: Template, unchanged: bool) -> Notice | None:
        text = sentence.prose
        doubt = doubt_language(text, self._source, unchanged)
        if doubt is None and unchanged and is_unreadable(sentence):
            doubt = UNREADABLE
        if doubt and doubt not in self._run:
            self._run.add(doubt)
            return doubt
        if not doubt and self._run and is_in(text, self._source):
            self._run.clear()
        return None


def is_unreadable(sentence: Template) -> bool:
    """Whether most of its letters are in words that the vocabulary lacks."""
    lacked = "".join(
        c for span in sentence.spans if span.unknown for c in span.source if c.isalpha()
    )
    # One letter of an alphabet is a symbol, such as π.
    return len(lacked.encode()) > 2 and len(lacked) > sum(map(str.isalpha, sentence.text))
