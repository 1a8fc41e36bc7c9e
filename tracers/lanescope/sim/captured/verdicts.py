"""Compares what a replay wrote with what the real device wrote."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lanescope.evidence import verdicts
from lanescope.evidence.saved import SavedCaveat, SavedEvidence
from lanescope.sim.captured.buffers import allocations_of
from lanescope.sim.captured.concurrent_writers import ConcurrentWriters
from lanescope.sim.comparer.any_order import differs_in_any_order
from lanescope.sim.comparer.byte_kinds import written_bytes
from lanescope.sim.comparer.reference import Reference
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.comparer.values import (
    FEW_ULPS,
    MOST_ULPS,
    Compared,
    floats_in,
    mark,
    most_ulps,
    value_text,
    values_at,
)
from lanescope.sim.job import Buffer, Job
from lanescope.sim.operations.accuracy import USUAL_ULPS
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.captures import Capture
from lanescope.trace.lanes import Allocation, Dispatch
from lanescope.trace.scalars import scalar_in
from lanescope.trace.verdict import Agreement, Coverage, Verdict
from lanescope.wording import render


class _Differences(NamedTuple):
    """Some values of one allocation that differ. They sort by the first one's address."""

    allocation: int
    first_byte: int
    floats: int  # how many
    integers: int
    tolerated: bool
    max_ulps: int
    ours: str  # the first's value in the replay
    theirs: str
    third_voice: verdicts.ThirdVoice | None


def judge(
    job: Job,
    dispatch: Dispatch,
    capture: Capture,
    buffers: list[Buffer],
    build_options: str,
    tolerance_of: Callable[[str], Tolerance],
    caveats: list[SavedCaveat],
    explain: Callable[[Verdict], verdicts.Reason],
    writers: ConcurrentWriters,
    rerun: list[Bytes] | None = None,
) -> Verdict | None:
    """None where nothing can be compared. `buffers` are as the replay left them.

    `tolerance_of` takes a buffer's name. `explain` gives the likely reason for `DIFFERENT`. With a
    `rerun`'s outputs, those are judged in place of the replay's, which is the third voice.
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
    reference = Reference(job.module, dispatch, build_options)
    coverage = Coverage(0, sum(each.size_bytes for each in capture.snapshots))
    with np.errstate(all="ignore"):
        for snapshot, row in allocation_of.items():
            theirs = capture.snapshots[snapshot].after
            assert theirs is not None
            simulated, name = buffers[snapshot].data, buffers[snapshot].name
            differs = (rerun[snapshot] if rerun else simulated) != theirs
            tolerance = tolerance_of(name)
            if tolerance.ignore:
                caveats += [verdicts.IgnoredBuffer(name)] if differs.any() else []
                continue
            if partial:  # The other work-groups have added to what atomics update.
                compared = written_bytes(dispatch, row, atomically=False)
                compared = compared & ~written_bytes(dispatch, row, atomically=True)
                differs &= compared
            coverage.compared_bytes += int(compared.sum()) if partial else len(theirs)
            if differs.any():
                others = differs & writers.surely_written(
                    capture.command, capture.snapshots[snapshot]
                )
                if others.any():
                    others &= ~written_bytes(dispatch, row)
                if count := int(others.sum()):
                    caveats.append(verdicts.WrittenMeanwhile(count, name))
                    coverage.compared_bytes -= count
                    differs &= ~others
            if differs.any():
                results = simulated, rerun[snapshot] if rerun else simulated, theirs
                found += _differences(reference, dispatch, row, results, differs, tolerance)
    if reference.bounded:
        caveats.append(reference.bounded)
    ulps = FEW_ULPS if (given := tolerance_of("").ulps) is None else given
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
    first, count = min(wrong or found), sum(n.floats + n.integers for n in wrong or found)
    memory = dispatch.allocations[first.allocation]
    verdict.agreement = Agreement.DIFFERENT if wrong else Agreement.WITHIN_TOLERANCE
    verdict.max_ulps, verdict.differing_elements = max(each.max_ulps for each in found), count
    verdict.allocation = first.allocation
    verdict.element = first.first_byte // np.dtype(memory.dtype).itemsize
    name = scalar_in(memory, first.first_byte).name
    if wrong:
        verdict.caveats[:0] = filter(None, [first.third_voice])
        return verdicts.ValuesDiffer(count, name, first.ours, first.theirs)
    integers = sum(each.integers for each in found)
    return verdicts.FloatsClose(count, verdict.max_ulps, min(ulps, MOST_ULPS), name, integers)


def _differences(
    reference: Reference,
    dispatch: Dispatch,
    row: int,
    results: tuple[Bytes, Bytes, Bytes],
    counted: Bools,
    tolerance: Tolerance,
) -> Iterator[_Differences]:
    """`results` are the simulator's, those to judge (which may be the same), and the device's."""
    (simulated, ours, theirs), memory = results, dispatch.allocations[row]
    kinds, wrong = reference.kinds(row), None
    if tolerance.any_order:
        record = kinds[
            : memory.struct.size_bytes if memory.struct else np.dtype(memory.dtype).itemsize
        ]
        differs = differs_in_any_order(ours, theirs, counted, record, tolerance, USUAL_ULPS)
        compared = Compared(differs, np.zeros_like(differs))
    elif ours is simulated:
        compared = reference.compare(row, simulated, theirs, counted, tolerance)
    else:
        compared, wrong = reference.between(row, simulated, (ours, theirs), counted, tolerance)
    for tolerated, chosen in ((False, compared.differs), (True, compared.close)):
        if not chosen.any():
            continue
        at, dtype, floats, others = _described(memory, chosen, kinds)
        values = [values_at(each, np.array([at]), dtype)[0] for each in results]
        third, a, b = (value_text(each, all(np.isnan(values[1:]))) for each in values)
        value = slice(at, at + np.dtype(dtype).itemsize)
        voice = wrong and verdicts.ThirdVoice(third, *(not each[value].any() for each in wrong))
        apart = most_ulps(ours, theirs, chosen, kinds)
        yield _Differences(row, at, floats, others, tolerated, apart, a, b, voice)


def _described(memory: Allocation, chosen: Bools, kinds: Bytes) -> tuple[int, str, int, int]:
    """The first value's offset and type, and the counts of floats and of other values."""
    firsts, floats, rest = [], 0, chosen.copy()
    for size, starts in floats_in(chosen, kinds):
        firsts.append((int(starts[0]), f"f{size}"))
        floats += len(starts)
        mark(rest, starts, size, False)
    if len(places := np.flatnonzero(rest)):
        _, start, dtype = scalar_in(memory, int(places[0]))
        fits = start + dtype.itemsize <= len(chosen)
        firsts.append((start, dtype.str) if fits else (int(places[0]), "u1"))
    return *min(firsts), floats, _count_of_values(memory, places) if len(places) else 0


def _count_of_values(memory: Allocation, places: Ints) -> int:
    """The elements or members that hold some bytes."""
    size = memory.struct.size_bytes if memory.struct else np.dtype(memory.dtype).itemsize
    within, of_place = np.unique(places % size, return_inverse=True)
    starts = np.array([scalar_in(memory, byte).offset_bytes for byte in within.tolist()])
    return len(np.unique(places - places % size + starts[of_place]))
