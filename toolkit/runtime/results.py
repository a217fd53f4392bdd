"""What a detailed translation holds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """A reason to doubt a translation. `kind` is stable; `message` is for people."""

    kind: str
    message: str


@dataclass(frozen=True)
class Sentence:
    line: int  # of the text that it came from, counting from 1
    source: str
    translation: str
    score: float  # log-probability, normalized for length as the model's search does
    tokens: tuple[int, ...]
    warnings: tuple[Notice, ...] = ()
    alternatives: tuple[str, ...] = ()


@dataclass(frozen=True)
class Translation:
    source: str
    translation: str
    sentences: tuple[Sentence, ...]
