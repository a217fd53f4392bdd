"""A translator with the choices that hold for a whole job."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from toolkit.runtime.results import Translation
from toolkit.runtime.translator import Translator

if TYPE_CHECKING:
    from toolkit.runtime.text.glossary import Glossary


@dataclass(frozen=True)
class Request:
    translator: Translator
    source: str | None
    target: str | None
    beam: int | None
    raw: bool
    glossary: "Glossary | None"
    alternatives: int

    def translate(self, text: str) -> Translation:
        return self.translator.details(
            text,
            source=self.source,
            target=self.target,
            beam=self.beam,
            raw=self.raw,
            glossary=self.glossary,
            alternatives=self.alternatives,
        )[0]

    def settings(self) -> dict[str, object]:
        """What decides a translation, by the name that a message gives it."""
        route = self.translator._router.route(self.source, self.target, self.raw)
        return {
            "--raw": self.raw,
            "the model": [leg.bundle.manifest for leg in route],
            "--from or --to": [leg.direction for leg in route],
            "--beam": self.beam,
            "the glossary": self.glossary and list(self.glossary.terms.items()),
            "--alternatives": self.alternatives,
        }
