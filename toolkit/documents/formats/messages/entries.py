"""What the locale formats share in listing their entries for an update."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from toolkit.documents.extraction import Entry


def distinct(members: Iterable[Entry]) -> list[Entry]:
    """A key that recurs gets a number."""
    seen: Counter[str] = Counter()
    result = []
    for entry in members:
        seen[entry.key] += 1
        count = seen[entry.key]
        result.append(entry if count == 1 else replace(entry, key=f"{entry.key} ({count})"))
    return result
