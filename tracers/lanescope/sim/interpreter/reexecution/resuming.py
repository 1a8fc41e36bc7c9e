"""Takes up a work-group from an engine's checkpoint, so that its earlier steps need not be run."""

from typing import NamedTuple

import numpy as np

from lanescope.sim.engine import Checkpoint
from lanescope.sim.interpreter.program import Exit
from lanescope.sim.interpreter.reexecution.decoded import Decoded
from lanescope.sim.interpreter.reexecution.state import NEVER, Snapshot
from lanescope.sim.interpreter.regions import copy_bytes
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.lanes import Space
from lanescope.trace.table import NONE


class Standing(NamedTuple):
    """Where each lane of a work-group stands, between two runs."""

    last_step: Ints  # 0 if it has run none
    segment: Ints  # that it ran last, or NONE
    finished: Bools
    waiting: Bools  # for the rest of the work-group


def standing_at(decoded: Decoded, checkpoint: Checkpoint, group: int) -> Standing:
    dispatch, segments = decoded.dispatch, decoded.program.segments
    count = dispatch.geometry.lanes_per_group
    last_step, segment = np.zeros(count, np.int64), np.full(count, NONE)
    for code, visits in checkpoint.visits.items():
        index = decoded.segment_of[code]
        later = (visits != NONE) & (visits >= last_step)
        last_step[later], segment[later] = visits[later] + segments[index].length, index

    def left_by(*exits: Exit) -> Bools:
        found: Bools = np.array([each.exit in exits for each in segments] + [False])[segment]
        return found

    finished, waiting = left_by(Exit.FINISH), left_by(Exit.BARRIER, Exit.COLLECTIVE)
    present = np.arange(count) < dispatch.geometry.items_in_group(group)
    present &= ~np.isin(np.arange(count) + group * count, dispatch.lanes_off)
    released = (finished | waiting)[present].all()  # The last to arrive has just done so.
    return Standing(last_step, segment, finished, waiting & ~released)


def snapshot_of(decoded: Decoded, checkpoint: Checkpoint, standing: Standing) -> Snapshot:
    program, first_visit = decoded.program, decoded.first_visit_register
    snapshot = Snapshot(dict(checkpoint.registers), {}, {})
    for index, segment in enumerate(program.segments):
        visits = checkpoint.visits.get(segment.code) if segment.length else None
        snapshot.registers[first_visit + index] = (
            np.int64(NEVER)
            if visits is None
            else np.where(visits == NONE, NEVER, visits + 1 - segment.code)
        )
        # Even if the engine has just worked out their function: here that precedes their next run.
        if segment.exit is Exit.COLLECTIVE and (waiting := standing.segment == index).any():
            snapshot.waiting[segment.targets[0]] = waiting
    for row, (data, defined) in checkpoint.memory.items():
        if (memory := program.allocations[row]).space is Space.PRIVATE:
            padding = (0, 0), (0, copy_bytes(memory.size_bytes) - memory.size_bytes)
            snapshot.private[program.numbers[row]] = (
                np.pad(data, padding).ravel(),
                np.pad(defined, padding, constant_values=True).ravel(),
            )
    return snapshot
