"""What the routes do, with no HTTP in it. These calls block."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any

from toolkit.runtime.results import Translation
from toolkit.runtime.translator import Translator
from toolkit.server import languages
from toolkit.server.messages import Doubt, Language, Translated, TranslateParameters

AUTO = "auto"


@dataclass(frozen=True)
class Service:
    translator: Translator
    pivots: bool  # whether it serves the store, and so can go through English
    beam: int | None = None

    def languages(self) -> list[Language]:
        return languages.offered(self.translator, self.pivots)

    def translate(self, asked: TranslateParameters, cancel: Event) -> Translated:
        texts, offered, detected = asked.texts, self.languages(), None
        sources = [asked.source] * len(texts)
        if asked.source.lower() == AUTO:
            detected = languages.sources_of(texts, asked.target, offered)
            sources = [detection.language for detection in detected]
        done: dict[tuple[str, str], Translation] = {}
        for source in dict.fromkeys(sources):
            group = [text for text, its in zip(texts, sources, strict=True) if its == source]
            if languages.are_same(source, asked.target, offered):
                results = [Translation(text, text, ()) for text in group]
            else:
                results = self._texts(group, source, asked, cancel)
            done |= {(source, text): result for text, result in zip(group, results, strict=True)}
        results = [done[key] for key in zip(sources, texts, strict=True)]

        def shaped(values: list[Any]) -> Any:
            return values[0] if isinstance(asked.q, str) else values

        return Translated(
            shaped([result.translation for result in results]),
            shaped(detected) if detected else None,
            shaped([*map(_alternatives, results)]) if asked.alternatives else None,
            shaped([*map(_doubts, results)]) if asked.warnings else None,
        )

    def _texts(
        self, texts: Sequence[str], source: str, asked: TranslateParameters, cancel: Event
    ) -> list[Translation]:
        return self.translator.details(
            texts,
            source=source,
            target=asked.target,
            beam=self.beam,
            alternatives=asked.alternatives,
            cancel=cancel,
        )


def _doubts(result: Translation) -> list[Doubt]:
    return [
        Doubt(sentence.line, notice.kind, notice.message)
        for sentence in result.sentences
        for notice in sentence.warnings
    ]


def _alternatives(result: Translation) -> list[str]:
    """The whole text with each sentence's second best, then with each one's third, and so on."""
    layouts, rest = [], result.translation
    for sentence in result.sentences:
        layout, _, rest = rest.partition(sentence.translation)
        layouts.append(layout)
    count = max((len(sentence.alternatives) for sentence in result.sentences), default=0)
    return [
        "".join(
            layout + (*sentence.alternatives[rank:], sentence.translation)[0]
            for layout, sentence in zip(layouts, result.sentences, strict=True)
        )
        + rest
        for rank in range(count)
    ]
