"""A column that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_GROWTH = 8  # room that is never written costs nothing, and numpy asks for it in huge pages
_LARGE_BYTES = 128 << 20  # from here on it only doubles


class ColumnLog:
    """Single numbers are appended to the list `pending`, which is ten times cheaper."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._room = np.empty(4096, dtype)
        self._used = 0
        self.pending: list[int] = []

    def __len__(self) -> int:
        return self._used + len(self.pending)

    def extend(self, values: NDArray[Any]) -> None:
        self.flush()
        self._put(values)

    def flush(self) -> None:
        """Call now and then: a number takes far more memory in `pending`."""
        if self.pending:
            self._put(np.fromiter(self.pending, self._room.dtype, len(self.pending)))
            self.pending.clear()

    def column(self) -> NDArray[Any]:
        self.flush()
        return self._room[: self._used]

    def clear(self) -> None:
        """A column that was given out stays as it is."""
        self._room, self._used = np.empty(4096, self._room.dtype), 0
        self.pending.clear()

    def _put(self, values: NDArray[Any]) -> None:
        end = self._used + len(values)
        if end > len(self._room):
            growth = _GROWTH if self._room.nbytes < _LARGE_BYTES else 2
            room = np.empty(max(end, len(self._room)) * growth, self._room.dtype)
            room[: self._used] = self._room[: self._used]
            self._room = room
        self._room[self._used : end] = values
        self._used = end
