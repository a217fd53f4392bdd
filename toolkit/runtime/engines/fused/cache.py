"""Keys and values that never move.

A cache is [layers, heads, slots, record] bytes, and each row has a table of its tokens' slots.
Dropping a sentence or reordering beams changes only that table, and beams share their common past.
"""

import numpy as np

from toolkit.runtime.arrays import Array, Ids

PADDING = -1


def source_slots(lengths: Array) -> Array:
    """[sentences, longest] slots of sources that lie end to end."""
    positions = np.arange(lengths.max())
    slots = (lengths.cumsum() - lengths)[:, None] + positions
    return np.where(positions < lengths[:, None], slots, PADDING).astype(np.int32)


def stored_keys(records: Array, size: int) -> Array:
    """[..., record] bytes -> [..., size] floats; see kernels/operators/store.h."""
    return records[..., :size] * records[..., -8:-4].copy().view(np.float32)


class GrowingCache:
    def __init__(self, records: Array, rows: int) -> None:
        self.records = records
        self.slots = np.empty((rows, 0), np.int32)  # [rows, length]
        self._free = np.arange(records.shape[2], dtype=np.int32)

    def append(self, new: int) -> None:
        """Give each row `new` more slots."""
        needed = len(self.slots) * new
        if needed > len(self._free):
            self._make_room(needed)
        taken, self._free = self._free[:needed], self._free[needed:]
        self.slots = np.concatenate([self.slots, taken.reshape(-1, new)], axis=1)

    def feeds(self) -> dict[str, Array]:
        return {"own": self.records, "own_slots": self.slots}

    def select(self, rows: Ids) -> None:
        self.slots = self.slots[rows]

    def _make_room(self, needed: int) -> None:
        """Take back the slots that no row sees, and grow if those are few."""
        layers, heads, capacity, record = self.records.shape
        unused = np.ones(capacity, bool)
        unused[self.slots] = False
        self._free = unused.nonzero()[0].astype(np.int32)
        if len(self._free) < needed + capacity // 8:
            grown = np.empty((layers, heads, capacity * 3 // 2 + needed, record), np.int8)
            grown[:, :, :capacity] = self.records
            self._free = np.append(self._free, np.arange(capacity, grown.shape[2], dtype=np.int32))
            self.records = grown
