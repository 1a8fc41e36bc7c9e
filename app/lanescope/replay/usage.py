"""How often each of some elements had been read or written by a moment, and by whom last."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lanescope.replay import settled
from lanescope.replay.address import Region
from lanescope.replay.indexes.address_index import allocations_in, index_of
from lanescope.replay.indexes.buffer_accesses import (
    BufferAccesses,
    BufferAccessKind,
    buffer_accesses_of,
    with_gaps,
)
from lanescope.replay.moments import Moment, Past, after_step, past_of
from lanescope.trace.arrays import Bools, Ints, distinct, totals
from lanescope.trace.derived import derived
from lanescope.trace.lanes import WRITES, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.record import READS, accesses_through, among, batch_of
from lanescope.trace.table import NONE, search

_COUNTS_KEPT = 3  # of a summary, for one selection


@dataclass(frozen=True, eq=False)
class Selection:
    """Some elements of a region."""

    region: Region
    size: int  # of an element, in bytes
    elements: Ints
    offsets: Ints

    @property
    def span(self) -> range:
        return range(int(self.offsets[0]), int(self.offsets[-1]) + self.size)

    def rows(self, accesses: BufferAccesses) -> tuple[Ints, Ints]:
        """The stretch of elements that each access reaches."""
        first = self.offsets.searchsorted(accesses.start - self.size, "right")
        return first, np.maximum(self.offsets.searchsorted(accesses.end), first)


@dataclass(eq=False)
class Writers:
    """Who wrote each element last. All are NONE where no command has, initial data aside."""

    command: Ints
    lane: Ints  # NONE too for a transfer, a fill or a kernel that was not simulated
    step: Ints  # trace-wide; the elements written by the current step are those that equal it

    def copy(self) -> "Writers":
        return Writers(self.command.copy(), self.lane.copy(), self.step.copy())


class Precision(IntEnum):
    """Of `Writers`, outside the detail in hand. Where the summary is all that is asked, a
    work-group's first lane and last step stand for the write."""

    FINAL = 0  # leaves out the writes that later work-groups overwrite; it runs nothing
    GROUP = 1
    LANE = 2  # runs every work-group that wrote one of the elements


def counts_at(trace: Trace, chosen: Selection, moment: Moment, writes: bool) -> Ints:
    counts = _counts_before(trace, chosen, moment.turn, writes)
    if moment.dispatch is None:
        return counts.copy()
    return counts + _counts_within(chosen, moment.dispatch, past_of(moment, chosen.region), writes)


def unread_at(trace: Trace, chosen: Selection, moment: Moment) -> Bools:
    """A summary tells what the whole dispatch read, and not when. What it may read is left out."""
    unread = _unread_before(trace, chosen, moment.turn)
    if moment.dispatch is None:
        return unread
    return unread & _unread_within(chosen, moment.dispatch, past_of(moment, chosen.region))


@derived(keep=8)
def _unread_before(trace: Trace, chosen: Selection, turn: int) -> Bools:
    unread: Bools = _counts_of_commands(trace, chosen, turn, BufferAccessKind.READ) == 0
    for dispatch, past in _earlier_dispatches(trace, chosen, turn):
        unread &= _unread_within(chosen, dispatch, past)
    return unread


def _unread_within(chosen: Selection, dispatch: Dispatch, past: Past) -> Bools:
    unread: Bools = _counts_within(chosen, dispatch, past._replace(settled=0), writes=False) == 0
    if not past.settled or not len(unread):
        return unread
    summary, region = settled.summary_of(dispatch), chosen.region
    if region.group != NONE:
        return unread & (not settled.turn_after(dispatch, past.settled).has_begun)
    sites = summary.sites.take(among(summary.sites.kind, READS))
    for allocation in set(allocations_in(dispatch, region)) & set(sites.allocation.tolist()):
        memory = dispatch.allocations[allocation]
        at = chosen.offsets[:, None] + np.arange(chosen.size) - memory.start_bytes
        inside = (at >= 0) & (at < memory.size_bytes)
        if (bits := summary.read.get(allocation)) is not None:
            unread &= ~(inside & (bits[at * inside >> 3] >> (at & 7) & 1 != 0)).any(axis=1)
        unread &= _last_writers(dispatch, chosen).group == NONE  # it may have read its own writes
    return unread


