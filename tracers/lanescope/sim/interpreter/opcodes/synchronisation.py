"""Warp masks, subgroup barriers and async copies. A work-group's barrier ends a segment."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.kernel_faults import PartOfSubgroup
from lanescope.sim.interpreter.program import Op
from lanescope.sim.interpreter.residents import Indexes, run_starts
from lanescope.sim.operations.operation import Function, Value
from lanescope.trace.arrays import Ints
from lanescope.trace.lanes import FaultKind
from lanescope.trace.table import NONE

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine


def bind_meet(machine: "Machine", op: Op) -> Function:
    return partial(machine.warp_masks.meet, op)


def bind_subgroup_barrier(machine: "Machine", op: Op) -> Function:
    """A subgroup's lanes run together, so there is nothing to wait for."""
    residents, width = machine.residents, machine.geometry.width

    def log(lanes: NDArray[np.uint32], members: Ints | None = None) -> None:
        step, groups = machine.now.base + op.code, lanes // machine.geometry.lanes_per_group
        machine.barrier_log.add(step, op.code, op.detail, groups, lanes // width, members)

    def present_with(physical: Indexes) -> Ints:
        counts: Ints = residents.present.reshape(-1, width)[physical // width].sum(axis=1)
        return counts

    def among(given: Value) -> None:
        """Each set of members has a row of the log, for its first lane."""
        lanes = machine.now.lanes
        members = lanes.array(given).astype(np.int64)
        firsts = np.flatnonzero(members & -members == 1 << lanes.physical % width)
        is_whole = np.bitwise_count(members[firsts]) == present_with(lanes.physical[firsts])
        log(lanes.numbers[firsts], np.where(is_whole, NONE, members[firsts]))

    def barrier() -> None:
        lanes = machine.now.lanes
        starts = np.flatnonzero(run_starts(lanes.physical // width))
        log(lanes.numbers[starts])
        arrived, present = np.diff(starts, append=lanes.count), present_with(lanes.physical[starts])
        if (short := arrived < present).any():
            evidence = PartOfSubgroup(
                arrived=int(arrived[short][0]), expected=int(present[short][0])
            )
            who = lanes.numbers[np.repeat(short, arrived)]
            machine.faults.add(FaultKind.BARRIER_DIVERGENCE, op.code, who, evidence)

    return among if op.inputs else barrier


def bind_async_copy(machine: "Machine", op: Op) -> Function:
    site, strided_source = op.detail
    return lambda *operands: machine.copier.start(site, strided_source, operands)


def bind_wait_events(machine: "Machine", op: Op) -> Function:
    return partial(machine.copier.wait, op.code)
