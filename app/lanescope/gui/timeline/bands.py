"""Gives each header, row and strip its height."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from lanescope.gui.theme import theme
from lanescope.gui.timeline.tracks import Group, Holds, Row, Track
from lanescope.trace.table import search


@dataclass(eq=False)
class Band:
    """A horizontal band: a row, a track's strip (no row) or a group's header (no track)."""

    top: int
    height: int
    group: Group
    track: Track | None = None
    row: Row | None = None

    @property
    def bottom(self) -> int:
        return self.top + self.height


class Bands:
    """Rows grow to use the height that there is, and scroll where there is too little."""

    def __init__(self, groups: Sequence[Group], space: int, *, headers: bool) -> None:
        self._groups, self._headers = groups, headers
        heights = range(theme().px(17), theme().px(44) + 1)
        if self._lay_out(heights[0]) < space:
            self._lay_out(heights[bisect_right(heights, space, key=self._lay_out) - 1])
        self._tops = [band.top for band in self.all]
        self._found: dict[tuple[Holds, int], Band | None] = {}

    def between(self, top: int, bottom: int) -> list[Band]:
        first = max(bisect_right(self._tops, top) - 1, 0)
        return self.all[first : bisect_right(self._tops, bottom)]

    def at(self, y: int) -> Band | None:
        return next((band for band in self.between(y, y) if y < band.bottom + 2), None)

    def holding(self, holds: Holds, identity: int, start_ns: int) -> Band | None:
        """The band of a call or a command; for one in a track that is folded, its strip."""
        if (holds, identity) not in self._found:
            self._found[holds, identity] = next(
                (band for band in self.all if _holds(band, holds, identity, start_ns)), None
            )
        return self._found[holds, identity]

    def _lay_out(self, row_height: int) -> int:
        """Lays every band out, and returns the height of them all."""
        px = theme().px
        self.all: list[Band] = []
        self.extents: dict[Track, tuple[int, int]] = {}
        y = 0
        for group in self._groups:
            if self._headers:
                self.all.append(Band(y, px(21), group))
                y += px(21)
            for track in group.tracks:
                top, y = y, y + 2
                for row, height in _rows(track, row_height):
                    self.all.append(Band(y, height, group, track, row))
                    y += height
                y = max(y + 2, top + px(16))
                self.extents[track] = top, y
        self.height = y
        return y


def _rows(track: Track, height: int) -> list[tuple[Row | None, int]]:
    px = theme().px
    if not track.rows or (track.folded and track.level is not None):
        return [(None, min(height * 4 // 5, px(30)))]
    if track.holds == Holds.WAITING:
        return [(row, px(3 if track.folded else 7)) for row in track.rows]
    height = min(height, px(24)) if track.holds == Holds.CALLS else height
    return [(row, px(3) if n and track.folded else height) for n, row in enumerate(track.rows)]


def _holds(band: Band, holds: Holds, identity: int, start_ns: int) -> bool:
    if band.track is None or band.track.holds != holds:
        return False
    for row in band.track.rows if band.row is None else [band.row]:
        index = search(row.start, start_ns)
        if index < len(row.ids) and row.ids[index] == identity:
            return True
    return False
