"""A map of the elements that differ. Each leads to the store that wrote it."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QToolTip, QWidget

from lanescope.compare.model import Comparison
from lanescope.compare.output_model import BufferDifference, FirstDifference
from lanescope.gui.comparison.state import Compared, ComparedView
from lanescope.gui.context import Context
from lanescope.gui.theme import faded, theme
from lanescope.gui.timeline.painting import draw_pixels
from lanescope.gui.view import Empty
from lanescope.gui.widgets import ENTER_KEYS, tip
from lanescope.gui.widgets.legend import Key
from lanescope.trace.table import NONE
from lanescope.wording.units import counted

_MAX_CELLS = 4096  # beyond these, a cell stands for several elements and differs if any does
_MARGIN = 12
_LEAST_BOX = 9  # pixels; smaller cells are drawn as one image


class Elements(ComparedView):
    def __init__(self, context: Context, compared: Compared) -> None:
        super().__init__(context, compared)
        self._shown: FirstDifference | None = None
        self.buffer = QComboBox()
        self.buffer.activated.connect(self._show_buffer)
        self.controls.addWidget(self.buffer)
        self.map = ElementMap()
        self.map.chosen.connect(
            lambda n: compared.element_chosen.emit(self.buffer.currentIndex(), n)
        )
        self.body.addWidget(self.map)

    def empty(self) -> Empty | None:
        comparison = self.compared.comparison
        if comparison is not None and comparison.first_difference is not None:
            return None
        if comparison is not None and comparison.outputs_compared:
            dispatches = counted(comparison.outputs_compared, "dispatch", "dispatches")
            return Empty("The outputs agree", f"In the {dispatches} compared.", "check-circle")
        return Empty("No outputs to compare", "Record both runs with capture on.", "memory")

    def load(self, comparison: Comparison) -> None:
        self._shown = None

    def show_choice(self, comparison: Comparison) -> None:
        if (first := self.compared.first) and first is not self._shown:
            self._shown = first
            self.buffer.clear()
            self.buffer.addItems([each.name[:40] for each in first.buffers])
            self._show_buffer(0)

    def _show_buffer(self, index: int) -> None:
        assert self._shown is not None
        buffer = self._shown.buffers[index]
        self.map.show_buffer(buffer)
        differing = int(buffer.differs.sum())
        keys = [
            Key(
                counted(differing, f"{buffer.noun} differs", f"{buffer.noun}s differ"),
                theme().error,
            ),
            Key(counted(len(buffer.differs) - differing, "agrees", "agree"), theme().border),
            Key(f"{self.map.pooled:,} to a cell" if self.map.pooled > 1 else ""),
            Key("Click one for its lanes."),
        ]
        self.legend.set_keys([key for key in keys if key.text])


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
        return QRectF(_MARGIN + column * width, 2 + row * height, width, height)

    def element_at(self, point: QPointF) -> int:
        columns, width, height = self._grid()
        column, row = (point.x() - _MARGIN) // width, (point.y() - 2) // height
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
            if self.hasFocus():
                painter.setPen(QPen(theme().text, 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(self.cell_box(self._current).adjusted(0, 0, -1, -1))

    def _paint_pixels(self, painter: QPainter) -> None:
        look, (columns, width, height) = theme(), self._grid()
        rows = math.ceil(len(self._cells) / columns)
        pixels = np.zeros(rows * columns, np.uint32)
        pixels[: len(self._cells)] = np.where(self._cells, look.error.rgba(), look.border.rgba())
        target = QRectF(_MARGIN, 2, columns * width, rows * height)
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

    def _grid(self) -> tuple[int, float, float]:
        """Columns, a power of two so that strides show as stripes; and a cell's size."""
        width, height = max(self.width() - 2 * _MARGIN, 1), max(self.height() - 4, 1)
        count = max(len(self._cells), 1)
        columns = 2 ** max(round(math.log2(count * width / height) / 2), 0)
        rows = math.ceil(count / columns)
        return columns, min(width / columns, theme().px(110)), min(height / rows, theme().px(70))
