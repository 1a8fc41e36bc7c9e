"""`data-race`: two work-items use one byte, one of them writes it, and nothing orders the two."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.atomics import (
    AtomicOrder,
    atomic_order,
    ordered_by_locks,
    ordered_with_fences,
    scope_between,
    seeds_exchange,
)
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.narrow_atomics import narrow_races
from lanescope.diagnose.kernel.races import Pairs, races_of
from lanescope.diagnose.kernel.spirv_facts import MemoryOrder, spirv_facts
from lanescope.diagnose.kernel.witnesses import count_of, unordered_detail
from lanescope.evidence import Caveat
from lanescope.evidence.kernel import CountedAtLeast
from lanescope.evidence.kernel_faults import MayMeetElsewhere
from lanescope.evidence.kernel_races import (
    Atomics,
    AtomicsMayOrder,
    DataRace,
    MayBeFirstGuess,
    RacePattern,
    RacingAccess,
    TooNarrow,
    WeakBarrier,
    WhyUnordered,
)
from lanescope.trace.arrays import Ints, distinct
from lanescope.trace.counts import counters_of
from lanescope.trace.lanes import WRITES, CodeKind, Fence, Scope
from lanescope.trace.record import ASYNC, ATOMICS, batch_of, is_write
from lanescope.trace.table import NONE, spans

_SPACES = {Fence.LOCAL: "local", Fence.GLOBAL: "global", Fence.IMAGE: "image"}


@dataclass(frozen=True)
class _Access:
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


def find(whole: KernelContext) -> Iterator[Finding]:
    context = unordered_detail(whole)
    for race in sorted(races_of(context), key=lambda each: each.pairs.later.min()):
        pairs, order = race.pairs, atomic_order(context, race.pairs)
        if order.tested.any():
            pairs = pairs.take(~(order.tested & ordered_by_locks(context, race.allocation, pairs)))
            order = atomic_order(context, pairs)
        if not len(pairs):
            continue
        # Where a lock or a flag would do but for its scope, that is the cause.
        narrow = order.tested
        if narrow.any():
            narrow = narrow & ordered_with_fences(context, race.allocation, pairs, Scope.WORK_ITEM)
        if narrow.any() and order.possible.all():
            yield _of_narrow_scope(
                context, race.allocation, pairs.take(narrow), WhyUnordered.NARROW_FENCE
            )
        else:
            yield _finding(context, race.allocation, pairs, order)
    for detail, allocation, pairs in narrow_races(whole):
        if len(pairs := pairs.take(~ordered_by_locks(detail, allocation, pairs))):
            yield _of_narrow_scope(detail, allocation, pairs, WhyUnordered.NARROW_ATOMIC)


def _of_narrow_scope(
    context: KernelContext, allocation: int, pairs: Pairs, why: WhyUnordered
) -> Finding:
    needed = scope_between(context, pairs)
    scope, dispatch = Scope(int(needed.max())), context.dispatch
    pairs = pairs.take(needed == scope)
    runs, fence = counters_of(context.whole).runs, context.fence_for(allocation)
    ran = [each for each in spirv_facts(dispatch).synchronisers if runs[each.code]]
    ordering = [
        each
        for each in ran
        if each.orders & (MemoryOrder.ACQUIRE | MemoryOrder.RELEASE) and each.spaces & fence
    ]
    wide = [each.orders for each in ordering if each.scope >= scope]
    blamed = ordering
    if why == WhyUnordered.NARROW_ATOMIC:
        codes = dispatch.batches.code[batch_of(dispatch, np.append(pairs.earlier, pairs.later))]
        blamed = [each for each in ran if each.code in codes]
    lines = dict.fromkeys(dispatch.code.line_of(each.code) for each in blamed if each.scope < scope)
    # Other work-items could pass the order on, if any both releases and acquires widely enough.
    doubt = np.full(len(pairs), all(any(each & order for each in wide) for order in MemoryOrder))
    found = _finding(context, allocation, pairs, AtomicOrder(doubt, np.zeros_like(doubt)))
    assert isinstance(found.evidence, DataRace)
    too_narrow = TooNarrow(lines=tuple(lines), needs_device=scope == Scope.DEVICE)
    found.evidence = replace(
        found.evidence, why=why, barrier=None, pattern=None, too_narrow=too_narrow
    )
    return found


def _finding(context: KernelContext, allocation: int, pairs: Pairs, order: AtomicOrder) -> Finding:
    # The pair to show is the first of those that are surest to do harm.
    doubt = 2 * (order.possible.astype(np.int64) + order.tested) + pairs.same_value
    surest = np.flatnonzero(doubt == doubt.min())
    row = surest[pairs.later[surest].argmin()]
    first, second = (
        _access_at(context, int(pairs.earlier[row])),
        _access_at(context, int(pairs.later[row])),
    )
    atomics = Atomics.BETWEEN if order.possible[row] else Atomics.NONE
    why, barrier = _why_unordered(context, allocation, first, second)
    has_pattern, geometry = why == WhyUnordered.NO_BARRIER, context.geometry
    evidence = DataRace(
        race="write-write" if first.writes and second.writes else "read-write",
        first=_as_evidence(context, first),
        second=_as_evidence(context, second),
        other_step=context.trace_step(first.step),
        accesses=max(len(distinct(pairs.later)), _screened(context, allocation, first, second)),
        same_value=bool(pairs.same_value.all()),
        crosses_groups=_crosses(context, pairs, geometry.lanes_per_group),
        within_subgroups=geometry.subgroups_per_group > 1
        and not _crosses(context, pairs, geometry.width),
        atomics=Atomics.TESTED if order.tested[row] else atomics,
        why=why,
        barrier=barrier,
        pattern=_pattern(context, allocation, first, second) if has_pattern else None,
        seeds_exchange=seeds_exchange(context, pairs),
    )
    is_note = order.tested[row] or evidence.seeds_exchange
    caveats: list[Caveat] = [AtomicsMayOrder()] if order.possible[row] else []
    if evidence.seeds_exchange:
        caveats = [MayBeFirstGuess()]
    if context.is_local(allocation) or context.has_barriers:
        caveats += context.group_size_caveats()
    if first.subgroup == second.subgroup and context.has_calls_apart:
        caveats.append(MayMeetElsewhere())
    if not context.sees_every_access:
        caveats.append(CountedAtLeast())
    return context.finding(
        evidence,
        Severity.NOTE if is_note else Severity.ERROR,
        caveats,
        codes=[second.code, first.code],
        step=second.step,
        lanes=[second.lane, first.lane],
        allocation=allocation,
        offset_bytes=int(pairs.offset_bytes[row]),
        count=evidence.accesses,
    )


def _screened(context: KernelContext, allocation: int, first: _Access, second: _Access) -> int:
    """The accesses that a summary counts between these two lines, in work-groups not seen too."""
    if (summary := context.whole.summary) is None or context.sees_every_access:
        return 0
    witnesses, sites = summary.witnesses, summary.sites
    line_ids = context.line_ids[sites.code[np.stack([witnesses.site, witnesses.other_site], 1)]]
    alike = (np.sort(line_ids) == np.sort(context.line_ids[[first.code, second.code]])).all(axis=1)
    alike &= witnesses.may_race & (sites.allocation[witnesses.site] == allocation)
    return count_of(witnesses, alike)


def _access_at(context: KernelContext, row: int) -> _Access:
    dispatch, geometry = context.dispatch, context.geometry
    batch, lane = batch_of(dispatch, np.array(row)), int(dispatch.accesses.lane[row])
    step, code, kind = (
        int(column[batch])
        for column in (dispatch.batches.step, dispatch.batches.code, dispatch.batches.kind)
    )
    group, offset = lane // geometry.lanes_per_group, int(dispatch.accesses.offset[row])
    return _Access(lane, group, lane // geometry.width, step, code, kind, offset)


def _crosses(context: KernelContext, pairs: Pairs, size: int) -> bool:
    """Whether any pair lies in two subgroups or work-groups, which have `size` lanes."""
    lane = context.dispatch.accesses.lane
    return bool((lane[pairs.earlier] // size != lane[pairs.later] // size).any())


def _as_evidence(context: KernelContext, access: _Access) -> RacingAccess:
    return RacingAccess(
        work_item=context.geometry.item(access.lane),
        work_group=access.group,
        subgroup=access.subgroup,
        line=context.dispatch.code.line_of(access.code),
        writes=access.writes,
        is_atomic=access.kind in ATOMICS,
        is_async_copy=access.kind in ASYNC,
    )


def _why_unordered(
    context: KernelContext, allocation: int, first: _Access, second: _Access
) -> tuple[WhyUnordered, WeakBarrier | None]:
    if first.group != second.group:
        return WhyUnordered.DIFFERENT_GROUPS, None
    if first.kind in ASYNC:
        return WhyUnordered.COPY_IN_FLIGHT, None
    if (row := _barrier_between(context, first, second)) is None:
        is_copy = second.kind in ASYNC
        return WhyUnordered.COPY_AFTER_ACCESS if is_copy else WhyUnordered.NO_BARRIER, None

    barriers = context.dispatch.barriers
    fence = Fence(int(barriers.fence[row]))
    spaces = tuple(space for flag, space in _SPACES.items() if fence & flag)
    barrier = WeakBarrier(line=context.dispatch.code.line_of(barriers.code[row]), spaces=spaces)
    if barriers.subgroup[row] != NONE and first.subgroup != second.subgroup:
        return WhyUnordered.SUBGROUP_BARRIER, barrier
    if barriers.lanes[row] != NONE:
        return WhyUnordered.PARTIAL_BARRIER, barrier
    if not fence & context.fence_for(allocation):
        return WhyUnordered.OTHER_FENCE, barrier
    return WhyUnordered.NARROW_SCOPE, barrier


def _barrier_between(context: KernelContext, first: _Access, second: _Access) -> int | None:
    """A row of `Dispatch.barriers` that lies between the two; a whole work-group's, if any is."""
    dispatch, barriers = context.dispatch, context.dispatch.barriers
    real = (barriers.group == first.group) & (dispatch.code.kind[barriers.code] == CodeKind.BARRIER)
    # Subgroups pass their barriers at different times, so compare how many each had passed.
    passed = [
        np.flatnonzero(
            real & np.isin(barriers.subgroup, (NONE, each.subgroup)) & (barriers.step < each.step)
        )
        for each in (first, second)
    ]
    fewer, more = sorted(passed, key=len)
    between = more[len(fewer) :]
    return int(between[(barriers.subgroup[between] == NONE).argmax()]) if len(between) else None


