"""A widget that is painted whole, and on which anything can be hovered, clicked and dragged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QStaticText,
)
from PySide6.QtWidgets import QToolTip, QWidget

from lanescope.gui.context import Context
from lanescope.gui.simt.layers import Layers
from lanescope.gui.theme import theme

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
_DRAG_PIXELS = 4
_SMOOTH, _NO_PEN = QPainter.RenderHint.Antialiasing, Qt.PenStyle.NoPen


@dataclass(frozen=True)
class Spot:
    """What lies under the pointer."""

    tip: Callable[[], str]
    click: Callable[[], object] | None = None
    lane: int | None = None  # the other views point it out too
    box: QRectF | None = None  # outlined while it is hovered


class Canvas(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.layers = Layers()
        self.keys: dict[int, Callable[[], object]] = {}
        self.pointer: QPointF | None = None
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
            self._pressed = self.pointer = event.position()
            self._dragging = False
        else:
            event.ignore()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._pressed is None or self.pointer is None:
            self.pointer = point
            self._hover(self.spot_at(point))
        elif self._dragging or (point - self._pressed).manhattanLength() > _DRAG_PIXELS:
            moved, self.pointer = point - self.pointer, point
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
        self.pointer = None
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


def outline(painter: QPainter, box: QRectF, colour: QColor, width: float = 1.5) -> None:
    """Just outside `box`."""
    x, y, across, down = box.x(), box.y(), box.width(), box.height()
    for edge in (
        (x - width, y - width, across + 2 * width, width),
        (x - width, y + down, across + 2 * width, width),
        (x - width, y, width, down),
        (x + across, y, width, down),
    ):
        painter.fillRect(QRectF(*edge), colour)


def pill(painter: QPainter, box: QRectF, colour: QColor, radius: float = 3) -> None:
    painter.save()
    painter.setRenderHint(_SMOOTH)
    painter.setPen(_NO_PEN)
    painter.setBrush(colour)
    painter.drawRoundedRect(box, radius, radius)
    painter.restore()


@lru_cache(maxsize=8192)
def _shaped(described_font: str, text: str) -> tuple[QStaticText, float, float]:
    font, shaped = QFont(), QStaticText(text.replace("\n", " "))
    font.fromString(described_font)
    shaped.setTextFormat(Qt.TextFormat.PlainText)
    shaped.prepare(font=font)
    return shaped, shaped.size().width(), shaped.size().height()


def write(
    painter: QPainter, box: QRectF, colour: QColor, *texts: str, align: Qt.AlignmentFlag = LEFT
) -> bool:
    """Draws the first of `texts` that fits, and says whether any did."""
    font, width = painter.font().toString(), box.width()
    for text in texts:
        shaped, across, down = _shaped(font, text[:400])
        if across <= width:
            spare = (
                0 if align is LEFT else width - across if align is RIGHT else (width - across) / 2
            )
            painter.setPen(colour)
            painter.drawStaticText(
                round(box.x() + spare), round(box.y() + (box.height() - down) / 2), shaped
            )
            return True
    return False


def write_elided(painter: QPainter, box: QRectF, colour: QColor, text: str) -> float:
    """Draws as much as fits, and gives its width."""
    if write(painter, box, colour, text):
        return _shaped(painter.font().toString(), text[:400])[1]
    metrics = painter.fontMetrics()
    shown = metrics.elidedText(text[:400], Qt.TextElideMode.ElideRight, int(box.width()))
    painter.setPen(colour)
    painter.drawText(box, LEFT | Qt.TextFlag.TextSingleLine, shown)
    return metrics.horizontalAdvance(shown)
