"""`data-race`: two work-items use one byte, one of them writes it, and nothing orders the two."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.atomic_order import atomic_order
from lanescope.diagnose.kernel.races import Race, races_of
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.phrases import capitalised
from lanescope.replay.arrays import distinct
from lanescope.replay.record import ASYNC, ATOMICS, batch_of
from lanescope.trace.lanes import WRITES, CodeKind, Fence
from lanescope.trace.table import NONE, spans
from lanescope.trace.units import counted


@dataclass(frozen=True)
class _Side:
    """One of a pair's two accesses."""

    lane: int
    group: int
    subgroup: int
    step: int
    code: int
    kind: int

    @property
    def writes(self) -> bool:
        return self.kind in WRITES


def find(subject: Subject) -> Iterator[Finding]:
    for race in sorted(races_of(subject), key=lambda each: each.pairs.later.min()):
        yield _finding(subject, race)


def _finding(subject: Subject, race: Race) -> Finding:
    pairs, allocation = race.pairs, race.allocation
    order = atomic_order(subject, pairs)
    doubt = order.possible.astype(np.int64) + order.tested
    row = int(np.where(doubt == doubt.min(), pairs.later, np.iinfo(np.int64).max).argmin())
    first, second = _side(subject, int(pairs.earlier[row])), _side(subject, int(pairs.later[row]))
    offset, count = int(pairs.offset_bytes[row]), len(distinct(pairs.later))
    memory = subject.dispatch.allocations[allocation]

    why, fix = _explain(subject, allocation, first, second)
    message = (
        f"{capitalised(_does(subject, first, subject.element(allocation, offset)))}, and "
        f"{_does(subject, second, 'it')}. {why} The result depends on which comes first; "
        f"{counted(count, 'access', 'accesses')} to {memory.space} memory "
        f"{'races' if count == 1 else 'race'} in this way."
    )
    title = f"Data race on {memory.name}"
    if order.possible[row]:
        title = f"Only atomics order the use of {memory.name}" if order.tested[row] else title
        message = (
            f"{capitalised(_does(subject, first, subject.element(allocation, offset)))}, and "
            f"{_does(subject, second, 'it')}. No barrier orders the two, but atomics lie between "
            "them, so this may be a lock or a flag at work."
        )
        fix = (
            "If the atomics are meant to order this, check that the second work-item waits for "
            f"the first, and that both fence {memory.space} memory or use release and acquire. "
            f"If not: {fix[0].lower()}{fix[1:]}"
        )
    return subject.finding(
        "data-race",
        Severity.NOTE if order.tested[row] else Severity.ERROR,
        title,
        message,
        fix,
        codes=[second.code, first.code],
        step=second.step,
        lanes=[second.lane, first.lane],
        allocation=allocation,
        offset_bytes=offset,
        count=count,
        proven=not order.possible[row],
        rests_on_group_size=subject.is_local(allocation) or len(subject.dispatch.barriers) > 0,
        details={
            "race": "write-write" if first.writes and second.writes else "read-write",
            "other_step": subject.trace.steps.before(subject.dispatch.command) + first.step,
        },
    )


