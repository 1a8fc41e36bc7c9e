"""Versions of a kernel, each with a bar for its measured time and one for the model's."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lanescope.gui.lane_common.painting import LEFT
from lanescope.gui.theme import faded, theme
from lanescope.lessons.lesson import Timed
from lanescope.wording.units import duration

_NAME, _BAR, _GAP, _FIGURE = 17, 14, 6, 112  # heights, and the width of a bar's words


class TimeBars(QWidget):
    def __init__(self, times: Sequence[Timed]) -> None:
        super().__init__()
        self.times = times
        self.setAccessibleName(
            "; ".join(f"{each.name}: {', '.join(_captions(each))}" for each in times)
        )

    def minimumSizeHint(self) -> QSize:
        return QSize(10, theme().px(len(self.times) * (_NAME + 2 * _BAR + _GAP) - _GAP))

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        look, px, top = theme(), theme().px, 0
        longest = max(max(each.measured_us, each.modelled_us) for each in self.times)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for each in self.times:
                painter.setFont(look.font(12, bold=True))
                painter.setPen(look.text)
                painter.drawText(QRectF(0, top, self.width(), px(_NAME)), LEFT, each.name)
                top += px(_NAME)
                painter.setFont(look.font(11))
                bars = (each.measured_us, look.accent), (each.modelled_us, faded(look.muted, 0.6))
                for (time_us, colour), caption in zip(bars, _captions(each), strict=True):
                    length = max(2, (self.width() - px(_FIGURE)) * time_us / longest)
                    painter.fillRect(QRectF(0, top + px(3), length, px(_BAR - 6)), colour)
                    painter.setPen(look.text if colour is look.accent else look.muted)
                    painter.drawText(
                        QRectF(length + px(5), top, px(_FIGURE), px(_BAR)), LEFT, caption
                    )
                    top += px(_BAR)
                top += px(_GAP)


def _captions(timed: Timed) -> tuple[str, str]:
    measured, modelled = (duration(each * 1000) for each in (timed.measured_us, timed.modelled_us))
    return f"{measured} measured", f"{modelled} modelled"
