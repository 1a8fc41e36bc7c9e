"""Outlines, rounded boxes, and text that is drawn only where it fits."""

from collections.abc import Sequence
from functools import lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QStaticText

from lanescope.gui.theme import theme
from lanescope.wording.speech import spoken

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
_SMOOTH, _NO_PEN = QPainter.RenderHint.Antialiasing, Qt.PenStyle.NoPen
_LONGEST_TEXT = 400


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
    """A text laid out in a font, with its width and height."""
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
        shaped, across, down = _shaped(font, spoken(text)[:_LONGEST_TEXT])
        if across <= width:
            spare = 0 if align is LEFT else (width - across) / (1 if align is RIGHT else 2)
            painter.setPen(colour)
            painter.drawStaticText(
                round(box.x() + spare), round(box.y() + (box.height() - down) / 2), shaped
            )
            return True
    return False


def write_elided(painter: QPainter, box: QRectF, colour: QColor, text: str) -> float:
    """Draws as much as fits, and gives its width."""
    text = spoken(text)
    if write(painter, box, colour, text):
        return _shaped(painter.font().toString(), text[:_LONGEST_TEXT])[1]
    metrics = painter.fontMetrics()
    shown = metrics.elidedText(text[:_LONGEST_TEXT], Qt.TextElideMode.ElideRight, int(box.width()))
    painter.setPen(colour)
    painter.drawText(box, LEFT | Qt.TextFlag.TextSingleLine, shown)
    return metrics.horizontalAdvance(shown)


def write_heading(painter: QPainter, box: QRectF, title: str, *notes: str) -> None:
    """A title, and the first of `notes` that fits after it."""
    look = theme()
    painter.setFont(look.font(11, bold=True))
    write(painter, box, look.text, title)
    rest = box.adjusted(painter.fontMetrics().horizontalAdvance(spoken(title)) + 6, 0, 0, 0)
    painter.setFont(look.font(11))
    write(painter, rest, look.muted, *notes)


def choose_format(
    painter: QPainter, width: float, labels: Sequence[Sequence[str]], fonts: Sequence[QFont]
) -> Sequence[str]:
    """Picks one form for labels that should look alike, each given in ever shorter forms.

    Sets the first font in which one form fits them all, and returns those texts, or else none.
    """
    for font in fonts:
        described = font.toString()
        for texts in zip(*labels, strict=True):
            if all(_shaped(described, spoken(text))[1] <= width for text in texts):
                painter.setFont(font)
                return texts
    return ()
