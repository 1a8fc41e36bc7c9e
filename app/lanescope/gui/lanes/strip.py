"""The strip above the lanes, which says where in the code each step was."""

from itertools import groupby

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPen, QPolygonF

from lanescope.gui.lane_common.painting import CENTRE, pill, write
from lanescope.gui.lane_common.span import Span
from lanescope.gui.theme import theme
from lanescope.replay.listing import codes_at, file_and_line, line_text, opcode
from lanescope.trace.lanes import Dispatch

_PIXELS_FOR_LINES, _PIXELS_FOR_OPCODES = 2, 44  # of a step


class LineStrip:
    """Close up it names instructions, and then lines. From afar it plots them: loops are teeth."""

    def __init__(self, dispatch: Dispatch, steps: Span, box: QRectF) -> None:
        self._box, self._curve = box, QPolygonF()
        self._labels: list[tuple[QRectF, list[str]]] = []
        if steps.size < _PIXELS_FOR_LINES:
            self._plot(dispatch, steps)
        else:
            self._label(dispatch, steps)

    def draw(self, painter: QPainter) -> None:
        look = theme()
        painter.setFont(look.font(10))
        for box, texts in self._labels:
            pill(painter, box, look.raised)
            write(painter, box.adjusted(1, 0, -1, 0), look.muted, *texts, align=CENTRE)
        if not self._curve.isEmpty():
            pill(painter, self._box, look.raised)
            painter.setPen(QPen(look.muted, 0))
            painter.drawPolyline(self._curve)

    def _plot(self, dispatch: Dispatch, steps: Span) -> None:
        box = self._box.adjusted(0, 2, 0, -3)
        lines = np.where(dispatch.code.line > 0, dispatch.code.line, dispatch.code.listing_line)
        ranks = np.unique(lines, return_inverse=True)[1]
        shares = ranks[codes_at(dispatch, steps.indexes() + 1)] / max(ranks.max(), 1)
        for x, share in enumerate(shares.tolist()):
            self._curve.append(QPointF(box.left() + x, box.top() + share * box.height()))

    def _label(self, dispatch: Dispatch, steps: Span) -> None:
        close, whole = steps.size >= theme().px(_PIXELS_FOR_OPCODES), self._box
        codes = {index: dispatch.code_at(index + 1) for index in steps.shown}
        for _, group in groupby(
            codes, lambda at: at if close else file_and_line(dispatch, codes[at])
        ):
            indexes = list(group)
            code = codes[indexes[0]]
            left = max(steps.at(indexes[0]), whole.left())
            right = min(steps.at(indexes[-1] + 1), whole.right())
            file, line = file_and_line(dispatch, code)
            texts = [f"{line}  {line_text(dispatch, file, line)}"]
            if close:
                name = opcode(dispatch, code).removeprefix("Op")
                texts = [f"{line}  Op{name}", name, *(f"{name[:end]}…" for end in (12, 9, 7, 5))]
            box = QRectF(left, whole.top(), max(right - left - 1, 1), whole.height())
            self._labels.append((box, [*texts, str(line)]))
