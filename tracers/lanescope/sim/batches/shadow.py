"""What the earlier parts of a record did to one allocation of global memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Bytes
from lanescope.trace.table import NONE


class Accessors:
    """A work-group and a site for each cell. The site is NONE where there was no such access."""

    def __init__(self, cells: int) -> None:
        self.group = np.zeros(cells, np.uint32)
        self.site = np.full(cells, NONE, np.int32)

    def split(self, parts: int) -> None:
        self.group, self.site = self.group.repeat(parts), self.site.repeat(parts)


class Shadow:
    """Its cells are as large as the accesses so far allow: each covers whole cells."""

    def __init__(self, initial: Bytes) -> None:
        self.cell_bytes, self._size_bytes = 8, len(initial)
        cells = -(-len(initial) // 8)
        self._contents = np.zeros(cells * 8, np.uint8)
        self._contents[: len(initial)] = initial
        self.last_writer = Accessors(cells)
        self.several = np.zeros(cells, np.bool_)  # work-groups wrote it
        self.read = np.zeros(cells, np.bool_)  # before any did
        self._first: dict[int, Accessors] = {}

    @property
    def values(self) -> NDArray[Any]:
        return self._contents.view(f"u{self.cell_bytes}")

    @property
    def kinds(self) -> set[int]:
        return set(self._first)

    def first(self, kind: int) -> Accessors:
        """To make an access of this kind."""
        if kind not in self._first:
            self._first[kind] = Accessors(len(self.read))
        return self._first[kind]

    def fit(self, cell_bytes: int) -> None:
        if (parts := self.cell_bytes // cell_bytes) > 1:
            self.cell_bytes = cell_bytes
            self.several, self.read = self.several.repeat(parts), self.read.repeat(parts)
            for each in (self.last_writer, *self._first.values()):
                each.split(parts)

    def bits_read(self) -> Bytes:
        read = self.read.repeat(self.cell_bytes)[: self._size_bytes]
        return np.packbits(read, bitorder="little")
