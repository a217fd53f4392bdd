"""Decide what `--update` translates, keeps and removes."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from toolkit.documents.extraction import Entries
from toolkit.documents.files.merging import Key, leaves
from toolkit.documents.files.records import Made, digest
from toolkit.documents.segments import Place, Segment

_log = logging.getLogger(__name__)


@dataclass
class Plan:
    """For the parts of one output, by name. All three mappings hold digests."""

    sources: Mapping[str, str]
    present: Mapping[str, str]
    made: Mapping[str, Made]
    translate: set[str] = field(default_factory=set)
    remove: set[str] = field(default_factory=set)
    outdated: list[str] = field(default_factory=list)  # corrections whose source has changed
    _kept: dict[str, Made] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, source in self.sources.items():
            now, made = self.present.get(name), self.made.get(name, Made(source, ""))
            if now is None or (made.source != source and now == made.written):
                self.translate.add(name)
            elif made.source == source or made.reported not in ("", now):
                self._kept[name] = Made(source, made.written)
            else:
                self._kept[name] = Made(made.source, made.written, now)
                self.outdated.append(name)
        # A part that no source ever had is a person's own.
        self.remove = (self.made.keys() - self.sources.keys()) & self.present.keys()

    def is_corrected(self, name: str) -> bool:
        return name not in self.made or self.made[name].written != self.present[name]

    def done(self, written: Mapping[str, str]) -> dict[str, Made]:
        return {
            name: self._kept.get(name) or Made(source, written.get(name, ""))
            for name, source in self.sources.items()
        }

    def report(self, out: Path) -> Counter[str]:
        for name in self.outdated:
            _log.warning(
                "%s: the source has changed, but the translation was corrected, so it is kept. "
                "Edit it, or delete it to have it translated again.",
                f"{out}: {name}" if name else out,
            )
        return Counter(
            kept=len(self._kept), translated=len(self.translate), removed=len(self.remove)
        )


class Messages:
    """A locale file's entries, by name."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        found = [*leaves(entries.members)]
        self._starts = [entry.start for _, entry in found]
        self._names = [_name(key) for key, _ in found]
        self.keys = {_name(key): key for key, _ in found}
        self._values = {_name(key): entry.value for key, entry in found}

    def digests(self, *salt: str) -> dict[str, str]:
        return {name: digest(*salt, value) for name, value in self._values.items()}

    def name_of(self, segment: Segment) -> str:
        offset = segment.place.offset if isinstance(segment.place, Place) else 0
        return self._names[max(bisect_right(self._starts, offset) - 1, 0)]


def _name(key: Key) -> str:
    """As people write it, unless that could be another key's."""
    plain = all(part and "/" not in part and not part.startswith("[") for part in key)
    return "/".join(key) if plain else msgspec.json.encode(key).decode()
