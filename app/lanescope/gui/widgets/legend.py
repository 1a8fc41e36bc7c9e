"""The strip under a view that says what its colours mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QLinearGradient, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from lanescope.gui.theme import theme
from lanescope.wording.speech import spoken


@dataclass(frozen=True)
class Key:
    """A swatch and its meaning. Several colours make a ramp from `low` to `text`; none, a note."""

    text: str
    fill: QColor | QBrush | tuple[QColor, ...] | None = None
    outline: QColor | None = None
    low: str = ""


class Legend(QWidget):
    """Takes more lines where one is too narrow, and none while it has no keys."""

    def __init__(self) -> None:
        super().__init__()
        self.keys: list[Key] = []
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(0)

    def set_keys(self, keys: Sequence[Key]) -> None:
        said = [replace(key, text=spoken(key.text), low=spoken(key.low)) for key in keys]
        if said != self.keys:
            self.keys = said
            self.fit()

    def fit(self) -> None:
        boxes = self._boxes()
        self.setFixedHeight(round(boxes[-1].bottom()) + 4 if boxes else 0)
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        look = theme()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(look.font(11))
            for key, entry in zip(self.keys, self._boxes(), strict=True):
                low, swatch, _ = self._widths(key)
                side = look.px(10)
                box = QRectF(entry.left() + low, entry.center().y() - side / 2, swatch - 5, side)
                if swatch:
                    painter.setPen(key.outline or Qt.PenStyle.NoPen)
                    painter.setBrush(_brush(key, box))
                    painter.drawRoundedRect(box, 2, 2)
                painter.setPen(look.muted)
                middle = Qt.AlignmentFlag.AlignVCenter
                painter.drawText(entry, middle, key.low)
                painter.drawText(entry.adjusted(low + swatch, 0, 4, 0), middle, key.text)

    def _widths(self, key: Key) -> tuple[int, int, int]:
        """The widths of the text before the swatch, the swatch, and the text after it."""
        look = theme()
        measure = look.metrics(11).horizontalAdvance
        swatch = look.px(64 if isinstance(key.fill, tuple) else 10) + 5
        has_swatch = key.fill is not None or key.outline is not None
        return measure(key.low) + 5 * bool(key.low), swatch * has_swatch, measure(key.text)

    def _boxes(self) -> list[QRectF]:
        margin, line = 10, theme().px(18)
        x, y, boxes = margin, 2, []
        for key in self.keys:
            width = sum(self._widths(key))
            if x > margin and x + width > self.width() - margin:
                x, y = margin, y + line
            boxes.append(QRectF(x, y, width, line))
            x += width + theme().px(14)
        return boxes


def _brush(key: Key, box: QRectF) -> QBrush:
    if not isinstance(key.fill, tuple):
        return QBrush() if key.fill is None else QBrush(key.fill)
    ramp = QLinearGradient(box.topLeft(), box.topRight())
    for index, colour in enumerate(key.fill):
        ramp.setColorAt(index / max(len(key.fill) - 1, 1), colour)
    return QBrush(ramp)
