"""Makes a subgroup that spins yield to the others, and finds those that will spin for ever.

Every few trips round a polling loop, a subgroup is set aside until nothing else can run. Its
other lanes are held with it, as they would be by a mask. A device whose lanes are independent lets
those go on once the spinning ones have plainly stopped making progress.
"""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.kernel_faults import EndlessWait
from lanescope.evidence.refusals import Deadlocked
from lanescope.sim.interpreter.faults import Stop
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.sim.interpreter.schedulers import Work
from lanescope.trace.lanes import FaultKind
from lanescope.trace.table import NONE

_TRIPS_BEFORE_YIELDING = 2
_ROUNDS_BEFORE_PARTING = 64


class Spinners:
    def __init__(self, machine: Machine, independent_lanes: bool) -> None:
        self._machine = machine
        self._independent_lanes = independent_lanes
        self._width = machine.geometry.width
        self._trips = np.zeros(machine.residents.size // self._width, np.int64)
        self._aside = np.zeros(len(self._trips), np.bool_)  # both by subgroup
        self.spinning: list[Work] = []  # lanes that were set aside at the end of a trip
        self._held: list[Work] = []  # the other lanes of their subgroups
        self._polled_at = 0  # the code at which the last of them turned back
        self._rounds_held = 0
        self._stores = self._admissions = 0
        self._states: set[bytes] = set()  # since memory last changed

    def go_round(self, start: int, code: int, lanes: LaneSet) -> LaneSet | None:
        """Of lanes at the end of a polling loop, gives those that may go straight round again."""
        self._forget_earlier_group()
        subgroups = lanes.physical // self._width
        self._trips[subgroups] += 1
        yields = self._trips[subgroups] % _TRIPS_BEFORE_YIELDING == 0
        if aside := lanes.where(yields):
            self._aside[subgroups[yields]] = True
            self.spinning.append((start, aside))
            self._polled_at = code
        return lanes.where(~yields)

    def _forget_earlier_group(self) -> None:
        """One that has the device to itself must take the same steps whatever ran before it."""
        residents = self._machine.residents
        if len(residents.group_in) == 1 and residents.admissions != self._admissions:
            self._admissions, self._rounds_held = residents.admissions, 0
            self._stores = self._machine.memory.stores
            self._trips[:] = 0
            self._states.clear()

    def unheld(self, segment: int, lanes: LaneSet) -> LaneSet | None:
        """Of lanes that are about to run, gives those whose subgroup has not been set aside."""
        aside = self._aside[lanes.physical // self._width]
        if held := lanes.where(aside):
            self._held.append((segment, held))
        return lanes.where(~aside)

    def wake(self, waiting: NDArray[np.int32], unstarted: int, step: int) -> list[Work]:
        """Call when nothing else can run, with the registers put away.

        `waiting` has the barrier, if any, at which each place waits.
        """
        stuck = self._has_been_here_before(waiting)
        self._aside[:] = False
        self._rounds_held = self._rounds_held + 1 if self._held else 0
        overdue = stuck or self._rounds_held > _ROUNDS_BEFORE_PARTING
        if self._held and self._independent_lanes and overdue:
            woken, self._held, self._rounds_held = self._held, [], 0
            self._states.clear()
        elif stuck:
            raise self._deadlock(unstarted, step)
        else:
            woken, self.spinning, self._held = self.spinning + self._held, [], []
        return woken

    def _has_been_here_before(self, waiting: NDArray[np.int32]) -> bool:
        """With memory unchanged, lanes in the same segments and state repeat for ever."""
        stores = self._machine.memory.stores
        if stores != self._stores:
            self._stores = stores
            self._states.clear()
            return False
        segment_at = waiting.copy()
        for segment, lanes in self.spinning + self._held:
            segment_at[lanes.physical] = segment
        registers = self._live_registers(segment_at, waiting)
        state = _digest([segment_at, self._machine.residents.group_in, *registers])
        seen = state in self._states
        self._states.add(state)
        return seen

    def _live_registers(
        self, segment_at: NDArray[np.int32], waiting: NDArray[np.int32]
    ) -> Iterator[NDArray[np.generic]]:
        """What the lanes at each segment may still read."""
        for index in np.unique(segment_at[segment_at != NONE]).tolist():
            segment = self._machine.program.segments[index]
            here = segment_at == index
            before = segment.reads | segment.live_after - segment.writes
            for lanes, live in (
                (here & (waiting == NONE), before),
                (here & (waiting != NONE), segment.live_after),
            ):
                for register in sorted(live & self._machine.registers.saved.keys()):
                    saved = self._machine.registers.saved[register]
                    yield np.broadcast_to(saved, len(lanes))[lanes]

    def _deadlock(self, unstarted: int, step: int) -> Stop:
        evidence = EndlessWait(holds_subgroup=bool(self._held), unstarted_groups=int(unstarted))
        lanes = np.concatenate([lanes.numbers for _, lanes in self.spinning])
        self._machine.faults.add(FaultKind.DEADLOCK, self._polled_at, lanes, evidence, step=step)
        return Stop(step, Deadlocked())


def _digest(arrays: Iterable[NDArray[np.generic]]) -> bytes:
    digest = hashlib.sha1(usedforsecurity=False)
    for each in arrays:
        digest.update(each.tobytes())
    return digest.digest()
