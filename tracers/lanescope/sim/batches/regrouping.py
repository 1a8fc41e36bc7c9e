"""Puts the record of work-groups that ran in lockstep in the order of one after another."""

import numpy as np

from lanescope.sim.splicing import with_accesses
from lanescope.trace.arrays import Ints, changes, divided, numbered, stable_order
from lanescope.trace.cells import Sweep, whole_batches
from lanescope.trace.lanes import Dispatch, LaneSets, Runs, Space
from lanescope.trace.record import is_write
from lanescope.trace.table import NONE, spans


def groups_share_memory(part: Dispatch) -> bool:
    """Whether a work-group uses a byte that another writes."""
    batches = part.batches
    for row in set(batches.allocation[is_write(batches.kind)].tolist()):
        if part.allocations[row].space is Space.LOCAL:
            continue
        sweep = Sweep(part, whole_batches(part, batches.allocation == row))
        cell, count = numbered(sweep.cell - sweep.cell.min())
        group = divided(sweep.lane, part.geometry.lanes_per_group)
        writer, writes = np.full(count, NONE), sweep.spread(is_write(sweep.kinds))
        writer[cell[writes]] = group[writes]
        if ((writer[cell] != group) & (writer[cell] != NONE)).any():
            return True
    return False


def regrouped(part: Dispatch, steps_before: int) -> Dispatch:
    """Its steps count from 1, and the new ones from `steps_before + 1`."""
    geometry, runs, sets = part.geometry, part.runs, part.lane_sets
    if not len(runs):
        return part
    # Each set of lanes is cut into one for each work-group, and each run likewise.
    group_of_mask = divided(part.masks.subgroup, geometry.subgroups_per_group).astype(np.int64)
    firsts = np.flatnonzero(changes(np.repeat(np.arange(len(sets)), sets.count), group_of_mask))
    first_piece = firsts.searchsorted(sets.first)
    pieces = np.diff(first_piece, append=len(firsts))[runs.lane_set]
    lane_set, run = (
        spans(first_piece[runs.lane_set], pieces),
        np.repeat(np.arange(len(runs)), pieces),
    )
    order = stable_order(group_of_mask[firsts[lane_set]])
    lane_set, run = lane_set[order], run[order]
    length, old_before = runs.length[run], runs.steps_before[run]
    new_before = np.cumsum(length, dtype=np.int64) - length + steps_before
    keys = group_of_mask[firsts[lane_set]] * (part.step_count + 1) + old_before

    def own_step(group: Ints, step: Ints) -> Ints:
        row = keys.searchsorted(group.astype(np.int64) * (part.step_count + 1) + step) - 1
        found: Ints = new_before[row] + np.minimum(step - old_before[row], length[row])
        return found

    group = divided(part.accesses.lane, geometry.lanes_per_group).astype(np.int64)
    order = stable_order(group)
    whole = with_accesses(part, order, group[order])
    step = own_step(group[order[whole.batches.first]], whole.batches.step)
    barriers = part.barriers.take(stable_order(part.barriers.group))
    copies = part.async_copies.take(stable_order(part.async_copies.group))
    owners = copies.group.astype(np.int64)
    waited = np.where(copies.waited_step == NONE, NONE, own_step(owners, copies.waited_step))
    return whole.changed(
        runs=Runs(steps_before=new_before, code=runs.code[run], length=length, lane_set=lane_set),
        lane_sets=LaneSets(first=firsts, count=np.diff(firsts, append=len(part.masks))),
        batches=whole.batches.replace(step=step),
        barriers=barriers.replace(step=own_step(barriers.group.astype(np.int64), barriers.step)),
        async_copies=copies.replace(step=own_step(owners, copies.step), waited_step=waited),
    )
