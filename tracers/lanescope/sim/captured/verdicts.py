"""Compares what a replay wrote with what the real device wrote."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence import verdicts
from lanescope.evidence.saved import SavedCaveat, SavedEvidence
from lanescope.sim.captured.buffers import allocations_of
from lanescope.sim.captured.byte_kinds import Kind, byte_kinds, written_bytes
from lanescope.sim.captured.concurrent_writers import ConcurrentWriters
from lanescope.sim.captured.floats import TYPICAL_SAMPLE, typical_size, ulps_apart, within_rounding
from lanescope.sim.job import Buffer, Job
from lanescope.trace.captures import Capture
from lanescope.trace.lanes import Allocation, Dispatch
from lanescope.trace.scalars import scalar_in
from lanescope.trace.verdict import Agreement, Coverage, Verdict
from lanescope.wording import render

_Bytes = NDArray[np.uint8]
_MOST_ULPS = (1 << 63) - 1  # the largest number that a trace can hold


class _Differences(NamedTuple):
    """Some values of one allocation and type that differ. They sort by the first one's address."""

    allocation: int
    first_byte: int
    values: int  # how many
    tolerated: bool
    max_ulps: int
    ours: str  # the first's value in the replay
    theirs: str


def judge(
    job: Job,
    dispatch: Dispatch,
    capture: Capture,
    buffers: list[Buffer],
    ulps: int,
    caveats: list[SavedCaveat],
    explain: Callable[[Verdict], verdicts.Reason],
    writers: ConcurrentWriters,
) -> Verdict | None:
    """None where nothing can be compared. `buffers` are as the replay left them.

    `explain` gives the likely reason for a verdict of `DIFFERENT`.
    """
    if dispatch.stopped or not all(each.has_after for each in capture.snapshots):
        return None
    allocation_of = allocations_of(capture, dispatch)
    partial = job.only_groups is not None
    if partial and not any(
        written_bytes(dispatch, row, atomically=False).any() for row in allocation_of.values()
    ):
        return None
    found: list[_Differences] = []
    coverage = Coverage(0, sum(each.size_bytes for each in capture.snapshots))
    with np.errstate(all="ignore"):
        for snapshot, row in allocation_of.items():
            theirs = capture.snapshots[snapshot].after
            assert theirs is not None
            differs = buffers[snapshot].data != theirs
            if partial:  # The other work-groups have added to what atomics update.
                compared = written_bytes(dispatch, row, atomically=False)
                compared = compared & ~written_bytes(dispatch, row, atomically=True)
                differs &= compared
            coverage.compared_bytes += int(compared.sum()) if partial else len(theirs)
            if differs.any():
                others = differs & writers.transferred(capture.command, capture.snapshots[snapshot])
                for atomically in (False, True) if others.any() else ():
                    others &= ~written_bytes(dispatch, row, atomically=atomically)
                if count := int(others.sum()):
                    caveats.append(verdicts.WrittenByTransfer(count, buffers[snapshot].name))
                    coverage.compared_bytes -= count
                    differs &= ~others
            if differs.any():
                found += _compare(job, dispatch, row, differs, buffers[snapshot].data, theirs, ulps)
    evidence: SavedEvidence = verdicts.Identical(whole=not partial)
    verdict = Verdict(Agreement.IDENTICAL, "", caveats=caveats, coverage=coverage)
    if found:
        evidence = _note_differences(verdict, found, dispatch, ulps)
    if verdict.agreement is Agreement.DIFFERENT:
        verdict.reason = explain(verdict)
    remarks = [verdict.reason, *caveats] if verdict.reason else caveats
    verdict.evidence, verdict.message = evidence, render(evidence, remarks).message
    return verdict


def _note_differences(
    verdict: Verdict, found: list[_Differences], dispatch: Dispatch, ulps: int
) -> SavedEvidence:
    """Sets the verdict's agreement and figures, and gives its evidence."""
    wrong = [each for each in found if not each.tolerated]
    first, count = min(wrong or found), sum(each.values for each in wrong or found)
    memory = dispatch.allocations[first.allocation]
    verdict.agreement = Agreement.DIFFERENT if wrong else Agreement.WITHIN_TOLERANCE
    verdict.max_ulps, verdict.differing_elements = max(each.max_ulps for each in found), count
    verdict.allocation = first.allocation
    verdict.element = first.first_byte // np.dtype(memory.dtype).itemsize
    name = scalar_in(memory, first.first_byte).name
    if wrong:
        return verdicts.ValuesDiffer(count, name, first.ours, first.theirs)
    return verdicts.FloatsClose(count, verdict.max_ulps, min(ulps, _MOST_ULPS), name)


def _compare(
    job: Job,
    dispatch: Dispatch,
    row: int,
    differs: NDArray[np.bool_],
    ours: _Bytes,
    theirs: _Bytes,
    ulps: int,
) -> Iterator[_Differences]:
    """Both sides start from the same bytes, so those that neither wrote are equal."""
    written = written_bytes(dispatch, row, atomically=False)
    kinds = byte_kinds(job.module, dispatch, row)
    differs &= kinds != Kind.PADDING

    for size in (Kind.DOUBLE, Kind.FLOAT, Kind.HALF):
        starts = np.flatnonzero(kinds[: max(len(kinds) - size + 1, 0)] == size)
        stored = starts[written[starts]]
        typical = typical_size(_floats_at(theirs, stored[:TYPICAL_SAMPLE], size))
        starts = starts[np.any([differs[starts + at] for at in range(size)], axis=0)]
        differs[starts[:, None] + np.arange(size)] = False  # They are dealt with here.
        a, b = _floats_at(ours, starts, size), _floats_at(theirs, starts, size)
        apart, near = ulps_apart(a, b), within_rounding(a, b, ulps, typical, len(stored))
        for tolerated in (False, True):
            if len(chosen := np.flatnonzero(near == tolerated)):
                at, most = chosen[0], min(int(apart[chosen].max()), _MOST_ULPS)
                yield _Differences(
                    row, int(starts[at]), len(chosen), tolerated, most, str(a[at]), str(b[at])
                )
    if differs.any():
        yield _exact_differences(dispatch.allocations[row], row, differs, ours, theirs)


def _exact_differences(
    memory: Allocation, row: int, differs: NDArray[np.bool_], ours: _Bytes, theirs: _Bytes
) -> _Differences:
    """Of the bytes that are part of no float."""
    places = np.flatnonzero(differs)
    count = len(np.unique(_starts_of_values(memory, places)))
    _, start, dtype = scalar_in(memory, int(places[0]))
    a, b = (  # The buffer may end within the value.
        np.resize(each[start : start + dtype.itemsize], dtype.itemsize).view(dtype)[0]
        for each in (ours, theirs)
    )
    return _Differences(row, start, count, False, 0, str(a), str(b))


def _starts_of_values(memory: Allocation, places: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each byte, where the element or the member that holds it starts."""
    size = memory.struct.size_bytes if memory.struct else np.dtype(memory.dtype).itemsize
    within, of_place = np.unique(places % size, return_inverse=True)
    starts = np.array([scalar_in(memory, byte).offset_bytes for byte in within.tolist()])
    return np.asarray(places - places % size + starts[of_place])


def _floats_at(data: _Bytes, starts: NDArray[np.intp], size: int) -> NDArray[Any]:
    return np.ravel(data[starts[:, None] + np.arange(size)].view(f"f{size:d}"))
