"""A canvas that scrolls both ways, by dragging it or its scroll bars."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from lanescope.gui.lane_common.canvas import Canvas
from lanescope.gui.lane_common.span import Span

RIGHT_BAR, BOTTOM_BAR = 10, 6  # the pixels along those edges in which a drag takes the bar


class ScrollingCanvas(Canvas):
    @property
    def spans(self) -> tuple[Span, Span]:
        """What lies across it, and what lies down it."""
        raise NotImplementedError

    def pan(self, across: float, down: float) -> None:
        """By pixels."""
        columns, rows = self.spans
        columns.pan(across)
        rows.pan(down)
        self.moved.emit()

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        columns, rows = self.spans
        if start.x() >= self.width() - RIGHT_BAR:
            rows.drag_bar(point.y())
        elif start.y() >= self.height() - BOTTOM_BAR:
            columns.drag_bar(point.x())
        else:
            columns.pan(-moved.x())
            rows.pan(-moved.y())
        self.moved.emit()

    def draw_bars(self, painter: QPainter) -> None:
        columns, rows = self.spans
        columns.draw_bar(painter, self.height(), Qt.Orientation.Horizontal)
        rows.draw_bar(painter, self.width() - 3, Qt.Orientation.Vertical)
