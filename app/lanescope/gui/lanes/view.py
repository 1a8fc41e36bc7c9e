"""The Lanes view."""

from copy import copy
from functools import partial

from PySide6.QtGui import QImage

from lanescope.gui.context import Context
from lanescope.gui.grid.view import opens_on_grid
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.detail_view import DetailView
from lanescope.gui.lane_common.empty import no_steps
from lanescope.gui.lane_common.fetch import Fetcher, rerun_topic
from lanescope.gui.lane_common.states import state_legend, state_tiles
from lanescope.gui.lanes.canvas import LanesCanvas
from lanescope.gui.lanes.picture import Picture, picture_of
from lanescope.gui.view import Empty
from lanescope.gui.widgets import IconButton, Segments, tip
from lanescope.gui.widgets.legend import Key
from lanescope.replay.cursor import Change
from lanescope.replay.for_views.value_tables import outcomes_by_step
from lanescope.replay.step_times import StepTimes, step_times, working_ns
from lanescope.replay.values import Value
from lanescope.sim.cost.model import cost_of
from lanescope.sim.simulator import windows_of
from lanescope.trace.lanes import Dispatch


def _formats(value: Value) -> list[str]:
    number, text = value.value, words.short_value(value.value, value.text)
    if isinstance(number, int | float) and not isinstance(number, bool):
        return [*words.formats(number), "…"]
    if text.startswith("&"):  # a pointer's index says more than its buffer's name
        endings = (len(text) - text.find("["), 4)
        return [text, *(f"&…{text[-length:]}" for length in endings if length < len(text))]
    return [text, f"{text[:6]}…", "…"]


def _detail_title(dispatch: Dispatch, group: int, first_step: int) -> str:
    title, windows = words.group_title(dispatch.geometry, group), windows_of(dispatch, group)
    if len(windows) > 1:
        title += f", part {windows.index(first_step) + 1:,} of {len(windows):,}"
    return title


