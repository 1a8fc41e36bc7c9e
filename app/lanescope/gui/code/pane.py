"""One file, or the SPIR-V listing, beside its gutter."""

from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent, QWheelEvent

from lanescope.diagnose.finding import Finding
from lanescope.gui.code.chips import Chip, draw_chips, spot_among
from lanescope.gui.code.gutter import Figures, Line
from lanescope.gui.code.syntax import Coloured, Role
from lanescope.gui.context import Context
from lanescope.gui.inspector.parts import SEVERITY_ICONS
from lanescope.gui.simt import words
from lanescope.gui.simt.canvas import RIGHT, Canvas, Spot, pill, write, write_elided
from lanescope.gui.simt.span import Span
from lanescope.gui.theme import faded, mix, theme
from lanescope.gui.widgets import tip
from lanescope.replay.cursor import Breakpoint
from lanescope.replay.stepping import Stride, step_to
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE

_POOR = 0.75  # a share of active lanes below this is pointed out


@dataclass
class Marks:
    """The lines that stand out at this step."""

    current: int = 0
    faulted: bool = False
    focus: int = 0  # where the lane in focus is
    related: set[int] = field(default_factory=set)  # the instructions of the current source line
    chips: dict[int, list[Chip]] = field(default_factory=dict)


class Pane(Canvas):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.dispatch: Dispatch | None = None
        self.file, self.name, self.is_listing = NONE, "", True
        self.figures: dict[Line, Figures] = {}
        self.findings: dict[Line, list[Finding]] = {}
        self.marks = Marks()
        self.lines, self.columns = Span(), Span()
        self.chip_spots: list[Spot] = []
        self._text = Coloured([], "", spirv=True)
        self.keys = {
            Qt.Key.Key_Up: lambda: self._scroll(0, -self.lines.size),
            Qt.Key.Key_Down: lambda: self._scroll(0, self.lines.size),
            Qt.Key.Key_PageUp: lambda: self._scroll(0, -self.lines.pixels),
            Qt.Key.Key_PageDown: lambda: self._scroll(0, self.lines.pixels),
            Qt.Key.Key_A: partial(self._scroll, -60, 0),
            Qt.Key.Key_D: partial(self._scroll, 60, 0),
            Qt.Key.Key_B: lambda: self._toggle(self.marks.current),
        }
        self.lay_out()

    def open(self, dispatch: Dispatch | None, file: int = NONE) -> None:
        if dispatch is self.dispatch and file == self.file:
            return
        self.dispatch, self.file, self.chip_spots = dispatch, file, []
        self.layers.clear()
        lines = [] if dispatch is None else words.text_lines(dispatch, file)
        self.name = "" if dispatch is None or file == NONE else dispatch.sources[file].name
        self.is_listing = (
            dispatch is None or file == NONE or dispatch.sources[file].text == dispatch.listing
        )
        self._text = Coloured(lines, self.name, spirv=self.is_listing)
        self.lines = Span(len(lines))
        self.columns = Span(max(map(len, self._text.lines), default=0) + 1)
        self.lay_out()

    def reveal(self, line: int) -> None:
        """Keeps a line in sight, with a little of what surrounds it."""
        lines = self.lines
        margin = min(lines.length / 4, 2)
        if line and not lines.start + margin <= line - 1 <= lines.start + lines.length - 1 - margin:
            lines.centre(line - 1)

    def line_box(self, line: int) -> QRectF:
        return QRectF(0, self.lines.at(line - 1), self.width(), self.lines.size)

    def room_beside(self, line: int) -> float:
        """In pixels, after its text."""
        columns, text = self.columns, "".join(self._text.lines[line - 1 : line]).rstrip()
        return columns.pixels - max(len(text) - columns.start, 0) * columns.size - 10

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()
        self.reveal(self.marks.current)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            turn = turn.transposed()
        self._scroll(-turn.x() / 2, -turn.y() / 2)

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        if start.x() >= self.width() - 12:
            self.lines.drag_bar(point.y())
        elif start.y() >= self.height() - 8:
            self.columns.drag_bar(point.x())
        else:
            self._scroll(-moved.x(), -moved.y())
        self.update()

    def draw(self, painter: QPainter) -> None:
        if self.dispatch is None:
            return
        look, edges, top = theme(), self._edges, self.lines.origin
        painter.setFont(look.font(10))
        for title, column in (("runs", 2), ("active", 3)):
            box = QRectF(0, 0, edges[column], top)
            if edges[column] > edges[column - 1]:
                write(painter, box, look.muted, title, align=RIGHT)
        box = QRectF(self.columns.origin, 0, self.columns.pixels, top)
        write_elided(painter, box, look.muted, self.name or "SPIR-V")
        breakpoints, marks, columns = self.context.cursor.breakpoints, self.marks, self.columns
        self.chip_spots = []
        for index in self.lines.shown[: len(self._text.lines)]:
            line, box = index + 1, self.line_box(index + 1)
            stripe = look.accent if line == marks.focus else None
            if line == marks.current:
                stripe = look.error if marks.faulted else look.cursor
            shows = (
                *(
                    self._text,
                    columns.state,
                    stripe,
                    line in marks.related,
                    self.figures.get((self.file, line)),
                ),
                *(self.findings.get((self.file, line)), (self.name, line) in breakpoints),
            )
            self.layers.draw(painter, line, box, shows, partial(self._draw_line, line, stripe))
            if line in marks.chips:
                box.setLeft(columns.origin + columns.pixels - self.room_beside(line))
                box.setRight(columns.origin + columns.pixels)
                self.chip_spots += draw_chips(painter, box, marks.chips[line])
        self.lines.draw_bar(painter, self.width() - 3, Qt.Orientation.Vertical)
        self.columns.draw_bar(painter, self.height(), Qt.Orientation.Horizontal)

    def spot_at(self, point: QPointF) -> Spot | None:
        index = self.lines.index(point.y())
        if self.dispatch is None or index is None or index >= len(self._text.lines):
            return None
        if chip := spot_among(self.chip_spots, point.x(), point.y()):
            return chip
        line, context = index + 1, self.context
        figures, findings = (
            self.figures.get((self.file, line)),
            self.findings.get((self.file, line)),
        )
        if findings and self._edges[3] <= point.x() < self._edges[4]:
            rows = [(each.severity.value.capitalize(), each.title) for each in findings]
            describe = partial(tip, f"Line {line}", rows, "Click to read why")
            following = findings.index(context.finding) + 1 if context.finding in findings else 0
            return Spot(
                describe, partial(context.choose_finding, findings[following % len(findings)])
            )
        if point.x() < self._edges[1]:
            is_set = Breakpoint(self.name, line) in context.cursor.breakpoints
            if figures or is_set:
                hint = "Click to remove the breakpoint" if is_set else "Click to set a breakpoint"
                return Spot(partial(tip, f"Line {line}", hint=hint), partial(self._toggle, line))
        if figures is None:
            return Spot(partial(tip, f"Line {line}", hint="No instruction of this line ran"))
        title = f"{line}  {words.line_text(self.dispatch, self.file, line)}"
        describe = partial(tip, title, figures.rows(), "Click to go to when it next runs")
        return Spot(describe, partial(self._go_to, line))

    def _scroll(self, across: float, down: float) -> None:
        self.columns.pan(across)
        self.lines.pan(down)
        self.update()

    def _toggle(self, line: int) -> None:
        if line:
            self.context.cursor.toggle_breakpoint(Breakpoint(self.name, line))

    def _go_to(self, line: int) -> None:
        """After its last run, to its first."""
        context, dispatch = self.context, self.dispatch
        assert dispatch is not None
        trace, here = context.trace, context.cursor.step
        find = partial(
            step_to, trace, stride=Stride.BREAKPOINT, breakpoints=[Breakpoint(self.name, line)]
        )

        def arrive(step: int | None) -> None:
            if step is not None and context.trace is trace:
                context.go_to_step(step, jump=True)

        start = trace.steps.before(dispatch.command)
        context.tasks.start(
            "Looking for the step", lambda _: find(here) or find(start), arrive, key=self
        )

    def lay_out(self) -> None:
        look = theme()
        px, digit = look.px, look.metrics(11, mono=True).horizontalAdvance("0")
        roomy = self.width() >= px(330)
        number = px(8) + digit * max(len(str(self.lines.total)), 2)
        widths = (px(8), number, px(36) * roomy, px(36) * roomy, px(18))
        self._edges = [sum(widths[: column + 1]) for column in range(len(widths))]
        character = look.metrics(12, mono=True).horizontalAdvance("0" * 100) / 100
        for span, origin, end, size in (
            (self.lines, px(16), self.height() - 4, px(18)),
            (self.columns, self._edges[-1], self.width() - 8, character),
        ):
            span.fix(origin, end - origin, size)

    def _draw_line(self, line: int, stripe: QColor | None, painter: QPainter) -> None:
        self._draw_gutter(painter, line, stripe)
        self._draw_text(painter, line)

    def _draw_gutter(self, painter: QPainter, line: int, stripe: QColor | None) -> None:
        look, marks, edges, box = theme(), self.marks, self._edges, self.line_box(line)

        def cell(column: int) -> QRectF:
            left = edges[column - 1]
            return QRectF(left, box.top(), edges[column] - left, box.height())

        if stripe is not None or line in marks.related:
            painter.fillRect(box, faded(stripe or look.cursor, 0.15 if stripe else 0.05))
            painter.fillRect(
                QRectF(1, box.top(), 3, box.height()), stripe or faded(look.cursor, 0.3)
            )
        painter.setFont(look.font(11, mono=True))
        figures = self.figures.get((self.file, line))
        ink = stripe or (look.muted if figures else look.faint)
        if Breakpoint(self.name, line) in self.context.cursor.breakpoints:
            pill(painter, cell(1).adjusted(0, 2, 0, -2), look.error, look.px(7))
            ink = look.panel
        write(painter, cell(1).adjusted(0, 0, -4, 0), ink, str(line), align=RIGHT)
        if figures and edges[2] > edges[1]:
            painter.setFont(look.font(10))
            most = max(each.runs for each in self.figures.values())
            heat = (figures.runs / max(most, 1)) ** 0.7
            pill(painter, cell(2).adjusted(5, 1, 3, -1), faded(look.series[0], 0.04 + 0.32 * heat))
            write(
                painter,
                cell(2),
                mix(look.muted, look.text, heat),
                words.brief(figures.runs),
                align=RIGHT,
            )
            share = round(figures.metrics.simt_efficiency, 9)
            painter.setFont(look.font(10, bold=share < _POOR))
            ink = look.error if share < _POOR else look.muted if share < 1 else look.faint
            write(painter, cell(3), ink, f"{min(share, 0.99) if share < 1 else 1:.0%}", align=RIGHT)
        if findings := self.findings.get((self.file, line)):
            severity = findings[0].severity.value
            icon = look.icon(SEVERITY_ICONS[severity], look.severity_colour(severity))
            icon.paint(painter, cell(4).adjusted(3, 2, -1, -2).toRect())

    def _draw_text(self, painter: QPainter, line: int) -> None:
        look, box = theme(), self.line_box(line)
        painter.setFont(look.font(12, mono=True))
        metrics = painter.fontMetrics()
        columns, x = self.columns, float(self.columns.origin)
        y = round(box.center().y() + (metrics.ascent() - metrics.descent()) / 2)
        ran = not (self.is_listing and self.figures) or (self.file, line) in self.figures
        is_cut = len(self._text.lines[line - 1].rstrip()) > columns.start + columns.length
        first, end = int(columns.start), int(columns.start + columns.length) - is_cut
        for text, role in self._text.pieces(line - 1):
            shown = text[max(first, 0) : max(end, 0)]
            first, end = first - len(text), end - len(text)
            painter.setPen(mix(role.colour(), look.panel, 0.3 * (not ran and role != Role.COMMENT)))
            painter.drawText(QPointF(x, y), shown)
            x += len(shown) * columns.size if shown.isascii() else metrics.horizontalAdvance(shown)
        if is_cut:
            painter.setPen(look.muted)
            painter.drawText(QPointF(x, y), "…")
