"""Holds lanes at a work-group barrier until all of their work-group that still run are held."""

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.kernel_faults import PartOfGroup
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.program import Exit
from lanescope.sim.interpreter.residents import Indexes, LaneSet
from lanescope.sim.interpreter.schedulers import Work
from lanescope.trace.lanes import FaultKind
from lanescope.trace.table import NONE


class BarrierWaits:
    """Its methods give the lanes that are released, with the segment that each waited in."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._residents = residents = machine.residents
        self.segment_at = np.full(residents.size, NONE, np.int32)  # by physical lane
        self._waiting_in = np.zeros(len(residents.group_in), np.int64)
        self._diverged: set[int] = set()  # after that, all a work-group's barriers are out of step

    def arrive(self, segment: int, lanes: LaneSet, step: int) -> list[Work]:
        residents = self._residents
        everyone = lanes.count == residents.running
        if everyone and (residents.running_in == residents.started_in).all():  # Nobody need wait.
            self._log(segment, np.flatnonzero(residents.running_in), step)
            return [(segment, lanes)]
        self.segment_at[lanes.picker] = segment
        self._waiting_in += residents.count_by_slot(lanes)
        return self.release(step)

    def release(self, step: int) -> list[Work]:
        """Call this too when lanes finish: the rest of their work-group may be waiting."""
        residents = self._residents
        slots = np.flatnonzero((self._waiting_in == residents.running_in) & (self._waiting_in > 0))
        if not len(slots):
            return []
        width = residents.geometry.lanes_per_group
        by_slot = self.segment_at.reshape(-1, width)
        waiting = by_slot[slots]
        by_slot[slots] = NONE
        self._waiting_in[slots] = 0

        released = []
        for segment in np.flatnonzero(np.bincount(waiting[waiting != NONE])).tolist():
            here = waiting == segment
            counts = np.count_nonzero(here, axis=1)
            self._log(segment, slots[counts > 0], step)
            for row in np.flatnonzero((counts > 0) & (counts < residents.started_in[slots])):
                self._report(segment, int(slots[row]), waiting[row], step)
            rows, within = np.nonzero(here)
            released.append((segment, residents.lane_set(slots[rows] * width + within)))
        return released

    def _log(self, index: int, slots: Indexes, step: int) -> None:
        segment = self._machine.program.segments[index]
        groups = np.sort(self._residents.group_in[slots])
        ordering = (segment.fence, segment.memory_scope)
        self._machine.barrier_log.add(step, segment.last_code, ordering, groups)

    def _report(self, index: int, slot: int, waiting: NDArray[np.int32], step: int) -> None:
        """Of a work-group that has parted. `waiting` has the segment of each of its lanes."""
        residents, program = self._residents, self._machine.program
        group = int(residents.group_in[slot])
        if group in self._diverged:
            return
        self._diverged.add(group)
        segment = program.segments[index]
        arrived = np.flatnonzero(waiting == index)
        elsewhere = waiting[(waiting != index) & (waiting != NONE)]
        other = program.segments[elsewhere[0]].last_code if len(elsewhere) else None
        evidence = PartOfGroup(
            arrived=len(arrived),
            expected=int(residents.started_in[slot]),
            is_barrier=segment.exit is Exit.BARRIER,
            others_wait_on=None if other is None else program.code.line_of(other),
        )
        lanes = residents.lane_at[slot * len(waiting) + arrived]
        kind = FaultKind.BARRIER_DIVERGENCE
        self._machine.faults.add(kind, segment.last_code, lanes, evidence, step=step)
