"""Whether atomics order two accesses that no barrier orders.

A lock or a flag plainly does, if it has the fences that it needs (`ordered_by_locks`):

    the first work-item:   access, release fence, atomic write to X
    the second, later:     atomic read of X, acquire fence, access

An atomic with a memory order is its own fence. A counter is no lock: who comes first to it is
chance, so another schedule may leave the two accesses unordered.

Short of that, atomics may order the two (`atomic_order`) if, after the first access, its subgroup
writes with an atomic, and then the second's subgroup reads with one and uses the result. Another
subgroup of the work-group may do either for it, if a barrier lies between. Whether that orders them
depends on what the program makes of the result, so such a race is never called proven.
"""

from dataclasses import dataclass

import numpy as np

from lanescope.devices.traffic import requests_of
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.races import Pairs
from lanescope.diagnose.kernel.spirv_facts import MemoryOrder, spirv_facts
from lanescope.trace.arrays import Bools, Ints, distinct, divided, is_any
from lanescope.trace.derived import derived
from lanescope.trace.events import Events
from lanescope.trace.joins import distinct_rows, follow, latest
from lanescope.trace.lanes import AccessKind, CodeKind, Dispatch, Fence, Scope, mask_bits
from lanescope.trace.record import ATOMICS, READS, among, batch_of, is_write
from lanescope.trace.table import NONE, spans


@dataclass(frozen=True, eq=False)
class AtomicOrder:
    """A value for each pair."""

    possible: Bools
    tested: Bools  # possible, and the kernel branches after the read, as when it waits for a lock


def atomic_order(context: KernelContext, pairs: Pairs) -> AtomicOrder:
    dispatch, batches = context.dispatch, context.dispatch.batches
    if (signals := _signals(context)) is None:
        return AtomicOrder(*np.zeros((2, len(pairs)), np.bool_))
    first, second = batch_of(dispatch, pairs.earlier), batch_of(dispatch, pairs.later)
    first_group, second_group = _groups(context, pairs.earlier), _groups(context, pairs.later)
    released = signals.released(pairs.earlier, batches.step[first])
    possible = released <= signals.acquired(pairs.later, batches.step[second])

    runs = dispatch.runs
    ends_in_branch = dispatch.code.kind[runs.code + runs.length - 1] == CodeKind.BRANCH
    branches = (runs.steps_before + runs.length)[ends_in_branch]
    tested = branches.searchsorted(batches.step[second]) > branches.searchsorted(released)
    tested |= not len(runs)  # A watch does not show the branches.

    # The two accesses may be to the lock itself, one of them a plain store or a volatile load.
    on_the_lock = signals.signals(first, first_group) & signals.signals(second, second_group)
    on_the_lock &= signals.atomic[first] | signals.atomic[second]
    return AtomicOrder(possible | on_the_lock, (possible & tested) | on_the_lock)


