"""An output that is a picture: A's, B's and their difference, which zoom and pan as one."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QResizeEvent, QWheelEvent

from lanescope.compare.output_model import BufferDifference
from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Canvas, Spot, wheel_zoom, zoom_keys
from lanescope.gui.lane_common.painting import outline, write
from lanescope.gui.memory.buffer_grid import BufferGrid
from lanescope.gui.memory.buffer_painting import draw_axes
from lanescope.gui.memory.colouring import memory_tiles
from lanescope.gui.memory.picture import Picture, picture_of
from lanescope.gui.memory.picture_painting import draw_picture
from lanescope.gui.theme import theme
from lanescope.gui.widgets import ENTER_KEYS, tip
from lanescope.replay.contents import Contents
from lanescope.replay.pictures import pixels
from lanescope.replay.pictures.pixels import Pixels, Range
from lanescope.replay.pictures.raster import Raster
from lanescope.replay.regions import Layout
from lanescope.trace.arrays import Bytes

_MOST_RINGED = 24  # differing patches. So few would be lost among the rest.
_REACH = 7  # pixels from the pointer, within which a difference takes the click
_COOLEST = 0.4  # of the scale of heat. Lower colours would not stand out.


@dataclass(frozen=True, eq=False)
class Sides:
    """Offsets count from where the argument points."""

    buffer: BufferDifference
    raster: Raster
    contents: tuple[Contents, Contents]
    ends: Range
    heat: Bytes  # by row and column: 0 where they agree, and else 1 to 255 by how far they differ
    most: float  # the greatest finite difference


def sides_of(buffer: BufferDifference, raster: Raster, ends: Range | None) -> Sides:
    """Safe off the GUI thread."""

    def flags(marked: NDArray[np.bool_] | None) -> Bytes:
        if marked is None:
            return np.zeros(buffer.a.nbytes, np.uint8)
        return marked.repeat(buffer.a.itemsize).view(np.uint8)  # 1 is `Status.UNDEFINED`

    a, b = (
        Contents(np.ascontiguousarray(values).view(np.uint8), flags(unwritten))
        for values, unwritten in zip(
            (buffer.a, buffer.b), buffer.unwritten or (None, None), strict=True
        )
    )
    seen = [pixels.pixels_in(raster, each) for each in (a, b)]
    marked = pixels.pixels_in(raster, Contents(a.data, flags(buffer.differs))).status
    differs = np.logical_or.reduce(np.moveaxis(marked == 1, 2, 0))
    own = (Pixels(raster, each.numbers[differs][None], each.status[:0]) for each in seen)
    far = np.abs(_difference(*own).numbers[0]).max(axis=1)
    most = float(far.max(initial=0, where=np.isfinite(far)))
    heat = np.zeros(differs.shape, np.uint8)
    heat[differs] = np.nan_to_num(np.clip(far / (most or 1) * 255, 1, 255), nan=255)
    ends = ends or pixels.natural_range(raster)
    if ends is None:
        ranges = list(filter(None, map(pixels.own_range, seen))) or [Range()]
        ends = Range(min(each.low for each in ranges), max(each.high for each in ranges))
    return Sides(buffer, raster, (a, b), ends, heat, most)


def _difference(a: Pixels, b: Pixels) -> Pixels:
    """B less A."""
    planes = a.planes(), b.planes()
    with np.errstate(all="ignore"):
        less = [planes[1][each].astype(np.float64) - planes[0][each] for each in planes[0]]
    raster = replace(a.raster, channels="".join(planes[0]), image=None)
    return Pixels(raster, np.stack(less, axis=-1), a.status)


class Pictures(Canvas):
    chosen = Signal(int)  # an index into the buffer's difference

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sides: Sides | None = None
        self.grids: list[BufferGrid] = []
        self._current = 0  # the pixel that the keyboard is on, counted through the rows
        self.keys = {
            **zoom_keys(self.zoom),
            Qt.Key.Key_F: partial(self.zoom, 0),
            Qt.Key.Key_Right: partial(self._go_on, 1),
            Qt.Key.Key_Left: partial(self._go_on, -1),
            **dict.fromkeys(ENTER_KEYS, lambda: self._choose(*self._place)),
        }

    def show_sides(self, sides: Sides, layout: Layout) -> None:
        self.sides, self._current = sides, int((sides.heat != 0).argmax())
        self.grids = [BufferGrid(layout, sides.raster, is_picture=True) for _ in range(3)]
        self._lay_out()

    @property
    def _place(self) -> tuple[int, int]:
        return divmod(self._current, self.grids[0].width)[::-1]

    def zoom(self, factor: float) -> None:
        for grid in self.grids:
            grid.zoom(factor, grid.box_at(*self._place).center())
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if (under := self._grid_at(event.position())) is not None:
            into = event.position() - under.box.topLeft()
            for grid in self.grids:
                grid.zoom(wheel_zoom(event), grid.box.topLeft() + into)
            self.update()

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        for grid in self.grids:
            grid.pan(-moved.x(), -moved.y())
        self.update()

    def draw(self, painter: QPainter) -> None:
        if (sides := self.sides) is None:
            return
        shows = sides, [grid.state for grid in self.grids]
        self.layers.draw(painter, "all", QRectF(self.rect()), shows, partial(self._draw_all, sides))
        for grid in self.grids if self.hasFocus() else ():
            if (box := grid.box_at(*self._place)).intersects(grid.area):
                grow = max(3 - box.width() / 2, 0)
                outline(painter, box.adjusted(-grow, -grow, grow, grow), theme().text, 2)

    def spot_at(self, point: QPointF) -> Spot | None:
        if (sides := self.sides) is None or (grid := self._grid_at(point)) is None:
            return None
        x, y = grid.columns.index(point.x()), grid.rows.index(point.y())
        if x is None or y is None:
            return None
        if reach := int(_REACH / grid.columns.size):
            left, top = max(x - reach, 0), max(y - reach, 0)
            near = np.argwhere(sides.heat[top : y + reach + 1, left : x + reach + 1])
            near += top, left
            if len(near):
                y, x = near[np.abs(near - (y, x)).sum(axis=1).argmin()].tolist()
        if sides.raster.offset_of(x + 1, y) > sides.buffer.a.nbytes:
            return None
        describe, box = partial(self._describe, sides, x, y), grid.box_at(x, y)
        return Spot(describe, partial(self._choose, x, y), box=box)

    def _lay_out(self) -> None:
        """In one row, one column, or two of each: whichever makes them largest."""

        def place(columns: int) -> float:
            rows, size = math.ceil(3 / columns), 0.0
            width, height = (self.width() - 12) // columns, self.height() // rows
            for index, grid in enumerate(self.grids):
                row, column = divmod(index, columns)
                box = QRectF(10 + column * width, row * height, width - 4, height)
                size = grid.fit_in(box, axes=min(width, height) >= theme().px(150))
            return size

        place(max((3, 2, 1), key=place))
        self.update()

    def _draw_all(self, sides: Sides, painter: QPainter) -> None:
        look, tiles, sight = theme(), memory_tiles(), self.grids[0].sight(self.devicePixelRatioF())
        a, b = (picture_of(sight, each, sides.ends) for each in sides.contents)
        rows, columns = sight.rows, sight.columns
        heat = sides.heat[rows.start : rows.stop, columns.start : columns.stop]
        heat = pixels.pooled(heat, rows.step, columns.step)
        about = f"{sides.raster.width} × {sides.raster.height} {sides.raster.format_text}"
        notes: tuple[list[str], ...] = (
            [f"{about} · {sides.ends}", about],
            [],
            [f"up to {words.formats(sides.most)[0]}"],
        )
        pictures = a, b, _picture_of_difference(a, b, heat, close_up=self.grids[0].fits_text)
        for grid, picture, title, note in zip(
            self.grids, pictures, ("A", "B", "B − A"), notes, strict=True
        ):
            outline(painter, grid.area, look.border, 1)
            draw_picture(painter, grid, picture, tiles)
            draw_axes(grid, painter)
            painter.setFont(look.font(12, bold=True))
            write(painter, grid.title_box, look.text, title)
            after = painter.fontMetrics().horizontalAdvance(title) + 6
            painter.setFont(look.font(10))
            write(painter, grid.title_box.adjusted(after, 1, 0, 1), look.muted, *note)
        if not self.grids[2].fits_text and np.count_nonzero(heat) <= _MOST_RINGED:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(look.error, 1.5))
            for row, column in np.argwhere(heat).tolist():
                painter.drawEllipse(self.grids[2].box_at(columns[column], rows[row]).center(), 7, 7)

    def _grid_at(self, point: QPointF) -> BufferGrid | None:
        return next((grid for grid in self.grids if grid.box.contains(point)), None)

    def _go_on(self, way: int) -> None:
        """To the next pixel that differs."""
        assert self.sides is not None
        if len(differing := np.flatnonzero(self.sides.heat)):
            at = int(differing.searchsorted(self._current, "right" if way > 0 else "left"))
            self._current = int(differing[(at - (way < 0)) % len(differing)])
        for grid in self.grids:
            grid.reveal(self.sides.raster.offset_of(*self._place) // grid.raster.dtype.itemsize)
        self.update()

    def _choose(self, x: int, y: int) -> None:
        """The pixel's first element that differs, or else its first."""
        assert self.sides is not None
        buffer, raster = self.sides.buffer, self.sides.raster
        self._current, first = y * raster.width + x, raster.offset_of(x, y) // buffer.a.itemsize
        count = max(raster.pixel_bytes // buffer.a.itemsize, 1)
        self.chosen.emit(first + int(buffer.differs[first : first + count].argmax()))

    def _describe(self, sides: Sides, x: int, y: int) -> str:
        values = zip("AB", values_at(sides, sides.raster.offset_of(x, y)), strict=True)
        rows = [*values, ("They", "differ" if sides.heat[y, x] else "agree")]
        return tip(f"{sides.buffer.name}({x}, {y})", rows, "Click for the store that wrote it")


def values_at(sides: Sides, offset_bytes: int) -> list[str]:
    """Of the pixel that starts there, in A and in B."""
    own = slice(offset_bytes, offset_bytes + sides.raster.pixel_bytes)
    return [
        "unwritten"
        if each.status[own].all()
        else words.data_text(each.data[own].tobytes(), sides.raster.dtype)
        for each in sides.contents
    ]


def _picture_of_difference(a: Picture, b: Picture, heat: Bytes, *, close_up: bool) -> Picture:
    """Where they agree, a ghost of B."""
    look = theme()
    panel, table = (
        np.array([look.panel.red(), look.panel.green(), look.panel.blue()]),
        look.heat_table().astype(np.int64),
    )
    ghosts = panel + (np.arange(256)[:, None] - panel) // 5
    hot = table[np.linspace(_COOLEST * 255, 255, 256).astype(np.int64)]
    ghost, glow = (each @ (1 << 16, 1 << 8, 1) | 0xFF000000 for each in (ghosts, hot))
    colours = np.where(heat, glow[heat], ghost[b.colours >> 8 & 0xFF]).astype(np.uint32)
    values = _difference(a.pixels, b.pixels) if close_up else b.pixels
    marks = b.marks * (b.marks == pixels.OUTSIDE)
    return replace(b, pixels=values, colours=colours, marks=marks)


def heat_of_difference() -> tuple[QColor, ...]:
    heat = theme().heat
    return heat[round(_COOLEST * (len(heat) - 1)) :]
