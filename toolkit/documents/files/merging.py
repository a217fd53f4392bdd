"""Put some of a new translation's entries into an existing file, and leave the rest as it is."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from toolkit.documents.extraction import Entries, Entry

Key = tuple[str, ...]


def leaves(entries: Sequence[Entry], above: Key = ()) -> Iterator[tuple[Key, Entry]]:
    for entry in entries:
        key = (*above, entry.key)
        yield from leaves(entry.children, key) if entry.children else [(key, entry)]


@dataclass(frozen=True)
class Merge:
    old: str
    new: str
    taken: Collection[Key]  # from the new text
    removed: Collection[Key]
    separator: str = ""

    def text(self, old: Entries, new: Entries) -> str:
        if not old.members:
            return self.new
        return self._group((), Entry("", 0, len(self.old), "", old.members), new.members) or ""

    def _group(self, above: Key, parent: Entry, fresh: Sequence[Entry]) -> str | None:
        """None if no member is left, and the source has no such group."""
        members, indent = parent.children, _indent(self.old, parent.children[0].start)
        gaps = self._gaps(self.old, members)
        counterparts = {entry.key: entry for entry in fresh}
        added = self._added(above, members, fresh, indent)
        pieces = added.pop(None, [])
        for entry, gap in zip(members, gaps, strict=True):
            body = self._member((*above, entry.key), entry, counterparts.get(entry.key), indent)
            pieces += [] if body is None else [(gap, body)]
            pieces += added.pop(entry.key, [])
        if above and not pieces and not fresh:
            return None
        spaces = (gap for gap in (*gaps, *self._gaps(self.new, fresh)) if gap)
        usual = _space_before(next(spaces, "\n"), indent)
        bodies = (gap + body if gap[:1].isspace() else usual + gap + body for gap, body in pieces)
        head, tail = (
            self.old[parent.start : members[0].start],
            self.old[members[-1].end : parent.end],
        )
        return head + self.separator.join(bodies).lstrip() + tail

    def _member(self, key: Key, old: Entry, new: Entry | None, indent: str) -> str | None:
        if old.children and (new is None or new.children):
            return self._group(key, old, new.children if new else ())
        if new and any(leaf in self.taken for leaf, _ in leaves([new], key[:-1])):
            return self._moved(new.start, new.end, indent)
        return None if key in self.removed else self.old[old.start : old.end]

    def _added(
        self, above: Key, members: Sequence[Entry], fresh: Sequence[Entry], indent: str
    ) -> dict[str | None, list[tuple[str, str]]]:
        """New members with their comments, by the existing one that they follow."""
        present, last = {entry.key for entry in members}, None
        added: dict[str | None, list[tuple[str, str]]] = {}
        for entry, gap in zip(fresh, self._gaps(self.new, fresh), strict=True):
            if entry.key in present:
                last = entry.key
            elif any(key in self.taken for key, _ in leaves([entry], above)):
                start = entry.start - (0 if self.separator else len(gap.lstrip()))
                added.setdefault(last, []).append(("", self._moved(start, entry.end, indent)))
        return added

    def _moved(self, start: int, end: int, indent: str) -> str:
        return self.new[start:end].replace(f"\n{_indent(self.new, start)}", f"\n{indent}")

    def _gaps(self, text: str, members: Sequence[Entry]) -> list[str]:
        """The spaces and comments before each member; those before the first are its group's."""
        ends = [*(entry.start for entry in members[:1]), *(entry.end for entry in members)]
        gaps = (text[end : entry.start] for end, entry in zip(ends, members, strict=False))
        return [gap.replace(self.separator, "", 1) for gap in gaps]


def _indent(text: str, place: int) -> str:
    before = text[text.rfind("\n", 0, place) + 1 : place]
    return before if before.isspace() else ""


def _space_before(gap: str, indent: str) -> str:
    space = re.split(r"\S", gap)[0]
    return "\n" * space.count("\n") + indent if "\n" in space or space != gap else space