def _side(subject: Subject, access: int) -> _Side:
    dispatch, geometry = subject.dispatch, subject.geometry
    batch, lane = batch_of(dispatch, np.array(access)), int(dispatch.accesses.lane[access])
    step, code, kind = (
        int(column[batch])
        for column in (dispatch.batches.step, dispatch.batches.code, dispatch.batches.kind)
    )
    return _Side(lane, lane // geometry.lanes_per_group, lane // geometry.width, step, code, kind)


def _does(subject: Subject, side: _Side, what: str) -> str:
    who = (
        f"an async copy of work-group {side.group}"
        if side.kind in ASYNC
        else subject.item(side.lane)
    )
    how = " atomically" if side.kind in ATOMICS else ""
    return f"{who} {'writes' if side.writes else 'reads'} {what}{how} on {subject.line(side.code)}"


def _explain(subject: Subject, allocation: int, first: _Side, second: _Side) -> tuple[str, str]:
    """Why nothing orders the two, and the fix."""
    barrier = f"`{subject.barrier_for(allocation)}`"
    space = subject.dispatch.allocations[allocation].space
    if first.group != second.group:
        return (
            "They are in different work-groups, and no barrier orders anything between those.",
            "Give each work-item its own elements, write the results to a second buffer, update "
            "the element with atomics only, or split the kernel here into two launches.",
        )
    if first.kind in ASYNC:
        return (
            "The copy has not been waited for, and may still be under way.",
            f"Call wait_group_events before {subject.line(second.code)}.",
        )
    if near_miss := _near_miss(subject, allocation, first, second):
        return near_miss
    if second.kind in ASYNC:
        return (
            "An async copy does not wait for the work-items' earlier accesses.",
            f"Put {barrier} before the copy on {subject.line(second.code)}.",
        )
    why = f"No barrier for {space} memory lies between them."
    if first.subgroup == second.subgroup:
        why += " That they share a subgroup is no promise: its lanes need not run in lockstep."
    if first.code == second.code and first.writes and second.writes:
        return why, (
            "Let one work-item write it, give each its own element, or update it with an atomic."
        )
    if subject.places[first.code] == subject.places[second.code]:
        if first.writes and not second.writes and _has_run_before(subject, second):
            return why, (
                f"Put {barrier} after {subject.line(first.code)}, inside the loop and where every "
                "work-item reaches it, so that each pass ends before the next begins."
            )
        return why, (
            f"Update it with an atomic; or read into a variable, put {barrier} before the write, "
            "and another before the next read."
        )
    reuse = "" if first.writes else " Nobody may overwrite it until all have read it."
    return why, (
        f"Put {barrier} after {subject.line(first.code)} and before "
        f"{subject.line(second.code)} {'next ' * _comes_round(subject, first, second)}runs, where "
        f"every work-item reaches it.{reuse}"
    )


def _has_run_before(subject: Subject, side: _Side) -> bool:
    """Whether its work-item has been at that instruction before, as in a loop."""
    batches = subject.dispatch.batches
    rows = (batches.code == side.code) & (batches.step < side.step)
    accesses = spans(batches.first[rows], batches.count[rows])
    return bool((subject.dispatch.accesses.lane[accesses] == side.lane).any())


def _comes_round(subject: Subject, first: _Side, second: _Side) -> bool:
    """Whether a loop or a second call leads from the first access to the second."""
    line = subject.dispatch.code.listing_line
    return bool(line[second.code] < line[first.code])


def _near_miss(
    subject: Subject, allocation: int, first: _Side, second: _Side
) -> tuple[str, str] | None:
    """A barrier that lies between the two, but does not order them."""
    dispatch, barriers = subject.dispatch, subject.dispatch.barriers
    barrier, space = f"`{subject.barrier_for(allocation)}`", dispatch.allocations[allocation].space
    real = (barriers.group == first.group) & (dispatch.code.kind[barriers.code] == CodeKind.BARRIER)
    # Subgroups pass their barriers at different times, so compare how many each had passed.
    passed = [
        np.flatnonzero(
            real & np.isin(barriers.subgroup, (NONE, side.subgroup)) & (barriers.step < side.step)
        )
        for side in (first, second)
    ]
    fewer, more = sorted(passed, key=len)
    between = more[len(fewer) :]
    if not len(between):
        return None
    row = between[(barriers.subgroup[between] == NONE).argmax()]
    line = subject.line(barriers.code[row])
    if barriers.subgroup[row] != NONE and first.subgroup != second.subgroup:
        return (
            f"The barrier on {line} is a subgroup's, and orders nothing between subgroups.",
            f"Make the barrier on {line} the whole work-group's: {barrier}.",
        )
    fence = Fence.LOCAL if subject.is_local(allocation) else Fence.GLOBAL
    if not barriers.fence[row] & fence:
        named = f"only {Fence(int(barriers.fence[row])).name} memory".lower()
        flag = barrier if subject.is_shader else f"`CLK_{fence.name}_MEM_FENCE`"
        return (
            f"The barrier on {line} makes them wait, but it orders "
            f"{named if barriers.fence[row] else 'no memory'}.",
            f"Make the barrier on {line} order {space} memory too, with {flag}.",
        )
    return (
        f"The memory scope of the barrier on {line} is too narrow to take in both.",
        f"Give the barrier on {line} the memory scope of the work-group.",
    )
