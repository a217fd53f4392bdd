"""Spell around the characters that a vocabulary lacks, where the model can do without them."""

import regex

from toolkit.runtime.languages import naming
from toolkit.runtime.text.scripts import ALPHABETS
from toolkit.runtime.tokenizer import Tokenizer

_PLAIN = {'"': "“”„‟«»", "'": "‘’‚‛ʼ‹›", "-": "‐‑‒–−", " - ": "—―"}
# Apostrophes and hyphens inside words are not among these, since each language has its own.
_KINDS_OF_SIGN = (
    regex.compile(r'["“”„‟«»]'),
    regex.compile(r"(?<!\p{L})['‘’‚‛‹›]|['‘’‚‛‹›](?!\p{L})"),
    regex.compile(r"[—―]|(?<!\p{L})[-‒–−]|[-‒–−](?!\p{L})"),
)
# English as it is typed in a chat. Models leave that in English, or read "dont" as "do".
_HASTY = regex.compile(
    r"(?<![^\s(\"])(?:(?P<stem>(?i:do|does|did|is|are|was|were|has|have|had|[cw]ould|should)n)t"
    r"|(?<!\b(?:h[ie][sr]|their|its|the|is|was) )(?P<stem>[cC]an|[wW]on)t(?= \p{L})"
    r"|(?P<stem>(?i:you|they))[rv]e|(?P<stem>(?i:that|what))s|(?P<stem>[iI])(?:m|ve)(?= \p{L})"
    r"|i(?=['’][a-z]| (?!(?:is|in|of|and|or|to|for|from|by|as|at|on|with|has)\b)[a-z]{2}))\b"
)
_WORD = regex.compile(r"\p{L}+")


class SourceSpelling:
    """Curly quotes and dashes are shown in their plain forms, and the source language's own
    capitals in lower case, if the vocabulary lacks them.
    """

    def __init__(self, tokenizer: Tokenizer, language: str | None) -> None:
        self._tokenizer, lacks = tokenizer, tokenizer.lacks
        self._signs = {
            ord(sign): plain
            for plain, signs in _PLAIN.items()
            for sign in signs
            if lacks(sign) and not lacks(plain)
        }
        code = naming.quick_identity(language) if language else ""
        letters = ALPHABETS.get(code, "")
        capitals = {small.upper(): small for small in letters if len(small.upper()) == 1}
        self._capitals = {ord(c): s for c, s in capitals.items() if lacks(c) and not lacks(s)}
        self._english = code == "en"
        self._in_place = {sign: plain.strip() for sign, plain in self._signs.items()}

    def unknown(self, text: str) -> list[tuple[int, int]]:
        """The ranges of a text that cannot be shown to the model in any form."""
        if not text.isascii():
            text = text.translate(self._in_place)
            for word in self.words_to_lower(text):
                if word[0].isupper() or self._is_common(word[0].lower()):  # a name stays as it is
                    text = text[: word.start()] + word[0].lower() + text[word.end() :]
        return self._tokenizer.unknown_spans(text)

    def with_plain_signs(self, text: str) -> str:
        return text if text.isascii() else text.translate(self._signs)

    def spelled_out(self, text: str) -> str:
        return _HASTY.sub(_in_full, text) if self._english else text

    def words_to_lower(self, text: str) -> list[regex.Match[str]]:
        if text.isascii() or text.translate(self._capitals) == text:
            return []
        return [w for w in _WORD.finditer(text) if w[0].translate(self._capitals) != w[0]]

    def restored(self, source: str, output: str) -> list[str]:
        """The output's characters. Where it has as many signs of a kind as the source, they are the
        source's again. So are the capitals of a name that it has copied, and of its first word.
        """
        letters = list(output)
        if source.isascii():
            return letters
        for kind in _KINDS_OF_SIGN:
            given, places = kind.findall(source), [each.start() for each in kind.finditer(output)]
            for sign, place in zip(given, places, strict=True) if len(given) == len(places) else ():
                if ord(sign) in self._signs:
                    letters[place] = sign
        if lowered := self.words_to_lower(source):
            written = {word[0].lower(): word[0] for word in lowered}
            first = not _WORD.search(source, endpos=lowered[0].start())
            for word in _WORD.finditer(output):
                starts = first and not any(map(str.isalnum, output[: word.start()]))
                own = word[0][0].upper() + word[0][1:] if starts else word[0]
                if len(spelled := written.get(word[0], own)) == len(word[0]):
                    letters[word.start() : word.end()] = spelled
        return letters

    def _is_common(self, word: str) -> bool:
        names = map(self._tokenizer.source_name, self._tokenizer.pieces(word))
        return sum(name != "▁" for name in names) <= 2


def _in_full(word: regex.Match[str]) -> str:
    stem = word["stem"] or "i"
    ending = word[0][len(stem) :]
    return ("I" if stem == "i" else stem) + "'" * bool(ending) + ending
