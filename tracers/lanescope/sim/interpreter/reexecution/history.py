"""Looks backwards through what a work-group did, for the operation that gave a value."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanescope.sim.interpreter.program import Op
from lanescope.sim.interpreter.reexecution.decoded import MEMORY, STORING
from lanescope.sim.interpreter.reexecution.group import Event, Reexecution
from lanescope.sim.operations.operation import Value


class Position(NamedTuple):
    """Just before an event."""

    history: "GroupHistory"
    window: int
    event: int

    def definition(self, register: int, lane: int) -> "Instance | None":
        """The lane's last write to a register."""
        return next(self.history.writes(register, lane, self), None)

    def stores(self, lane: int) -> Iterator["Instance"]:
        """The lane's stores, copies and atomics, latest first."""
        return self.history.writes(MEMORY, lane, self)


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
    """Of one record. For a window of a long work-group, `around` gives that with another step."""

    def __init__(self, reexecution: Reexecution, around: Callable[[int], "GroupHistory"]) -> None:
        self.reexecution = reexecution
        self._around = around
        self._window = lru_cache(8)(self._read_window)
        self._windows_writing = lru_cache(256)(reexecution.windows_writing)

    def after(self, step: int) -> Position:
        window = self.reexecution.window_of(step)
        events = self._window(window).events
        later = (index for index, event in enumerate(events) if event.step > step)
        return Position(self, window, next(later, len(events)))

    def writes(self, key: int, lane: int, before: Position) -> Iterator[Instance]:
        """The lane's writes to a register or to `MEMORY`, latest first."""
        history = self
        while True:
            yield from history._backwards(key, lane, before)
            if not (step := history.reexecution.earlier_step_writing(key, lane)):
                return
            if (earlier := self._around(step)).reexecution.record is history.reexecution.record:
                return  # A stranger's summary may not fit its kernel.
            history = earlier
            before = Position(history, history.reexecution.window_of(step) + 1, 0)

    def _backwards(self, key: int, lane: int, before: Position) -> Iterator[Instance]:
        windows = self._windows_writing(key).tolist()
        search = bisect_right if before.event else bisect_left
        for window in reversed(windows[: search(windows, before.window)]):
            events, writing = self._window(window)
            indexes = writing.get(key, [])
            end = bisect_left(indexes, before.event) if window == before.window else len(indexes)
            for index in reversed(indexes[:end]):
                numbers = events[index].lanes.numbers
                row = int(numbers.searchsorted(np.uint32(lane)))
                if row < len(numbers) and numbers[row] == lane:
                    yield Instance(events[index], Position(self, window, index), lane, row)

    def _read_window(self, window: int) -> _Window:
        found = _Window(self.reexecution.events(window), {})
        for index, event in enumerate(found.events):
            memory = [MEMORY] if event.op.role in STORING else []
            for key in (*event.op.outputs, *memory):
                found.writing.setdefault(key, []).append(index)
        return found
