"""Choose a model's task and tags from the languages that the user names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from toolkit.runtime.errors import LanguageError
from toolkit.runtime.manifest import Generation, Tag, Task


@dataclass(frozen=True)
class Direction:
    """One way of using a model. A language is None where the model is not told it."""

    source: str | None
    target: str | None
    tag: Tag
    generation: Generation

    def with_settings(self, **changes: object) -> "Direction":
        return replace(self, generation=structs.replace(self.generation, **changes))


def direction_of(task: Task, source: str | None, target: str | None) -> Direction:
    tags = [task.sources.get(source or "", Tag()), task.targets.get(target or "", Tag()), task.tag]
    tag = Tag(
        prefix=tuple(token for tag in tags for token in tag.prefix),
        forced=tuple(token for tag in tags for token in tag.forced),
    )
    return Direction(source, target, tag, task.generation)


def describe(tasks: Sequence[Task]) -> str:
    return ", ".join(
        f"{'/'.join(task.sources) or 'any'} to {'/'.join(task.targets)}"
        if task.targets
        else "plain text to text"
        for task in tasks
    )


def choose_direction(tasks: Sequence[Task], source: str | None, target: str | None) -> Direction:
    if source is None and target is None:
        for task in tasks:
            if not task.targets:
                return direction_of(task, None, None)
    fitting = [
        direction_of(task, known_source, known_target)
        for task in tasks
        for known_source in task.sources
        for known_target in task.targets
        if source in (None, known_source) and target in (None, known_target)
    ]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise LanguageError(f"choose the languages with --from and --to: {describe(tasks)}")
    raise LanguageError(
        f"the model does not translate {source or 'any'} to {target or 'any'}. "
        f"It has: {describe(tasks)}"
    )
