"""Cuts and joins the full tables of work-groups that ran one after another."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lanescope.trace.arrays import Ints, changes
from lanescope.trace.lanes import (
    FULL_TABLES,
    Accesses,
    AccessKind,
    AsyncCopies,
    Barriers,
    Batches,
    Dispatch,
    Fault,
    FaultKind,
    LaneSets,
    Masks,
    Runs,
)
from lanescope.trace.record import batch_of, value_positions
from lanescope.trace.table import NONE, spans


def shifted(part: Dispatch, steps: int) -> Dispatch:
    """So many steps later."""
    copies = part.async_copies
    waited = np.where(copies.waited_step == NONE, NONE, copies.waited_step + steps)
    return part.changed(
        runs=part.runs.replace(steps_before=part.runs.steps_before + steps),
        batches=part.batches.replace(step=part.batches.step + steps),
        barriers=part.barriers.replace(step=part.barriers.step + steps),
        async_copies=copies.replace(step=copies.step + steps, waited_step=waited),
        faults=[replace(each, step=each.step + steps) for each in part.faults],
    )


def joined(described: Dispatch, parts: Sequence[Dispatch]) -> Dispatch:
    """A dispatch with the tables and faults of some parts, in the order of their steps."""
    if len(parts) == 1:
        tables = {name: getattr(parts[0], name) for name in FULL_TABLES}
        return described.changed(**tables, faults=parts[0].faults)
    runs, lane_sets, batches = [], [], []
    sets = masks = accesses = values = 0
    for part in parts:
        runs.append(part.runs.replace(lane_set=part.runs.lane_set + sets))
        lane_sets.append(part.lane_sets.replace(first=part.lane_sets.first + masks))
        own = part.batches
        batches.append(
            own.replace(first=own.first + accesses, first_value=own.first_value + values)
        )
        sets, masks = sets + len(part.lane_sets), masks + len(part.masks)
        accesses, values = accesses + len(part.accesses), values + len(part.values)
    return described.changed(
        runs=Runs.concatenate(runs),
        lane_sets=LaneSets.concatenate(lane_sets),
        masks=Masks.concatenate(part.masks for part in parts),
        batches=Batches.concatenate(batches),
        accesses=Accesses.concatenate(part.accesses for part in parts),
        values=np.concatenate([np.empty(0, np.uint8), *(part.values for part in parts)]),
        barriers=Barriers.concatenate(part.barriers for part in parts),
        async_copies=AsyncCopies.concatenate(part.async_copies for part in parts),
        faults=merged_faults(fault for part in parts for fault in part.faults),
    )


def merged_faults(faults: Iterable[Fault]) -> list[Fault]:
    """The first of each kind and row of code, with the count of them all."""
    found: dict[tuple[FaultKind, int], Fault] = {}
    for fault in faults:
        found.setdefault((fault.kind, fault.code), replace(fault, count=0)).count += fault.count
    return list(found.values())


def with_accesses(part: Dispatch, rows: Ints, *keys: Ints) -> Dispatch:
    """With only these accesses, in this order. A new batch also starts where any key changes."""
    batch = batch_of(part, rows)
    starts = np.flatnonzero(changes(batch, *keys))
    count, batches = np.diff(starts, append=len(rows)), part.batches.take(batch[starts])
    size = part.batches.size_bytes[batch].astype(np.int64)
    positions = value_positions(part, rows, batch)
    stored = count * batches.size_bytes
    if (updates := np.flatnonzero(part.batches.kind[batch] == AccessKind.ATOMIC_UPDATE)).size:
        # What an update returned follows what its whole batch wrote.
        returned = positions[updates] + part.batches.count[batch[updates]] * size[updates]
        places = np.repeat(starts + count, count)[updates]
        positions, size = (
            np.insert(positions, places, returned),
            np.insert(size, places, size[updates]),
        )
        stored <<= batches.kind == AccessKind.ATOMIC_UPDATE
    return part.changed(
        batches=batches.replace(first=starts, count=count, first_value=np.cumsum(stored) - stored),
        accesses=part.accesses.take(rows),
        values=part.values[spans(positions, size)],
    )
