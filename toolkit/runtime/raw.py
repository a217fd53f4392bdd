"""Hand each line to the model as it is."""

from collections.abc import Sequence

from toolkit.runtime.errors import InputError, LineError
from toolkit.runtime.languages import Direction
from toolkit.runtime.model import Model
from toolkit.runtime.results import Notice, Sentence, Translation

CUT_SHORT = Notice("length", "the translation reached the length limit, and may be cut short")


def translate_lines(
    model: Model, direction: Direction, texts: Sequence[str], alternatives: int = 0
) -> list[Translation]:
    split = [text.split("\n") for text in texts]
    jobs = {}
    for index, lines in enumerate(split):
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    source = model.tokenizer.encode(*direction.split_tag(line.removesuffix("\r")))
                    jobs[index, number] = model.job(source, direction)
                except InputError as error:
                    raise LineError(number, str(error)) from error
    decoded = dict(zip(jobs, model.decode(list(jobs.values())), strict=True))

    results = []
    for index, lines in enumerate(split):
        sentences = []
        for number, line in enumerate(lines, 1):
            if (index, number) in decoded:
                best, source_text = decoded[index, number][0], line.removesuffix("\r")
                text = model.tokenizer.decode(best.tokens).replace("\n", " ")
                warnings = (CUT_SHORT,) if best.truncated else ()
                others = decoded[index, number][1 : 1 + alternatives]
                worse = tuple(model.tokenizer.decode(other.tokens) for other in others)
                sentences.append(
                    Sentence(number, source_text, text, best.score, best.tokens, warnings, worse)
                )
                lines[number - 1] = text + line[len(source_text) :]
        results.append(Translation(texts[index], "\n".join(lines), tuple(sentences)))
    return results