class _Signals:
    """When work-groups may have acquired, and when they may have released."""

    def __init__(self, context: KernelContext, atomic: Bools) -> None:
        dispatch, batches = context.dispatch, context.dispatch.batches
        self._context, self._batches, self.atomic = context, batches, atomic
        # Older code polls a flag with a volatile load.
        polls = dispatch.code.volatile[batches.code]
        polls &= is_any(batches.allocation, batches.allocation[atomic])
        polls = (polls | atomic) & among(batches.kind, READS)
        used = used_results(dispatch, distinct(batches.code[polls]))
        self._polls = polls & is_any(batches.code, used)
        self._polled = is_any(batches.allocation, batches.allocation[self._polls])

        requests = requests_of(dispatch)
        requests = requests.take(self._polled[requests.batch])
        batch, group = requests.batch, _groups(context, requests.first)

        def events(rows: Bools) -> tuple[Events, Events]:
            owners = group[rows], _subgroups(context, requests.first[rows])
            a, b = (Events(n, batches.step[batch[rows]], dispatch.step_count) for n in owners)
            return a, b

        self._acquires, self._own_acquires = events(self._polls[batch])
        releases = self.signals(batch, group) & is_write(batches.kind[batch])
        self._releases, self._own_releases = events(releases)
        met = dispatch.barriers.take(dispatch.barriers.subgroup == NONE)
        self._barriers = Events(met.group.astype(np.int64), met.step, dispatch.step_count)

    def released(self, accesses: Ints, step: Ints) -> Ints:
        """The first step at which another may learn that these were made."""
        group, subgroup = _groups(self._context, accesses), _subgroups(self._context, accesses)
        end = self._context.dispatch.step_count + 1
        met = self._barriers.first_step_from(group, step) if self._shows_barriers else step
        found: Ints = np.minimum(
            self._own_releases.first_step_from(subgroup, step),
            self._releases.first_step_from(group, np.minimum(met, end)),
        )
        return found

    def acquired(self, accesses: Ints, step: Ints) -> Ints:
        """The last step at which what another had signalled may have come before these."""
        group, subgroup = _groups(self._context, accesses), _subgroups(self._context, accesses)
        met = self._barriers.last_step_before(group, step) if self._shows_barriers else step
        found: Ints = np.maximum(
            self._own_acquires.last_step_before(subgroup, step),
            self._acquires.last_step_before(group, met),
        )
        return found

    @property
    def _shows_barriers(self) -> bool:
        return len(self._context.dispatch.runs) > 0  # A watch does not.

    def signals(self, batch: Ints, group: Ints) -> Bools:
        """Whether these accesses work a lock or a flag. A plain store may open a lock."""
        opens = self._acquires.last_step_before(group, self._batches.step[batch]) > 0
        opens &= is_write(self._batches.kind[batch])
        found: Bools = self._polled[batch] & (self.atomic[batch] | self._polls[batch] | opens)
        return found


@derived()
def _signals(context: KernelContext) -> _Signals | None:
    atomic = among(context.dispatch.batches.kind, ATOMICS)
    return _Signals(context, atomic) if atomic.any() else None


def _groups(context: KernelContext, accesses: Ints) -> Ints:
    lanes = context.dispatch.accesses.lane[accesses].astype(np.int64)
    return divided(lanes, context.geometry.lanes_per_group)


def _subgroups(context: KernelContext, accesses: Ints) -> Ints:
    return divided(
        context.dispatch.accesses.lane[accesses].astype(np.int64), context.geometry.width
    )


def used_results(dispatch: Dispatch, codes: Ints) -> list[int]:
    """These rows of code, less those whose result goes unused, as a counter's often does."""
    if not len(codes):  # which saves reading the module
        return []
    unused = spirv_facts(dispatch).unused_results
    return [code for code in codes.tolist() if code not in unused]


def seeds_exchange(context: KernelContext, pairs: Pairs) -> bool:
    """Whether each pair is an atomic and a plain read that a compare-exchange there follows."""
    dispatch, batches = context.dispatch, context.dispatch.batches
    both = np.stack([pairs.earlier, pairs.later])
    batch = batch_of(dispatch, both.ravel())
    kind = batches.kind[batch].reshape(both.shape)
    is_read = kind == AccessKind.READ
    if not (is_read.any(axis=0) & np.isin(kind, ATOMICS).any(axis=0)).all():
        return False
    codes = [each.code for each in spirv_facts(dispatch).synchronisers if each.compares]
    own = np.isin(batches.code, codes) & (batches.allocation == batches.allocation[batch[0]])
    exchanges, reads = spans(batches.first[own], batches.count[own]), both[is_read]
    rows, accesses = np.append(exchanges, reads), dispatch.accesses
    place = distinct_rows(accesses.lane[rows], accesses.offset[rows])[1]
    last = np.full(len(rows), NONE)
    last[place[: len(exchanges)]] = exchanges
    return bool((last[place[len(exchanges) :]] > reads).all())


def scope_between(context: KernelContext, pairs: Pairs) -> Ints:
    """For each pair, the narrowest `Scope` that takes in both work-items."""
    lane, geometry = context.dispatch.accesses.lane, context.geometry
    scope = np.full(len(pairs), int(Scope.SUBGROUP))
    for size in (geometry.width, geometry.lanes_per_group):
        scope += lane[pairs.earlier] // size != lane[pairs.later] // size
    return scope