def writers_at(trace: Trace, chosen: Selection, moment: Moment, precision: Precision) -> Writers:
    steps, record, accesses = past_of(moment, chosen.region)
    start = Moment(moment.turn, moment.dispatch, 0, steps)
    found = _settled_writers(trace, chosen, start, precision).copy()
    if record is not None:
        _add_lanes(found, trace, record, chosen, accesses)
    return found


@derived(keep=8)
def _counts_before(trace: Trace, chosen: Selection, turn: int, writes: bool) -> Ints:
    kind = BufferAccessKind.WRITE if writes else BufferAccessKind.READ
    counts = _counts_of_commands(trace, chosen, turn, kind)
    for dispatch, past in _earlier_dispatches(trace, chosen, turn):
        counts += _counts_within(chosen, dispatch, past, writes)
    return counts


def _counts_of_commands(trace: Trace, chosen: Selection, turn: int, kind: BufferAccessKind) -> Ints:
    """Of those that have no lanes."""
    accesses, length = _earlier(trace, chosen, turn, kind), len(chosen.elements)
    (first, end), boxed = chosen.rows(accesses), _in_boxes(trace, chosen, accesses)
    end[list(boxed)] = first[list(boxed)]
    counts = np.cumsum(totals(first, None, length + 1) - totals(end, None, length + 1))[:-1]
    for rows in boxed.values():
        counts[rows] += 1
    return counts


def _in_boxes(trace: Trace, chosen: Selection, accesses: BufferAccesses) -> dict[int, Ints]:
    """By the row of each transfer that has gaps, the elements that it reaches."""
    first, end = chosen.rows(accesses)
    found, alike = {}, dict[Hashable, Ints]()
    for row, box in with_gaps(trace, accesses):
        start = int(accesses.start[row])
        key = start, box.width_bytes, box.rows, box.slices, box.row_pitch, box.slice_pitch
        if key not in alike:
            offsets = chosen.offsets[first[row] : end[row], None] + np.arange(chosen.size) - start
            alike[key] = first[row] + np.flatnonzero((box.places(offsets) != NONE).any(axis=1))
        found[row] = alike[key]
    return found


def _counts_within(chosen: Selection, dispatch: Dispatch, past: Past, writes: bool) -> Ints:
    counts = np.zeros(len(chosen.elements), np.int64)
    if past.record is not None:
        index = index_of(past.record, chosen.region, writes=writes, element_bytes=chosen.size)
        counts += index.counts(chosen.offsets, past.accesses)
    if past.settled and len(counts):
        counts += _settled_counts(chosen, dispatch, past.settled, writes)
    return counts


def _settled_counts(chosen: Selection, dispatch: Dispatch, steps: int, writes: bool) -> Ints:
    """It goes on, or back, from the nearest step that it has counted."""
    known = _known_counts(chosen, dispatch, writes)
    if steps not in known:
        nearest = min([0, *known], key=lambda each: abs(each - steps))
        between = _counts_between(chosen, dispatch, *sorted((nearest, steps)), writes=writes)
        known[steps] = known.get(nearest, 0) + between * (1 if nearest < steps else -1)
    counts = known[steps] = known.pop(steps)
    for oldest in list(known)[:-_COUNTS_KEPT]:
        known.pop(oldest, None)
    return counts


@derived()
def _known_counts(chosen: Selection, dispatch: Dispatch, writes: bool) -> dict[int, Ints]:
    return {}


def _counts_between(
    chosen: Selection, dispatch: Dispatch, after: int, last: int, *, writes: bool
) -> Ints:
    summary, region = settled.summary_of(dispatch), chosen.region
    counts, sites = np.zeros(len(chosen.elements), np.int64), summary.sites
    used = sites.allocation[among(sites.kind, WRITES if writes else READS)]
    if not np.isin(allocations_in(dispatch, region), used).any():
        return counts
    groups = settled.groups_through(dispatch, summary.group_at(last))
    groups = groups[search(groups, summary.group_at(after + 1)) :]
    if region.group != NONE:
        groups = groups[groups == region.group]
    elif writes and not (writers := _last_writers(dispatch, chosen)).several.any():
        groups = np.intersect1d(groups, writers.group)
    for log in settled.logs_of(dispatch, region, chosen.span, groups, reads=not writes):
        index = index_of(log, region, writes=writes, element_bytes=chosen.size)
        counts += index.counts(chosen.offsets, accesses_through(log, last))
        counts -= index.counts(chosen.offsets, accesses_through(log, after))
    return counts


