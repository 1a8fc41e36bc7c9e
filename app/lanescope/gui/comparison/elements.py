"""A map of the elements that differ. Each leads to the store that wrote it."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QToolTip, QWidget

from lanescope.compare.model import BufferDifference, Comparison
from lanescope.gui.comparison.state import Compared, ComparedView
from lanescope.gui.context import Context
from lanescope.gui.legend import Key
from lanescope.gui.theme import faded, theme
from lanescope.gui.timeline.painting import draw_pixels
from lanescope.gui.view import Empty
from lanescope.gui.widgets import ENTER_KEYS, tip
from lanescope.trace.table import NONE
from lanescope.trace.units import counted

_MAX_CELLS = 4096  # beyond these, a cell stands for several elements and differs if any does
_MARGIN = 12


class Elements(ComparedView):
    def __init__(self, context: Context, compared: Compared) -> None:
        super().__init__(context, compared)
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
        assert comparison.first_difference is not None
        self.buffer.clear()
        self.buffer.addItems([each.name[:40] for each in comparison.first_difference.buffers])
        self._show_buffer(0)

    def _show_buffer(self, index: int) -> None:
        comparison = self.compared.comparison
        assert comparison is not None and comparison.first_difference is not None
        buffer = comparison.first_difference.buffers[index]
        self.map.show_buffer(buffer)
        differing = int(buffer.differs.sum())
        keys = [
            Key(f"{differing:,} differ", theme().error),
            Key(f"{len(buffer.differs) - differing:,} agree", theme().border),
            Key(f"{self.map.pooled:,} to a cell" if self.map.pooled > 1 else ""),
            Key("Click one for its lanes."),
        ]
        self.legend.set_keys([key for key in keys if key.text])


class ElementMap(QWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.pooled = 1
        self._buffer: BufferDifference | None = None
        self._cells = np.zeros(0, np.bool_)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_buffer(self, buffer: BufferDifference) -> None:
        count = len(buffer.differs)
        self._buffer, self.pooled = buffer, 1 << (max(count - 1, 0) // _MAX_CELLS).bit_length()
        self._cells = np.logical_or.reduceat(buffer.differs, np.arange(0, count, self.pooled))
        self.update()

    def cell_box(self, cell: int) -> QRectF:
        columns, width, height = self._grid()
        row, column = divmod(cell, columns)
        return QRectF(_MARGIN + column * width, 2 + row * height, width, height)

    def element_at(self, point: QPointF) -> int:
        """In a pooled cell, the first that differs."""
        columns, width, height = self._grid()
        column, row = (point.x() - _MARGIN) // width, (point.y() - 2) // height
        cell = int(row * columns + column)
        if self._buffer is None or not (0 <= column < columns and 0 <= cell < len(self._cells)):
            return NONE
        first = cell * self.pooled
        return first + int(self._buffer.differs[first : first + self.pooled].argmax())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._buffer is None:
            return
        look, (columns, width, height) = theme(), self._grid()
        with QPainter(self) as painter:
            if min(width, height) < 9:
                rows = -(-len(self._cells) // columns)
                pixels = np.zeros(rows * columns, np.uint32)
                pixels[: len(self._cells)] = np.where(
                    self._cells, look.error.rgba(), look.border.rgba()
                )
                target = QRectF(_MARGIN, 2, columns * width, rows * height)
                draw_pixels(painter, target, pixels.reshape(rows, columns))
                return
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
            values = [("A", str(buffer.a[index])), ("B", str(buffer.b[index]))]
            text = tip(f"{buffer.name}[{index}]", values, "Click for the store that wrote it")
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (index := self.element_at(event.position())) != NONE:
            QToolTip.hideText()
            self.chosen.emit(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS and self._buffer is not None:
            self.chosen.emit(int(self._buffer.differs.argmax()))
        else:
            super().keyPressEvent(event)

    def _caption(self, cell: int, box: QRectF) -> str:
        """Both values, where they fit."""
        assert self._buffer is not None
        metrics = theme().metrics(11, mono=True)
        if self.pooled > 1 or box.height() < 2 * metrics.height():
            return ""
        lines = [f"A {self._buffer.a[cell]!s}", f"B {self._buffer.b[cell]!s}"]
        lines = [f"[{cell}]", *lines] if box.height() >= 3 * metrics.height() else lines
        fits = max(map(metrics.horizontalAdvance, lines)) < box.width()
        return "\n".join(lines) * fits

    def _grid(self) -> tuple[int, float, float]:
        """Columns, a power of two so that strides show as stripes; and a cell's size."""
        width, height = max(self.width() - 2 * _MARGIN, 1), max(self.height() - 4, 1)
        count = max(len(self._cells), 1)
        columns = 2 ** max(round(math.log2(count * width / height) / 2), 0)
        rows = -(-count // columns)
        return columns, min(width / columns, theme().px(110)), min(height / rows, theme().px(70))
