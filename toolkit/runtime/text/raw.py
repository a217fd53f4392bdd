"""Hand each line to the model as it is."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from queue import SimpleQueue

from toolkit.runtime.decoding.scheduler import Job
from toolkit.runtime.errors import InputError, LineError
from toolkit.runtime.languages.directions import Direction
from toolkit.runtime.model import Model, growing_groups
from toolkit.runtime.results import Notice, Sentence, Translation
from toolkit.runtime.stop import NEVER, Stop

CUT_SHORT = Notice("length", "the translation reached the length limit, and may be cut short")

Tokens = SimpleQueue[int | None]  # None follows a line's last


@dataclass(frozen=True)
class _Line:
    number: int
    layout: str  # what stands between the line before and this one
    text: str
    job: Job


@dataclass(frozen=True)
class RawLines:
    model: Model
    direction: Direction
    alternatives: int = 0
    stop: Stop = NEVER

    def translate(self, texts: Sequence[str]) -> list[Translation]:
        split = [self._split(text) for text in texts]
        self.model.scheduler.decode([line.job for lines, _ in split for line in lines], self.stop)
        results = []
        for text, (lines, ending) in zip(texts, split, strict=True):
            sentences = {line: self._sentence(line) for line in lines}
            parts = (line.layout + sentence.translation for line, sentence in sentences.items())
            results.append(Translation(text, "".join(parts) + ending, (*sentences.values(),)))
        return results

    def stream(self, text: str, warn: Callable[[int, Notice], None]) -> Iterator[str]:
        lines, ending = self._split(text)
        for group in growing_groups(lines):
            heard = dict(map(self._listened_to, group))
            with self.model.scheduler.running([line.job for line in heard]):
                for line, tokens in heard.items():
                    yield line.layout
                    sent = yield from self._settled_text(tokens)
                    sentence = self._sentence(line)
                    yield sentence.translation[sent:]
                    for notice in sentence.warnings:
                        warn(line.number, notice)
        yield ending

    def _split(self, text: str) -> tuple[list[_Line], str]:
        """The lines that are not blank, and the layout after the last."""
        lines: list[_Line] = []
        layout: list[str] = []
        for number, whole in enumerate(text.split("\n"), 1):
            self.stop.check()
            line = whole.removesuffix("\r") if whole.strip() else ""
            if line:
                try:
                    source = self.model.tokenizer.encode(*self.direction.split_tag(line))
                    job = self.model.job(source, self.direction)
                except InputError as error:
                    raise LineError(number, str(error)) from error
                lines.append(_Line(number, "".join(layout), line, job))
                layout = []
            layout += whole[len(line) :], "\n"
        return lines, "".join(layout[:-1])

    def _sentence(self, line: _Line) -> Sentence:
        best, *others = line.job.future.result()[: 1 + self.alternatives]
        warnings = (CUT_SHORT,) if best.truncated else ()
        worse = tuple(self.model.tokenizer.decode(other.tokens) for other in others)
        text = self._text(best.tokens)
        return Sentence(line.number, line.text, text, best.score, best.tokens, warnings, worse)

    def _text(self, tokens: Sequence[int]) -> str:
        return self.model.tokenizer.decode(tokens).replace("\n", " ")

    def _listened_to(self, line: _Line) -> tuple[_Line, Tokens]:
        tokens: Tokens = SimpleQueue()
        line.job.future.add_done_callback(lambda _: tokens.put(None))
        if self.direction.generation.beams > 1:  # the leading beam may yet lose
            return line, tokens
        return replace(line, job=replace(line.job, on_token=tokens.put)), tokens

    def _settled_text(self, queue: Tokens) -> Generator[str, None, int]:
        """The text that no later token can change. Returns its length."""
        tokens, sent = [], 0
        while (token := self.stop.take(queue)) is not None:
            if token != self.model.manifest.tokenizer.eos:
                tokens.append(token)
                # U+FFFD stands for a character's first bytes, and a last space may be dropped.
                text = self._text(tokens).rstrip("\ufffd").rstrip()
                yield text[sent:]
                sent = max(sent, len(text))
        return sent
