"""A list in which each row lies on a bar."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import Canvas, Spot
from lanescope.gui.lane_common.painting import LEFT, RIGHT, pill, write
from lanescope.gui.theme import mix, theme
from lanescope.wording.speech import spoken

_ROW = 19  # pixels
_ELIDE = Qt.TextElideMode.ElideRight


@dataclass(frozen=True)
class Bar:
    title: str
    value: str
    share: float  # of the row's width
    colour: QColor
    tip: str
    note: str = ""  # after the value, in a column of its own
    is_chief: bool = False
    is_code: bool = False
    click: Callable[[], object] | None = None


class Bars(Canvas):
    def __init__(self, context: Context, bars: Sequence[Bar]) -> None:
        super().__init__(context)
        self.bars = bars
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(len(bars) * theme().px(_ROW))
        self.setAccessibleDescription("; ".join(f"{spoken(bar.title)} {bar.value}" for bar in bars))

    def box(self, index: int) -> QRectF:
        return QRectF(0, index * theme().px(_ROW), self.width(), theme().px(_ROW) - 2)

    def draw(self, painter: QPainter) -> None:
        look = theme()
        notes = look.px(40) * any(bar.note for bar in self.bars)
        for index, bar in enumerate(self.bars):
            box = self.box(index)
            pill(painter, box, mix(look.panel, look.raised, 0.7))
            if bar.share > 0:
                filled = QRectF(box)
                filled.setWidth(max(box.width() * min(bar.share, 1), 2))
                pill(painter, filled, mix(look.panel, bar.colour, 0.5 if bar.is_chief else 0.28))
            box.adjust(6, 0, -6, 0)
            painter.setFont(look.font(11))
            write(painter, box, look.text if bar.is_chief else look.muted, bar.note, align=RIGHT)
            box.adjust(0, 0, -notes, 0)
            painter.setFont(look.font(12, bold=bar.is_chief))
            write(painter, box, look.text, bar.value, align=RIGHT)
            box.adjust(0, 0, -painter.fontMetrics().horizontalAdvance(bar.value) - 10, 0)
            painter.setFont(look.font(12, bold=bar.is_chief, mono=bar.is_code))
            title = bar.title if bar.is_code else spoken(bar.title)
            shown = painter.fontMetrics().elidedText(title, _ELIDE, int(box.width()))
            painter.setPen(look.text)
            painter.drawText(box, LEFT | Qt.TextFlag.TextSingleLine, shown)

    def spot_at(self, point: QPointF) -> Spot | None:
        if not 0 <= (index := int(point.y() // theme().px(_ROW))) < len(self.bars):
            return None
        bar = self.bars[index]
        return Spot(lambda: bar.tip, bar.click)
