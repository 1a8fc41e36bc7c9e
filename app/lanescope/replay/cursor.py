"""The one cursor and selection that every view follows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from enum import Flag, auto
from typing import NamedTuple, TypedDict, Unpack

from lanescope.replay.address import Address, Region
from lanescope.sim.simulator import window_at
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

HISTORY_LENGTH = 200


class Change(Flag):
    """What an observer is told has changed."""

    TRACE = auto()  # comes with every other flag
    STEP = auto()
    DISPATCH = auto()  # `Cursor.dispatch` is another one
    SELECTION = auto()  # `command`, `call` or `marked`
    LANE = auto()
    MEMORY = auto()  # `region` or `address`
    HOVER = auto()
    STOPS = auto()  # `breakpoints` or `watches`
    HISTORY = auto()  # `can_go_back` or `can_go_forward`


Observer = Callable[[Change], None]


class Breakpoint(NamedTuple):
    """A line of a source file, by its name; with no name, a line of the SPIR-V listing."""

    file: str
    line: int


@dataclass(frozen=True)
class Place:
    """All that going back restores."""

    step: int = 0  # trace-wide: the state shown is that just after this step
    command: int = NONE
    call: int = NONE
    marked: tuple[int, ...] = ()  # the commands of the chosen finding
    lane: int = 0  # in focus, within the dispatch at `step`
    region: Region | None = None
    address: Address | None = None  # the selected element


class Move(TypedDict, total=False):
    step: int
    command: int
    call: int
    marked: tuple[int, ...]
    lane: int
    region: Region | None
    address: Address | None


_CHANGES = {
    "step": Change.STEP,
    "command": Change.SELECTION,
    "call": Change.SELECTION,
    "marked": Change.SELECTION,
    "lane": Change.LANE,
    "region": Change.MEMORY,
    "address": Change.MEMORY,
}


class Cursor:
    """Read `place`; change it with `move` or `jump`. Use it from one thread only.

    In a summary, the lane in focus is of the work-group that the step belongs to. It follows the
    step into another; and to move it alone takes the step to the same point in its work-group.
    """

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.place = self._valid(Place())
        self.hovered_lane: int | None = None
        self.breakpoints: frozenset[Breakpoint] = frozenset()
        self.watches: frozenset[Address] = frozenset()
        self._behind: list[Place] = []
        self._ahead: list[Place] = []
        self._observers: list[Observer] = []
        self._held: Change | None = None

    @property
    def step(self) -> int:
        return self.place.step

    @property
    def step_count(self) -> int:
        return self.trace.steps.count

    @property
    def current_command(self) -> int:
        """The command that the step belongs to, which need not be the selected one."""
        return self.trace.steps.locate(self.step)[0]

    @property
    def dispatch(self) -> Dispatch | None:
        """The lanes of the current command, if it has any."""
        return self.trace.dispatch_of(self.current_command)

    @property
    def dispatch_step(self) -> int:
        """The step as `dispatch` counts them."""
        step, dispatch = self.trace.steps.locate(self.step)[1], self.dispatch
        return step if dispatch is None else min(step, dispatch.step_count)

    @property
    def group(self) -> int:
        """That of the lane in focus."""
        dispatch = self.dispatch
        return self.place.lane // dispatch.geometry.lanes_per_group if dispatch else 0

    @property
    def steps_in_detail(self) -> range:
        """The dispatch's steps that are shown together: all, or in a summary, those of a detail."""
        dispatch = self.dispatch
        if dispatch and dispatch.summary and dispatch.step_count:
            return window_at(dispatch, self.dispatch_step)
        return range(1, dispatch.step_count + 1 if dispatch else 1)

    @property
    def lanes_in_detail(self) -> range:
        if (dispatch := self.dispatch) is None:
            return range(0)
        each = dispatch.geometry.lanes_per_group
        if dispatch.summary:
            return range(self.group * each, (self.group + 1) * each)
        return range(dispatch.geometry.lane_count)

    @property
    def can_go_back(self) -> bool:
        return bool(self._behind)

    @property
    def can_go_forward(self) -> bool:
        return bool(self._ahead)

    def observe(self, observer: Observer) -> Callable[[], None]:
        """Calls `observer` after each change, until the function that this returns is called."""
        self._observers.append(observer)
        return lambda: self._observers.remove(observer)

    def open(self, trace: Trace, *, keep_place: bool = False) -> None:
        """Shows another trace. Breakpoints stay; with `keep_place`, so does all that still fits."""
        self.trace = trace
        self.place = self._valid(self.place if keep_place else Place())
        self.hovered_lane = None
        self.watches = frozenset(a for a in self.watches if keep_place and self._holds(a))
        self._behind, self._ahead = [], []
        self._tell(~Change(0))

    def move(self, **changes: Unpack[Move]) -> None:
        """Changes the place and leaves no history: for stepping, playing and scrubbing."""
        self._arrive(self._moved(changes))

    def jump(self, **changes: Unpack[Move]) -> None:
        """Changes the place so that `go_back` undoes it: for following a link."""
        place = self._moved(changes)
        if place != self.place:
            self._behind = [*self._behind[1 - HISTORY_LENGTH :], self.place]
            self._ahead = []
            self._arrive(place, Change.HISTORY)

    def go_back(self) -> None:
        if self._behind:
            self._ahead.append(self.place)
            self._arrive(self._behind.pop(), Change.HISTORY)

    def go_forward(self) -> None:
        if self._ahead:
            self._behind.append(self.place)
            self._arrive(self._ahead.pop(), Change.HISTORY)

    def hover(self, lane: int | None) -> None:
        if lane != self.hovered_lane:
            self.hovered_lane = lane
            self._tell(Change.HOVER)

    def toggle_breakpoint(self, line: Breakpoint) -> None:
        self.breakpoints ^= {line}
        self._tell(Change.STOPS)

    def toggle_watch(self, address: Address) -> None:
        self.watches ^= {address}
        self._tell(Change.STOPS)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Observers hear once of all the changes made inside this."""
        if self._held is not None:
            yield
            return
        self._held = Change(0)
        try:
            yield
        finally:
            change, self._held = self._held, None
            self._tell(change)

    def _moved(self, changes: Move) -> Place:
        place = replace(self.place, **changes)
        if (address := changes.get("address")) is not None:
            place = replace(place, region=address.region)
        if "lane" in changes and "step" not in changes:
            place = replace(place, step=self._step_for(place.lane))
        return self._valid(place)

    def _step_for(self, lane: int) -> int:
        dispatch = self.dispatch
        if dispatch is None or dispatch.summary is None:
            return self.step
        here = dispatch.summary.steps_of(self.group)
        there = dispatch.summary.steps_of(lane // dispatch.geometry.lanes_per_group)
        if not here or not there or here == there:
            return self.step
        into = max(self.dispatch_step - here.start, 0)
        step = there[-1] if into == len(here) - 1 else there[min(into, len(there) - 1)]
        return self.step - self.dispatch_step + step

    def _valid(self, place: Place) -> Place:
        """The nearest place that the trace has."""
        trace = self.trace
        step = min(max(int(place.step), 0), trace.steps.count)
        lane = max(int(place.lane), 0)
        command, own_step = trace.steps.locate(step)
        if (dispatch := trace.dispatch_of(command)) is not None:
            geometry = dispatch.geometry
            group, index = divmod(lane, geometry.lanes_per_group)
            if dispatch.summary and dispatch.step_count:
                group = dispatch.summary.group_at(own_step)
                index = index if index < geometry.items_in_group(group) else 0
                lane = group * geometry.lanes_per_group + index
            elif group >= geometry.group_count or index >= geometry.items_in_group(group):
                lane = 0
        region = place.region if place.region and self._has(place.region) else None
        address = place.address
        return Place(
            step,
            int(place.command) if 0 <= place.command < len(trace.commands) else NONE,
            int(place.call) if 0 <= place.call < len(trace.calls) else NONE,
            tuple(place.marked) if max(place.marked, default=-1) < len(trace.commands) else (),
            lane,
            region,
            address if address and address.region == region and self._holds(address) else None,
        )

    def _has(self, region: Region) -> bool:
        if region.buffer != NONE:
            return region.buffer < len(self.trace.buffers)
        dispatch = self.trace.dispatch_of(region.command)
        return (
            dispatch is not None
            and 0 <= region.allocation < len(dispatch.allocations)
            and region.group < dispatch.geometry.group_count
        )

    def _holds(self, address: Address) -> bool:
        region, end = address.region, address.offset_bytes + address.size_bytes
        if not self._has(region):
            return False
        if dispatch := self.trace.dispatch_of(region.command):
            return end <= dispatch.allocations[region.allocation].size_bytes
        return bool(end <= self.trace.buffers.size_bytes[region.buffer])

    def _arrive(self, place: Place, change: Change | None = None) -> None:
        change = change or Change(0)
        for name in (field.name for field in fields(Place)):
            if getattr(place, name) != getattr(self.place, name):
                change |= _CHANGES[name]
        dispatch = self.dispatch
        self.place = place
        if self.dispatch is not dispatch:
            self.hovered_lane = None
            change |= Change.DISPATCH
        self._tell(change)

    def _tell(self, change: Change) -> None:
        if self._held is not None:
            self._held |= change
        elif change:
            for observer in list(self._observers):
                observer(change)
