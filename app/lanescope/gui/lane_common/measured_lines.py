"""How often each lane was active on each line, as probes counted, beside the simulator's share."""

from functools import partial
from itertools import accumulate, pairwise
from typing import ClassVar

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QResizeEvent, QWheelEvent

from lanescope.diagnose import measured_words
from lanescope.diagnose.measured import Figures, MeasuredLine, measured_lines, source_lines
from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import ScrollingCanvas, Spot
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, write, write_elided
from lanescope.gui.lane_common.shares import draw_efficiency, measured_rows
from lanescope.gui.lane_common.span import Span
from lanescope.gui.lane_common.states import state_tiles
from lanescope.gui.lane_common.words import brief
from lanescope.gui.theme import faded, theme
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import label, tip
from lanescope.gui.widgets.legend import Key
from lanescope.replay.cursor import Change
from lanescope.replay.lanes import LaneState
from lanescope.trace.measured import WIDTH
from lanescope.trace.table import NONE

_NUMBER, _TEXT, _RUNS, _LANES, _MEASURED, _SIMULATED = range(6)


class LinesCanvas(ScrollingCanvas):
    def __init__(self, context: Context, shows_lanes: bool) -> None:
        super().__init__(context)
        self._shows_lanes = shows_lanes
        self.lines: list[MeasuredLine] = []
        self.texts: dict[str, list[str]] = {}
        self.current = NONE, 0  # the simulator's source and line
        self.tiles = state_tiles()
        self.rows, self._columns, self._edges = Span(), Span(), [0] * 7
        self.keys = {
            Qt.Key.Key_Up: lambda: self.pan(0, -self.rows.size),
            Qt.Key.Key_Down: lambda: self.pan(0, self.rows.size),
        }
        self.moved.connect(self.update)

    @property
    def spans(self) -> tuple[Span, Span]:
        return self._columns, self.rows

    def lay_out(self) -> None:
        px = theme().px
        number, runs, share = px(36), px(48), px(58)
        simulated = share * any(each.simulated for each in self.lines)
        spare = max(self.width() - number - runs - share - simulated - 10, 0)
        lanes = min(max(spare * 45 // 100 // WIDTH, 2), px(18)) * WIDTH * self._shows_lanes
        widths = number, max(spare - lanes, 0), runs, lanes, share, simulated
        self._edges = [0, *accumulate(widths)]
        space = self.height() - px(22)
        height = min(max(space // max(len(self.lines), 1), px(16)), px(30))
        self.rows.total = max(len(self.lines), 1)
        self.rows.fix(px(18), space, height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.pan(0, -event.angleDelta().y() / 2)

    def draw(self, painter: QPainter) -> None:
        look = theme()
        painter.setFont(look.font(10))
        boxes = self._boxes(0, self.rows.origin)
        write(painter, boxes[_RUNS].adjusted(-20, 0, -8, 0), look.muted, "executions", align=RIGHT)
        write(painter, boxes[_LANES], look.muted, f"lanes 0 to {WIDTH - 1}", align=CENTRE)
        for column, text in ((_MEASURED, "measured"), (_SIMULATED, "simulated")):
            write(painter, boxes[column], look.muted, text, align=RIGHT)
        for row in self.rows.shown[: len(self.lines)]:
            self._draw_line(painter, self.lines[row], self.rows.at(row))
        self.draw_bars(painter)

    def _draw_line(self, painter: QPainter, line: MeasuredLine, top: int) -> None:
        look, boxes = theme(), self._boxes(top, self.rows.size)
        if (line.source, line.line) == self.current:
            painter.fillRect(QRectF(0, top, self.width(), self.rows.size), faded(look.cursor, 0.15))
        painter.setFont(look.font(11, mono=True))
        number = boxes[_NUMBER].adjusted(0, 0, -8, 0)
        write(painter, number, look.muted, str(line.line), align=RIGHT)
        ink = look.text if line.issued else look.faint
        write_elided(painter, boxes[_TEXT], ink, self._text_of(line))
        painter.setFont(look.font(10))
        runs = boxes[_RUNS].adjusted(0, 0, -8, 0)
        write(painter, runs, look.muted, brief(line.executions), align=RIGHT)
        if line.simulated:
            draw_efficiency(painter, boxes[_SIMULATED], line.simulated.simt_efficiency)
        if not line.issued:
            return
        draw_efficiency(painter, boxes[_MEASURED], line.active)
        if self._shows_lanes:
            self._draw_lanes(painter, line, boxes[_LANES].adjusted(0, 1, 0, -2))

    def _draw_lanes(self, painter: QPainter, line: MeasuredLine, strip: QRectF) -> None:
        width, paints = strip.width() / WIDTH, self.tiles.paints
        for lane, count in enumerate(line.by_lane.tolist()):
            cell = QRectF(strip.left() + lane * width, strip.top(), width - 1, strip.height())
            painter.fillRect(cell, paints[LaneState.MASKED].brush())
            if count:
                cell.setTop(cell.bottom() - max(round(cell.height() * count / line.issued), 1))
                painter.fillRect(cell, paints[LaneState.ACTIVE].fill)

    def spot_at(self, point: QPointF) -> Spot | None:
        row = self.rows.index(point.y())
        if row is None or row >= len(self.lines):
            return None
        line, strip = self.lines[row], self._boxes(0, 1)[_LANES]
        facts = measured_rows(line)
        if line.issued and strip.left() <= point.x() < strip.right():
            lane = int((point.x() - strip.left()) * WIDTH // strip.width())
            facts.append((f"Lane {lane}", f"active in {line.by_lane[lane] / line.issued:.0%}"))
        return Spot(partial(tip, f"{line.file}:{line.line}  {self._text_of(line)}", facts))

    def _boxes(self, top: float, height: float) -> list[QRectF]:
        return [QRectF(left, top, right - left, height) for left, right in pairwise(self._edges)]

    def _text_of(self, line: MeasuredLine) -> str:
        return "".join(self.texts.get(line.file, [])[line.line - 1 : line.line]).expandtabs(2)


class MeasuredLines(View):
    follows = Change.STEP | Change.DISPATCH
    shows_lanes: ClassVar[bool] = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.canvas = LinesCanvas(context, self.shows_lanes)
        self.caption = label("", "small", wrap=True)
        self.caption.setContentsMargins(10, 2, 10, 2)
        self.body.addWidget(self.canvas, 1)
        self.body.addWidget(self.caption)

    def empty(self) -> Empty | None:
        trace, command = self.context.trace, self.context.cursor.current_command
        if measured_lines(trace, command):
            return None
        measured = trace.measurement_of(command)
        why = measured_words.lanes(Figures(trace, measured)) if measured else ""
        return Empty("No line's lanes were measured", why[:400], "view-week-outline")

    def release(self) -> None:
        self.canvas.lines = []

    def restyle(self) -> None:
        self.canvas.tiles = state_tiles()
        self.release()

    def refresh(self, change: Change) -> None:
        canvas, cursor = self.canvas, self.context.cursor
        if (lines := measured_lines(cursor.trace, cursor.current_command)) is not canvas.lines:
            canvas.lines, canvas.rows = lines, Span()
            canvas.texts = source_lines(cursor.trace, cursor.current_command)
            canvas.lay_out()
            self._describe(cursor.current_command)
        dispatch, canvas.current = cursor.dispatch, (NONE, 0)
        if dispatch and (code := dispatch.code_at(cursor.dispatch_step)) != NONE:
            canvas.current = int(dispatch.code.file[code]), int(dispatch.code.line[code])
        canvas.update()

    def _describe(self, command: int) -> None:
        trace, paints = self.context.trace, self.canvas.tiles.paints
        measured = trace.measurement_of(command)
        assert measured is not None
        figures = Figures(trace, measured)
        note = "" if trace.dispatch_of(command) else "Replay it to see the simulator's too."
        said = measured_words.lanes(figures), note, measured_words.probes(figures)
        self.caption.setText(measured_words.joined(said))
        keys = [
            Key("how often a lane was active", paints[LaneState.ACTIVE].fill),
            Key("was not", paints[LaneState.MASKED].brush()),
        ]
        where = Key(f"Measured on {trace.device_of(command).name[:40]}")
        self.legend.set_keys([*keys * self.shows_lanes, where])
