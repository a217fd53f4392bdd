"""Which cache slots each row can see.

A sentence's beams are a tree of tokens in one cache: a shared past is stored and read once, and
reordering beams changes only the mask. The same mask is the look-ahead mask for several tokens.
"""

import numpy as np

from toolkit.runtime.arrays import Array, Ids

_HIDDEN = 1 << 20  # a position in every token's future


class TokenTree:
    def __init__(self, sentences: int) -> None:
        self.length = 0  # tokens in each row
        self.used = np.zeros(sentences, np.int32)  # slots; a sentence's are at the front
        # [sentences, width, slots]: the position of the slot's token in that row
        self._positions = np.full((sentences, 1, 64), _HIDDEN, np.int32)

    @property
    def width(self) -> int:
        return self._positions.shape[1]

    def append(self, new: int) -> Array:
        """Give each row `new` more slots.

        Returns [sentences, width * new, slots]: how far back each slot lies from each new token,
        or a negative number where it must not be seen.
        """
        sentences, width, capacity = self._positions.shape
        slots = int(self.used.max()) + width * new
        if slots > capacity:
            room = ((0, 0), (0, 0), (0, slots))
            self._positions = np.pad(self._positions, room, constant_values=_HIDDEN)
        positions = np.arange(self.length, self.length + new, dtype=np.int32)
        fresh = self.used[:, None, None] + np.arange(width * new).reshape(width, new)
        lines, rows = np.arange(sentences)[:, None, None], np.arange(width)[:, None]
        self._positions[lines, rows, fresh] = positions
        self.used += width * new
        self.length += new
        distances = positions[:, None] - self._positions[:, :, None, :slots]
        return distances.reshape(sentences, width * new, slots)

    def select(self, rows: Ids) -> None:
        self.used = self.used[rows[:, 0] // self.width]
        self._positions = self._positions.reshape(-1, self._positions.shape[2])[rows]

    def compact(self) -> tuple[Ids, Ids, Ids]:
        """Fill the slots that no row sees. Returns the moves: sentence, from and to."""
        live = (self._positions < _HIDDEN).any(axis=1)
        self.used = live.sum(axis=1, dtype=np.int32)
        front = np.arange(live.shape[1]) < self.used[:, None]
        sentences, sources = (live & ~front).nonzero()
        holes = (front & ~live).nonzero()[1]
        self._positions[sentences, :, holes] = self._positions[sentences, :, sources]
        self._positions[sentences, :, sources] = _HIDDEN
        return sentences, sources, holes
