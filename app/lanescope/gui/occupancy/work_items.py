"""The logical grid: every work-item where its id puts it."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter

from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.painting import CENTRE, choose_format, write
from lanescope.gui.lane_common.span import Span
from lanescope.gui.lane_common.tiles import GAP, Tiles, with_gaps
from lanescope.gui.theme import ink_on, theme
from lanescope.replay.for_views.grid import Grid
from lanescope.trace.arrays import Bytes, Ints
from lanescope.trace.geometry import Geometry
from lanescope.trace.table import NONE

_MOST_CELLS = 4000  # of a larger grid, evenly spaced work-items stand for the rest
_LARGEST_CELL = 30


class ItemMap:
    """Fits the grid into a box. `lanes` has the lane, or NONE, of each cell that is looked at."""

    def __init__(self, geometry: Geometry, box: QRectF) -> None:
        self.grid = grid = Grid(geometry, _row_length(geometry, box))
        self.rows, self.columns = Span(grid.height), Span(grid.width)
        side = min(box.width() / grid.width, box.height() / grid.height, theme().px(_LARGEST_CELL))
        side = side // 1 if side >= 5 else side
        for span, origin in ((self.columns, box.left()), (self.rows, box.top())):
            span.set_extent(origin, max(span.total * side, 12), math.inf)
        self.box = QRectF(box.left(), box.top(), self.columns.pixels, self.rows.pixels)

        every = math.ceil(math.sqrt(geometry.item_count / _MOST_CELLS))
        strides = [
            max(min(every, span.total), int(1 / span.size)) for span in (self.rows, self.columns)
        ]
        rows, columns = np.arange(0, grid.height, strides[0]), np.arange(0, grid.width, strides[1])
        self.lanes = grid.lanes(rows, columns)
        group = np.maximum(self.lanes, 0) // geometry.lanes_per_group
        self._cells = (
            self._pixels(self.rows, strides[0], group[:, 0]),
            self._pixels(self.columns, strides[1], group[0]),
        )

    @property
    def share(self) -> int:
        """How many work-items each cell stands for."""
        return round(self.grid.geometry.item_count / self.lanes.size)

    def image(self, keys: Bytes, tiles: Tiles) -> QImage:
        return tiles.grid(np.where(self.lanes == NONE, tiles.gap, keys.astype(int)), *self._cells)

    def lane_at(self, point: QPointF) -> int | None:
        row, column = self.rows.index(point.y()), self.columns.index(point.x())
        if row is None or column is None:
            return None
        lane = int(self.grid.lanes(np.array([row]), np.array([column]))[0, 0])
        return None if lane == NONE else lane

    def cell(self, lane: int) -> QRectF:
        row, column = self.grid.cell_of(lane)
        x, y = self.columns.at(column), self.rows.at(row)
        return QRectF(
            x, y, max(self.columns.at(column + 1) - x - 1, 2), max(self.rows.at(row + 1) - y - 1, 2)
        )

    def draw_ids(self, painter: QPainter, keys: Bytes, tiles: Tiles) -> None:
        if min(self.rows.size, self.columns.size) < theme().px(16) or self.lanes.size > 300:
            return
        held = self.lanes != NONE
        lanes, fonts = (
            self.lanes[held].tolist(),
            [theme().font(size, mono=True) for size in (10, 8)],
        )
        labels = [[words.short_item(self.grid.geometry, lane)] for lane in lanes]
        names = choose_format(painter, int(self.columns.size) - 1, labels, fonts)
        for lane, key, name in zip(lanes, keys[held].tolist(), names, strict=False):
            write(painter, self.cell(lane), ink_on(tiles.paints[key].fill), name, align=CENTRE)

    def draw_slices(self, painter: QPainter) -> None:
        """In three dimensions, brackets the rows of each z."""
        look, geometry = theme(), self.grid.geometry
        _, height, depth = geometry.global_size
        if depth == 1:
            return
        painter.setFont(look.font(10))
        x = self.box.right() + 3
        for row in self.rows.ticks(look.px(14), height):
            top, bottom = self.rows.at(row), self.rows.at(row + height)
            painter.fillRect(QRectF(x, top + 1, 2, max(bottom - top - 3, 1)), look.faint)
            z = geometry.offset[2] + row // height
            box = QRectF(x + 5, top, look.px(30), max(bottom - top, look.px(10)))
            write(painter, box, look.muted, f"z {z}", str(z))

    @staticmethod
    def _pixels(span: Span, stride: int, groups: Ints) -> Ints:
        """The cell at each pixel. Work-groups are set further apart, unless they are too many."""
        cells = span.indexes() // stride
        ends_group = with_gaps(cells, groups[cells]) == GAP
        if span.size < 5:
            fits_gaps = ends_group.sum() * 6 <= len(cells)
            return np.where(ends_group & fits_gaps, GAP, cells)
        fits_gaps = ends_group.sum() * 12 <= len(cells)
        return np.where(np.roll(ends_group, 1) & fits_gaps, GAP, with_gaps(cells, cells))


def _row_length(geometry: Geometry, box: QRectF) -> int:
    """The work size in x. A launch in x alone wraps where its cells come out largest."""
    count, group = geometry.item_count, geometry.local_size[0]
    if count != geometry.global_size[0]:
        return geometry.global_size[0]
    parts = [part for part in range(geometry.width, group, geometry.width) if not group % part]
    lengths = [min(group << power, count) for power in range(count.bit_length())]

    def cell(length: int) -> float:
        return min(
            box.width() / length, box.height() / -(-count // length), theme().px(_LARGEST_CELL)
        )

    return max(lengths + parts, key=cell)
