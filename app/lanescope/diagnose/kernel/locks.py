"""The pairs of accesses that a lock or a flag orders, with the fences that it needs.

    the first work-item:   access, release fence, atomic write to X
    the second, later:     atomic read of X, acquire fence, access

An atomic with a memory order is its own fence. A counter is no lock: who comes first to it is
chance, so another schedule may leave the two accesses unordered.
"""

from typing import NamedTuple

import numpy as np

from lanescope.diagnose.kernel.races import Pairs
from lanescope.diagnose.kernel.subject import Subject
from lanescope.replay.arrays import Bools, Ints
from lanescope.replay.derived import derived
from lanescope.replay.indexes.events import Events
from lanescope.replay.indexes.record import ATOMICS, READS, among, batch_of, is_write
from lanescope.spirv.reader import read_module
from lanescope.trace.errors import InputError
from lanescope.trace.joins import follow, latest
from lanescope.trace.lanes import Dispatch, Fence, mask_bits
from lanescope.trace.table import NONE, spans

# SPIR-V's bits of memory semantics. AcquireRelease and SequentiallyConsistent do both.
_ACQUIRES, _RELEASES = 0x2 | 0x8 | 0x10, 0x4 | 0x8 | 0x10
_SPACES = {Fence.LOCAL: 0x100, Fence.GLOBAL: 0x40 | 0x200}
_DEVICE_SCOPES = (0, 1, 5)  # CrossDevice, Device and QueueFamily
_COUNTING = ("OpAtomicIIncrement", "OpAtomicIDecrement", "OpAtomicIAdd", "OpAtomicISub")


class _Synchroniser(NamedTuple):
    """A fence or an atomic."""

    code: int
    op: str
    semantics: int
    spaces: list[Fence]  # that its semantics reach


def ordered_by_locks(subject: Subject, allocation: int, pairs: Pairs) -> Bools:
    """Ask this only of a dispatch that has atomics."""
    dispatch, fence = subject.dispatch, subject.fence_for(allocation)
    batches, accesses = dispatch.batches, dispatch.accesses
    # Every atomic access, in the order executed. `release` and `acquire` are places among these.
    rows = np.flatnonzero(among(batches.kind, ATOMICS))
    atomic = spans(batches.first[rows], batches.count[rows])
    batch = np.repeat(rows, batches.count[rows])
    lane, step = accesses.lane[atomic].astype(np.int64), batches.step[batch]

    first_lane, first_step = _lanes_and_steps(dispatch, pairs.earlier)
    fenced = _fences(dispatch, fence, _RELEASES).first_step_from(first_lane, first_step)
    writes = np.flatnonzero(is_write(batches.kind[batch]))
    release = follow(latest(lane[writes], -step[writes], first_lane, -fenced), writes)

    second_lane, second_step = _lanes_and_steps(dispatch, pairs.later)
    fenced = _fences(dispatch, fence, _ACQUIRES).last_step_before(second_lane, second_step)
    counters = [each.code for each in _synchronisers(dispatch) if each.op in _COUNTING]
    counts = np.isin(batches.code[batch], counters)
    reads = np.flatnonzero(among(batches.kind[batch], READS) & ~counts)
    acquire = follow(latest(lane[reads], step[reads], second_lane, fenced), reads)

    lock = batches.allocation[batch].astype(np.int64) << 32 | accesses.offset[atomic]
    ordered: Bools = (release != NONE) & (release < acquire) & (lock[release] == lock[acquire])
    # Each work-group has its own copy of a lock in local memory.
    is_local = np.array([subject.is_local(row) for row in range(len(dispatch.allocations))])
    per_group = dispatch.geometry.lanes_per_group
    same_group = first_lane // per_group == second_lane // per_group
    ordered &= same_group | ~is_local[batches.allocation[batch[release]]]
    return ordered


def _lanes_and_steps(dispatch: Dispatch, accesses: Ints) -> tuple[Ints, Ints]:
    lanes = dispatch.accesses.lane[accesses].astype(np.int64)
    return lanes, dispatch.batches.step[batch_of(dispatch, accesses)]


@derived()
def _fences(dispatch: Dispatch, fence: Fence, orders: int) -> Events:
    """When each lane ran an instruction that has one of these memory orders, for this space."""
    runs, sets, width = dispatch.runs, dispatch.lane_sets, dispatch.geometry.width
    lanes, steps = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for code, _, semantics, spaces in _synchronisers(dispatch):
        if not (semantics & orders and fence in spaces):
            continue
        ran = runs.take((runs.code <= code) & (code < runs.code + runs.length))
        masks = dispatch.masks.take(spans(sets.first[ran.lane_set], sets.count[ran.lane_set]))
        step = np.repeat(ran.steps_before + code - ran.code + 1, sets.count[ran.lane_set])
        row, bit = np.nonzero(mask_bits(masks.mask, width))
        lanes.append(masks.subgroup[row].astype(np.int64) * width + bit)
        steps.append(step[row])
    return Events(np.concatenate(lanes), np.concatenate(steps), dispatch.step_count)


@derived()
def _synchronisers(dispatch: Dispatch) -> list[_Synchroniser]:
    try:
        module = read_module(dispatch.module)
    except InputError:  # then no lock is understood, and its races stay as notes
        return []
    by_line = {each.listing_line: each for each in module.instructions}
    found = []
    for code, line in enumerate(dispatch.code.listing_line.tolist()):
        op = by_line[line].op if line in by_line else ""
        if op == "OpMemoryBarrier":  # OpenCL 1.2 cannot choose its scope, so any will do.
            semantics = module.values.get(by_line[line].operands[1], 0)
            spaces = [space for space, bits in _SPACES.items() if semantics & bits]
            found.append(_Synchroniser(code, op, semantics, spaces))
        elif op.startswith("OpAtomic"):
            scope, order = map(module.values.get, by_line[line].operands[1:3])
            spaces = list(_SPACES) if scope in _DEVICE_SCOPES else [Fence.LOCAL]
            found.append(_Synchroniser(code, op, order or 0, spaces))
    return found