def ordered_by_locks(context: KernelContext, allocation: int, pairs: Pairs) -> Bools:
    """Ask this only of a dispatch that has atomics."""
    needed, ordered = scope_between(context, pairs), np.zeros(len(pairs), np.bool_)
    for scope in map(Scope, distinct(needed).tolist()):
        own = needed == scope
        ordered[own] = ordered_with_fences(context, allocation, pairs.take(own), scope)
    return ordered


def ordered_with_fences(
    context: KernelContext, allocation: int, pairs: Pairs, scope: Scope
) -> Bools:
    """By a lock or a flag whose fences have at least this scope."""
    dispatch, fence = context.dispatch, context.fence_for(allocation)
    batches, accesses = dispatch.batches, dispatch.accesses
    # Every atomic access, in the order executed. `release` and `acquire` index these.
    rows = np.flatnonzero(among(batches.kind, ATOMICS))
    atomic = spans(batches.first[rows], batches.count[rows])
    batch = np.repeat(rows, batches.count[rows])
    lane, step = accesses.lane[atomic].astype(np.int64), batches.step[batch]

    first_lane, first_step = _lanes_and_steps(dispatch, pairs.earlier)
    fenced = _fences(dispatch, fence, MemoryOrder.RELEASE, scope).first_step_from(
        first_lane, first_step
    )
    writes = np.flatnonzero(is_write(batches.kind[batch]))
    release = follow(latest(lane[writes], -step[writes], first_lane, -fenced), writes)

    second_lane, second_step = _lanes_and_steps(dispatch, pairs.later)
    fenced = _fences(dispatch, fence, MemoryOrder.ACQUIRE, scope).last_step_before(
        second_lane, second_step
    )
    counters = [each.code for each in spirv_facts(dispatch).synchronisers if each.counts]
    counts = np.isin(batches.code[batch], counters)
    reads = np.flatnonzero(among(batches.kind[batch], READS) & ~counts)
    acquire = follow(latest(lane[reads], step[reads], second_lane, fenced), reads)

    lock = batches.allocation[batch].astype(np.int64) << 32 | accesses.offset[atomic]
    ordered: Bools = (release != NONE) & (release < acquire) & (lock[release] == lock[acquire])
    # Each work-group has its own copy of a lock in local memory.
    is_local = np.array([context.is_local(row) for row in range(len(dispatch.allocations))])
    per_group = dispatch.geometry.lanes_per_group
    same_group = first_lane // per_group == second_lane // per_group
    ordered &= same_group | ~is_local[batches.allocation[batch[release]]]
    return ordered


def _lanes_and_steps(dispatch: Dispatch, accesses: Ints) -> tuple[Ints, Ints]:
    lanes = dispatch.accesses.lane[accesses].astype(np.int64)
    return lanes, dispatch.batches.step[batch_of(dispatch, accesses)]


@derived()
def _fences(dispatch: Dispatch, fence: Fence, order: MemoryOrder, scope: Scope) -> Events:
    """When each lane ran an instruction that has this memory order, for this space and scope."""
    runs, sets, width = dispatch.runs, dispatch.lane_sets, dispatch.geometry.width
    lanes, steps = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for each in spirv_facts(dispatch).synchronisers:
        if not (each.orders & order and each.spaces & fence and each.scope >= scope):
            continue
        code = each.code
        ran = runs.take((runs.code <= code) & (code < runs.code + runs.length))
        masks = dispatch.masks.take(spans(sets.first[ran.lane_set], sets.count[ran.lane_set]))
        step = np.repeat(ran.steps_before + code - ran.code + 1, sets.count[ran.lane_set])
        row, bit = np.nonzero(mask_bits(masks.mask, width))
        lanes.append(masks.subgroup[row].astype(np.int64) * width + bit)
        steps.append(step[row])
    return Events(np.concatenate(lanes), np.concatenate(steps), dispatch.step_count)
