"""Two lines of words under a drawing. Their height is fixed, so the drawing keeps still."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from lanescope.gui.context import Context
from lanescope.gui.simt.canvas import Canvas, Spot, write_elided
from lanescope.gui.theme import theme
from lanescope.gui.widgets import tip


class Caption(Canvas):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.text = ""
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.set_text("")

    def set_text(self, text: str) -> None:
        self.text = text
        self.setFixedHeight(theme().px(34))
        self.setAccessibleName(text)
        self.update()

    def draw(self, painter: QPainter) -> None:
        look = theme()
        painter.setFont(look.font(11))
        line, words = QRectF(10, 3, self.width() - 20, look.px(15)), self.text.split()
        first = len(words)
        while (
            first > 1
            and painter.fontMetrics().horizontalAdvance(" ".join(words[:first])) > line.width()
        ):
            first -= 1
        for part in (words[:first], words[first:]):
            write_elided(painter, line, look.text, " ".join(part))
            line.translate(0, line.height())

    def spot_at(self, point: QPointF) -> Spot | None:
        first, _, rest = self.text.partition(". ")
        return Spot(partial(tip, first, hint=rest)) if first else None
