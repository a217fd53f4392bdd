"""What a format is given, and what it gives back. A format knows no model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from toolkit.documents.segments import Part, Segment
from toolkit.runtime.results import Notice

Result = TypeVar("Result")
# A segment that needs no change has its own parts. An unlisted one is translated on request.
Translations = Mapping[Segment, list[Part]]


@dataclass(frozen=True)
class Extraction(Generic[Result]):
    segments: Sequence[Segment]
    apply: Callable[[Translations], Result]


@dataclass
class Context:
    language: Callable[[], str]  # the target's BCP 47 code; a model with no languages raises
    bom: bool = False  # whether the result starts with one
    warnings: dict[Notice, None] = field(default_factory=dict)

    def warn(self, place: str, kind: str, message: str) -> None:
        self.warnings[Notice(kind, f"{place}: {message}")] = None
