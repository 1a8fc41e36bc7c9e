"""What the first steps of a summarised dispatch did to memory: those before the detail in hand.

The last-writer map answers for most bytes. Work-groups are run again only for those that several
wrote, or that a long one wrote in an earlier window.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lanescope.replay.address import Region
from lanescope.replay.indexes.address_index import allocations_in
from lanescope.sim import simulator
from lanescope.trace.arrays import Bools, Bytes, Ints, changes, picked
from lanescope.trace.lanes import Dispatch
from lanescope.trace.progress import part_of, tell_watcher, watcher, watching
from lanescope.trace.summary import Summary
from lanescope.trace.table import NONE, search


class LastWriters(NamedTuple):
    """A value for each of some bytes, or elements, at the end of the dispatch."""

    group: Ints  # NONE if none wrote it
    several: Bools  # an earlier work-group wrote it too


class Turn(NamedTuple):
    """Whose step follows the settled ones."""

    group: int  # after the last step, one past every work-group
    has_begun: bool

    def is_final(self, writers: LastWriters) -> Bools:
        found: Bools = (writers.group != NONE) & (writers.group < self.group)
        return found

    def is_open(self, writers: LastWriters) -> Bools:
        """It will be written again, and may have been already."""
        by_this = self.has_begun & (writers.group == self.group)
        found: Bools = by_this | (writers.several & (writers.group >= self.group))
        return found


def turn_after(dispatch: Dispatch, settled: int) -> Turn:
    summary = summary_of(dispatch)
    if settled >= dispatch.step_count:
        return Turn(dispatch.geometry.group_count, False)
    group = summary.group_at(settled + 1)
    return Turn(group, settled >= summary.steps_of(group).start)


def summary_of(dispatch: Dispatch) -> Summary:
    assert dispatch.summary is not None
    return dispatch.summary


def last_writers(dispatch: Dispatch, region: Region, positions: Ints) -> LastWriters:
    """Of bytes of global memory, by their offsets in the region."""
    found = LastWriters(np.full(positions.shape, NONE), np.zeros(positions.shape, np.bool_))
    for allocation in allocations_in(dispatch, region):
        if len(ranges := summary_of(dispatch).writers.of(allocation)):
            at = positions - dispatch.allocations[allocation].start_bytes
            row = _range_at(ranges.offset_bytes, ranges.size_bytes, at)
            inside = row != NONE
            found.group[inside] = ranges.group[row[inside]]
            found.several[inside] = ranges.several[row[inside]]
    return found


def patch_rows(dispatch: Dispatch, group: int, allocation: int, at: Ints) -> Ints:
    """For each offset in an allocation, the row of the work-group's patch that has it, or NONE."""
    patches = summary_of(dispatch).patches
    rows = np.arange(search(patches.group, group), search(patches.group, group, after=True))
    rows = rows[patches.allocation[rows] == allocation]
    rows = rows[np.argsort(patches.offset_bytes[rows], kind="stable")]
    return picked(rows, _range_at(patches.offset_bytes[rows], patches.size_bytes[rows], at), NONE)


def overlay_settled(
    data: Bytes, dispatch: Dispatch, region: Region, positions: Ints, settled: int
) -> Bools:
    """Puts into `data` what those steps left at its positions. Says which bytes they wrote."""
    summary, turn = summary_of(dispatch), turn_after(dispatch, settled)
    written = np.zeros(positions.shape, np.bool_)
    if region.group != NONE:
        if turn.has_begun:
            held, defined = simulator.checkpoint(dispatch, settled + 1).memory[region.allocation]
            written = defined[0][positions]
            np.copyto(data, held[0][positions], where=written)
        return written

    for allocation in set(allocations_in(dispatch, region)) & summary.final.keys():
        memory = dispatch.allocations[allocation]
        writers = last_writers(dispatch, Region(NONE, dispatch.command, allocation), positions)
        at, final, unsure = (
            positions - memory.start_bytes,
            turn.is_final(writers),
            turn.is_open(writers),
        )
        data[final] = summary.final[allocation][at[final]]
        written |= final
        if unsure.any() and not turn.has_begun:
            patch = np.where(unsure, patch_rows(dispatch, turn.group, allocation, at), NONE)
            patches, patched = summary.patches.take(patch[patch != NONE]), patch != NONE
            bits = 8 * (at[patched] - patches.offset_bytes).astype(np.uint64)
            data[patched] = (patches.value >> bits).astype(np.uint8)
            written, unsure = written | patched, unsure & ~patched
        if unsure.any():
            alone = not writers.several[unsure].any()
            now = simulator.memory_after(dispatch, settled, alone=alone)[allocation]
            at, initial = at[unsure], memory.initial
            assert initial is not None
            changed = now.data[at] != initial[at]
            if memory.defined is not None:
                changed |= ~memory.defined[at] & (now.defined is None or now.defined[at])
            written[unsure] |= changed
            data[unsure] = np.where(changed, now.data[at], data[unsure])
    return written


def groups_through(dispatch: Dispatch, group: int) -> Ints:
    """Those that ran, up to and including one."""
    ran = summary_of(dispatch).groups.group
    return ran[: search(ran, group, after=True)].astype(np.int64)


def log_of(
    dispatch: Dispatch, region: Region, span: range, groups: Sequence[int], *, reads: bool = False
) -> Dispatch:
    """Runs some work-groups with a watch on some bytes of a region."""
    places = []
    for allocation in allocations_in(dispatch, region):
        memory = dispatch.allocations[allocation]
        start, end = span.start - memory.start_bytes, span.stop - memory.start_bytes
        if end > 0 and start < memory.size_bytes:
            places.append((allocation, max(start, 0), min(end, memory.size_bytes)))
    return simulator.watch(dispatch, places, groups, reads=reads)


def logs_of(
    dispatch: Dispatch, region: Region, span: range, groups: Ints, *, reads: bool = False
) -> Iterator[Dispatch]:
    """As `log_of`, in parts of a bounded size. The work-groups must rise."""
    if not len(groups):
        return
    table, progress = summary_of(dispatch).groups, watcher()
    accesses = np.cumsum(table.accesses[table.group.searchsorted(groups.astype(np.uint32))])
    parts = np.split(groups, np.flatnonzero(changes(accesses // simulator.WINDOW_ACCESSES))[1:])
    for done, part in enumerate(parts):
        with watching(part_of(progress, done, len(parts))):
            tell_watcher(0)
            log = log_of(dispatch, region, span, part.tolist(), reads=reads)
        yield log


def _range_at(starts: np.ndarray, sizes: np.ndarray, at: Ints) -> Ints:
    """Which of some rising ranges holds each offset, or NONE."""
    if not len(starts):
        return np.full(at.shape, NONE)
    row = starts.searchsorted(np.clip(at, 0, (1 << 32) - 1).astype(np.uint32), "right") - 1
    into = at - starts[row]
    return np.where((row >= 0) & (into >= 0) & (into < sizes[row]), row, NONE)
