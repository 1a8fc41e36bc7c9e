"""Looks backwards through what a work-group did, for the operation that gave a value."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanescope.sim.engine.program import Op, Role
from lanescope.sim.engine.rerun.group import Event, GroupRerun
from lanescope.sim.operations.operation import Value

_WRITING = (Role.STORE, Role.COPY, Role.ATOMIC)
_MEMORY = -1  # in a window's index, in place of a slot


class Position(NamedTuple):
    """Just before an event."""

    window: int
    event: int


class Deed(NamedTuple):
    """One lane's part in an event."""

    event: Event
    position: Position
    lane: int
    row: int  # in the event's values

    @property
    def op(self) -> Op:
        return self.event.op

    def input(self, index: int) -> Value:
        return self.of(self.event.inputs[index])

    def output(self, slot: int) -> Value:
        return self.of(self.event.outputs[self.op.outputs.index(slot)])

    def of(self, value: Value) -> Value:
        return value[self.row] if isinstance(value, np.ndarray) else value


class _Window(NamedTuple):
    events: list[Event]
    writing: dict[int, list[int]]  # the events that write each slot


class GroupHistory:
    def __init__(self, rerun: GroupRerun) -> None:
        self.rerun = rerun
        self._window = lru_cache(8)(self._read_window)
        self._windows_writing = lru_cache(256)(rerun.windows_writing)

    def after(self, step: int) -> Position:
        window = self.rerun.window_of(step)
        events = self._window(window).events
        later = (index for index, event in enumerate(events) if event.step > step)
        return Position(window, next(later, len(events)))

    def definition(self, slot: int, lane: int, before: Position) -> Deed | None:
        """The lane's last write to a slot."""
        windows = self._windows_writing(slot).tolist()
        earlier = reversed(windows[: bisect_right(windows, before.window)])
        return next(self._backwards(slot, lane, before, earlier), None)

    def stores(self, lane: int, before: Position) -> Iterator[Deed]:
        """The lane's stores, copies and atomics, latest first."""
        return self._backwards(_MEMORY, lane, before, reversed(range(before.window + 1)))

    def _backwards(
        self, key: int, lane: int, before: Position, windows: Iterator[int]
    ) -> Iterator[Deed]:
        for window in windows:
            events, writing = self._window(window)
            indexes = writing.get(key, [])
            end = bisect_left(indexes, before.event) if window == before.window else len(indexes)
            for index in reversed(indexes[:end]):
                numbers = events[index].lanes.numbers
                row = int(numbers.searchsorted(np.uint32(lane)))
                if row < len(numbers) and numbers[row] == lane:
                    yield Deed(events[index], Position(window, index), lane, row)

    def _read_window(self, window: int) -> _Window:
        found = _Window(self.rerun.events(window), {})
        for index, event in enumerate(found.events):
            memory = [_MEMORY] if event.op.role in _WRITING else []
            for key in (*event.op.outputs, *memory):
                found.writing.setdefault(key, []).append(index)
        return found
