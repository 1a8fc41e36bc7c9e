"""Gathers the ranges of all of a kernel's sites into a few for each launch and argument."""

import numpy as np

from lanescope.capture.access.forms import Mask, Numbers, some
from lanescope.capture.access.ranges import Rows
from lanescope.trace.api_trace import Access
from lanescope.trace.arrays import Ints, changes
from lanescope.trace.ranges import MAX_RANGES, Touch
from lanescope.trace.table import Column, Table

_OF_ONE_SORT = MAX_RANGES // 6  # read or written; may, must, or must by atomics
_GATHERED = 1 << 20  # rows, before they are joined to save memory


class Found(Table):
    """`Ranges`, each of one root in one launch. Those of a root and launch stand together."""

    launch = Column(np.int64)
    root = Column(np.int64)
    offset_bytes = Column(np.int64)
    size_bytes = Column(np.int64)
    stride_bytes = Column(np.int64)
    count = Column(np.int64)
    access = Column(np.uint8)
    touch = Column(np.uint8)


class Union:
    def __init__(self, launches: Ints) -> None:
        self._launches = launches
        self._parts: list[Ints] = []  # each has a row for each of `Found`'s columns
        self._length = 0

    def add(self, root: int, access: Access, touch: Touch, mask: Mask, rows: Rows) -> None:
        for one in access if some(mask) else ():
            part = np.empty((len(Found.schema), len(self._launches)))
            columns: list[Numbers] = [self._launches, root, *rows, int(one), int(touch)]
            for at, column in enumerate(columns):
                part[at] = column
            self._parts.append(
                (part[:, mask] if isinstance(mask, np.ndarray) else part).astype(np.int64)
            )
            self._length += len(self._launches)
        if self._length > _GATHERED:
            self._parts, self._length = [np.stack([*self._joined().columns().values()])], 0

    def found(self) -> Found:
        """A range that is both read and written, or both may and must, is one row."""
        return _sharing(_sharing(self._joined(), "access"), "touch") if self._parts else Found()

    def _joined(self) -> Found:
        found = Found(**dict(zip(Found.schema, np.concatenate(self._parts, axis=1), strict=True)))
        found = _abutting(_plainest(found))
        if ((found.count > 1) & (found.size_bytes >= found.stride_bytes)).any():
            found = _abutting(_plainest(found))
        return _fewest(found)


def _ends(found: Found) -> Ints:
    return found.offset_bytes + (found.count - 1) * found.stride_bytes + found.size_bytes


def _plainest(found: Found) -> Found:
    """Rows that touch each other are one range."""
    solid = (found.count == 1) | (found.size_bytes >= found.stride_bytes)
    return found.replace(
        size_bytes=np.where(solid, _ends(found) - found.offset_bytes, found.size_bytes),
        stride_bytes=np.where(solid, 0, found.stride_bytes),
        count=np.where(solid, 1, found.count),
    )


def _sort_of(found: Found) -> Ints:
    return found.launch << 32 | found.root << 8 | found.access << 4 | found.touch


def _abutting(found: Found) -> Found:
    """Joins those of one sort and shape whose first rows overlap or touch."""
    found = found.take(
        np.lexsort((found.offset_bytes, found.count, found.stride_bytes, _sort_of(found)))
    )
    new = changes(_sort_of(found), found.stride_bytes, found.count)
    # With each group's numbers above the last group's, one running maximum serves all.
    ends, ranks = np.unique(found.offset_bytes + found.size_bytes, return_inverse=True)
    floor = np.cumsum(new) * len(ends)
    reach = ends[np.maximum.accumulate(floor + ranks) - floor]
    new[1:] |= found.offset_bytes[1:] > reach[:-1]
    kept = found.take(new)
    return kept.replace(size_bytes=reach[np.roll(new, -1)] - kept.offset_bytes)


def _fewest(found: Found) -> Found:
    """Too many that may be touched give way to their hull; of those that must, the first stay."""
    first = np.flatnonzero(changes(_sort_of(found)))
    counts = np.diff(first, append=len(found))
    if counts.max() <= _OF_ONE_SORT:
        return found
    place = np.arange(len(found)) - first.repeat(counts)
    hull = (counts > _OF_ONE_SORT).repeat(counts) & (found.touch == Touch.MAY)
    low = np.minimum.reduceat(found.offset_bytes, first).repeat(counts)
    high = np.maximum.reduceat(_ends(found), first).repeat(counts)
    return found.replace(
        offset_bytes=np.where(hull, low, found.offset_bytes),
        size_bytes=np.where(hull, high - low, found.size_bytes),
        stride_bytes=np.where(hull, 0, found.stride_bytes),
        count=np.where(hull, 1, found.count),
    ).take(place < np.where(hull, 1, _OF_ONE_SORT))


def _sharing(found: Found, flags: str) -> Found:
    """Rows that differ in one column of flags alone become one."""
    others = [column for name, column in found.columns().items() if name != flags]
    others.append(found.touch & Touch.ATOMIC)
    order = np.lexsort(others[::-1])
    first = np.flatnonzero(changes(*(column[order] for column in others)))
    both = np.bitwise_or.reduceat(getattr(found, flags)[order], first)
    return found.take(order[first]).replace(**{flags: both})
