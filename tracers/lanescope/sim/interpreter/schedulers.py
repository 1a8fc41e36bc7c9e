"""Which ready lanes run next, and at what tick.

Every scheduler gives a subgroup its earliest segment, with all its lanes that are there. So a
subgroup's masks are the same under all of them.
"""

import random
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import DeviceModel
from lanescope.devices.ticks import Form, held_in, held_ticks
from lanescope.sim.interpreter.column_log import ColumnLog
from lanescope.sim.interpreter.program import Exit, Opcode, Program, Segment
from lanescope.sim.interpreter.recorder import Batch, StepLog
from lanescope.sim.interpreter.residents import LaneSet, Residents
from lanescope.trace.arrays import Bools, changes, distinct
from lanescope.trace.lanes import Allocation, Dispatch, Fence, Runs, Space, mask_bits

Work = tuple[int, LaneSet]
"""A segment's index, and lanes that are about to run it."""

NEVER = 1 << 62
"""Later than any tick, and than any segment."""


class Order(Protocol):
    earliest: int
    """The lanes last taken may go straight on to any segment before this one."""

    def add(self, segment: int, lanes: LaneSet) -> None:
        """These lanes can run a segment once the one that has just run is over."""

    def take(self) -> Work | None: ...

    def ran(self, segment: int, lanes: LaneSet) -> None:
        """Called before lanes that were taken, and are now recorded, run a segment."""


class Scheduler(Order, Protocol):
    def timed(self, record: Dispatch, log: StepLog) -> Runs:
        """The record's runs with their ticks."""


def fences(program: Program) -> Bools:
    """For each row of the code, whether it is a barrier that fences global memory."""
    found = np.zeros(len(program.code), np.bool_)
    for segment in program.segments:
        for op in segment.ops:
            if op.opcode is Opcode.SUBGROUP_BARRIER and op.detail[0] & Fence.GLOBAL:
                found[op.code] = True
        if segment.exit is Exit.BARRIER and segment.fence & Fence.GLOBAL:
            found[segment.last_code] = True
    return found


def wait_ticks(program: Program, device: DeviceModel) -> NDArray[np.int64]:
    """For each row of the code, how long its subgroup then waits for memory."""
    ticks = fences(program) * np.int64(device.fence_ticks)
    for row, space in program.loads.items():
        is_local = space is Space.LOCAL
        ticks[row] = device.local_latency_ticks if is_local else device.global_latency_ticks
    return ticks


def _latencies(segments: Sequence[Segment], waits: NDArray[np.int64]) -> list[int]:
    """For how long a subgroup waits in each segment. A load is issued once the last is back."""
    before = [0, *accumulate(waits.tolist())]
    return [before[each.code + each.length] - before[each.code] for each in segments]


def _last_alone(runs: Runs, waits: NDArray[np.int64]) -> int:
    """The ticks that one subgroup takes for the last run, which a stop may have cut short."""
    code, length = int(runs.code[-1]), int(runs.length[-1])
    return length + int(waits[code : code + length].sum())


class Earliest:
    """Takes every resident lane that is at the earliest segment."""

    def __init__(self, residents: Residents) -> None:
        self._residents = residents
        self._pending: dict[int, list[LaneSet]] = {}
        self.earliest = NEVER

    def add(self, segment: int, lanes: LaneSet) -> None:
        self._pending.setdefault(segment, []).append(lanes)

    def take(self) -> Work | None:
        if not self._pending:
            return None
        segment = min(self._pending)
        lanes = self._residents.merge(self._pending.pop(segment))
        self.earliest = min(self._pending, default=NEVER)
        return segment, lanes

    def ran(self, segment: int, lanes: LaneSet) -> None:
        """It keeps no time."""


