"""`data-race`: two work-items use one byte, one of them writes it, and nothing orders the two."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.atomic_order import AtomicOrder, atomic_order
from lanescope.diagnose.kernel.races import Pairs, races_of
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Ints, distinct
from lanescope.replay.indexes.record import ASYNC, ATOMICS, batch_of, is_write
from lanescope.trace.lanes import WRITES, CodeKind, Fence
from lanescope.trace.table import NONE, spans
from lanescope.wording.phrases import capitalised
from lanescope.wording.units import counted

_BETWEEN_GROUPS = (
    "Give each work-item its own elements, write the results to a second buffer, update the "
    "element with atomics only, or split the kernel here into two launches."
)


@dataclass(frozen=True)
class _Side:
    """One of a pair's two accesses."""

    lane: int
    group: int
    subgroup: int
    step: int
    code: int
    kind: int
    offset_bytes: int

    @property
    def writes(self) -> bool:
        return self.kind in WRITES


def find(subject: Subject) -> Iterator[Finding]:
    for race in sorted(races_of(subject), key=lambda each: each.pairs.later.min()):
        pairs, order = race.pairs, atomic_order(subject, race.pairs)
        if order.tested.any():
            from lanescope.diagnose.kernel.locks import ordered_by_locks  # which reads SPIR-V

            pairs = pairs.take(~(order.tested & ordered_by_locks(subject, race.allocation, pairs)))
            order = atomic_order(subject, pairs)
        if len(pairs):
            yield _finding(subject, race.allocation, pairs, order)