def _pattern(
    context: KernelContext, allocation: int, first: _Access, second: _Access
) -> RacePattern:
    if first.code == second.code and first.writes and second.writes:
        return RacePattern.ONE_STORE
    listed = context.dispatch.code.listing_line
    same_line = context.line_ids[first.code] == context.line_ids[second.code]
    comes_round = listed[second.code] < listed[first.code]  # by a loop, or a second call
    if (same_line or not comes_round) and _is_a_pass_ahead(context, first, second):
        return RacePattern.LATER_PASS
    if not same_line:
        return RacePattern.COMES_ROUND if comes_round else RacePattern.IN_SEQUENCE
    both_store = all(_stores_there(context, allocation, each) for each in (first, second))
    return RacePattern.SHARED_UPDATE if both_store else RacePattern.ONE_LINE


def _stores_there(context: KernelContext, allocation: int, access: _Access) -> bool:
    """Whether the work-item of an access stores to that element, on that line."""
    batches, accesses = context.dispatch.batches, context.dispatch.accesses
    rows = is_write(batches.kind) & (batches.allocation == allocation)
    rows &= context.line_ids[batches.code] == context.line_ids[access.code]
    stores = spans(batches.first[rows], batches.count[rows])
    return access.offset_bytes in accesses.offset[stores[accesses.lane[stores] == access.lane]]


def _is_a_pass_ahead(context: KernelContext, first: _Access, second: _Access) -> bool:
    """Whether both lie in one loop, and the second belongs to a later pass than the first."""
    firsts_passes = _earlier_steps(context, first.code, first)
    seconds_passes = _earlier_steps(context, second.code, second)
    if len(seconds_passes) <= len(firsts_passes):
        return False
    return bool((_earlier_steps(context, first.code, second) > seconds_passes[-1]).any())


def _earlier_steps(context: KernelContext, code: int, access: _Access) -> Ints:
    """The steps before an access at which its work-item ran `code`, which accesses memory."""
    batches = context.dispatch.batches
    rows = (batches.code == code) & (batches.step < access.step)
    lanes = context.dispatch.accesses.lane[spans(batches.first[rows], batches.count[rows])]
    steps: Ints = np.repeat(batches.step[rows], batches.count[rows])[lanes == access.lane]
    return steps
