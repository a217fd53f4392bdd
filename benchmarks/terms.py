"""A glossary drawn from the tuning set, by how often words occur together."""

import re
from collections import Counter
from itertools import product

from benchmarks.data import TUNING, read_corpus

_FEWEST_LINES = 8


def draw_terms(count: int) -> dict[str, str]:
    """The English words and German nouns that have the highest Dice coefficient."""
    english, german = (read_corpus(TUNING, side) for side in ("en", "de"))
    words = [set(re.findall(r"\b[a-z]{5,}\b", line)) for line in english]
    nouns = [set(re.findall(r"(?<=\w )[A-ZÄÖÜ][a-zäöüß]{3,}\b", line)) for line in german]
    alone = Counter(word for line in (*words, *nouns) for word in line)
    together = Counter(pair for sides in zip(words, nouns, strict=True) for pair in product(*sides))
    dice = {
        (word, noun): lines / (alone[word] + alone[noun])
        for (word, noun), lines in sorted(together.items())
        if lines >= _FEWEST_LINES
    }
    terms: dict[str, str] = {}
    for word, noun in sorted(dice, key=lambda pair: -dice[pair]):
        if len(terms) < count and noun not in terms.values():
            terms.setdefault(word, noun)
    return terms
