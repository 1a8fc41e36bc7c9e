"""The mouse and the keys that move about in a chart."""

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip

from lanescope.gui.context import Context
from lanescope.gui.timeline.axis import Axis
from lanescope.gui.timeline.held_keys import GLIDES, Glider
from lanescope.gui.timeline.marks import Item
from lanescope.gui.timeline.surface import Surface
from lanescope.gui.widgets import ENTER_KEYS

_Key = Qt.Key
_SCROLLS: dict[int, int] = {
    _Key.Key_Up: -30,
    _Key.Key_Down: 30,
    _Key.Key_PageUp: -300,
    _Key.Key_PageDown: 300,
}
_DRAG_PIXELS = 4


class Canvas(Surface):
    picked = Signal(object)  # an `Item`, or None for empty space
    opened = Signal(object)  # an `Item`, by a double click or Enter
    ruler_clicked = Signal(object)  # a time
    range_chosen = Signal(object)  # two times, or None
    group_toggled = Signal(object)
    cleared = Signal()

    def __init__(self, context: Context, axis: Axis) -> None:
        super().__init__(context, axis)
        self._pressed: QPointF | None = None
        self._last = QPointF()  # where the pointer was last seen
        self._dragging = self._ranging = False
        self._glider = Glider(self, axis, self._zoom_centre)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Timeline")

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), self.tip_at(QPointF(event.pos())), self)
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, over_titles = event.angleDelta(), event.position().x() < self.gutter
        if over_titles or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.scroll_bar.setValue(self.scroll_bar.value() - (turn.y() or turn.x()) // 2)
        elif abs(turn.x()) > abs(turn.y()):
            self.axis.pan(-turn.x() / 1500)
        else:
            self.axis.zoom(1.3 ** (turn.y() / 120), self._share(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed = self._last = event.position()
            shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._dragging, self._ranging = False, shifted or self._pressed.y() < self.top
        else:
            event.ignore()  # the window goes back and forward on the side buttons

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._pressed is None:
            self._last = point
            self._hover(self.item_at(point))
            return
        self._dragging |= (point - self._pressed).manhattanLength() > _DRAG_PIXELS
        if self._dragging and self._ranging:
            start, end = sorted(self.scale().time(at.x()) for at in (self._pressed, point))
            self.marks.time_range = start, max(end, start + 1)
            self.update()
        elif self._dragging:
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            moved, self._last = point - self._last, point
            self.axis.pan(-moved.x() / self.scale().width)
            self.scroll_bar.setValue(self.scroll_bar.value() - round(moved.y()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        self.unsetCursor()
        if pressed is not None and not self._dragging:
            self._click(pressed)
        elif pressed is not None and self._ranging:
            self.range_chosen.emit(self.marks.time_range)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (item := self.item_at(event.position())) is not None:
            self.opened.emit(item)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in GLIDES:
            if not event.isAutoRepeat():
                self._glider.hold(key)
        elif key in _SCROLLS:
            self.scroll_bar.setValue(self.scroll_bar.value() + _SCROLLS[key])
        elif key == _Key.Key_F:
            self.fit()
        elif key == _Key.Key_Escape:
            self.cleared.emit()
            event.ignore()  # the window may want it too
        elif key in ENTER_KEYS and self.marks.selected is not None:
            self.opened.emit(self.marks.selected)
        else:
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self._glider.release()  # Shift can turn the key that went down into another

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._glider.release()

    def _zoom_centre(self) -> float:
        return self._share(self._last) if self.underMouse() else 0.5

    def _share(self, point: QPointF) -> float:
        """How far across the rows a point is, from 0 to 1."""
        return min(max((point.x() - self.gutter) / self.scale().width, 0), 1)

    def _hover(self, item: Item | None) -> None:
        if item != self.marks.hovered:
            self.marks.hovered = item
            shapes = Qt.CursorShape
            self.setCursor(shapes.PointingHandCursor if item else shapes.ArrowCursor)
            QToolTip.hideText()
            self.update()

    def _click(self, point: QPointF) -> None:
        band = self._band_at(point)
        if point.y() < self.top:
            if point.x() >= self.gutter:
                self.ruler_clicked.emit(self.scale().time(point.x()))
        elif band is not None and band.track is None:
            if band.group.folded is not None:
                self.group_toggled.emit(band.group)
        elif band is not None and band.track is not None and point.x() < self.gutter:
            band.track.folded = len(band.track.rows) > 1 and not band.track.folded
            self._lay_out()
        else:
            self.picked.emit(self.item_at(point))
