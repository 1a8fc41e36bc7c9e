"""The Occupancy view."""

from copy import copy
from functools import partial
from math import prod
from typing import TYPE_CHECKING

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from lanescope.devices.occupancy import format_limits
from lanescope.gui.context import Context
from lanescope.gui.lane_common.detail_view import DetailView
from lanescope.gui.lane_common.empty import no_steps
from lanescope.gui.lane_common.fetch import Fetcher
from lanescope.gui.lane_common.states import state_legend, state_tiles
from lanescope.gui.occupancy.caption import Caption
from lanescope.gui.occupancy.frame import Frame, frame_at
from lanescope.gui.occupancy.machine import MachineCanvas
from lanescope.gui.occupancy.residency import (
    ResidencyCanvas,
    ResidencyPicture,
    residency_picture,
    residency_tiles,
    slots_used,
    top_of_curve,
)
from lanescope.gui.theme import theme
from lanescope.gui.view import Empty
from lanescope.gui.widgets import Segments
from lanescope.gui.widgets.legend import Key
from lanescope.replay.cursor import Change
from lanescope.replay.idle import pauses_of
from lanescope.replay.machine import achieved_occupancy, device_of, theoretical_occupancy
from lanescope.trace.lanes import Dispatch

if TYPE_CHECKING:  # the plots are imported on first use, since pyqtgraph is slow to load
    from lanescope.gui.occupancy.limits import Limits

MACHINE, OVER_TIME, LIMITS = range(3)
_PIXELS_FOR_BOTH = 520  # from this height, the machine has its history under it


