"""A kernel's source, with each line's modelled time as a bar behind it."""

from collections.abc import Callable
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QSizePolicy

from lanescope.diagnose.cost import sentences
from lanescope.diagnose.cost.kernel import KernelCost
from lanescope.diagnose.cost.lines import LineCost
from lanescope.gui.code.syntax import Coloured, Piece, Role
from lanescope.gui.code.wrapping import Row, Wrapped
from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import Canvas, Spot
from lanescope.gui.lane_common.painting import LEFT, RIGHT, pill, write
from lanescope.gui.theme import mix, theme
from lanescope.gui.widgets import tip
from lanescope.replay.listing import file_and_line, text_lines
from lanescope.trace.counts import counters_of
from lanescope.trace.table import NONE
from lanescope.wording.names import short
from lanescope.wording.units import duration, percentage

_ROW, _GUTTER = 17, 62  # pixels
_FONT_SIZE, _LEAST_COLUMNS = 11, 12
_MOST_LINES = 150  # of a longer kernel, only the costliest are listed
_NEAR = 4  # lines that did not run are kept between two that did, if they are no more than this


class Line(NamedTuple):
    number: int  # 0 stands for lines that are left out
    pieces: list[Piece]
    cost: LineCost | None = None

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)


def lines_of(kernel: KernelCost) -> list[Line]:
    """Those that ran, with the kernel's heading and closing brace."""
    dispatch, costs = kernel.dispatch, {(each.file, each.line): each for each in kernel.lines}
    rows = np.flatnonzero(counters_of(dispatch).issued).tolist()
    ran = {file_and_line(dispatch, row) for row in rows}
    if any(file != NONE for file, _ in ran):  # of the listing, only what takes a visible time
        ran = {at for at in ran if at[0] != NONE or (at in costs and costs[at].share >= 0.01)}
    near = _NEAR if len(ran) <= _MOST_LINES else 0
    ran = ran if near else set(list(costs)[:_MOST_LINES])
    found: list[Line] = []
    for file in sorted({file for file, _ in ran}, key=lambda each: (each == NONE, each)):
        texts = text_lines(dispatch, file)
        name = "" if file == NONE else dispatch.sources[file].name
        coloured = Coloured(texts, name, spirv=file == NONE or name.endswith(".spvasm"))
        numbers = {line for own, line in ran if own == file}
        numbers |= {
            line - up
            for line in numbers
            for up in range(1, min(line, near + 1))
            if line <= len(texts) and f"{short(dispatch.kernel)}(" in texts[line - up - 1]
        }
        last = -near - 1
        for number in sorted(numbers):
            if number - last > near + 1 and found:
                found.append(Line(0, [("⋯", Role.COMMENT)]))
            for each in range(last + 1 if number - last <= near + 1 else number, number + 1):
                pieces = coloured.pieces(each - 1) if 0 < each <= len(texts) else []
                found.append(Line(each, pieces, costs.get((file, each))))
            last = number
    return found


def changed_lines(before: list[Line], after: list[Line]) -> set[int]:
    """Indexes into `after`."""
    old, new = (["".join(line.text.split()) for line in each] for each in (before, after))
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    kept = {block.b + offset for block in blocks for offset in range(block.size)}
    return set(range(len(new))) - kept


def line_tip(kernel: KernelCost, line: LineCost) -> str:
    rows = [
        ("Time, modelled", f"{duration(line.time_ns)}, {percentage(line.share)}"),
        ("Mostly", sentences.line_remark(kernel, line)),
    ]
    return tip(f"{line.line}  {line.text}", rows, "Click to go to where it first runs")


class Listing(Canvas):
    """A full bar is `longest_ns`. Lines wrap, so its height follows its width."""

    def __init__(
        self,
        context: Context,
        kernel: KernelCost,
        colour: QColor,
        go: Callable[[LineCost], object],
        longest_ns: float = 0,
    ) -> None:
        super().__init__(context)
        self.lines = lines_of(kernel)
        self.changed: set[int] = set()  # indexes of lines to mark
        self._kernel, self._colour, self._go = kernel, colour, go
        self._longest_ns = longest_ns or max((each.time_ns for each in kernel.lines), default=1)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def heightForWidth(self, width: int) -> int:
        return sum(len(self._wrapped(line, width)) for line in self.lines) * theme().px(_ROW)

    def sizeHint(self) -> QSize:
        return QSize(200, self.heightForWidth(10_000))

    def boxes(self) -> list[QRectF]:
        heights = [len(self._wrapped(each, self.width())) * theme().px(_ROW) for each in self.lines]
        tops = np.cumsum([0, *heights]).tolist()
        return [QRectF(0, y, self.width(), h - 1) for y, h in zip(tops, heights, strict=False)]

    def draw(self, painter: QPainter) -> None:
        look, px = theme(), theme().px
        for index, (line, box) in enumerate(zip(self.lines, self.boxes(), strict=True)):
            if line.cost is not None:
                bar = QRectF(box)
                bar.setWidth(box.width() * min(line.cost.time_ns / self._longest_ns, 1))
                pill(painter, bar, mix(look.panel, self._colour, 0.24))
            if index in self.changed:
                painter.fillRect(QRectF(px(_GUTTER) - 5, box.top(), 2, box.height() + 1), look.good)
            painter.setFont(look.font(10))
            if line.cost is not None and line.cost.share >= 0.005:
                cell = QRectF(0, box.top(), px(30), px(_ROW))
                write(painter, cell, look.text, percentage(line.cost.share), align=RIGHT)
            cell = QRectF(px(28), box.top(), px(_GUTTER - 28) - 8, px(_ROW))
            write(painter, cell, look.muted, str(line.number or ""), align=RIGHT)
            self._draw_code(painter, line, box)

    def spot_at(self, point: QPointF) -> Spot | None:
        for line, box in zip(self.lines, self.boxes(), strict=True):
            if line.cost is not None and box.contains(point):
                return Spot(
                    partial(line_tip, self._kernel, line.cost), partial(self._go, line.cost)
                )
        return None

    def _draw_code(self, painter: QPainter, line: Line, box: QRectF) -> None:
        px, advance = theme().px, theme().character_width(_FONT_SIZE)
        painter.setFont(theme().font(_FONT_SIZE, mono=True))
        for index, row in enumerate(self._wrapped(line, self.width())):
            start = 0
            for text, role in line.pieces:
                low, high = max(start, row.start), min(start + len(text), row.end)
                words = text[low - start : high - start] if low < high else ""
                if words.strip():
                    column = row.column + low - row.start + len(words) - len(words.lstrip())
                    cell = QRectF(px(_GUTTER) + column * advance, 0, 1e4, px(_ROW))
                    cell.moveTop(box.top() + index * px(_ROW))
                    painter.setPen(role.colour())  # not `write`, which puts prose into a dialect
                    painter.drawText(cell, LEFT, words.strip())
                start += len(text)

    def _wrapped(self, line: Line, width: int) -> list[Row]:
        columns = int((width - theme().px(_GUTTER)) / theme().character_width(_FONT_SIZE))
        return Wrapped([line.text], max(columns, _LEAST_COLUMNS)).rows
