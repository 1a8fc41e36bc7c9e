"""One region as a grid of cells: where each lies, and what is drawn in it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPolygonF

from lanescope.gui.memory import colouring
from lanescope.gui.memory.shapes import best_width
from lanescope.gui.simt import words
from lanescope.gui.simt.canvas import CENTRE, RIGHT, write, write_elided
from lanescope.gui.simt.span import Span
from lanescope.gui.simt.tiles import Tiles, with_gaps
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.replay.address import Region
from lanescope.replay.arrays import Ints
from lanescope.replay.contents import Status
from lanescope.replay.memory import Block
from lanescope.replay.memory_map import Cells, Measure
from lanescope.replay.regions import Layout
from lanescope.trace.lanes import Space
from lanescope.trace.table import NONE

NameWriter = Callable[[int, int], str]
"""From a trace-wide step and a lane, to its work-item."""

_LARGEST = (68, 40)  # of a cell, in pixels
_MOST_CELLS = 10_000  # that are looked up for one frame, shared among the sheets
_LEAST_MARKED = 8  # pixels


@dataclass(frozen=True, eq=False)
class Content:
    region: Region
    block: Block
    measure: Measure
    roomy: bool  # its cells are large enough to be marked
    cells: Cells
    ends: colouring.Range
    keys: NDArray[Any]
    step: int
    pooled: bool = False  # each cell is the peak of its patch, and not a sample of it


class Sheet:
    def __init__(self, layout: Layout, width: int | None) -> None:
        """Without a `width`, the region is one long row, wrapped to suit the room."""
        self.layout, self.given_width = layout, width
        self.count = layout.element_count
        self.box = QRectF()
        self.rows, self.columns = Span(), Span()
        self.magnified = 1.0
        self.content: Content | None = None
        self._fitted = (1.0, 1.0)
        self.since = 0  # what was written after this step is fresh

    @property
    def width(self) -> int:
        return self.columns.total

    @property
    def area(self) -> QRectF:
        rows, columns = self.rows, self.columns
        right = min(columns.at(columns.total) - columns.origin, columns.pixels)
        return QRectF(
            columns.origin, rows.origin, right, min(rows.at(rows.total) - rows.origin, rows.pixels)
        )

    @property
    def title_box(self) -> QRectF:
        left = self.columns.origin
        return QRectF(left, self.box.top(), self.box.right() - left, theme().px(17))

    @property
    def is_roomy(self) -> bool:
        return min(self.rows.size, self.columns.size) >= _LEAST_MARKED

    def place(self, box: QRectF, *, axes: bool) -> float:
        """Fits it into a box, and gives the smaller side of a cell."""
        look, count = theme(), max(self.count, 1)
        self.box, largest = box, (look.px(_LARGEST[0]), look.px(_LARGEST[1]))
        labelled = count // self.given_width if self.given_width else count
        left = (look.metrics(10).horizontalAdvance(f"{labelled:,}") + 6) * axes
        top = look.px(17 + 13 * axes)
        across, down = max(box.width() - left - 6, 1), max(box.height() - top - 6, 1)
        width = min(self.given_width or best_width(count, across, down, largest), count)
        if width != self.width or self.rows.total != -(-count // width):
            self.rows, self.columns, self.content = Span(-(-count // width)), Span(width), None
        x, y = min(across / width, largest[0]), min(down / self.rows.total, largest[1])
        x, y = (
            min(
                x,
                y * (2.6 if y >= look.px(11) else 1.6 if y >= 6 and self.rows.total > width else 1),
            ),
            min(y, x),
        )
        self._fitted = (x // 1, y // 1) if y >= 6 else (x, y)
        for span, origin, room in (
            (self.columns, box.left() + left, across),
            (self.rows, box.top() + top, down),
        ):
            span.origin, span.pixels = round(origin), round(room)
        self.zoom(1, QPointF(self.columns.origin, self.rows.origin))
        return y

    def zoom(self, factor: float, about: QPointF) -> None:
        px = theme().px
        self.magnified = max(min(self.magnified * factor, px(_LARGEST[0]) / self._fitted[0]), 1)
        for span, fitted, largest, pixel in zip(
            (self.columns, self.rows), self._fitted, _LARGEST, (about.x(), about.y()), strict=True
        ):
            held = span.start + (pixel - span.origin) / span.size
            span.largest = min(fitted * self.magnified, px(largest))
            span.length = span.pixels / span.largest
            span.start = held - (pixel - span.origin) / span.size
            span.start = max(min(span.start, span.total - span.length), 0)

    def pan(self, across: float, down: float) -> None:
        for span, pixels in ((self.columns, across), (self.rows, down)):
            if not span.shows_all:
                span.pan(pixels)

    def reveal(self, element: int) -> None:
        for span, index in zip((self.rows, self.columns), divmod(element, self.width), strict=True):
            if not span.shows_all:
                span.reveal(index)

    def block(self, sheets: int) -> Block:
        """What is in sight: every element, or where they are too many, evenly spaced ones."""
        rows, columns = self.rows.shown, self.columns.shown
        every = math.ceil(math.sqrt(len(rows) * len(columns) * math.sqrt(sheets) / _MOST_CELLS))
        down, across = (max(every, int(1 / span.size)) for span in (self.rows, self.columns))
        return Block(rows[::down], columns[::across], self.width)

    def element_at(self, point: QPointF) -> int | None:
        row, column = self.rows.index(point.y()), self.columns.index(point.x())
        if row is None or column is None or row * self.width + column >= self.count:
            return None
        return row * self.width + column

    def cell(self, element: int, count: int = 1) -> QRectF:
        """Of `count` elements from this one, as far as its row goes."""
        row, column = divmod(element, self.width)
        rows, columns, gap = self.rows, self.columns, int(self._has_gaps)
        x, y = columns.at(column), rows.at(row)
        right = columns.at(min(column + count, self.width))
        return QRectF(x, y, max(right - x - gap, 1), max(rows.at(row + 1) - y - gap, 1))

    @property
    def state(self) -> tuple[object, ...]:
        return self.layout, self.rows.state, self.columns.state

    def draw(self, tiles: Tiles, name_writer: NameWriter, painter: QPainter) -> None:
        self._draw_title(painter)
        if (content := self.content) is None:
            return
        area = self.area
        painter.drawImage(area.topLeft(), self._image(content, tiles))
        painter.save()
        painter.setClipRect(area)
        if self.is_roomy and content.block.rows.step == content.block.columns.step == 1:
            self._draw_cells(painter, content, tiles, name_writer)
        painter.restore()
        self.rows.draw_bar(painter, area.right() + 6, Qt.Orientation.Vertical)
        self.columns.draw_bar(painter, area.bottom() + 6, Qt.Orientation.Horizontal)

    def fresh_boxes(self) -> list[QRectF]:
        """The cells that were just written; small ones are joined along their rows."""
        content = self.content
        if content is None or not (fresh := content.cells.written_step > self.since).any():
            return []
        rows, columns = content.block.rows, content.block.columns
        edges = np.diff(fresh.astype(np.int8), axis=1, prepend=0, append=0)
        (row, first), end = np.nonzero(edges == 1), np.nonzero(edges == -1)[1]
        boxes = []
        for y, x, after in zip(row.tolist()[:2000], first.tolist(), end.tolist(), strict=False):
            box = self.cell(rows[y] * self.width + columns[x], (after - x) * columns.step)
            boxes.append(box.adjusted(0, 0, 0, (rows.step - 1) * self.rows.size))
        return boxes

    @property
    def _has_gaps(self) -> bool:
        return min(self.rows.size, self.columns.size) >= 6

    def _image(self, content: Content, tiles: Tiles) -> QImage:
        def cells(span: Span, asked: range) -> Ints:
            things = span.indexes()
            found = (things - asked.start) // asked.step
            found[(found < 0) | (found >= len(asked))] = NONE
            return with_gaps(found, things) if self._has_gaps else found

        rows, columns = (
            cells(self.rows, content.block.rows),
            cells(self.columns, content.block.columns),
        )
        return tiles.grid(content.keys, rows, columns)

    def _draw_title(self, painter: QPainter) -> None:
        look, layout, box = theme(), self.layout, self.title_box
        painter.setFont(look.font(12, bold=True))
        box.adjust(write_elided(painter, box, look.text, layout.name) + 6, 0, -2, 0)
        shape = " × ".join(f"{size:,}" for size in layout.shape or (self.count,))
        space = layout.space.value
        local = layout.space == Space.LOCAL
        whose = f"local to work-group {layout.region.group:,}" if local else space
        ends = ""
        if (
            (content := self.content)
            and content.measure != Measure.WRITER
            and (content.keys < colouring.NEVER_WRITTEN).any()
        ):
            ends = f" · {content.ends}"
        if content and (patch := content.block.rows.step * content.block.columns.step) > 1:
            ends += f" · peak of {patch:,}" if content.pooled else f" · 1 in {patch:,}"
        painter.setFont(look.font(10))
        short = f"local, group {layout.region.group:,}" if local else f"{layout.dtype}"
        texts = (f"{shape} {layout.dtype}, {whose}{ends}", short + ends, short, space)
        write(painter, box.translated(0, 1), look.muted, *texts)

    def draw_axes(self, painter: QPainter) -> None:
        look, area = theme(), self.area
        if area.left() < self.box.left() + 2:
            return
        painter.setFont(look.font(10))
        for row in self.rows.ticks(look.px(13), 1):
            box = QRectF(
                self.box.left(), self.rows.at(row + 0.5) - 7, area.left() - self.box.left() - 4, 14
            )
            if area.top() <= box.center().y() <= area.bottom():
                write(
                    painter,
                    box,
                    look.muted,
                    f"{row * (1 if self.given_width else self.width):,}",
                    align=RIGHT,
                )
        sign = "" if self.given_width or self.rows.total == 1 else "+"
        room = painter.fontMetrics().horizontalAdvance(f"{sign}{self.width:,}") + 6
        for column in self.columns.ticks(room, 1):
            box = QRectF(
                self.columns.at(column + 0.5) - room / 2,
                area.top() - look.px(14),
                room,
                look.px(13),
            )
            if (
                area.left() <= box.center().x() <= area.right()
                and box.right() <= self.box.right() + 4
            ):
                write(painter, box, look.muted, f"{sign}{column:,}", align=CENTRE)

    def _draw_cells(
        self, painter: QPainter, content: Content, tiles: Tiles, name_writer: NameWriter
    ) -> None:
        look, cells, block = theme(), content.cells, content.block
        xs = [
            self.columns.at(column) for column in range(block.columns.start, block.columns.stop + 1)
        ]
        ys = [self.rows.at(row) for row in range(block.rows.start, block.rows.stop + 1)]
        keys = content.keys.tolist()
        inks = {key: ink_on(tiles.paints[key].fill) for key in np.unique(content.keys).tolist()}
        if cells.unread is not None and content.measure != Measure.READS:
            side = min(self.rows.size / 3, look.px(6))
            painter.setPen(Qt.PenStyle.NoPen)
            brushes = {key: faded(ink, 0.5) for key, ink in inks.items()}
            corner = QPolygonF([QPointF(-side, 0), QPointF(0, 0), QPointF(0, side)])
            for row, column in np.argwhere(
                cells.unread & (cells.status != Status.UNDEFINED)
            ).tolist():
                painter.setBrush(brushes[keys[row][column]])
                painter.drawConvexPolygon(corner.translated(xs[column + 1] - 1, ys[row]))
        if self.rows.size < look.px(11) or self.columns.size < look.px(15):
            return
        size = 11 if self.rows.size >= look.px(18) and self.columns.size >= look.px(34) else 9
        painter.setFont(look.font(size, mono=True))
        room = (self.columns.size - 3) // (painter.fontMetrics().horizontalAdvance("0" * 10) / 10)
        figures, texts = cells.figure.tolist(), {}
        has_text = (content.keys < colouring.NEVER_WRITTEN) | (content.keys == colouring.NOT_FINITE)
        for row, column in np.argwhere(has_text).tolist():
            if content.measure == Measure.WRITER:
                ways = [name_writer(int(cells.written_step[row, column]), figures[row][column])]
            else:
                ways = words.spellings(figures[row][column])
            texts[row, column] = next((way for way in ways if len(way) <= room), "…")
        if 4 * list(texts.values()).count("…") > len(texts):
            return
        for (row, column), text in texts.items():
            width, height = xs[column + 1] - xs[column] - 1, ys[row + 1] - ys[row] - 1
            write(
                painter,
                QRectF(xs[column], ys[row], width, height),
                inks[keys[row][column]],
                text,
                align=CENTRE,
            )
