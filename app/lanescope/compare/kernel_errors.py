"""Which of a replayed kernel's errors can reach the element that differs."""

import numpy as np

from lanescope.compare.contents import allocations_read
from lanescope.compare.output_model import BufferDifference, Errors, Lanes
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.kernel.findings import allocation_of, dispatch_errors
from lanescope.diagnose.kernel.spirv_facts import spirv_facts
from lanescope.diagnose.kernel.witnesses import MOST_ACCESSES
from lanescope.sim import simulator
from lanescope.trace.arrays import Bools
from lanescope.trace.lanes import CodeKind, Dispatch, FaultKind
from lanescope.trace.record import READS, accesses_to, among, is_write
from lanescope.trace.summary import Relation
from lanescope.trace.table import spans

_CORRUPTING_FAULTS = {
    "uninitialised-read",
    "barrier-divergence",
    "out-of-bounds",
    "misaligned",
    "access-violation",
    "event-misuse",
    "undefined-result",
    "warp-mask",
}


def errors_in(lanes: Lanes, buffer: BufferDifference, index: int) -> Errors:
    """Of those that may reach the element, errors on its own buffer come first."""
    dispatch, found = lanes.dispatch, Errors()
    allocation, element = buffer.place_in(dispatch, index)
    used = {allocation, *allocations_read(dispatch)}
    for error in dispatch_errors(lanes.trace, dispatch):
        if error.kind == "data-race":
            reaches = allocation_of(error) in used
        elif error.kind in _CORRUPTING_FAULTS:
            readers = _bad_readers(dispatch, error)
            reaches = not readers or _may_pass_on(dispatch, readers, allocation, element)
        else:
            continue
        (found.reaching if reaches else found.elsewhere).append(error)
    found.reaching.sort(key=lambda error: allocation_of(error) != allocation)
    return found


def _bad_readers(dispatch: Dispatch, error: Finding) -> list[int]:
    """The lanes that get an undefined value from this error.

    Empty if they are not all known, or if the error may do more than that.
    A bad store is never ruled out: on a device it may land anywhere.
    """
    faults = [fault for fault in dispatch.faults if fault.kind == error.kind]
    faults = [fault for fault in faults if dispatch.code.line[fault.code] in (0, error.line)]
    only_reads = all(
        fault.kind in (FaultKind.UNINITIALISED_READ, FaultKind.UNDEFINED_RESULT)
        or dispatch.code.kind[fault.code] == CodeKind.LOAD
        for fault in faults
    )
    if not only_reads or any(fault.count > len(fault.lanes) for fault in faults):
        return []
    return [lane for fault in faults for lane in fault.lanes]


def _may_pass_on(dispatch: Dispatch, lanes: list[int], allocation: int, element: range) -> bool:
    """Whether these lanes write the element, or anything that another lane reads."""
    if spirv_facts(dispatch).lanes_exchange:
        return True
    written_elsewhere = False
    if summary := dispatch.summary:
        groups = sorted({lane // dispatch.geometry.lanes_per_group for lane in lanes})
        accesses = summary.groups.accesses[summary.groups.group.searchsorted(groups)].sum()
        # Only where no work-group meets another's writes can these be judged alone.
        if (
            accesses > MOST_ACCESSES
            or Relation.GROUPS in summary.witnesses.relation
            or len(summary.patches)
        ):
            return True
        writers = summary.writers.of(allocation, element.start, element.stop).group
        written_elsewhere = not np.isin(writers, groups).all()
        dispatch = simulator.detail_of(dispatch, groups)
    kind, own_bytes = dispatch.batches.kind, slice(element.start, element.stop)
    writes, reads = is_write(kind), among(kind, READS)

    def accessed(memory: int, chosen: Bools, *, by_others: bool) -> Bools:
        accesses, batch = accesses_to(dispatch, memory, chosen)
        own = np.isin(dispatch.accesses.lane[accesses], lanes, invert=by_others)
        sizes = dispatch.batches.size_bytes[batch[own]]
        found = np.zeros(dispatch.allocations[memory].size_bytes, np.bool_)
        found[spans(dispatch.accesses.offset[accesses[own]], sizes)] = True
        return found

    for memory in np.unique(dispatch.batches.allocation[writes]).tolist():
        written = accessed(memory, writes, by_others=False)
        if memory == allocation and written[own_bytes].any():
            return True
        if written.any() and (written & accessed(memory, reads, by_others=True)).any():
            return True
    # If no other lane writes the element, the bad value may be why these did not.
    return not (written_elsewhere or accessed(allocation, writes, by_others=True)[own_bytes].any())
