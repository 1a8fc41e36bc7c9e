"""Text for the timeline. A frame has hundreds of labels, so each is shaped once and kept."""

from functools import lru_cache

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from lanescope.gui.theme import theme
from lanescope.gui.vectors import is_vector
from lanescope.wording.speech import spoken

_KEPT = 4096
_MAX_CHARACTERS = 300


def draw_text(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: QColor,
    size: int,
    *,
    bold: bool = False,
    whole: bool = False,
) -> list[QRectF]:
    """Draws one line, cut short to fit or else left out if it must be `whole`. Takes the space
    that the whole line needs, and a gap, off the left of `box`. Gives where it drew, if it did."""
    text, space, scale = spoken(text)[:_MAX_CHARACTERS], int(box.width()), theme().scale
    width = _width(text, size, bold, scale)
    drawn = []
    if text and (width <= space or (space > 12 and not whole)):
        fitted = width if width <= space else space - space % 6  # so that zooming reuses them
        height = _height(size, bold, scale)
        corner = QPoint(round(box.left()), round(box.center().y() - height / 2))
        if is_vector(painter):
            _write(painter, corner, text, fitted, colour, size, bold)
        else:
            ratio = painter.device().devicePixelRatioF()
            painter.drawImage(corner, _image(text, fitted, colour.rgba(), size, bold, scale, ratio))
        drawn.append(QRectF(corner.x(), corner.y(), fitted, height))
    box.setLeft(box.left() + width + 8 * bool(text))
    return drawn


@lru_cache(_KEPT)
def _width(text: str, size: int, bold: bool, scale: float) -> int:
    return theme().metrics(size, bold=bold).horizontalAdvance(text) + 1


@lru_cache(_KEPT // 4)
def _image(
    text: str, width: int, rgba: int, size: int, bold: bool, scale: float, ratio: float
) -> QImage:
    layout, height = QImage.Format.Format_ARGB32_Premultiplied, _height(size, bold, scale)
    image = QImage(round((width + 1) * ratio), round(height * ratio), layout)
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    with QPainter(image) as painter:
        _write(painter, QPoint(), text, width, QColor.fromRgba(rgba), size, bold)
    return image


@lru_cache
def _height(size: int, bold: bool, scale: float) -> int:
    return theme().metrics(size, bold=bold).height()


def _write(
    painter: QPainter, corner: QPoint, text: str, width: int, colour: QColor, size: int, bold: bool
) -> None:
    metrics = theme().metrics(size, bold=bold)
    painter.setFont(theme().font(size, bold=bold))
    painter.setPen(colour)
    shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)
    painter.drawText(corner.x(), corner.y() + metrics.ascent(), shown)
