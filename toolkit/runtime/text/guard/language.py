"""Notice text that is in the wrong language, on either side, or that the model cannot read."""

import re

from toolkit.runtime.languages import naming
from toolkit.runtime.languages.detection import chance_of, doubt_language, is_in
from toolkit.runtime.results import Notice
from toolkit.runtime.text.guard.figures import Languages
from toolkit.runtime.text.template import Template

UNREADABLE = Notice("language", "the model lacks this text's letters, so it is left as it was")

# Any script that has no spaces counts a character as a word.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u9fff]|(?<![\w/.=-])[^\W\d_]+(?:['’][a-z]+)?(?![\w/=]|\.\w)"
)
_FEWEST_COPIED, _FEWEST_OTHER = 3, 5  # words, to judge by
_LIKELY, _SURE, _MOSTLY = 0.5, 0.9, 0.75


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


def is_untranslated(source: str, output: str, languages: Languages) -> bool:
    """Whether a translation is in the source's language, but for its names, code and figures.

    The detector errs on a few words, so it must be sure, unless most of them are the source's own.
    """
    if not (languages[0] and languages[1]):
        return False
    words = _plain_words(output)
    if len(words) < _FEWEST_COPIED:
        return False
    chance = chance_of(" ".join(words), languages[0])
    if chance is not None and chance < _LIKELY:
        return False
    sure = len(words) >= _FEWEST_OTHER and (chance or 0) > _SURE
    return (sure or is_copied(source, output)) and not naming.are_akin(languages[0], languages[1])


def is_copied(source: str, output: str) -> bool:
    words, given = _plain_words(output), {*_WORD.findall(source.lower())}
    return sum(word in given for word in words) >= _MOSTLY * len(words)


def _plain_words(text: str) -> list[str]:
    """In lower case, and none if most are names."""
    words = _WORD.findall(text)
    plain = [word for word in words[1:] if word == "I" or not word[0].isupper()]
    return [word.lower() for word in words[:1] + plain] if 2 * len(plain) + 2 >= len(words) else []


def is_unreadable(sentence: Template) -> bool:
    """Whether most of its letters are in words that the vocabulary lacks."""
    lacked = "".join(
        c for span in sentence.spans if span.unknown for c in span.source if c.isalpha()
    )
    # One letter of an alphabet is a symbol, such as π.
    return len(lacked.encode()) > 2 and len(lacked) > sum(map(str.isalpha, sentence.text))
