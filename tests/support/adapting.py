"""Text to train tiny checkpoints on."""

import itertools
import random

from tests.support.sentences import ENGLISH, GERMAN


def write_pairs(path):
    """Two test sentences at a time, so 132 distinct pairs."""
    pairs = itertools.permutations(zip(ENGLISH, GERMAN, strict=True), 2)
    path.write_text("".join(f"{a} {c}\t{b} {d}\n" for (a, b), (c, d) in pairs), "utf-8")
    return path


def english_sentences(count=1100):
    who = ["My brother", "The committee", "She", "The hospital", "He", "The market"]
    does = ["bought", "will close", "works in", "has decided on", "will leave", "opened"]
    what = ["the house", "the garden", "a ticket", "the window", "the station", "the bridge"]
    when = ["on Friday", "quickly", "in the morning", "before the rain", "soon", "at night"]
    sentences = [" ".join(words) + "." for words in itertools.product(who, does, what, when)]
    return random.Random(0).sample(sentences, count)