def _finding(subject: Subject, allocation: int, pairs: Pairs, order: AtomicOrder) -> Finding:
    # The pair to show is the first of those that are surest to do harm.
    doubt = 2 * (order.possible.astype(np.int64) + order.tested) + pairs.same_value
    surest = np.flatnonzero(doubt == doubt.min())
    row = surest[pairs.later[surest].argmin()]
    first, second = _side(subject, int(pairs.earlier[row])), _side(subject, int(pairs.later[row]))
    offset, count = int(pairs.offset_bytes[row]), len(distinct(pairs.later))
    memory, same_value = subject.dispatch.allocations[allocation], bool(pairs.same_value.all())

    title = f"Data race on {memory.name}"
    why, fix = _explain(subject, allocation, first, second)
    if first.group == second.group and _crosses_groups(subject, pairs):
        why += " Others race from different work-groups, which no barrier orders."
        fix = _BETWEEN_GROUPS
    how_many = (
        f"{counted(count, 'access', 'accesses')} to {memory.space} memory "
        f"{'races' if count == 1 else 'race'} in this way."
    )
    if order.possible[row]:
        if order.tested[row]:
            title = f"Only atomics order the use of {memory.name}"
        why = (
            "No barrier orders the two, but atomics lie between them, so this may be a lock or a "
            "flag at work."
        )
        fix = (
            "If the atomics are meant to order this, check that the second work-item waits for "
            f"the first, and that both fence {memory.space} memory or use release and acquire: one "
            f"before it signals, the other after it has waited. If not: {fix[0].lower()}{fix[1:]}"
        )
    elif same_value:
        why += (
            " All store the same value before they read it, so with this input every order gives "
            f"the same result. The language still leaves it undefined; {how_many}"
        )
        if not _crosses_groups(subject, pairs):
            barrier = subject.barrier_for(allocation)
            fix = f"Let one work-item store it, and put `{barrier}` before the others read it."
        else:
            fix = "Keep the value in a private variable, and read that instead."
    else:
        why += f" The result depends on which comes first; {how_many}"
    return subject.finding(
        "data-race",
        Severity.NOTE if order.tested[row] else Severity.ERROR,
        title,
        f"{capitalised(_does(subject, first, subject.element(allocation, offset)))}, and "
        f"{_does(subject, second, 'it')}. {why}",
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
            "same_value": same_value,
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
    group, offset = lane // geometry.lanes_per_group, int(dispatch.accesses.offset[access])
    return _Side(lane, group, lane // geometry.width, step, code, kind, offset)


def _crosses_groups(subject: Subject, pairs: Pairs) -> bool:
    lane, size = subject.dispatch.accesses.lane, subject.geometry.lanes_per_group
    return bool((lane[pairs.earlier] // size != lane[pairs.later] // size).any())


def _does(subject: Subject, side: _Side, what: str) -> str:
    who = subject.item(side.lane)
    if side.kind in ASYNC:
        who = f"an async copy of work-group {side.group}"
    how = " atomically" if side.kind in ATOMICS else ""
    return f"{who} {'writes' if side.writes else 'reads'} {what}{how} on {subject.line(side.code)}"


def _explain(subject: Subject, allocation: int, first: _Side, second: _Side) -> tuple[str, str]:
    """Why nothing orders the two, and the fix."""
    barrier = f"`{subject.barrier_for(allocation)}`"
    space = subject.dispatch.allocations[allocation].space
    if first.group != second.group:
        why = "They are in different work-groups, and no barrier orders anything between those."
        return why, _BETWEEN_GROUPS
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
    return why, _where_to_wait(subject, allocation, first, second)


def _where_to_wait(subject: Subject, allocation: int, first: _Side, second: _Side) -> str:
    barrier = f"`{subject.barrier_for(allocation)}`"
    if first.code == second.code and first.writes and second.writes:
        return "Let one work-item write it, give each its own element, or update it with an atomic."
    listed = subject.dispatch.code.listing_line
    same_line = subject.places[first.code] == subject.places[second.code]
    comes_round = listed[second.code] < listed[first.code]  # by a loop, or a second call
    if (same_line or not comes_round) and _is_a_pass_ahead(subject, first, second):
        return (
            f"Put {barrier} inside the loop, at the end of its body, so that each pass ends before "
            "the next begins. It must lie outside any branch that only some work-items take."
        )
    if same_line and all(_stores_there(subject, allocation, side) for side in (first, second)):
        return (
            "Update it with an atomic, or give each work-item its own element and combine those "
            "afterwards. Several update this one, so a barrier would not keep all their updates."
        )
    if same_line:
        return (
            f"Read into a variable, put {barrier} before the write, and another before the next "
            "read; or write the results to other memory."
        )
    runs = "next runs" if comes_round else "runs"
    reuse = "" if first.writes else " Nobody may overwrite it until all have read it."
    return (
        f"Put {barrier} after {subject.line(first.code)} and before {subject.line(second.code)} "
        f"{runs}, outside any branch that only some work-items take.{reuse}"
    )


def _stores_there(subject: Subject, allocation: int, side: _Side) -> bool:
    """Whether the work-item of an access stores to that element, on that line."""
    batches, accesses = subject.dispatch.batches, subject.dispatch.accesses
    rows = is_write(batches.kind) & (batches.allocation == allocation)
    rows &= subject.places[batches.code] == subject.places[side.code]
    stores = spans(batches.first[rows], batches.count[rows])
    return side.offset_bytes in accesses.offset[stores[accesses.lane[stores] == side.lane]]


def _is_a_pass_ahead(subject: Subject, first: _Side, second: _Side) -> bool:
    """Whether both lie in one loop, and the second belongs to a later pass than the first."""
    firsts_passes = _earlier_steps(subject, first.code, first)
    seconds_passes = _earlier_steps(subject, second.code, second)
    if len(seconds_passes) <= len(firsts_passes):
        return False
    return bool((_earlier_steps(subject, first.code, second) > seconds_passes[-1]).any())


def _earlier_steps(subject: Subject, code: int, side: _Side) -> Ints:
    """When the work-item of an access had run an instruction that accesses memory, before it."""
    batches = subject.dispatch.batches
    rows = (batches.code == code) & (batches.step < side.step)
    lanes = subject.dispatch.accesses.lane[spans(batches.first[rows], batches.count[rows])]
    steps: Ints = np.repeat(batches.step[rows], batches.count[rows])[lanes == side.lane]
    return steps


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
    fence = subject.fence_for(allocation)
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
