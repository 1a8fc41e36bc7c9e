"""The frames of an animation: a view at some steps, each over a caption."""

import zlib

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QWidget

from lanescope.gui.gif import Still
from lanescope.gui.pictures import picture_of
from lanescope.gui.theme import theme
from lanescope.replay.cursor import Cursor

MAX_FRAMES = 200


def frame_steps(first: int, last: int, most: int = MAX_FRAMES) -> list[int]:
    """Every step from one to the other, forwards or backwards; or an even sample of them."""
    gaps = min(abs(last - first), most - 1)
    return [first + round((last - first) * index / max(gaps, 1)) for index in range(gaps + 1)]


def still_of(widget: QWidget, ratio: float, cursor: Cursor | None) -> Still:
    """With a `cursor`, a strip under a view says where it is. The window has its toolbar."""
    image = picture_of(widget, ratio)
    if cursor is not None and not widget.isWindow():
        image = _captioned(image, _where(cursor))
    image.convertTo(QImage.Format.Format_RGBX8888)
    return Still((image.width(), image.height()), zlib.compress(image.constBits(), 1))


def _where(cursor: Cursor) -> str:
    text, dispatch = f"step {cursor.step:,} of {cursor.step_count:,}", cursor.dispatch
    if dispatch is None or not cursor.dispatch_step:
        return text
    line = dispatch.code.line[dispatch.code_at(cursor.dispatch_step)]
    return f"{text}, line {line}" if line > 0 else text


def _captioned(image: QImage, text: str) -> QImage:
    look, ratio = theme(), image.devicePixelRatio()
    size, strip = image.deviceIndependentSize(), look.px(24)
    taller = image.copy(0, 0, image.width(), image.height() + round(strip * ratio))
    box = QRectF(0, size.height(), size.width(), strip)
    with QPainter(taller) as painter:
        painter.fillRect(box, look.raised)
        painter.setPen(look.text)
        painter.setFont(look.font(12, mono=True))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return taller
