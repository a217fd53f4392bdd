"""Find the tokens that fine-tuning added to a vocabulary, as the tokenizers library does."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from toolkit.runtime.bundle.manifest import AddedToken

Stretch = tuple[str, AddedToken | None]  # other text, and the token that follows it


class _Finder:
    def __init__(self, tokens: Iterable[tuple[str, AddedToken]]) -> None:
        self._tokens = {text: token for text, token in tokens if text}
        longest_first = sorted(self._tokens, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def split(self, text: str, last: AddedToken | None = None) -> Iterator[Stretch]:
        done = 0
        for found in self._pattern.finditer(text):
            (start, end), token = found.span(), self._tokens[found[0]]
            beside = text[max(start - 1, 0) : start] + text[end : end + 1]
            if not (token.whole_word and re.search(r"\w", beside)):
                yield text[done:start], token
                done = end
        yield text[done:], last


class AddedTokens:
    def __init__(self, tokens: Sequence[AddedToken], normalize: Callable[[str], str]) -> None:
        self._normalize = normalize
        self._exact = _Finder((token.text, token) for token in tokens if not token.normalized)
        self._normal = _Finder((normalize(t.text), t) for t in tokens if t.normalized)
        self._written = _Finder((token.text, token) for token in tokens)

    def split(self, text: str) -> Iterator[Stretch]:
        for stretch, token in self._exact.split(text):
            yield from self._normal.split(self._normalize(stretch), token)

    def blanked(self, text: str) -> str:
        """With spaces in place of the tokens, so that other characters keep their places."""
        stretches = self._written.split(text)
        return "".join(
            before + " " * len(token.text if token else "") for before, token in stretches
        )
