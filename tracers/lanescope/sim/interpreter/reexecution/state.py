"""A work-group's registers and private memory at one moment. Lanes are named by their numbers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.interpreter.reexecution.decoded import Decoded
from lanescope.sim.interpreter.regions import copy_bytes
from lanescope.sim.operations.operation import Value
from lanescope.trace.table import NONE

NEVER = -(1 << 62)
"""In a segment's visit register: the lane has not run it."""


@dataclass(frozen=True)
class Snapshot:
    registers: dict[int, Value]
    private: dict[int, tuple[NDArray[np.uint8], NDArray[np.bool_]]]  # by allocation number
    waiting: dict[int, NDArray[np.bool_]]  # by the segment that they will run together


@dataclass(frozen=True)
class Unfinished:
    """A run that the moment falls within."""

    first_code: int = 0
    last_code: int = NONE  # that has run
    base: int = 0
    lanes: frozenset[int] = field(default_factory=frozenset)


@dataclass(frozen=True)
class State:
    decoded: Decoded
    snapshot: Snapshot
    unfinished: Unfinished

    def register(self, register: int, lane: int) -> Value:
        """Meaningful only once the lane has run what writes the register."""
        program = self.decoded.program
        value = self.snapshot.registers.get(register, program.constants.get(register))
        if isinstance(value, np.ndarray):
            return value[lane % len(value)]
        return program.dtypes[register].type(0) if value is None else value

    def private(
        self, number: int, lane: int, size: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """A lane's copy of a private allocation, and which of its bytes were ever written."""
        start = lane % self.decoded.dispatch.geometry.lanes_per_group * copy_bytes(size)
        data, defined = self.snapshot.private[number]
        return data[start : start + size], defined[start : start + size]

    def step_of(self, code: int, lane: int) -> int:
        """When the lane last ran a row of code; 0 if it has not."""
        run = self.unfinished
        if lane in run.lanes and run.first_code <= code <= run.last_code:
            return run.base + code
        base = self.register(
            self.decoded.first_visit_register + self.decoded.segment_of[code], lane
        )
        return max(int(base) + code, 0)

    def has_started(self, lane: int) -> bool:
        first = next(each for each in self.decoded.program.segments if each.length)
        return bool(self.step_of(first.code, lane))

    def last_code(self, lane: int) -> int:
        """The row of code that the lane ran last; NONE if it has not started."""
        if lane in self.unfinished.lanes:
            return self.unfinished.last_code
        ends = [each.last_code for each in self.decoded.program.segments if each.length]
        last = max(ends, key=lambda code: self.step_of(code, lane))
        return last if self.step_of(last, lane) else NONE