class OccupancyView(DetailView):
    follows = Change.STEP | Change.DISPATCH | Change.LANE | Change.HOVER

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.machine, self.residency = MachineCanvas(context), ResidencyCanvas(context)
        self.limits: Limits | None = None
        self.caption = Caption(context)
        self.body.addWidget(self.machine, 3)
        self.body.addWidget(self.residency, 2)
        self.body.addWidget(self.caption)
        self.modes = Segments(["Machine", "Over time", "Limits"])
        self.controls.addWidget(self.modes)
        for signal in (self.modes.chosen, self.machine.moved, self.residency.moved):
            signal.connect(lambda *_: self.invalidate(Change.SELECTION))
        self._now = Fetcher(context, "Reading the machine", self.show_stopped)
        self._history = Fetcher(context, "Reading residency", self.show_stopped)
        self._drawn: object = None  # what `residency` shows
        self._plotted: object = None  # the dispatch and mode that the legend is of

    def empty(self) -> Empty | None:
        return no_steps(self.context)

    def release(self) -> None:
        self._now.cancel()
        self._history.cancel()
        self.machine.open(None)
        self.residency.open(None)
        self._drawn = self._plotted = None
        if self.limits is not None:
            self.limits.open(None)

    def restyle(self) -> None:
        self.machine.tiles = state_tiles()
        self.machine.open(None)
        self.residency.lay_out()
        self._drawn = self._plotted = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate(Change.SELECTION)

    def refresh(self, change: Change) -> None:
        dispatch, mode = self.context.cursor.dispatch, self.modes.index
        assert dispatch is not None
        self.machine.update()
        self.residency.update()
        if change == Change.HOVER:
            if mode == MACHINE:
                self._show_machine(dispatch)
            return
        self._arrange(dispatch, mode)
        if self.residency.isVisible():
            self._show_history(dispatch, change)
        if self._plotted != (dispatch, mode):
            self._plotted = dispatch, mode
            self._enter_mode(dispatch, mode)
        if mode == MACHINE:
            self._show_machine(dispatch)

    def _arrange(self, dispatch: Dispatch, mode: int) -> None:
        px = theme().px
        queues = dispatch.geometry.group_count > dispatch.units * dispatch.groups_per_unit
        wordy = mode == OVER_TIME or (mode == MACHINE and (queues or self.height() > px(300)))
        self.caption.set_lines(3 if wordy and self.width() < px(800) else 2)
        tall = self.height() >= px(_PIXELS_FOR_BOTH)
        parts: list[tuple[QWidget | None, bool]] = [
            (self.machine, mode == MACHINE),
            (self.residency, mode == OVER_TIME or (mode == MACHINE and tall)),
            (self.limits, mode == LIMITS),
        ]
        # Hiding comes first, so that no part is laid out in room that it will not keep.
        for part, shown in sorted(parts, key=lambda each: each[1]):
            if part is not None:
                part.setVisible(shown)

    def _enter_mode(self, dispatch: Dispatch, mode: int) -> None:
        """Shows what does not change with the step."""
        self._now.cancel()
        if mode == MACHINE:
            self.legend.set_keys(state_legend(dispatch, self.machine.tiles, with_slots=True))
        elif mode == OVER_TIME:
            self._describe_history(dispatch)
        else:
            self._show_limits(dispatch)

    def _show_machine(self, dispatch: Dispatch) -> None:
        canvas, cursor = self.machine, self.context.cursor
        if canvas.plan is None or canvas.plan.dispatch is not dispatch:
            canvas.open(dispatch)
        lane = cursor.place.lane if cursor.hovered_lane is None else cursor.hovered_lane
        step, subgroup = cursor.dispatch_step, lane // dispatch.geometry.width
        assert canvas.plan is not None

        def show(frame: Frame) -> None:
            canvas.show_frame(frame)
            self.caption.set_text(frame.why)

        find = partial(frame_at, canvas.plan, step, subgroup, canvas.tiles, canvas.frame)
        self._now.get(dispatch.command, find, show)

    def _show_history(self, dispatch: Dispatch, change: Change) -> None:
        canvas = self.residency
        if canvas.whole is not dispatch:
            self._history.cancel()
            self._drawn = None
            canvas.open(dispatch, prod(slots_used(dispatch)))
        if Change.STEP in change:
            canvas.reveal_cursor()
        steps, device_slots = copy(canvas.steps), copy(canvas.rows)

        def show(picture: ResidencyPicture) -> None:
            canvas.picture = picture
            canvas.update()

        if (steps.state, device_slots.state) != self._drawn:
            self._drawn, tiles = (
                (steps.state, device_slots.state),
                residency_tiles(self.context, dispatch),
            )
            self._history.get(
                dispatch.command,
                partial(residency_picture, canvas.dispatch or dispatch, steps, device_slots, tiles),
                show,
            )

    def _describe_history(self, dispatch: Dispatch) -> None:
        held, _, free = residency_tiles(self.context, dispatch).paints
        most, limit = theoretical_occupancy(dispatch), format_limits(dispatch.limited_by)
        keys = [
            Key("a work-group in a slot", held.fill),
            Key("free slot", free.brush(), theme().border),
        ]
        if most <= top_of_curve(dispatch):
            keys.append(Key("╌ the most that fits"))
        achieved, (units, _) = achieved_occupancy(dispatch), slots_used(dispatch)
        average = f"{achieved:.0%}" if achieved >= 0.01 else "under 1%"
        text = (
            f"Occupancy averaged {average} over the modelled time. With "
            f"enough work this kernel reaches {most:.0%}, limited by {limit}."
        )
        if units < dispatch.units:
            text += f" It reaches {units:,} of the {dispatch.units:,} compute units."
        if idle := int(pauses_of(dispatch).ticks.sum()):
            keys.append(Key("all wait for memory", theme().warning))
            part = f"{idle:,} of its {dispatch.ticks:,} cycles"
            if not device_of(dispatch).counts_ticks:  # Its time is the cost model's.
                part = f"{idle / dispatch.ticks:.0%} of this schedule, which has no caches"
            text += f" Nothing ran in {part}."
        self.legend.set_keys(keys)
        self.caption.set_text(text)

    def _show_limits(self, dispatch: Dispatch) -> None:
        from lanescope.gui.occupancy.limits import Limits

        if self.limits is None:
            self.limits = Limits(self.context)
            self.limits.changed.connect(partial(self._describe_plot, self.limits))
            self.body.insertWidget(0, self.limits, 1)
        self.limits.open(dispatch)
        self._describe_plot(self.limits)

    def _describe_plot(self, plot: "Limits") -> None:
        self.legend.set_keys(plot.keys())
        self.caption.set_text(plot.caption())
