"""One region as a grid of cells: where each lies, as it is zoomed and panned."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF

from lanescope.gui.lane_common.span import Span, covered_area
from lanescope.gui.memory.content import Content
from lanescope.gui.memory.picture import Picture, Sight
from lanescope.gui.theme import theme
from lanescope.replay.address import Address
from lanescope.replay.memory import Block
from lanescope.replay.pictures.raster import Raster
from lanescope.replay.regions import Layout
from lanescope.trace.lanes import Dispatch, Space

_WIDEST, _TALLEST = 68, 40  # of a cell, in pixels
_LARGEST_PIXEL = 60
_THINNEST_PICTURE = 24
_LEAST_MARKED = 8  # pixels
_MOST_CELLS = 10_000  # that are looked up for one frame, shared among the grids


class BufferGrid:
    """A cell is one number, or one pixel of a picture."""

    def __init__(self, layout: Layout, given: Raster | None, is_picture: bool = False) -> None:
        """Without a `given` raster, the region is one long row, wrapped to fit."""
        self.layout, self.given, self.is_picture = layout, given, is_picture
        self.count = layout.element_count
        self.raster = given or self._wrapped(1)
        self.box = QRectF()
        self.rows, self.columns = Span(), Span()
        self.content: Content | None = None
        self.picture: Picture | None = None  # in place of the content, where it shows its values
        self.since = 0  # what was written after this step is fresh
        self._fitted = (1.0, 1.0)  # a cell's width and height, when all are in sight
        self._magnified = 1.0

    def unplaced(self) -> "BufferGrid":
        return BufferGrid(self.layout, self.given, self.is_picture)

    @property
    def width(self) -> int:
        """The length of a row, in cells."""
        return self.columns.total

    @property
    def cell_count(self) -> int:
        return self.given.width * self.given.height if self.given else max(self.count, 1)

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
        return min(self.rows.size, self.columns.size) >= 6 and self.picture is None

    @property
    def state(self) -> tuple[object, ...]:
        """Equal for two grids whose cells lie alike."""
        return self.layout, self.raster, self.rows.state, self.columns.state

    def fit_in(self, box: QRectF, *, axes: bool) -> float:
        """Fits it into a box, and gives the smaller side of a cell."""
        look, self.box = theme(), box
        last_label = self.given.height if self.given else self.count
        left = look.metrics(10).horizontalAdvance(f"{last_label:,}") + 6 if axes else 0
        top = look.px(30 if axes else 17)
        across, down = max(int(box.width()) - left - 6, 1), max(int(box.height()) - top - 6, 1)
        if self.given is None:
            self.raster = self._wrapped(best_width(self.layout, across, down, look.px(_TALLEST)))
        width, height = self.raster.width, self.raster.height
        if (width, height) != (self.columns.total, self.rows.total):
            self.rows, self.columns, self.content = Span(height), Span(width), None
        self.columns.origin, self.columns.pixels = round(box.left() + left), across
        self.rows.origin, self.rows.pixels = round(box.top() + top), down
        if self.is_picture:
            x = min(across / width, down / height, look.px(_LARGEST_PIXEL))
            y = max(x, min(look.px(_THINNEST_PICTURE), down) / height)
        else:
            x, y = _cell_size(across / width, down / height, is_tall=height > width)
        self._fitted = (x // 1, y // 1) if min(x, y) >= 6 else (x, y)
        self.zoom(1, QPointF(self.columns.origin, self.rows.origin))
        return min(self._fitted)

    def _wrapped(self, width: int) -> Raster:
        dtype, count = self.layout.dtype, max(self.count, 1)
        width = min(width, count)
        return Raster(dtype, "v", width, -(-count // width), width * dtype.itemsize)

    def zoom(self, factor: float, about: QPointF) -> None:
        """A factor of 0 shows all of it."""
        sides = (_LARGEST_PIXEL,) * 2 if self.is_picture else (_WIDEST, _TALLEST)
        (widest, tallest), (x, y) = map(theme().px, sides), self._fitted
        self._magnified = max(min(self._magnified * factor, widest / x), 1)
        self.columns.resize(min(x * self._magnified, widest), about.x())
        self.rows.resize(min(y * self._magnified, tallest), about.y())

    def pan(self, across: float, down: float) -> None:
        for span, pixels in ((self.columns, across), (self.rows, down)):
            if not span.shows_all:
                span.pan(pixels)

    def reveal(self, element: int) -> None:
        for span, index in zip((self.columns, self.rows), self.place_of(element), strict=True):
            if not span.shows_all:
                span.reveal(index)

    def block(self, grids: int) -> Block:
        """The first number of each cell in sight; if they are too many, of evenly spaced ones."""
        rows, columns, raster = self.rows.shown, self.columns.shown, self.raster
        every = math.ceil(math.sqrt(len(rows) * len(columns) * math.sqrt(grids) / _MOST_CELLS))
        down, across = (max(every, int(1 / span.size)) for span in (self.rows, self.columns))
        each, size = len(raster.channels), raster.dtype.itemsize
        firsts = range(columns.start * each, columns.stop * each, across * each)
        return Block(rows[::down], firsts, raster.pitch_bytes // size, raster.start_bytes // size)

    def sight(self, sharpness: float) -> Sight:
        """`sharpness` is the screen's pixels for each of Qt's."""
        rows, columns = (
            span.shown[:: max(int(1 / span.size / sharpness), 1)]
            for span in (self.rows, self.columns)
        )
        return Sight(self.raster, rows, columns)

    def place_of(self, element: int) -> tuple[int, int]:
        """Its column and row, which may be outside the grid."""
        return self.raster.place_of(element * self.raster.dtype.itemsize)

    def element_in(self, column: int, row: int) -> int | None:
        """A cell's first number."""
        raster = self.raster
        element = raster.offset_of(column, row) // raster.dtype.itemsize
        inside = 0 <= column < raster.width and 0 <= row < raster.height
        return element if inside and element + len(raster.channels) <= self.count else None

    def element_at(self, point: QPointF) -> int | None:
        row, column = self.rows.index(point.y()), self.columns.index(point.x())
        return None if row is None or column is None else self.element_in(column, row)

    def cell(self, element: int, count: int = 1) -> QRectF:
        """The box of `count` numbers from this one, cut off at the end of its row."""
        column, row = self.place_of(element)
        last, last_row = self.place_of(element + count - 1)
        return self.box_at(column, row, (last + 1 if last_row == row else self.width) - column)

    def box_at(self, column: int, row: int, cells: int = 1) -> QRectF:
        rows, columns, gap = self.rows, self.columns, int(self.has_gaps)
        x, y = columns.at(column), rows.at(row)
        right = columns.at(min(column + cells, self.width))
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


def raster_of_launch(layout: Layout, dispatch: Dispatch | None) -> Raster | None:
    """The rows of a launch, or of its work-groups, that has a work-item for each element."""
    if dispatch is None:
        return None
    geometry = dispatch.geometry
    x, y, z = geometry.local_size if layout.space == Space.LOCAL else geometry.global_size
    if y * z == 1 or x == 1 or x * y * z != layout.element_count:
        return None
    return Raster(layout.dtype, "v", x, y * z, x * layout.dtype.itemsize)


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
