"""One file, or the SPIR-V listing, beside its gutter."""

from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent, QWheelEvent

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.measured import MeasuredLine, measured_lines
from lanescope.gui.code.chips import Chip, draw_chips
from lanescope.gui.code.gutter import Figures, Line, draw_runs, draw_severity
from lanescope.gui.code.syntax import Coloured, Role
from lanescope.gui.code.wrapping import Row, Wrapped
from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import ScrollingCanvas, Spot, spot_among
from lanescope.gui.lane_common.painting import RIGHT, pill, write, write_elided
from lanescope.gui.lane_common.shares import draw_efficiency, measured_rows
from lanescope.gui.lane_common.span import Span
from lanescope.gui.theme import faded, mix, theme
from lanescope.gui.widgets import tip
from lanescope.replay.cursor import Breakpoint
from lanescope.replay.listing import line_text, text_lines
from lanescope.replay.stepping import Stride, step_to
from lanescope.trace.lanes import Dispatch
from lanescope.trace.progress import watched
from lanescope.trace.table import NONE

_FONT_SIZES = (12, 11, 10)  # the largest at which every line fits, or else the middle one


@dataclass
class Marks:
    """The lines that stand out at this step."""

    current: int = 0
    faulted: bool = False
    focus: int = 0  # where the lane in focus is
    related: set[int] = field(default_factory=set)  # the instructions of the current source line
    chips: dict[int, list[Chip]] = field(default_factory=dict)


class Edges(NamedTuple):
    """Where each of the gutter's columns ends, in pixels. A narrow pane has no runs or active."""

    stripe: int
    number: int
    runs: int
    active: int
    measured: int  # as wide as nothing, unless the launch was probed
    finding: int


