"""All of a region's bytes at a step: what `memory` gives, at the cost of a few copies of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lanescope.replay.address import Region
from lanescope.replay.contents import (
    Contents,
    Status,
    add_past,
    add_settled,
    add_writes,
    contents_before,
    last_change,
)
from lanescope.replay.indexes.address_index import allocations_in, index_of
from lanescope.replay.moments import Moment, Past, moment_of, own_moment, past_of
from lanescope.replay.regions import layout_of
from lanescope.replay.settled import LastWriters, summary_of, turn_after
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Batches, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import tell_watcher
from lanescope.trace.record import is_write, kinds_of_access
from lanescope.trace.summary import Writers
from lanescope.trace.table import NONE, spans

_AT_ONCE = 1 << 17  # bytes, whose indexes then stay in the processor's cache


@dataclass(frozen=True)
class Version:
    """A region's bytes at some steps. It changes only where they may."""

    region: Region
    start: Moment  # between commands, or as a dispatch starts
    past: Past  # that dispatch's, up to its last write here
    moment: Moment = field(compare=False)


def version_at(trace: Trace, region: Region, step: int | None) -> Version:
    """Just after a step, or at the end."""
    moment = own_moment(trace, region, moment_of(trace, step))
    if moment.dispatch is None or not allocations_in(moment.dispatch, region):
        moment = last_change(trace, region, moment)
    start = Moment(moment.turn, dispatch := moment.dispatch)
    if dispatch is None or not _is_written(dispatch, region):
        return Version(region, start, Past(), moment)
    settled, record, accesses = past_of(moment, region)
    if record is None or not len(stores := _stores(record, region, accesses)):
        return Version(region, start, Past(settled), moment)
    past = Past(settled, record, int(stores.first[-1] + stores.count[-1]))
    return Version(region, start, past, moment)


def whole_contents(trace: Trace, version: Version) -> Contents:
    """They may be shared: do not change them."""
    region, (settled, record, accesses) = version.region, version.past
    contents = _before(trace, region, version.start)
    if (dispatch := version.start.dispatch) is None or not (settled or accesses):
        return contents
    contents = contents.copy()
    if region.group != NONE:
        rows = Contents(contents.data[:, None], contents.status[:, None])
        add_past(rows, region, version.moment, np.arange(len(contents.data)))
        return contents
    if settled:
        for offsets, part in _parts(contents, _add_final(contents, region, dispatch, settled)):
            add_settled(part, region, dispatch, settled, offsets)
    if record is not None:
        written = index_of(record, region, writes=True).touched(accesses)
        for offsets, part in _parts(contents, written):
            add_writes(part, region, record, accesses, offsets)
    return contents


@derived()
def _is_written(dispatch: Dispatch, region: Region) -> bool:
    sites = kinds_of_access(dispatch)
    return bool(
        np.isin(allocations_in(dispatch, region), sites.allocation[is_write(sites.kind)]).any()
    )


def _stores(record: Dispatch, region: Region, accesses: int) -> Batches:
    """The batches that write a region, among a record's first accesses."""
    batches = record.batches.take(slice(record.batches.first.searchsorted(accesses)))
    is_here = np.isin(batches.allocation, allocations_in(record, region))
    return batches.take(is_here & is_write(batches.kind))


@derived(keep=4)
def _before(trace: Trace, region: Region, moment: Moment) -> Contents:
    size = layout_of(trace, region).size_bytes
    whole = Contents(np.empty(size, np.uint8), np.empty(size, np.uint8))
    for start in range(0, size, _AT_ONCE):
        tell_watcher(start / size)
        end = min(start + _AT_ONCE, size)
        part = contents_before(trace, region, moment, np.array([start]), end - start)
        whole.data[start:end], whole.status[start:end] = part.data[0], part.status[0]
    return whole


def _add_final(contents: Contents, region: Region, dispatch: Dispatch, steps: int) -> Ints:
    """Puts in what a summary's first steps wrote for good. Gives the bytes that are still open."""
    summary, turn = summary_of(dispatch), turn_after(dispatch, steps)
    unsure = [np.empty(0, np.int64)]
    for allocation in set(allocations_in(dispatch, region)) & summary.final.keys():
        memory, ranges = dispatch.allocations[allocation], _by_group(dispatch, allocation)
        writers = LastWriters(ranges.group.astype(np.int64), ranges.several)
        final = ranges.take(turn.is_final(writers)).covered(memory.size_bytes)
        own = slice(memory.start_bytes, memory.start_bytes + memory.size_bytes)
        np.copyto(contents.data[own], summary.final[allocation][:], where=final)
        np.copyto(contents.status[own], np.uint8(Status.KNOWN), where=final)
        ranges = ranges.take(turn.is_open(writers))
        unsure.append(memory.start_bytes + spans(ranges.offset_bytes, ranges.size_bytes))
    return np.concatenate(unsure)


@derived()
def _by_group(dispatch: Dispatch, allocation: int) -> Writers:
    """A summary's ranges, joined across sites: a struct's members may have one each."""
    return summary_of(dispatch).writers.of(allocation).joined()


def _parts(contents: Contents, offsets: Ints) -> Iterator[tuple[Ints, Contents]]:
    """Some bytes, a row for each. What is done to a part is put back."""
    for start in range(0, len(offsets), 8 * _AT_ONCE):
        at = offsets[start : start + 8 * _AT_ONCE]
        part = Contents(contents.data[at, None], contents.status[at, None])
        yield at, part
        contents.data[at], contents.status[at] = part.data[:, 0], part.status[:, 0]
