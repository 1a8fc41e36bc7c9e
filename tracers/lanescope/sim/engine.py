"""What an engine is given, and what it gives. It runs work-groups one after another.

Every engine gives the same values, tables, counters and faults. Steps count from 1, at the start of
the first work-group that it is given.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.saved import SavedEvidence
from lanescope.sim.interpreter.program import Program
from lanescope.sim.job import Buffer
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.lanes import Dispatch, Fault
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.summary import Summary

GROUP_WORK = 320_000_000
"""By default, a work-group starts no run once it has done this much. A step of one lane is 1, and
any other is `WIDE_STEP_WORK`. A clock would do as well, but a run must stop at the same step on
every machine."""
WIDE_STEP_WORK = 8
DISPATCH_ISSUED = 1 << 35
"""By default, a work-group stops before its first run if the earlier ones have issued this many
instructions, counted once for each subgroup."""
MAX_PRINTED_BYTES = 64 << 20
"""A run that has printed more stops soon after, with `OverSizeBudget`."""


@dataclass(eq=False)
class Work:
    program: Program
    dispatch: Dispatch  # for its geometry, device, code and `lanes_off`; an engine only reads it
    memory: dict[int, Buffer]
    """By row of `program.allocations`. An engine changes their `data` and `defined` in place. Any
    other global or constant allocation holds its `initial` bytes, and is never written."""
    groups: Ints  # rising
    max_steps: int | None = None
    """The run stops after this step, even within a segment, with `OverStepBudget`. Without it, the
    two default budgets hold, and stop it with `OverDefaultBudget`."""
    halt_on_fault: bool = False
    progress: Progress = ignore_progress


@dataclass(eq=False)
class Outcome:
    summary: Summary  # all but `final` and `global_barriers`
    faults: list[Fault] = field(default_factory=list)
    printed: bytes = b""
    stop_reason: SavedEvidence | None = None
    """`Deadlocked` if a work-group spins for ever, even if a later one might have released it."""


class Watch(NamedTuple):
    """Some bytes of an allocation. For local memory, they are in every work-group's own copy."""

    allocation: int
    start: int
    end: int
    reads: bool = False  # whether to log accesses that only read, too


@dataclass(eq=False)
class Checkpoint:
    """A work-group between two runs. Arrays have a row for each of its lanes, unused ones too."""

    steps_before: int
    registers: dict[int, NDArray[np.generic]]  # at least the live ones that have been written
    memory: dict[int, tuple[Bytes, Bools]]
    """By allocation of private or local memory: the bytes, and which were ever written. Both have
    the allocation's size as their last axis, and local memory has one row."""
    visits: dict[int, Ints]
    """By a segment's first row of code: `steps_before` of each lane's last run of it, or NONE."""


class Engine(Protocol):
    def summarise(self, work: Work) -> Outcome: ...

    def record(self, work: Work, steps: range) -> Dispatch:
        """`work.dispatch` with the tables and faults of every run that has one of these steps.

        Those runs are whole, and nothing runs after them. Ticks and `residency` are left out.
        """

    def watch(self, work: Work, watched: Sequence[Watch]) -> Dispatch:
        """Likewise, with no runs or masks, and only the accesses that touch some bytes.

        It has the barriers and async copies too, if any watch is on `reads`.
        """

    def checkpoint(self, work: Work, step: int) -> Checkpoint:
        """Runs one work-group until just before the run that has this step."""