class Pane(ScrollingCanvas):
    """A file is wrapped to the width. A compiler's listing, which may be huge, scrolls."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.dispatch: Dispatch | None = None
        self.file, self.name, self.is_listing = NONE, "", True
        self.figures: dict[Line, Figures] = {}
        self.measured: dict[int, MeasuredLine] = {}  # by line
        self.findings: dict[Line, list[Finding]] = {}
        self.marks = Marks()
        self.rows, self.columns = Span(), Span()
        self.chip_spots: list[Spot] = []
        self._text = Coloured([], "", spirv=True)
        self._wrapped, self._longest = Wrapped([], None), 0
        self.keys = {
            Qt.Key.Key_Up: lambda: self.pan(0, -self.rows.size),
            Qt.Key.Key_Down: lambda: self.pan(0, self.rows.size),
            Qt.Key.Key_PageUp: lambda: self.pan(0, -self.rows.pixels),
            Qt.Key.Key_PageDown: lambda: self.pan(0, self.rows.pixels),
            Qt.Key.Key_A: partial(self.pan, -60, 0),
            Qt.Key.Key_D: partial(self.pan, 60, 0),
            Qt.Key.Key_B: lambda: self._toggle(self.marks.current),
        }
        self.moved.connect(self.update)
        self.lay_out()

    @property
    def spans(self) -> tuple[Span, Span]:
        return self.columns, self.rows

    def lay_out(self) -> None:
        look = theme()
        px, digit = look.px, look.metrics(11, mono=True).horizontalAdvance("0")
        number = px(8) + digit * max(len(str(len(self._text.lines))), 2)
        figure = px(36) if self.width() >= px(330) else 0
        shares = (px(53), px(53)) if self.measured and figure else (figure, 0)
        self._edges = Edges(*accumulate((px(8), number, figure, *shares, px(18))))
        left, top = self._edges.finding, px(16)
        space = self.width() - 8 - left
        sizes = (
            size
            for size in _FONT_SIZES
            if look.character_width(size) * (self._longest + 1) <= space
        )
        self._font_size = next(sizes, _FONT_SIZES[1])
        character = look.character_width(self._font_size)
        width = None if self.file == NONE else max(int(space // character), 1)
        if width != self._wrapped.width:
            self._wrapped = Wrapped(self._text.lines, width)
        self.rows.total = max(len(self._wrapped.rows), 1)
        self.columns.total = width or self._longest + 1
        self.rows.fix(top, self.height() - 4 - top, px(18))
        self.columns.fix(left, space, character)

    def open(self, dispatch: Dispatch | None, file: int = NONE) -> None:
        if dispatch is self.dispatch and file == self.file:
            return
        self.dispatch, self.file, self.chip_spots = dispatch, file, []
        self.layers.clear()
        lines = [] if dispatch is None else text_lines(dispatch, file)
        self.name = "" if dispatch is None or file == NONE else dispatch.sources[file].name
        self.is_listing = (
            dispatch is None or file == NONE or dispatch.sources[file].text == dispatch.listing
        )
        probed = measured_lines(self.context.trace, dispatch.command) if dispatch else []
        self.measured = {each.line: each for each in probed if each.source == file != NONE}
        self._text = Coloured(lines, self.name, spirv=self.is_listing)
        self._wrapped = Wrapped(self._text.lines, None)
        self._longest = max((row.width for row in self._wrapped.rows), default=0)
        self.rows, self.columns = Span(), Span()
        self.lay_out()

    def reveal(self, line: int) -> None:
        """Keeps a line in sight, with a little of what surrounds it."""
        rows, own = self.rows, self._wrapped.rows_of(line)
        margin = min(rows.length / 4, 2)
        first, end = rows.start + margin, rows.start + rows.length - margin
        if own and not first <= own.start < own.stop <= end:
            rows.centre(own.start + (min(len(own), rows.length) - 1) // 2)

    def line_box(self, line: int) -> QRectF:
        """The box of a line's first row."""
        return self._row_box(self._wrapped.rows_of(line).start)

    def space_beside(self, line: int) -> float:
        """The pixels that are free to the right of a line's text."""
        columns, own = self.columns, self._wrapped.rows_of(line)
        width = self._wrapped.rows[own[-1]].width if own else 0
        return columns.pixels - max(width - columns.start, 0) * columns.size - 10

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()
        self.reveal(self.marks.current)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            turn = turn.transposed()
        self.pan(-turn.x() / 2, -turn.y() / 2)

    def draw(self, painter: QPainter) -> None:
        if self.dispatch is None:
            return
        self._draw_headings(painter)
        right = self.columns.origin + self.columns.pixels
        self.chip_spots = []
        for index in self.rows.shown[: len(self._wrapped.rows)]:
            line, box = self._wrapped.rows[index].line, self._row_box(index)
            self.layers.draw(painter, index, box, self._shows(line), partial(self._draw_row, index))
            if line in self.marks.chips and index == self._wrapped.rows_of(line)[-1]:
                box.setLeft(right - self.space_beside(line))
                box.setRight(right)
                self.chip_spots += draw_chips(painter, box, self.marks.chips[line])
        self.draw_bars(painter)

    def spot_at(self, point: QPointF) -> Spot | None:
        index = self.rows.index(point.y())
        if self.dispatch is None or index is None or index >= len(self._wrapped.rows):
            return None
        if chip := spot_among(self.chip_spots, point):
            return chip
        line, context = self._wrapped.rows[index].line, self.context
        figures = self.figures.get((self.file, line))
        findings = self.findings.get((self.file, line))
        if findings and self._edges.measured <= point.x() < self._edges.finding:
            rows = [(each.severity.value.capitalize(), each.title) for each in findings]
            describe = partial(tip, f"Line {line}", rows, "Click to read why")
            following = (
                findings.index(context.session.finding) + 1
                if context.session.finding in findings
                else 0
            )
            return Spot(
                describe,
                partial(context.session.choose_finding, findings[following % len(findings)]),
            )
        if point.x() < self._edges.number:
            is_set = self._has_breakpoint(line)
            if figures or is_set:
                hint = "Click to remove the breakpoint" if is_set else "Click to set a breakpoint"
                return Spot(partial(tip, f"Line {line}", hint=hint), partial(self._toggle, line))
        if figures is None:
            return Spot(partial(tip, f"Line {line}", hint="No instruction of this line ran"))
        title = f"{line}  {line_text(self.dispatch, self.file, line)}"
        rows = figures.rows() + (
            measured_rows(self.measured[line]) if line in self.measured else []
        )
        describe = partial(tip, title, rows, "Click to go to when it next runs")
        return Spot(describe, partial(self._go_to, line))

    def _row_box(self, index: int) -> QRectF:
        return QRectF(0, self.rows.at(index), self.width(), self.rows.size)

    def _toggle(self, line: int) -> None:
        if line:
            self.context.cursor.toggle_breakpoint(Breakpoint(self.name, line))

    def _go_to(self, line: int) -> None:
        """Goes to the step at which a line next runs; after its last run, to its first."""
        context, dispatch = self.context, self.dispatch
        assert dispatch is not None
        trace, here = context.trace, context.cursor.step
        find = partial(
            step_to, trace, stride=Stride.BREAKPOINT, breakpoints=[Breakpoint(self.name, line)]
        )

        def arrive(step: int | None) -> None:
            if step is not None and context.trace is trace:
                context.session.go_to_step(step, jump=True)

        start = trace.steps.before(dispatch.command)
        context.tasks.start(
            "Looking for the step", watched(lambda: find(here) or find(start)), arrive, key=self
        )

    def _has_breakpoint(self, line: int) -> bool:
        return Breakpoint(self.name, line) in self.context.cursor.breakpoints

    def _stripe(self, line: int) -> QColor | None:
        """The colour of the current line, or of that of the lane in focus."""
        look = theme()
        if line == self.marks.current:
            return look.error if self.marks.faulted else look.cursor
        return look.accent if line == self.marks.focus else None

    def _shows(self, line: int) -> object:
        """All that `_draw_row` depends on."""
        return (
            self._wrapped,
            self.columns.state,
            self._stripe(line),
            self._has_breakpoint(line),
            line in self.marks.related,
            bool(self.figures),
            self.figures.get((self.file, line)),
            self.findings.get((self.file, line)),
        )

    def _draw_headings(self, painter: QPainter) -> None:
        look, edges, height = theme(), self._edges, self.rows.origin
        painter.setFont(look.font(10))
        if edges.runs > edges.number:
            shares = ("simulated", "measured") if self.measured else ("active",)
            for edge, text in zip(edges[2:], ("runs", *shares), strict=False):
                write(painter, QRectF(0, 0, edge, height), look.muted, text, align=RIGHT)
        box = QRectF(self.columns.origin, 0, self.columns.pixels, height)
        write_elided(painter, box, look.muted, self.name or "SPIR-V")

    def _draw_row(self, index: int, painter: QPainter) -> None:
        look, row, box = theme(), self._wrapped.rows[index], self._row_box(index)
        if (stripe := self._stripe(row.line)) is not None or row.line in self.marks.related:
            painter.fillRect(box, faded(stripe or look.cursor, 0.15 if stripe else 0.05))
            edge = QRectF(1, box.top(), 3, box.height())
            painter.fillRect(edge, stripe or faded(look.cursor, 0.3))
        if index == self._wrapped.rows_of(row.line).start:
            self._draw_gutter(painter, row.line)
        self._draw_text(painter, row, box)

    def _draw_gutter(self, painter: QPainter, line: int) -> None:
        look, box, stripe = theme(), self.line_box(line), self._stripe(line)
        number, runs, active, measured, icon = (
            QRectF(left, box.top(), right - left, box.height())
            for left, right in pairwise(self._edges)
        )
        figures = self.figures.get((self.file, line))
        ink = stripe or (look.muted if figures else look.faint)
        if self._has_breakpoint(line):
            pill(painter, number.adjusted(0, 2, 0, -2), look.error, look.px(7))
            ink = look.panel
        painter.setFont(look.font(11, mono=True))
        write(painter, number.adjusted(0, 0, -4, 0), ink, str(line), align=RIGHT)
        if figures and runs.width():
            draw_runs(painter, runs, figures.runs, max(each.runs for each in self.figures.values()))
            draw_efficiency(painter, active, figures.metrics.simt_efficiency)
        if line in self.measured and self.measured[line].issued:
            draw_efficiency(painter, measured, self.measured[line].active)
        if findings := self.findings.get((self.file, line)):
            draw_severity(painter, icon, findings[0])

    def _draw_text(self, painter: QPainter, row: Row, box: QRectF) -> None:
        look, line, columns = theme(), row.line, self.columns
        painter.setFont(look.font(self._font_size, mono=True))
        metrics = painter.fontMetrics()
        x = columns.origin + row.column * columns.size
        y = round(box.center().y() + (metrics.ascent() - metrics.descent()) / 2)
        never_ran = self.is_listing and self.figures and (self.file, line) not in self.figures
        is_cut = row.width > columns.start + columns.length
        first = row.start + int(columns.start)
        end = first + int(columns.length) - 1 if is_cut else row.end
        for text, role in self._text.pieces(line - 1):
            shown = text[max(first, 0) : max(end, 0)]
            first, end = first - len(text), end - len(text)
            fading = 0.3 if never_ran and role != Role.COMMENT else 0
            painter.setPen(mix(role.colour(), look.panel, fading))
            painter.drawText(QPointF(x, y), shown)
            x += len(shown) * columns.size if shown.isascii() else metrics.horizontalAdvance(shown)
        if is_cut:
            painter.setPen(look.muted)
            painter.drawText(QPointF(x, y), "…")
