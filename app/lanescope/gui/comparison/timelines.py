"""Both timelines on one zoom, with a ribbon from each command to its match."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from lanescope.compare.model import Comparison
from lanescope.gui.comparison.charts import can_hide_idle, charts_of
from lanescope.gui.comparison.state import Compared, ComparedView, Pair
from lanescope.gui.context import Context
from lanescope.gui.theme import faded, theme
from lanescope.gui.timeline.axis import Axis
from lanescope.gui.timeline.canvas import Canvas
from lanescope.gui.timeline.marks import Item
from lanescope.gui.timeline.search import emphasise
from lanescope.gui.timeline.spans import command_span
from lanescope.gui.timeline.tracks import Chart, Holds
from lanescope.gui.widgets import IconButton
from lanescope.gui.widgets.legend import Key
from lanescope.trace.table import NONE

_MAX_RIBBONS = 60  # from each side; more are sampled evenly
_RUN_TIME = "Each run's time counts from its first command."
_BUSY_TIME = "Each run's time counts only while a command runs."


class Timelines(ComparedView):
    def __init__(self, context: Context, compared: Compared) -> None:
        super().__init__(context, compared)
        self.axis = Axis(self)
        self.canvases = Canvas(context, self.axis), Canvas(context, self.axis)
        self.canvases[1].shows_ruler = False
        self.ribbons = Ribbons(self)
        self.body.addWidget(self.canvases[0], 8)  # it has the ruler too
        self.body.addWidget(self.ribbons)
        self.body.addWidget(self.canvases[1], 7)
        about = "Leave out the time in which nothing runs on the device"
        self.hide_idle = IconButton(
            "", about, self._chart_again, text="Hide idle time", checkable=True, role="segment"
        )
        self.controls.addWidget(self.hide_idle)
        self.controls.addWidget(IconButton("fit-to-screen-outline", "Zoom to fit", self._fit))
        self.axis.moved.connect(self.ribbons.update)
        for side, canvas in enumerate(self.canvases):
            canvas.side = side
            canvas.picked.connect(partial(self._pick, side))
            canvas.opened.connect(lambda item, n=side: compared.side_wanted.emit(n, item.identity))
            canvas.cleared.connect(lambda: compared.choose(None))

    def load(self, comparison: Comparison) -> None:
        look, is_new = theme(), self.canvases[0].chart is not self.compared.charts[0]
        hides_idle, sides = self.compared.hides_idle, (comparison.a, comparison.b)
        self.hide_idle.setChecked(hides_idle)
        self.hide_idle.setEnabled(can_hide_idle(comparison))
        for canvas, chart, side in zip(self.canvases, self.compared.charts, sides, strict=True):
            canvas.described = side.trace
            canvas.origin_ns = int(chart.activity.start[0]) if len(chart.activity.start) else 0
            canvas.set_chart(chart)
        if is_new:
            self._fit()
        self.ribbons.setFixedHeight(look.px(40))
        self.legend.set_keys(
            [
                Key("the same command in both", faded(look.series[0], 0.3)),
                Key("in one only", look.error),
                Key(_BUSY_TIME if hides_idle else _RUN_TIME),
            ]
        )

    def show_choice(self, comparison: Comparison) -> None:
        chosen = self.compared.chosen
        for side, canvas in enumerate(self.canvases):
            emphasis = canvas.marks.selected = None
            if isinstance(chosen, tuple):
                if chosen[side] != NONE:
                    canvas.marks.selected = Item(Holds.COMMANDS, chosen[side])
            elif chosen is not None and (len(chosen.commands_a) or len(chosen.commands_b)):
                commands = (chosen.commands_a, chosen.commands_b)[side]
                emphasis = emphasise(self.compared.charts[side].trace, commands)
            canvas.set_emphasis(emphasis)
        self.ribbons.update()

    def pair_of(self, side: int, command: int) -> Pair:
        assert self.compared.comparison is not None
        alignment = self.compared.comparison.alignment
        other = int((alignment.in_b, alignment.in_a)[side][command])
        return (other, command) if side else (command, other)

    def _chart_again(self) -> None:
        compared, comparison = self.compared, self.compared.comparison
        hides_idle = self.hide_idle.isChecked()
        assert comparison is not None

        def show(charts: list[Chart]) -> None:
            if compared.comparison is comparison:
                compared.charts, compared.hides_idle = charts, hides_idle
                self.load(comparison)
                self.show_choice(comparison)

        self.context.tasks.start(
            "Laying out the timelines",
            lambda _: charts_of(comparison, hides_idle=hides_idle),
            show,
            stopped=lambda: self.hide_idle.setChecked(compared.hides_idle),
            key=self,
        )

    def _pick(self, side: int, item: Item | None) -> None:
        self.compared.choose(None if item is None else self.pair_of(side, item.identity))

    def _fit(self) -> None:
        ends = [c.chart.first_zoom[1] - c.origin_ns for c in self.canvases if c.chart is not None]
        self.axis.extent = 0, max([*ends, 1])
        self.axis.show(*self.axis.extent)


class Ribbons(QWidget):
    def __init__(self, timelines: Timelines) -> None:
        super().__init__()
        self._timelines = timelines

    def pairs_in_sight(self) -> list[Pair]:
        pairs = set()
        for side, canvas in enumerate(self._timelines.canvases):
            if (chart := canvas.chart) is None:
                return []
            scale = canvas.scale()
            rows = [row for group in chart.groups for track in group.tracks for row in track.rows]
            seen = [row.between(scale.time(scale.left), scale.time(scale.right)) for row in rows]
            stride = sum(map(len, seen)) // _MAX_RIBBONS + 1
            for row, part in zip(rows, seen, strict=True):
                first = part.start + -part.start % stride  # a multiple, so that panning keeps them
                ids = row.ids[first : part.stop : stride]
                ids = ids[chart.trace.commands.take(np.asarray(ids)).ran()]
                pairs |= {self._timelines.pair_of(side, command) for command in ids.tolist()}
        return sorted(pairs)

    def paintEvent(self, event: QPaintEvent) -> None:
        compared, scale = self._timelines.compared, self._timelines.canvases[0].scale()
        shown = self._timelines.canvases[0].chart
        if not compared.charts or shown is not compared.charts[0]:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipRect(scale.left, 0, scale.width, self.height())
            for pair in self.pairs_in_sight():
                self._ribbon(painter, pair, strong=False)
            if isinstance(compared.chosen, tuple):
                self._ribbon(painter, compared.chosen, strong=True)

    def _ribbon(self, painter: QPainter, pair: Pair, *, strong: bool) -> None:
        look, bottom = theme(), self.height()
        edges, colour = [], look.error
        for canvas, command in zip(self._timelines.canvases, pair, strict=True):
            trace = canvas.chart.trace if canvas.chart and command != NONE else None
            if trace is not None and (span := command_span(trace, command)) is not None:
                left, right = (canvas.scale().x(moment) for moment in span)
                edges.append((left, max(right, left + 1.5)))
                colour = self._timelines.context.command_colour(command, trace)
        if len(edges) == 1:
            (left, right), y = edges[0], 1 if pair[1] == NONE else bottom - 5
            painter.fillRect(round(left), y, max(round(right - left), 3), 4, look.error)
        elif edges:
            (left_a, right_a), (left_b, right_b) = edges
            path, middle = QPainterPath(QPointF(left_a, 1)), bottom / 2
            path.cubicTo(left_a, middle, left_b, middle, left_b, bottom - 1)
            path.lineTo(right_b, bottom - 1)
            path.cubicTo(right_b, middle, right_a, middle, right_a, 1)
            path.closeSubpath()
            painter.fillPath(path, faded(colour, 0.5 if strong else 0.16))
            painter.strokePath(path, QPen(look.text if strong else faded(colour, 0.55), 1))
