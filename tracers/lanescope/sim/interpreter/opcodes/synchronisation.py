"""Subgroup barriers and async copies. A work-group's barrier is the end of a segment."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lanescope.evidence.kernel_faults import PartOfSubgroup
from lanescope.sim.interpreter.program import Op
from lanescope.sim.interpreter.residents import run_starts
from lanescope.sim.operations.operation import Function
from lanescope.trace.lanes import FaultKind

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine


def bind_subgroup_barrier(machine: "Machine", op: Op) -> Function:
    """A subgroup's lanes run together, so there is nothing to wait for."""
    residents, width = machine.residents, machine.geometry.width

    def barrier(may_be_a_part: bool = False) -> None:
        lanes = machine.now.lanes
        starts = np.flatnonzero(run_starts(lanes.physical // width))
        firsts = lanes.numbers[starts]
        groups = firsts // machine.geometry.lanes_per_group
        machine.barrier_log.add(
            machine.now.base + op.code, op.code, op.detail, groups, firsts // width
        )
        arrived = np.diff(starts, append=lanes.count)
        present = residents.present.reshape(-1, width)[lanes.physical[starts] // width].sum(axis=1)
        if not may_be_a_part and (short := arrived < present).any():
            evidence = PartOfSubgroup(
                arrived=int(arrived[short][0]), expected=int(present[short][0])
            )
            who = lanes.numbers[np.repeat(short, arrived)]
            machine.faults.add(FaultKind.BARRIER_DIVERGENCE, op.code, who, evidence)

    return barrier


def bind_async_copy(machine: "Machine", op: Op) -> Function:
    site, strided_source = op.detail
    return lambda *operands: machine.copier.start(site, strided_source, operands)


def bind_wait_events(machine: "Machine", op: Op) -> Function:
    return partial(machine.copier.wait, op.code)
