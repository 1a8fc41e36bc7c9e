"""A map of the elements that differ. Each leads to the store that wrote it."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from lanescope.compare.output_model import BufferDifference
from lanescope.gui.lane_common.painting import write
from lanescope.gui.theme import faded, theme
from lanescope.gui.timeline.painting import draw_pixels
from lanescope.gui.widgets import ENTER_KEYS, tip
from lanescope.trace.table import NONE

_MAX_CELLS = 4096  # beyond these, a cell stands for several elements and differs if any does
_MARGIN = 12
_LABELS_HEIGHT = 15
_LEAST_BOX = 9  # pixels; smaller cells are drawn as one image


class ElementMap(QWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.pooled = 1  # elements to a cell
        self._current = 0  # the cell that the keyboard is on
        self._buffer: BufferDifference | None = None
        self._cells = np.zeros(0, np.bool_)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_buffer(self, buffer: BufferDifference) -> None:
        count = len(buffer.differs)
        self._buffer, self.pooled = buffer, 1 << (max(count - 1, 0) // _MAX_CELLS).bit_length()
        self._cells = np.logical_or.reduceat(buffer.differs, np.arange(0, count, self.pooled))
        self._current = int(self._cells.argmax())
        self.update()

    def cell_box(self, cell: int) -> QRectF:
        columns, width, height = self._grid()
        row, column = divmod(cell, columns)
        left, top = self._corner()
        return QRectF(left + column * width, top + row * height, width, height)

    def element_at(self, point: QPointF) -> int:
        columns, width, height = self._grid()
        left, top = self._corner()
        column, row = (point.x() - left) // width, (point.y() - top) // height
        cell = int(row * columns + column)
        inside = 0 <= column < columns and 0 <= cell < len(self._cells)
        return self._element_in(cell) if inside else NONE

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._buffer is None:
            return
        with QPainter(self) as painter:
            if min(self._grid()[1:]) < _LEAST_BOX:
                self._paint_pixels(painter)
            else:
                self._paint_boxes(painter)
            self._paint_labels(painter)
            if self.hasFocus():
                painter.setPen(QPen(theme().text, 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(self.cell_box(self._current).adjusted(0, 0, -1, -1))

    def labels(self) -> list[tuple[QRectF, str]]:
        """Each row's first index, and each column's offset from that, as many as fit."""
        (columns, width, height), (left, top) = self._grid(), self._corner()
        metrics, found = theme().metrics(10), []
        space = metrics.horizontalAdvance(f"+{columns * self.pooled:,}") + 8
        for cell in range(0, min(columns, len(self._cells)), _power_of_two(space / width)):
            box = QRectF(self.cell_box(cell).left(), 0, max(space, width), top)
            if box.left() + space <= self.width():
                found.append((box, f"+{cell * self.pooled:,}"))
        for cell in range(0, len(self._cells), columns * _power_of_two(metrics.height() / height)):
            text, middle = f"{cell * self.pooled:,}", self.cell_box(cell).center().y()
            across = metrics.horizontalAdvance(text) + 1
            found.append((QRectF(left - 4 - across, middle - 7, across, 14), text))
        return found

    def _paint_labels(self, painter: QPainter) -> None:
        painter.setFont(theme().font(10))
        for box, text in self.labels():
            write(painter, box, theme().muted, text)

    def _paint_pixels(self, painter: QPainter) -> None:
        look, (columns, width, height) = theme(), self._grid()
        rows = math.ceil(len(self._cells) / columns)
        pixels = np.zeros(rows * columns, np.uint32)
        pixels[: len(self._cells)] = np.where(self._cells, look.error.rgba(), look.border.rgba())
        target = QRectF(*self._corner(), columns * width, rows * height)
        draw_pixels(painter, target, pixels.reshape(rows, columns))

    def _paint_boxes(self, painter: QPainter) -> None:
        look = theme()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(look.font(11, mono=True))
        for cell, differs in enumerate(self._cells.tolist()):
            box = self.cell_box(cell).adjusted(0.5, 0.5, -2.5, -2.5)
            caption = self._caption(cell, box)
            colour = look.error if differs else look.border
            painter.setPen(colour)
            painter.setBrush(faded(colour, 0.2 if caption else 1))
            painter.drawRoundedRect(box, 3, 3)
            painter.setPen(look.text if differs else look.muted)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, caption)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index, buffer, text = self.element_at(event.position()), self._buffer, ""
        if buffer is not None and index != NONE:
            values = zip("AB", map(str, buffer.values_of(index)), strict=True)
            text = tip(buffer.name_of(index), values, "Click for the store that wrote it")
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (index := self.element_at(event.position())) != NONE:
            QToolTip.hideText()
            self.chosen.emit(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        columns = self._grid()[0]
        moves: dict[int, int] = {
            Qt.Key.Key_Left: -1,
            Qt.Key.Key_Right: 1,
            Qt.Key.Key_Up: -columns,
            Qt.Key.Key_Down: columns,
        }
        if event.key() in ENTER_KEYS:
            self.chosen.emit(self._element_in(self._current))
        elif event.key() not in moves:
            super().keyPressEvent(event)
        elif 0 <= (cell := self._current + moves[event.key()]) < len(self._cells):
            self._current = cell
            self.update()

    def _element_in(self, cell: int) -> int:
        """The element in a cell. If the cell stands for several, the first that differs."""
        assert self._buffer is not None
        first = cell * self.pooled
        return first + int(self._buffer.differs[first : first + self.pooled].argmax())

    def _caption(self, cell: int, box: QRectF) -> str:
        """Both values, as much of them as fits."""
        assert self._buffer is not None
        metrics, space = theme().metrics(11, mono=True), int(box.width()) - 2
        lines_that_fit = box.height() // metrics.height()
        if self.pooled > 1 or lines_that_fit < 2 or space < metrics.horizontalAdvance("A 0.00"):
            return ""
        a, b = self._buffer.values_of(cell)
        lines = [f"A {a!s}", f"B {b!s}"]
        if lines_that_fit > 2:
            lines.insert(0, self._buffer.name_of(cell).removeprefix(self._buffer.name))
        middle = Qt.TextElideMode.ElideMiddle  # which keeps an exponent
        return "\n".join(metrics.elidedText(line, middle, space) for line in lines)

    def _corner(self) -> tuple[int, int]:
        """Of the cells, beside and under the labels."""
        widest = theme().metrics(10).horizontalAdvance(f"{len(self._cells) * self.pooled:,}")
        return _MARGIN + widest + 4, theme().px(_LABELS_HEIGHT)

    def _grid(self) -> tuple[int, float, float]:
        """Columns, a power of two so that strides show as stripes; and a cell's size."""
        left, top = self._corner()
        width, height = max(self.width() - left - _MARGIN, 1), max(self.height() - top - 2, 1)
        count = max(len(self._cells), 1)
        columns = 2 ** max(round(math.log2(count * width / height) / 2), 0)
        rows = math.ceil(count / columns)
        return columns, min(width / columns, theme().px(110)), min(height / rows, theme().px(70))


def _power_of_two(least: float) -> int:
    return 1 << max(math.ceil(math.log2(least)), 0)
