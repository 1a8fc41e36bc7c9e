"""A widget that is painted whole, and on which anything can be hovered, clicked and dragged."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from lanescope.gui.context import Context
from lanescope.gui.lane_common.layers import Layers
from lanescope.gui.lane_common.painting import outline
from lanescope.gui.lane_common.span import Span
from lanescope.gui.theme import theme
from lanescope.replay.lanes import next_item_lane

Keys = dict[int, Callable[[], object]]
"""What each `Qt.Key` does."""

_DRAG_PIXELS = 4  # a press that moves less is a click


@dataclass(frozen=True)
class Spot:
    """What lies under the pointer."""

    tip: Callable[[], str]
    click: Callable[[], object] | None = None
    lane: int | None = None  # the other views point it out too
    box: QRectF | None = None  # outlined while it is hovered


class Canvas(QWidget):
    """A subclass implements `draw` and `spot_at`, and may fill `keys` and implement `drag`."""

    moved = Signal()  # other things are in sight, which its view must fetch

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.layers = Layers()
        self.keys: Keys = {}
        self._pointer: QPointF | None = None
        self._pressed: QPointF | None = None
        self._dragging = False
        self._hovered_box: QRectF | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def spot_at(self, point: QPointF) -> Spot | None:
        raise NotImplementedError

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        """The pointer, pressed at `start`, has just `moved` to `point`."""

    def speak_again(self) -> None:
        self.layers.clear()
        self.update()

    def focus_next_item(self, way: int) -> None:
        """Puts the next work-item in focus, or with -1, the one before."""
        cursor = self.context.cursor
        if cursor.dispatch is not None:
            cursor.move(lane=next_item_lane(cursor.dispatch.geometry, cursor.place.lane, way))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.save()
            self.draw(painter)
            painter.restore()
            if self._hovered_box is not None:
                outline(painter, self._hovered_box, theme().text, 1)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            self._show_tip(self.spot_at(QPointF(event.pos())))
            return True
        if event.type() in (QEvent.Type.Wheel, QEvent.Type.KeyPress, QEvent.Type.Resize):
            self._hovered_box = None
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed = self._pointer = event.position()
            self._dragging = False
        else:
            event.ignore()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._pressed is None or self._pointer is None:
            self._pointer = point
            self._hover(self.spot_at(point))
        elif self._dragging or (point - self._pressed).manhattanLength() > _DRAG_PIXELS:
            moved, self._pointer = point - self._pointer, point
            self._dragging, self._hovered_box = True, None
            self.drag(self._pressed, point, moved)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        pressed, self._pressed, self._hovered_box = self._pressed, None, None
        spot = None if pressed is None or self._dragging else self.spot_at(pressed)
        if spot is not None and spot.click is not None:
            spot.click()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self._hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (action := self.keys.get(event.key())) is not None:
            action()
        else:
            super().keyPressEvent(event)

    def _hover(self, spot: Spot | None) -> None:
        shapes = Qt.CursorShape
        self.setCursor(shapes.PointingHandCursor if spot and spot.click else shapes.ArrowCursor)
        self.context.cursor.hover(spot.lane if spot else None)
        if (box := spot.box if spot else None) != self._hovered_box:
            self._hovered_box = box
            self.update()
        if QToolTip.isVisible():
            self._show_tip(spot)

    def _show_tip(self, spot: Spot | None) -> None:
        QToolTip.showText(self.cursor().pos(), spot.tip() if spot else "", self)


def spot_among(spots: Iterable[Spot], point: QPointF) -> Spot | None:
    return next((spot for spot in spots if spot.box is not None and spot.box.contains(point)), None)


def zoom_keys(zoom: Callable[[float], object]) -> Keys:
    key = Qt.Key
    closer: Keys = dict.fromkeys((key.Key_W, key.Key_Plus, key.Key_Equal), partial(zoom, 1.6))
    further: Keys = dict.fromkeys((key.Key_S, key.Key_Minus), partial(zoom, 1 / 1.6))
    return closer | further


def wheel_zoom(event: QWheelEvent) -> float:
    """The factor that a turn of the wheel asks for. Qt counts 120 for each notch."""
    return math.pow(1.3, event.angleDelta().y() / 120)


RIGHT_BAR, BOTTOM_BAR = 10, 6  # the pixels along those edges in which a drag takes the bar


class ScrollingCanvas(Canvas):
    @property
    def spans(self) -> tuple[Span, Span]:
        """What lies across it, and what lies down it."""
        raise NotImplementedError

    def pan(self, across: float, down: float) -> None:
        """Scrolls by a number of pixels."""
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
