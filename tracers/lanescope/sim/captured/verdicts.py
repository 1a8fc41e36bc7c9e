"""Compares what a replay wrote with what the real device wrote."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.captured.byte_kinds import Kind, byte_kinds, written_bytes
from lanescope.sim.captured.floats import TYPICAL_SAMPLE, typical_size, ulps_apart, within_rounding
from lanescope.sim.job import Buffer, Job
from lanescope.trace.captures import Capture, Snapshot
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE
from lanescope.trace.units import counted
from lanescope.trace.verdict import Agreement, Verdict


@dataclass
class _Comparison:
    """Of one allocation. Each differing value is known by its first byte."""

    allocation: int
    inexact: int = 0  # floats that differ within tolerance
    wrong: int = 0
    max_ulps: int = 0
    first_wrong: int = NONE
    first_inexact: int = NONE
    values: str = ""  # of the first that is wrong


def judge(
    job: Job, dispatch: Dispatch, capture: Capture, buffers: list[Buffer], ulps: int
) -> Verdict | None:
    """None where nothing can be compared. `buffers` are as the replay left them."""
    if dispatch.stopped or any(each.after is None for each in capture.snapshots):
        return None
    rows = {
        captured.snapshot: argument.allocation
        for captured, argument in zip(capture.arguments, dispatch.arguments, strict=True)
        if captured.snapshot != NONE
    }
    partial = job.only_groups is not None
    if partial and not any(
        written_bytes(dispatch, row, atomically=False).any() for row in rows.values()
    ):
        return None
    with np.errstate(all="ignore"):
        found = [
            _compare(job, dispatch, row, capture.snapshots[index], buffers[index].data, ulps)
            for index, row in rows.items()
        ]
    max_ulps = max((each.max_ulps for each in found), default=0)
    if wrong := [each for each in found if each.wrong]:
        count = sum(each.wrong for each in wrong)
        element, name = _element(dispatch, wrong[0].allocation, wrong[0].first_wrong)
        message = (
            f"{counted(count, 'value differs', 'values differ')}. {name} is {wrong[0].values}."
        )
        return Verdict(Agreement.DIFFERENT, message, max_ulps, count, wrong[0].allocation, element)
    if inexact := [each for each in found if each.inexact]:
        count, first = sum(each.inexact for each in inexact), inexact[0]
        element, name = _element(dispatch, first.allocation, first.first_inexact)
        message = (
            f"{counted(count, 'float differs', 'floats differ')} by at most "
            f"{counted(max_ulps, 'ULP')}, from {name} on."
        )
        if max_ulps > ulps:
            message += f" Those past {ulps} ULPs are near zero, where cancellation magnifies them."
        return Verdict(
            Agreement.WITHIN_TOLERANCE, message, max_ulps, count, first.allocation, element
        )
    what = "that these work-groups wrote" if partial else "of its buffers"
    return Verdict(Agreement.IDENTICAL, f"Every byte {what} equals the device's.")


def _element(dispatch: Dispatch, allocation: int, byte: int) -> tuple[int, str]:
    memory = dispatch.allocations[allocation]
    element = byte // np.dtype(memory.dtype).itemsize
    return element, f"{memory.name}[{element}]"


def _compare(
    job: Job, dispatch: Dispatch, row: int, snapshot: Snapshot, ours: NDArray[np.uint8], ulps: int
) -> _Comparison:
    """Both sides start from the same bytes, so those that neither wrote are equal."""
    found, theirs = _Comparison(row), snapshot.after
    assert theirs is not None
    differs = ours != theirs
    if not differs.any():
        return found
    written = written_bytes(dispatch, row, atomically=False)
    if job.only_groups is not None:  # The other work-groups have added to what atomics update.
        differs &= written & ~written_bytes(dispatch, row, atomically=True)
    kinds = byte_kinds(job.module, dispatch, row)
    differs &= kinds != Kind.PADDING

    firsts: list[tuple[int, str]] = []
    for size in (Kind.DOUBLE, Kind.FLOAT, Kind.HALF):
        starts = np.flatnonzero(kinds[: max(len(kinds) - size + 1, 0)] == size)
        typical = typical_size(_floats_at(theirs, starts[written[starts]][:TYPICAL_SAMPLE], size))
        starts = starts[np.any([differs[starts + at] for at in range(size)], axis=0)]
        if not len(starts):
            continue
        a, b = _floats_at(ours, starts, size), _floats_at(theirs, starts, size)
        for at in range(size):
            differs[starts + at] = False
        apart, near = ulps_apart(a, b), within_rounding(a, b, ulps, typical)
        found.max_ulps = max(found.max_ulps, min(int(apart.max()), (1 << 63) - 1))
        found.inexact += int(near.sum())
        found.wrong += int((~near).sum())
        if near.any():
            found.first_inexact = int(starts[near][0])
        for at in np.flatnonzero(~near)[:1]:
            firsts.append((int(starts[at]), f"{a[at]!s} here and {b[at]!s} on the device"))

    dtype = np.dtype(dispatch.allocations[row].dtype)
    if len(elements := np.unique(np.flatnonzero(differs) // dtype.itemsize)):
        found.wrong += len(elements)
        start = int(elements[0]) * dtype.itemsize
        a, b = (
            np.resize(each[start : start + dtype.itemsize], dtype.itemsize)
            for each in (ours, theirs)
        )
        firsts.append((start, f"{a.view(dtype)[0]!s} here and {b.view(dtype)[0]!s} on the device"))
    found.first_wrong, found.values = min(firsts, default=(NONE, ""))
    return found


def _floats_at(data: NDArray[np.uint8], starts: NDArray[np.intp], size: int) -> NDArray[Any]:
    return np.ravel(data[starts[:, None] + np.arange(size)].view(f"f{size:d}"))
