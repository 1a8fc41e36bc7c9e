"""A few lines of words under a drawing. Their height is fixed, so the drawing keeps still."""

from bisect import bisect
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import Canvas, Spot
from lanescope.gui.lane_common.painting import write_elided
from lanescope.gui.theme import theme
from lanescope.gui.widgets import tip
from lanescope.wording.speech import spoken


class Caption(Canvas):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.text = ""
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.set_lines(2)

    def set_lines(self, lines: int) -> None:
        self._lines = lines
        self.setFixedHeight(theme().px(15) * lines + 4)

    def set_text(self, text: str) -> None:
        if (text := spoken(text)) != self.text:
            self.text = text
            self.setAccessibleName(text)
            self.update()

    def draw(self, painter: QPainter) -> None:
        self.layers.draw(painter, "text", QRectF(self.rect()), self.text, self._draw_text)

    def _draw_text(self, painter: QPainter) -> None:
        look = theme()
        painter.setFont(look.font(11))
        measure, words = painter.fontMetrics().horizontalAdvance, self.text.split()
        box = QRectF(10, 3, self.width() - 20, look.px(15))
        for lines_left in reversed(range(self._lines)):
            fit = bisect(
                range(1, len(words) + 1), box.width(), key=lambda n: measure(" ".join(words[:n]))
            )
            count = max(fit, 1) if lines_left else len(words)
            write_elided(painter, box, look.text, " ".join(words[:count]))
            words = words[count:]
            box.translate(0, box.height())

    def spot_at(self, point: QPointF) -> Spot | None:
        first, _, rest = self.text.partition(". ")
        return Spot(partial(tip, first, hint=rest)) if first else None
