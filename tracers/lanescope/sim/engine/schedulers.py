"""Which ready lanes run next, and at what tick.

Every scheduler gives a subgroup its earliest segment, with all its lanes that are there. So a
subgroup's masks are the same under all of them.
"""

from array import array
from collections import deque
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import DeviceModel
from lanescope.sim.engine.program import Segment
from lanescope.sim.engine.recorder import StepLog
from lanescope.sim.engine.residents import LaneSet, Residents
from lanescope.trace.lanes import Runs, Space

Work = tuple[int, LaneSet]
"""A segment's index, and lanes that are about to run it."""

_NEVER = 1 << 62
_NOWHERE = np.iinfo(np.int32).max


class Scheduler(Protocol):
    earliest: int
    """The lanes last taken may go straight on to any segment before this one."""

    def add(self, segment: int, lanes: LaneSet) -> None:
        """These lanes can run a segment once the one that has just run is over."""

    def take(self) -> Work | None: ...

    def ran(self, segment: int, lanes: LaneSet) -> None:
        """Called before lanes that were taken run a segment that has steps."""

    def timed(self, runs: Runs, log: StepLog) -> Runs:
        """The runs with their ticks."""


def _latencies(segments: Sequence[Segment], device: DeviceModel) -> list[int]:
    ticks = {None: 0, Space.LOCAL: device.local_latency_ticks}
    return [ticks.get(segment.loads_from, device.global_latency_ticks) for segment in segments]


class Lockstep:
    """Takes every resident lane that is at the earliest segment."""

    def __init__(self, segments: Sequence[Segment], residents: Residents, device: DeviceModel):
        self._residents = residents
        self._latencies = _latencies(segments, device)
        self._pending: dict[int, list[LaneSet]] = {}
        self.earliest = _NEVER

    def add(self, segment: int, lanes: LaneSet) -> None:
        self._pending.setdefault(segment, []).append(lanes)

    def take(self) -> Work | None:
        if not self._pending:
            return None
        segment = min(self._pending)
        lanes = self._residents.merge(self._pending.pop(segment))
        self.earliest = min(self._pending, default=_NEVER)
        return segment, lanes

    def ran(self, segment: int, lanes: LaneSet) -> None:
        """Ticks follow from the record."""

    def timed(self, runs: Runs, log: StepLog) -> Runs:
        """A run takes as long as its busiest unit, or if that is longer, as one of its loads."""
        issuing = log.busiest().astype(np.int64)[runs.lane_set]
        issuing *= runs.length
        ticks = log.for_each_run(self._latencies)
        ticks += runs.length
        np.maximum(ticks, issuing, out=ticks)
        ready = np.cumsum(ticks)
        return runs.replace(tick=np.subtract(ready, ticks, out=ticks), ready_tick=ready)


class Interleaving:
    """Each unit issues one ready subgroup at a time, an instruction a tick. Loads stall it."""

    earliest = -1

    def __init__(
        self,
        segments: Sequence[Segment],
        residents: Residents,
        device: DeviceModel,
        policy: str,
        seed: int,
    ) -> None:
        geometry = residents.geometry
        self._residents = residents
        self._width = geometry.width
        self._lengths = [segment.length for segment in segments]
        self._latencies = _latencies(segments, device)
        self._policy = policy
        self._random = np.random.default_rng(seed % (1 << 64))
        self._tick = 0
        self._end = 0  # of the run that was last issued
        self._issued: deque[Work] = deque()
        self._ticks = array("q")  # pairs: a run's first tick, and when its lanes are ready

        # Subgroups, laid out with a row for each unit. Those that pad the rows are never ready.
        slots = len(residents.group_in)
        units = min(device.units, slots)
        rounds, each = -(-slots // units), geometry.subgroups_per_group
        count = rounds * units * each
        grid = np.arange(count).reshape(rounds, units, each)
        self._on_unit = grid.transpose(1, 0, 2).reshape(units, -1)
        self._unit_of = np.arange(count) // each % units
        self._segment_at = np.full((count, self._width), _NOWHERE, np.int32)
        self._stalled_until = np.zeros(count, np.int64)
        self._ready_at = np.full(count, _NEVER)  # never, for one that has nothing to run
        self._last_issued = np.full(count, -1)
        self._busy_until = np.zeros(units, np.int64)

    def add(self, segment: int, lanes: LaneSet) -> None:
        self._segment_at.reshape(-1)[lanes.places] = segment
        subgroups = lanes.places // self._width
        self._ready_at[subgroups] = np.maximum(self._stalled_until[subgroups], self._end)

    def take(self) -> Work | None:
        if not self._issued:
            self._issue()
        self._end = self._tick
        return self._issued.popleft() if self._issued else None

    def ran(self, segment: int, lanes: LaneSet) -> None:
        subgroups = lanes.places // self._width
        self._end = self._tick + self._lengths[segment]
        ready = self._end + self._latencies[segment]
        self._busy_until[self._unit_of[subgroups]] = self._end
        self._stalled_until[subgroups] = ready
        self._ready_at[subgroups] = np.maximum(self._ready_at[subgroups], ready)
        self._last_issued[subgroups] = self._tick
        self._ticks.extend((self._tick, ready))

    def timed(self, runs: Runs, log: StepLog) -> Runs:
        tick, ready = np.frombuffer(self._ticks, np.int64).reshape(-1, 2)[: len(runs)].T
        return runs.replace(tick=tick.copy(), ready_tick=ready.copy())

    def _issue(self) -> None:
        """Goes on to the next tick at which any unit can issue, and lets each choose."""
        ready_at = self._ready_at[self._on_unit]
        can_issue = np.maximum(ready_at.min(axis=1), self._busy_until)
        if (tick := int(can_issue.min())) >= _NEVER:
            return
        self._tick = max(self._tick, tick)
        units = np.flatnonzero(can_issue <= self._tick)
        candidates = self._on_unit[units]
        rank = np.where(ready_at[units] <= self._tick, self._rank(candidates), _NEVER)
        chosen = np.sort(candidates[np.arange(len(units)), rank.argmin(axis=1)])

        segments = self._segment_at[chosen]
        earliest = segments.min(axis=1)
        for segment in sorted(set(earliest.tolist())):
            rows, bits = np.nonzero((segments == segment) & (earliest == segment)[:, None])
            places = chosen[rows] * self._width + bits
            self._segment_at.reshape(-1)[places] = _NOWHERE
            self._issued.append((segment, self._residents.lane_set(places)))
        self._ready_at[chosen[self._segment_at[chosen].min(axis=1) == _NOWHERE]] = _NEVER

    def _rank(self, subgroups: NDArray[np.intp]) -> NDArray[np.int64]:
        """Of a unit's ready subgroups, the one with the lowest rank is chosen."""
        if self._policy == "round-robin":
            return self._last_issued[subgroups]
        if self._policy == "oldest-first":
            first_lanes = self._residents.lane_at.take(subgroups * self._width, mode="clip")
            return first_lanes.astype(np.int64)
        return self._random.integers(1 << 30, size=subgroups.shape)
