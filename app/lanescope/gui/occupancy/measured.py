"""Plays the residency that probes measured. It has a clock of its own, in the device's time."""

import time
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QResizeEvent

from lanescope.diagnose import measured_words as words
from lanescope.diagnose.measured import Figures
from lanescope.gui.context import Context
from lanescope.gui.lane_common.fetch import Fetcher
from lanescope.gui.lane_common.two_faces import TwoFaces
from lanescope.gui.occupancy.caption import Caption
from lanescope.gui.occupancy.measured_chart import ResidencyChart
from lanescope.gui.occupancy.measured_picture import Picture, picture_of
from lanescope.gui.occupancy.view import OccupancyView
from lanescope.gui.theme import theme
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import IconButton
from lanescope.gui.widgets.legend import Key
from lanescope.replay.clock import tick_at
from lanescope.replay.cursor import Change
from lanescope.replay.residency import Residency, residency_of
from lanescope.wording.names import short
from lanescope.wording.phrases import shortened

_SECONDS_TO_PLAY = 8  # the time that is in sight


class MeasuredResidency(View):
    follows = Change.STEP

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.chart, self.caption = ResidencyChart(context), Caption(context)
        self.body.addWidget(self.chart, 1)
        self.body.addWidget(self.caption)
        self.direction = 0  # 1 or -1 while playing
        self.play_back = IconButton("play mirrored", "Play backwards", partial(self.play, -1))
        self.play_on = IconButton("play", "Play the measured time (Space)", partial(self.play, 1))
        back, on = partial(self.step, -1), partial(self.step, 1)
        for button in (
            IconButton("chevron-left", "To the last start or end of a work-group (←)", back),
            self.play_back,
            self.play_on,
            IconButton("chevron-right", "To the next start or end of a work-group (→)", on),
        ):
            self.controls.addWidget(button)
        self.controls.setSpacing(0)
        self.chart.transport = {
            Qt.Key.Key_Left: back,
            Qt.Key.Key_Right: on,
            Qt.Key.Key_Space: lambda: self.play(self.direction or 1),
        }
        self.chart.moved.connect(self.invalidate)
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._ticked_at = 0.0
        self._fetcher = Fetcher(context, "Reading residency", self.show_stopped)
        self._drawn: object = None
        self._step: int | None = None  # the cursor's, when it was last followed

    def empty(self) -> Empty | None:
        trace = self.context.trace
        measured = trace.measurement_of(self.context.cursor.current_command)
        if measured is not None and len(measured.groups):
            return None
        why = words.not_timed(Figures(trace, measured)) if measured else ""
        return Empty("Its residency was not measured", why[:400], "timer-off-outline")

    def release(self) -> None:
        self.play(0)
        self._fetcher.cancel()
        self.chart.open(None)
        self._drawn = self._step = None

    def restyle(self) -> None:
        self._drawn = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.caption.set_lines(3 if self.width() < theme().px(900) else 2)
        self.invalidate()

    def hideEvent(self, event: QHideEvent) -> None:
        self.play(0)

    def refresh(self, change: Change) -> None:
        cursor, chart = self.context.cursor, self.chart
        residency = residency_of(cursor.trace, cursor.current_command)
        assert residency is not None
        if residency is not chart.residency:
            self._fetcher.drop()
            chart.open(residency)
        elif self._step != cursor.step:
            self._follow_cursor(residency)
        self._step = cursor.step
        chart.lay_out()
        if self._drawn == (wanted := (residency, chart.times.state, chart.rows_box.height())):
            return
        self._drawn = wanted
        draw = partial(picture_of, residency, *chart.in_sight(), chart.colours())
        figures = Figures(cursor.trace, residency.launches[0])

        def work() -> tuple[Picture, str]:
            said = words.sharing(residency), words.use_of_units(residency, figures)
            return draw(), words.joined([*said, words.change_of_residency(figures)])

        self._fetcher.get(residency, work, partial(self._show, residency))

    def play(self, direction: int) -> None:
        """Starts, from the other end if it is at this one; or pauses, if it is going that way."""
        chart = self.chart
        self.direction = 0 if direction == self.direction or not chart.residency else direction
        self.play_on.set_icon("pause" if self.direction > 0 else "play")
        self.play_back.set_icon("pause" if self.direction < 0 else "play mirrored")
        self._timer.stop()
        if self.direction:
            ends = (0, chart.times.total)[:: self.direction]
            chart.go_to(ends[0] if chart.time_ns == ends[1] else chart.time_ns)
            self._ticked_at = time.monotonic()
            self._timer.start()

    def step(self, direction: int) -> None:
        self.play(0)
        if self.chart.residency is not None:
            self.chart.go_to(self.chart.residency.next_moment(int(self.chart.time_ns), direction))

    def _tick(self) -> None:
        chart, now = self.chart, time.monotonic()
        share, self._ticked_at = min(now - self._ticked_at, 0.25) / _SECONDS_TO_PLAY, now
        chart.go_to(chart.time_ns + self.direction * share * chart.times.length)
        if chart.time_ns == (chart.times.total if self.direction > 0 else 0):
            self.play(0)

    def _follow_cursor(self, residency: Residency) -> None:
        """Goes as far through the launch as the simulation is; with none, to its start."""
        cursor = self.context.cursor
        measured, dispatch = cursor.trace.measurement_of(cursor.current_command), cursor.dispatch
        assert measured is not None
        first, last = int(measured.groups.start_ns.min()), int(measured.groups.end_ns.max())
        share = tick_at(dispatch, cursor.dispatch_step) / max(dispatch.ticks, 1) if dispatch else 0
        self.chart.go_to(first + share * (last - first))

    def _show(self, residency: Residency, found: tuple[Picture, str]) -> None:
        self.chart.picture, said = found
        self.chart.update()
        trace, look = self.context.trace, theme()
        commands = [each.command for each in residency.launches]
        keys = [
            Key(f"{shortened(short(trace.command_name(command)), 24)} #{command}", colour)
            for command, colour in zip(commands, self.chart.colours(), strict=True)
        ]
        keys.append(Key("idle", look.raised, look.border))
        self.legend.set_keys([*keys, Key(f"Measured on {trace.device_of(commands[0]).name[:40]}")])
        self.caption.set_text(said)


class OccupancyFaces(TwoFaces, OccupancyView):
    make_measured = MeasuredResidency
