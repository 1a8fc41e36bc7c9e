"""The writes that one dispatch's lanes made to an address."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanescope.replay.address import Address, Region
from lanescope.replay.indexes.address_index import allocations_in, index_of
from lanescope.replay.moments import Moment, past_of
from lanescope.replay.settled import (
    groups_through,
    last_writers,
    log_of,
    patch_rows,
    summary_of,
    turn_after,
)
from lanescope.sim.keeping import kept
from lanescope.sim.simulator import detail_at, does_not_fit
from lanescope.trace.arrays import Ints, distinct
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Accesses, Dispatch
from lanescope.trace.record import accesses_through, batch_of
from lanescope.trace.table import NONE, search


@dataclass
class LaneWrites:
    """Rows of a record: the dispatch's own tables, one of its details, or a watch's log."""

    dispatch: Dispatch
    record: Dispatch
    accesses: NDArray[np.uint32]
    steps_before: int = 0  # after which the record lacks no write to the address

    def __len__(self) -> int:
        return len(self.accesses)

    def count_through(self, own_step: int) -> int:
        return search(self.accesses, accesses_through(self.record, own_step))


def lane_writes(address: Address, moment: Moment, *, last_only: bool) -> Iterator[LaneWrites]:
    """Those of the moment's dispatch, in parts, the latest part first.

    With `last_only`, only the first write that it gives is sure to be right.
    """
    dispatch, region = moment.dispatch, address.region
    assert dispatch is not None
    if dispatch.summary and region.group == NONE:
        writers = last_writers(dispatch, region, np.array(address.span))
        if (writers.group == NONE).all():
            return
    settled, record, accesses = past_of(moment, region)
    if record is not None:
        yield LaneWrites(dispatch, record, _touching(record, address, accesses), settled)
    if not settled:
        return

    def logged(groups: Ints, steps_before: int = 0) -> LaneWrites:
        key = address, groups.tobytes()
        log = kept(dispatch, key, lambda: log_of(dispatch, region, address.span, groups.tolist()))
        rows = _touching(log, address, accesses_through(log, settled))
        return LaneWrites(dispatch, log, rows, steps_before)

    def logged_alone(group: int) -> LaneWrites:
        return logged(np.array([group]), summary_of(dispatch).steps_of(group).start - 1)

    turn = turn_after(dispatch, settled)
    if turn.has_begun and (last_only or region.group != NONE):
        yield logged_alone(turn.group)
    if region.group != NONE:
        return
    if last_only and (latest := _latest_before(dispatch, address, turn.group)) is not None:
        if latest != NONE:
            yield logged_alone(latest)
    elif writers.several.any():
        yield logged(groups_through(dispatch, min(int(writers.group.max()), turn.group)))
    else:
        groups = distinct(writers.group[writers.group != NONE])
        if len(groups := groups[groups < turn.group + turn.has_begun]):
            yield logged(groups)


def in_detail(writes: LaneWrites, access: int, address: Address) -> tuple[Dispatch, int]:
    """The detail that holds one of the writes, and its row there."""
    record = writes.record
    step = int(record.batches.step[batch_of(record, np.array([access]))[0]])
    if (detail := detail_at(writes.dispatch, step)) is record:
        return record, access

    def in_step(table: Dispatch) -> NDArray[np.uint32]:
        rows = _touching(table, address, accesses_through(table, step))
        return rows[search(rows, accesses_through(table, step - 1)) :]

    if len(logged := in_step(record)) != len(made := in_step(detail)):
        raise does_not_fit(detail)
    return detail, int(made[search(logged, access)])


def _touching(record: Dispatch, address: Address, before: int) -> NDArray[np.uint32]:
    region, place = address.region, (address.offset_bytes, address.size_bytes, before)
    rows = [(row, record.allocations[row].start_bytes) for row in allocations_in(record, region)]
    found = _answer(record.accesses, record.batches, record.geometry, region.group, place, *rows)
    if not found:
        found.append(index_of(record, region, writes=True).touching(*place))
    return found[0]


@derived(keep=8)
def _answer(accesses: Accesses, *question: Hashable) -> list[NDArray[np.uint32]]:
    """A place for one. Launches that repeat each other share their tables, and so the answer."""
    return []


def _latest_before(dispatch: Dispatch, address: Address, group: int) -> int | None:
    """The last work-group before this one to write the address, or NONE; None if it takes a run to
    tell. A byte that is written again later is known only if this work-group has a patch for it."""
    latest, positions = NONE, np.array(address.span)
    for allocation in allocations_in(dispatch, address.region):
        writers = last_writers(dispatch, Region(NONE, dispatch.command, allocation), positions)
        at = positions[writers.several & (writers.group >= group)]
        patches = patch_rows(
            dispatch, group, allocation, at - dispatch.allocations[allocation].start_bytes
        )
        if (patches == NONE).any():
            return None
        earlier = writers.group[writers.group < group], summary_of(dispatch).patches.writer[patches]
        latest = int(np.concatenate(earlier).max(initial=latest))
    return latest