@derived(keep=8)
def _settled_writers(
    trace: Trace, chosen: Selection, moment: Moment, precision: Precision
) -> Writers:
    found = _writers_before(trace, chosen, moment.turn, precision)
    if moment.dispatch is not None and moment.steps:
        _add_settled(found := found.copy(), trace, chosen, moment.dispatch, moment.steps, precision)
    return found


@derived(keep=4)
def _writers_before(trace: Trace, chosen: Selection, turn: int, precision: Precision) -> Writers:
    found = Writers(*np.full((3, len(chosen.elements)), NONE))
    accesses = _earlier(trace, chosen, turn, BufferAccessKind.WRITE)
    (first, end), boxed = chosen.rows(accesses), _in_boxes(trace, chosen, accesses)
    end[list(boxed)] = first[list(boxed)]
    # Of the commands that wrote the same elements, only the last can show.
    _, latest = np.unique((first << 32 | end)[::-1], return_index=True)
    for row in sorted({*(len(accesses) - 1 - latest).tolist(), *boxed}):
        command, rows = int(accesses.command[row]), boxed.get(row, slice(first[row], end[row]))
        found.command[rows], found.step[rows] = command, trace.steps.last(command)
    for dispatch, past in _earlier_dispatches(trace, chosen, turn):
        if past.settled:
            _add_settled(found, trace, chosen, dispatch, past.settled, precision)
        if past.record is not None:
            _add_lanes(found, trace, past.record, chosen, past.accesses)
    return found


def _add_settled(
    found: Writers,
    trace: Trace,
    chosen: Selection,
    dispatch: Dispatch,
    steps: int,
    precision: Precision,
) -> None:
    summary, turn = settled.summary_of(dispatch), settled.turn_after(dispatch, steps)
    if not len(chosen.elements):
        return
    if chosen.region.group != NONE:
        groups = np.array([turn.group] * turn.has_begun, np.int64)
    else:
        writers, before = _last_writers(dispatch, chosen), trace.steps.before(dispatch.command)
        final = turn.is_final(writers) & (found.step <= trace.steps.last(dispatch.command))
        group, unsure = writers.group[final], turn.is_open(writers)
        rows = summary.groups.group.searchsorted(group.astype(np.uint32))
        found.command[final] = dispatch.command
        found.lane[final] = group * dispatch.geometry.lanes_per_group
        found.step[final] = before + summary.steps_before[rows + 1]
        groups = distinct(group if precision is Precision.LANE else group[:0])
        if writers.several[unsure].any():
            groups = settled.groups_through(dispatch, summary.group_at(steps))
        elif unsure.any():
            groups = np.append(groups, turn.group)
    if precision is not Precision.FINAL:
        for log in settled.logs_of(dispatch, chosen.region, chosen.span, groups):
            _add_lanes(found, trace, log, chosen, accesses_through(log, steps))


def _last_writers(dispatch: Dispatch, chosen: Selection) -> settled.LastWriters:
    positions = chosen.offsets + np.arange(chosen.size)[:, None]
    groups, several = settled.last_writers(dispatch, chosen.region, positions)
    last = groups.max(axis=0)
    return settled.LastWriters(last, (several | (groups != last) & (groups != NONE)).any(axis=0))


def _add_lanes(
    found: Writers, trace: Trace, record: Dispatch, chosen: Selection, upto: int
) -> None:
    index = index_of(record, chosen.region, writes=True, element_bytes=chosen.size)
    access = index.last(chosen.offsets, upto)
    later = (access != NONE) & (found.step <= trace.steps.last(record.command))
    rows = slice(None) if later.all() else np.flatnonzero(later)
    access = access[rows]
    step = record.batches.step[batch_of(record, access)]
    found.command[rows] = record.command
    found.lane[rows] = record.accesses.lane[access]
    found.step[rows] = step + trace.steps.before(record.command)


def _earlier(trace: Trace, chosen: Selection, turn: int, kind: BufferAccessKind) -> BufferAccesses:
    if chosen.region.buffer == NONE:
        return BufferAccesses()
    accesses = buffer_accesses_of(trace, chosen.region.buffer)
    return accesses.take((accesses.turn < turn) & (accesses.kind == kind))


def _earlier_dispatches(
    trace: Trace, chosen: Selection, turn: int
) -> Iterator[tuple[Dispatch, Past]]:
    commands = _earlier(trace, chosen, turn, BufferAccessKind.LANES).command.tolist()
    for dispatch in filter(None, map(trace.dispatch_of, dict.fromkeys(commands))):
        yield dispatch, past_of(after_step(trace, dispatch, dispatch.step_count), chosen.region)