class Lockstep(Earliest):
    def __init__(
        self,
        segments: Sequence[Segment],
        waits: NDArray[np.int64],
        residents: Residents,
        device: DeviceModel,
    ) -> None:
        super().__init__(residents)
        self._waits, self._latencies = waits, _latencies(segments, waits)
        self._units = min(device.units, len(residents.group_in))
        # A spread is how many of a set's subgroups are on each unit. Many sets have the same.
        self._spreads: dict[bytes, int] = {}  # to its number
        self._spread_of: list[int] = []  # each recorded set

    def ran(self, segment: int, lanes: LaneSet) -> None:
        """Ticks follow from the record, and from how each set of lanes is spread."""
        if lanes.row == len(self._spread_of):
            slots = lanes.masks[0] // self._residents.geometry.subgroups_per_group
            units = slots - slots // self._units * self._units  # `%` is five times slower
            spread = np.bincount(units, minlength=self._units).astype(np.int32).tobytes()
            self._spread_of.append(self._spreads.setdefault(spread, len(self._spreads)))

    def timed(self, record: Dispatch, log: StepLog) -> Runs:
        """Each unit keeps its own time, and a run ends at the latest of their times so far.

        A run takes a unit a tick for each instruction of each subgroup that it has there, or if
        that is longer, as long as one subgroup takes with all its loads; and then the ticks for
        which requests hold it. So a run on units that are behind the others may add no ticks.
        """
        runs, held, residency = record.runs, held_in(record), record.residency
        held_unit = residency.unit[residency.group.searchsorted(held.group)]
        held_run = runs.steps_before.searchsorted(held.step) - 1
        spreads = np.frombuffer(b"".join(self._spreads), np.int32).reshape(-1, self._units)
        spread_of_run = np.array(self._spread_of, np.int32)[runs.lane_set]
        alone = log.for_each_run(self._latencies) + runs.length
        if len(runs):
            alone[-1] = _last_alone(runs, self._waits)
        ready = np.zeros(len(runs), np.int64)
        unlike = {each.tobytes(): unit for unit, each in enumerate(spreads.T)}
        for unit in {*unlike.values(), *distinct(held_unit).tolist()}:
            subgroups, own = spreads[spread_of_run, unit], held_unit == unit
            ticks = np.multiply(subgroups, runs.length, dtype=np.int64)
            np.maximum(ticks, alone, out=ticks, where=subgroups > 0)
            np.add.at(ticks, held_run[own], held.ticks[own])
            np.maximum(ready, np.cumsum(ticks, out=ticks), out=ready)
        return runs.replace(tick=np.append(0, ready)[:-1], ready_tick=ready)


