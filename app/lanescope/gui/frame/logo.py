"""Lanescope's mark: lanes that part and meet again, under the cursor."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap

from lanescope.gui.theme import DARK

_LANES = (  # where each lane's runs start and end, out of 64, and their colours
    ((11, 53, 0),),
    ((11, 22, 0), (25, 41, 1), (44, 53, 0)),
    ((11, 22, 0), (44, 53, 0)),
    ((11, 22, 0), (25, 53, 2)),
)


def logo_pixmap(side: int) -> QPixmap:
    pixmap = QPixmap(side, side)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(side / 64, side / 64)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(DARK.raised)
        painter.drawRoundedRect(QRectF(0, 0, 64, 64), 14, 14)
        for lane, runs in enumerate(_LANES):
            for start, end, colour in runs:
                painter.setBrush(DARK.series[colour])
                painter.drawRoundedRect(QRectF(start, 13.5 + 10 * lane, end - start, 7), 2.5, 2.5)
        painter.setBrush(DARK.text)
        painter.drawRoundedRect(QRectF(32, 8, 2.4, 48), 1.2, 1.2)
    return pixmap


def logo() -> QIcon:
    icon = QIcon()
    for side in (24, 48, 64, 128, 256):
        icon.addPixmap(logo_pixmap(side))
    return icon