class LanesView(DetailView):
    follows = Change.STEP | Change.DISPATCH | Change.LANE | Change.HOVER

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.canvas = canvas = LanesCanvas(context)
        self.body.addWidget(canvas)
        self.scope = ""  # which lanes are in sight
        self.axes = Segments(["Steps", "Time"])
        self.axes.buttons[1].setToolTip(tip("Make each step as wide as its modelled time"))
        self.axes.chosen.connect(lambda _: self.invalidate(Change.STEP))
        up = partial(context.focus_wanted.emit, "grid")
        about = "Back up to the map of all the work-groups (Backspace)"
        self.up = IconButton("arrow-up-left", about, up, text="Grid", role="segment", size=14)
        self.controls.addWidget(self.up)
        self.controls.addWidget(self.axes)
        for icon, about, action in (
            (
                "target",
                "Close up on this step and lane (Z); the wheel, W and S zoom",
                canvas.close_up,
            ),
            ("fit-to-screen-outline", "Show every lane and step (F)", canvas.fit),
        ):
            self.controls.addWidget(IconButton(icon, about, action))
        self._fetcher = Fetcher(context, "Reading the lanes", self.show_stopped)
        self._values = Fetcher(context, "Finding values")
        self._times = Fetcher(context, "Timing the steps", self.show_stopped)
        self._tiles = state_tiles()
        self._drawn: object = None  # what the canvas's picture shows
        self._covered: object = None  # the steps and lanes that can be scrolled to
        canvas.moved.connect(lambda: self.invalidate(Change.MEMORY))

    def empty(self) -> Empty | None:
        return no_steps(self.context)

    def release(self) -> None:
        self._fetcher.cancel()
        self._values.cancel()
        self.canvas.open(None)
        self._times.cancel()

    def restyle(self) -> None:
        self._tiles, self._drawn = state_tiles(), None
        self.canvas.lay_out()

    def refresh(self, change: Change) -> None:
        canvas, cursor = self.canvas, self.context.cursor
        dispatch = cursor.dispatch
        assert dispatch is not None
        if dispatch is not canvas.dispatch:
            self._fetcher.cancel()
            self._values.cancel()
            self._drawn = None
            canvas.open(dispatch, len(cursor.lanes_in_detail))
            self._covered = None
            self.up.setVisible(opens_on_grid(dispatch))
        last_run_ns = self._last_run_ns(dispatch) if self.axes.index else 0
        covered = cursor.steps_in_detail, cursor.lanes_in_detail, self.axes.index, last_run_ns
        if self._covered != covered:
            self._fetcher.drop()
            self._values.cancel()
            self._times.drop()
            self._covered, self._drawn = covered, None
            canvas.cover(*covered[:2])
            if self.axes.index:
                find = partial(step_times, dispatch, cursor.dispatch_step)
                self._times.get(dispatch.command, find, partial(self._show_time, last_run_ns))
        if self._times.is_busy:
            return
        if Change.STEP in change:
            canvas.reveal_cursor()
        if Change.LANE in change:
            canvas.rows.reveal(cursor.place.lane)
        if change != Change.HOVER:
            self._fetch(dispatch)
        canvas.update()

    def _last_run_ns(self, dispatch: Dispatch) -> float:
        """Where the editor's run before this one would end, if the axis is all of this one."""
        runs, trace = self.context.editor.outcomes[-2:], self.context.trace
        if len(runs) < 2 or runs[0].stopped or dispatch.summary or len(trace.dispatches) > 1:
            return 0
        launch_ns = cost_of(dispatch).time_ns - working_ns(dispatch)
        return max(runs[0].figures["time_ns"] - launch_ns, 0)

    def _show_time(self, last_run_ns: float, times: StepTimes) -> None:
        self.canvas.show_time(times, last_run_ns)
        self.invalidate(Change.STEP)

    def _fetch(self, dispatch: Dispatch) -> None:
        canvas, tiles, step = self.canvas, self._tiles, self.context.cursor.dispatch_step
        steps, lanes, width = copy(canvas.steps), copy(canvas.rows), canvas.now_width
        wanted = steps.state, lanes.state
        known = canvas.picture if wanted == self._drawn else None

        def work() -> tuple[Picture, QImage]:
            picture = known or picture_of(dispatch, steps, lanes, tiles)
            return picture, picture.now(dispatch, step, tiles, width)

        def show(found: tuple[Picture, QImage]) -> None:
            picture, canvas.now = found
            if picture is not known:
                self._drawn = wanted
                canvas.show_picture(picture)
                self._describe(dispatch, picture)
                self._fetch_values(dispatch)
            canvas.update()

        self._fetcher.get(dispatch.command, work, show)

    def _fetch_values(self, dispatch: Dispatch) -> None:
        """Close up, each cell holds what its lane computed."""
        canvas = self.canvas
        if not canvas.fits_values or not dispatch.module:
            return
        shown, lanes = canvas.steps.shown, canvas.rows.shown
        steps = range(shown.start + 1, shown.stop + 1)

        def work() -> dict[tuple[int, int], list[str]]:
            values = outcomes_by_step(dispatch, steps, lanes)
            return {cell: _formats(value) for cell, value in values.items()}

        def show(texts: dict[tuple[int, int], list[str]]) -> None:
            canvas.cell_texts = texts
            canvas.update()

        self._values.get(rerun_topic(dispatch, steps, lanes), work, show)

    def _describe(self, dispatch: Dispatch, picture: Picture) -> None:
        rows, geometry = self.canvas.rows, dispatch.geometry
        scope = f"{len(rows.shown):,} of " * (len(rows.shown) < rows.total)
        scope += f"{rows.total:,} lanes"
        if dispatch.summary:
            scope = _detail_title(
                dispatch, rows.first // geometry.lanes_per_group, self.canvas.steps.first + 1
            )
        every = round(len(rows.shown) / geometry.width / len(picture.subgroups))
        if not picture.by_lane:
            scope += f", one subgroup in {every:,}" if every > 1 else ", by subgroup"
        self.scope = scope
        stopped = [Key("It stopped early: Details says why")] if dispatch.stopped else []
        self.legend.set_keys([*state_legend(dispatch, self._tiles), Key(scope), *stopped])