class Interleaving:
    """Each unit issues a segment of one ready subgroup, an instruction a tick. Loads stall it.

    Subgroups are numbered by physical lane. Those that issue at one cycle and segment run together.
    """

    earliest = -1  # Lanes never go straight on: each segment is issued.

    def __init__(
        self,
        segments: Sequence[Segment],
        waits: NDArray[np.int64],
        residents: Residents,
        device: DeviceModel,
        policy: str,
        seed: int,
    ) -> None:
        geometry = residents.geometry
        self._residents = residents
        self._lengths = [segment.length for segment in segments]
        self._waits, self._latencies = waits, _latencies(segments, waits)
        self._device, self._policy = device, policy
        self._random = random.Random(seed)
        self._tick = 0
        self._end = 0  # of the run that was last issued
        self._issued: deque[Work] = deque()
        self._ticks = ColumnLog(np.int64)  # pairs: a run's first tick, and when it is ready again
        # A set that comes round again is the same object, and so is recorded only once.
        self._lanes_of = lru_cache(4096)(self._make_lanes)

        count = residents.size // geometry.width
        self._unit_of = [n // geometry.subgroups_per_group % device.units for n in range(count)]
        self._masks: list[dict[int, int]] = [{} for _ in range(count)]  # by segment
        self._ready_at = [0] * count
        self._last_issued = [-1] * count

        units = range(min(device.units, len(residents.group_in)))
        self._runnable: list[set[int]] = [set() for _ in units]  # the subgroups with any mask
        self._busy_until = [0 for _ in units]
        self._issues_at = [NEVER for _ in units]
        self._changed: set[int] = set()  # units whose `_issues_at` is out of date

    def add(self, segment: int, lanes: LaneSet) -> None:
        subgroups, masks = lanes.masks
        for subgroup, mask in zip(subgroups.tolist(), masks.tolist(), strict=True):
            pending, unit = self._masks[subgroup], self._unit_of[subgroup]
            pending[segment] = pending.get(segment, 0) | mask
            self._ready_at[subgroup] = max(self._ready_at[subgroup], self._end)
            self._runnable[unit].add(subgroup)
            self._changed.add(unit)

    def take(self) -> Work | None:
        if not self._issued:
            self._issue()
        self._end = self._tick
        return self._issued.popleft() if self._issued else None

    def ran(self, segment: int, lanes: LaneSet) -> None:
        self._running = segment, lanes
        if not self._lengths[segment]:
            return
        self._end = self._tick + self._lengths[segment]
        ready = self._end + self._latencies[segment]
        for subgroup in lanes.masks[0].tolist():
            self._busy_until[self._unit_of[subgroup]] = self._end
            self._ready_at[subgroup] = ready
            self._last_issued[subgroup] = self._tick
        self._ticks.pending += (self._tick, ready)

    def hold(self, allocations: list[Allocation], batch: Batch) -> None:
        """Takes some accesses of the run that is under way."""
        if not self._lengths[self._running[0]]:
            return
        width, physical = self._residents.geometry.width, self._running[1].masks[0]
        numbers = (self._residents.lane_at[::width][physical] // width).tolist()
        subgroup_of = dict(zip(numbers, physical.tolist(), strict=True))
        form = Form(allocations[batch.allocation].space, batch.kind, batch.size_bytes)
        starts = changes(subgroups := batch.lanes // width)
        held = held_ticks(self._device, form, np.cumsum(starts) - 1, batch.offsets)
        for number, ticks in zip(subgroups[starts].tolist(), held.tolist(), strict=True):
            if ticks:
                subgroup = subgroup_of[number]
                self._busy_until[self._unit_of[subgroup]] += ticks
                self._ready_at[subgroup] += ticks
                self._ticks.pending[-1] = max(self._ticks.pending[-1], self._ready_at[subgroup])

    def timed(self, record: Dispatch, log: StepLog) -> Runs:
        runs = record.runs
        tick, ready = self._ticks.column().reshape(-1, 2)[: len(runs)].T.copy()
        if len(runs) and record.stop_reason:
            ready[-1] = tick[-1] + _last_alone(runs, self._waits)
        return runs.replace(tick=tick, ready_tick=ready)

    def _issue(self) -> None:
        """Goes on to the next tick at which any unit can issue, and lets each choose."""
        for unit in self._changed:
            ready = min(map(self._ready_at.__getitem__, self._runnable[unit]), default=NEVER)
            self._issues_at[unit] = max(ready, self._busy_until[unit])
        self._changed.clear()
        if (tick := min(self._issues_at)) == NEVER:
            return
        self._tick = tick = max(self._tick, tick)
        chosen: dict[int, list[tuple[int, int]]] = {}
        for unit in [unit for unit, at in enumerate(self._issues_at) if at <= tick]:
            subgroup = self._choose(
                sorted(n for n in self._runnable[unit] if self._ready_at[n] <= tick)
            )
            pending = self._masks[subgroup]
            segment = min(pending)
            chosen.setdefault(segment, []).append((subgroup, pending.pop(segment)))
            if not pending:
                self._runnable[unit].remove(subgroup)
            self._changed.add(unit)
        for segment, masks in sorted(chosen.items()):
            lanes = self._lanes_of(self._residents.admissions, tuple(sorted(masks)))
            self._issued.append((segment, lanes))

    def _choose(self, ready: list[int]) -> int:
        if self._policy == "round-robin":
            return min(ready, key=self._last_issued.__getitem__)
        if self._policy == "oldest-first":
            first_lanes = self._residents.lane_at[:: self._residents.geometry.width]
            return min(ready, key=first_lanes.item)
        return ready[int(self._random.random() * len(ready))]

    def _make_lanes(self, _admissions: int, masks: tuple[tuple[int, int], ...]) -> LaneSet:
        """From subgroups and their masks. `_admissions` only makes the cache forget old sets."""
        width = self._residents.geometry.width
        subgroups, bits = np.array(masks, np.uint64).T
        rows, within = mask_bits(bits, width).nonzero()
        return self._residents.lane_set(subgroups.astype(np.intp)[rows] * width + within)
