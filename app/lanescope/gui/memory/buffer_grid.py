"""One region as a grid of cells: where each lies, as it is zoomed and panned."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF

from lanescope.gui.lane_common.span import Span, covered_area
from lanescope.gui.memory.content import Content
from lanescope.gui.theme import theme
from lanescope.replay.address import Address
from lanescope.replay.memory import Block
from lanescope.replay.regions import Layout
from lanescope.trace.lanes import Dispatch, Space

_WIDEST, _TALLEST = 68, 40  # of a cell, in pixels
_LEAST_MARKED = 8  # pixels
_MOST_CELLS = 10_000  # that are looked up for one frame, shared among the grids


class BufferGrid:
    def __init__(self, layout: Layout, width: int | None) -> None:
        """Without a `width`, the region is one long row, wrapped to fit."""
        self.layout, self.given_width = layout, width
        self.count = layout.element_count
        self.box = QRectF()
        self.rows, self.columns = Span(), Span()
        self.content: Content | None = None
        self.since = 0  # what was written after this step is fresh
        self._fitted = (1.0, 1.0)  # a cell's width and height, when all are in sight
        self._magnified = 1.0

    @property
    def width(self) -> int:
        """The length of a row, in elements."""
        return self.columns.total

    @property
    def area(self) -> QRectF:
        return covered_area(self.columns, self.rows)

    @property
    def title_box(self) -> QRectF:
        left = self.columns.origin
        return QRectF(left, self.box.top(), self.box.right() - left, theme().px(17))

    @property
    def fits_text(self) -> bool:
        return min(self.rows.size, self.columns.size) >= _LEAST_MARKED

    @property
    def has_gaps(self) -> bool:
        return min(self.rows.size, self.columns.size) >= 6

    @property
    def state(self) -> tuple[object, ...]:
        """Equal for two grids whose cells lie alike."""
        return self.layout, self.rows.state, self.columns.state

    def fit_in(self, box: QRectF, *, axes: bool) -> float:
        """Fits it into a box, and gives the smaller side of a cell."""
        look, count, self.box = theme(), max(self.count, 1), box
        last_label = count // self.given_width if self.given_width else count
        left = look.metrics(10).horizontalAdvance(f"{last_label:,}") + 6 if axes else 0
        top = look.px(30 if axes else 17)
        across, down = max(int(box.width()) - left - 6, 1), max(int(box.height()) - top - 6, 1)
        width = min(
            self.given_width or best_width(self.layout, across, down, look.px(_TALLEST)), count
        )
        height = -(-count // width)
        if (width, height) != (self.columns.total, self.rows.total):
            self.rows, self.columns, self.content = Span(height), Span(width), None
        self.columns.origin, self.columns.pixels = round(box.left() + left), across
        self.rows.origin, self.rows.pixels = round(box.top() + top), down
        x, y = _cell_size(across / width, down / height, is_tall=height > width)
        self._fitted = (x // 1, y // 1) if y >= 6 else (x, y)
        self.zoom(1, QPointF(self.columns.origin, self.rows.origin))
        return y

    def zoom(self, factor: float, about: QPointF) -> None:
        """A factor of 0 shows all of it."""
        px, (x, y) = theme().px, self._fitted
        self._magnified = max(min(self._magnified * factor, px(_WIDEST) / x), 1)
        self.columns.resize(min(x * self._magnified, px(_WIDEST)), about.x())
        self.rows.resize(min(y * self._magnified, px(_TALLEST)), about.y())

    def pan(self, across: float, down: float) -> None:
        for span, pixels in ((self.columns, across), (self.rows, down)):
            if not span.shows_all:
                span.pan(pixels)

    def reveal(self, element: int) -> None:
        for span, index in zip((self.rows, self.columns), divmod(element, self.width), strict=True):
            if not span.shows_all:
                span.reveal(index)

    def block(self, grids: int) -> Block:
        """What is in sight: every element, or where they are too many, evenly spaced ones."""
        rows, columns = self.rows.shown, self.columns.shown
        every = math.ceil(math.sqrt(len(rows) * len(columns) * math.sqrt(grids) / _MOST_CELLS))
        down, across = (max(every, int(1 / span.size)) for span in (self.rows, self.columns))
        return Block(rows[::down], columns[::across], self.width)

    def element_at(self, point: QPointF) -> int | None:
        row, column = self.rows.index(point.y()), self.columns.index(point.x())
        if row is None or column is None or row * self.width + column >= self.count:
            return None
        return row * self.width + column

    def cell(self, element: int, count: int = 1) -> QRectF:
        """The box of `count` elements from this one, cut off at the end of its row."""
        row, column = divmod(element, self.width)
        rows, columns, gap = self.rows, self.columns, int(self.has_gaps)
        x, y = columns.at(column), rows.at(row)
        right = columns.at(min(column + count, self.width))
        return QRectF(x, y, max(right - x - gap, 1), max(rows.at(row + 1) - y - gap, 1))


def cell_of(grids: Sequence[BufferGrid], address: Address) -> QRectF | None:
    """Where an address is drawn, if it is in sight."""
    for grid in grids:
        if grid.layout.region == address.region:
            size = grid.layout.dtype.itemsize
            box = grid.cell(address.offset_bytes // size, max(address.size_bytes // size, 1))
            return box.intersected(grid.area) if box.intersects(grid.area) else None
    return None


def _cell_size(width: float, height: float, *, is_tall: bool) -> tuple[float, float]:
    """A cell's size within its space: square if small, wide if it can hold a number."""
    px = theme().px
    width, height = min(width, px(_WIDEST)), min(height, px(_TALLEST))
    aspect = 1.0
    if height >= px(11):
        aspect = 2.6
    elif height >= 6 and is_tall:
        aspect = 1.6
    return min(width, height * aspect), min(height, width)


def known_width(layout: Layout, dispatch: Dispatch | None) -> int | None:
    """The length of a row: declared, or else that of a launch with a work-item for each element."""
    if len(layout.shape) > 1:
        return layout.shape[-1]
    if dispatch is None:
        return None
    geometry = dispatch.geometry
    x, y, z = geometry.local_size if layout.space == Space.LOCAL else geometry.global_size
    return x if y * z > 1 and x > 1 and x * y * z == layout.element_count else None


def cells_in_struct(layout: Layout) -> int:
    """The cells in one struct or vector, which an index in the source counts; else 1."""
    return max(layout.struct.size_bytes // layout.dtype.itemsize, 1) if layout.struct else 1


def best_width(layout: Layout, width: float, height: float, tallest: int) -> int:
    """The row that gives the largest cells in a box; of equals, the longest.

    It holds a power of two of elements, or of structs.
    """
    count, unit = max(layout.element_count, 1), cells_in_struct(layout)
    aspect = 1.5 if count <= 512 else 1  # few cells are wide, to hold their numbers

    def cell(columns: int) -> float:
        rows = -(-count // columns)
        return min(width / columns / aspect, height / rows, tallest)

    widths = [min(unit << power, count) for power in range(count.bit_length() + 1)]
    return max(reversed(widths), key=cell)
