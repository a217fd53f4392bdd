"""Find the models that translate a pair: one, or two by way of English."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from toolkit.runtime.bundle import Bundle
from toolkit.runtime.errors import LanguageError
from toolkit.runtime.languages import naming
from toolkit.runtime.languages.directions import Direction, choose_direction, count_pairs, fitting
from toolkit.runtime.results import Sentence, Translation
from toolkit.runtime.store import only_model

PIVOT = "en"


@dataclass(frozen=True)
class Leg:
    name: str
    bundle: Bundle
    direction: Direction


Route = tuple[Leg] | tuple[Leg, Leg]


def leg_of(
    name: str, bundle: Bundle, source: str | None, target: str | None, raw: bool = False
) -> Leg:
    return Leg(name, bundle, choose_direction(bundle.manifest.tasks, source, target, raw))


def find_route(
    models: Mapping[str, Bundle], source: str | None, target: str | None, raw: bool = False
) -> Route:
    """The same models and languages always give the same route."""
    if source is None and target is None:
        only = only_model(models, "with `model`, or languages with `source` and `target`")
        return (leg_of(only, models[only], None, None, raw),)
    if name := _best(models, source, target):
        return (leg_of(name, models[name], source, target, raw),)
    for wanted in (source, target):
        if wanted is not None and naming.parse(wanted) is None:
            raise LanguageError(f"{wanted!r} is not a language's code or name")
    start, end = (naming.short_code(wanted or PIVOT) for wanted in (source, target))
    named = [source or "", f"to {target}" if target else ""]
    refusal = f"no installed model translates {' '.join(named).strip()}"
    if start == end:
        advice = (
            "Check `source` and `target`." if source and target else "See: edgemt install --help"
        )
        raise LanguageError(f"{refusal}. {advice}")
    advice = f"Run: edgemt install {start}-{end}"
    if PIVOT not in (start, end):
        first, second = _best(models, source, PIVOT), _best(models, PIVOT, target)
        if first and second:
            return _half(models, first, source, PIVOT), _half(models, second, PIVOT, target)
        halves = (f"{start}-{PIVOT}", first), (f"{PIVOT}-{end}", second)
        missing = [f"edgemt install {pair}" for pair, found in halves if not found]
        advice += f" (or, to go through English: {' and '.join(missing)})"
    raise LanguageError(f"{refusal}. {advice}")


def chain(first: Translation, second: Translation, raw: bool) -> Translation:
    """Two legs' results as one. They may divide a line differently, so a line is a sentence."""
    lines: dict[int, tuple[list[Sentence], list[Sentence]]] = {}
    for leg, result in enumerate((first, second)):
        for sentence in result.sentences:
            lines.setdefault(sentence.line, ([], []))[leg].append(sentence)
    line_end = re.compile("\n" if raw else r"\r\n|\r|\n")
    sources, outputs = line_end.split(first.source), line_end.split(second.translation)
    sentences = tuple(
        Sentence(
            line,
            sources[line - 1].strip(),
            outputs[line - 1].strip(),
            sum(sentence.score for sentence in before + after),
            tuple(token for sentence in after for token in sentence.tokens),
            tuple(dict.fromkeys(note for each in before + after for note in each.warnings)),
        )
        for line, (before, after) in sorted(lines.items())
    )
    return Translation(first.source, second.translation, sentences)


def _half(models: Mapping[str, Bundle], name: str, source: str | None, target: str | None) -> Leg:
    """A line's own tag would lead away from English, so it is plain text here."""
    leg = leg_of(name, models[name], source, target)
    return replace(leg, direction=replace(leg.direction, inline=()))


def _best(models: Mapping[str, Bundle], source: str | None, target: str | None) -> str | None:
    """The most specialized model that fits; among equals, one with these very tags."""

    def rank(name: str) -> tuple[bool, int, bool, str]:
        tasks = models[name].manifest.tasks
        exact = any(source in task.sources and target in task.targets for task in tasks)
        return not any(task.sources for task in tasks), count_pairs(tasks), not exact, name

    ranked = sorted(models, key=rank)
    names = (name for name in ranked if fitting(models[name].manifest.tasks, source, target))
    if source is not None and target is not None:
        return next(names, None)
    return _best_for_one_side(models, list(names), source, target)


def _best_for_one_side(
    models: Mapping[str, Bundle], names: Sequence[str], source: str | None, target: str | None
) -> str | None:
    """The language that was left out is taken from the models only if they agree on it."""
    if len(names) <= 1:
        return next(iter(names), None)
    others = set()
    for name in names:
        for task in fitting(models[name].manifest.tasks, source, target).values():
            if source is None and not task.sources:
                return name  # it takes any language
            others |= {*map(naming.standard_code, task.sources if source is None else task.targets)}
    if len(others) > 1:
        missing = "source" if source is None else "target"
        raise LanguageError(f"give `{missing}` too, or choose with `model`: {', '.join(names)}")
    return names[0]
