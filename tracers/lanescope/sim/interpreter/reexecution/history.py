"""Looks backwards through what a work-group did, for the operation that gave a value."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanescope.sim.interpreter.program import Op, Role
from lanescope.sim.interpreter.reexecution.group import Event, Reexecution
from lanescope.sim.operations.operation import Value

_WRITING = (Role.STORE, Role.COPY, Role.ATOMIC)
_MEMORY = -1  # in a window's index, in place of a register


class Position(NamedTuple):
    """Just before an event."""

    window: int
    event: int


class Instance(NamedTuple):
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

    def output(self, register: int) -> Value:
        return self.of(self.event.outputs[self.op.outputs.index(register)])

    def of(self, value: Value) -> Value:
        return value[self.row] if isinstance(value, np.ndarray) else value


class _Window(NamedTuple):
    events: list[Event]
    writing: dict[int, list[int]]  # the events that write each register


class GroupHistory:
    def __init__(self, reexecution: Reexecution) -> None:
        self.reexecution = reexecution
        self._window = lru_cache(8)(self._read_window)
        self._windows_writing = lru_cache(256)(reexecution.windows_writing)

    def after(self, step: int) -> Position:
        window = self.reexecution.window_of(step)
        events = self._window(window).events
        later = (index for index, event in enumerate(events) if event.step > step)
        return Position(window, next(later, len(events)))

    def definition(self, register: int, lane: int, before: Position) -> Instance | None:
        """The lane's last write to a register."""
        windows = self._windows_writing(register).tolist()
        earlier = reversed(windows[: bisect_right(windows, before.window)])
        return next(self._backwards(register, lane, before, earlier), None)

    def stores(self, lane: int, before: Position) -> Iterator[Instance]:
        """The lane's stores, copies and atomics, latest first."""
        return self._backwards(_MEMORY, lane, before, reversed(range(before.window + 1)))

    def _backwards(
        self, key: int, lane: int, before: Position, windows: Iterator[int]
    ) -> Iterator[Instance]:
        for window in windows:
            events, writing = self._window(window)
            indexes = writing.get(key, [])
            end = bisect_left(indexes, before.event) if window == before.window else len(indexes)
            for index in reversed(indexes[:end]):
                numbers = events[index].lanes.numbers
                row = int(numbers.searchsorted(np.uint32(lane)))
                if row < len(numbers) and numbers[row] == lane:
                    yield Instance(events[index], Position(window, index), lane, row)

    def _read_window(self, window: int) -> _Window:
        found = _Window(self.reexecution.events(window), {})
        for index, event in enumerate(found.events):
            memory = [_MEMORY] if event.op.role in _WRITING else []
            for key in (*event.op.outputs, *memory):
                found.writing.setdefault(key, []).append(index)
        return found
