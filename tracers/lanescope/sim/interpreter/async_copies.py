"""A work-group's async copies, and the events that it must wait for.

The bytes move at once. That the copy is unordered until it is waited for is left to the race check.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lanescope.evidence.kernel_faults import ArgumentsDiffer, CopyNotWaitedFor, UnknownEvent
from lanescope.sim.interpreter.faults import Faults
from lanescope.sim.interpreter.memory import Memory
from lanescope.sim.interpreter.regions import Site
from lanescope.sim.interpreter.residents import Indexes, LaneSet, Now, run_starts
from lanescope.sim.operations.operation import Value
from lanescope.trace.lanes import AccessKind, AsyncCopies, FaultKind
from lanescope.trace.table import NONE, spans

_KINDS = (AccessKind.ASYNC_READ, AccessKind.ASYNC_WRITE)
_EVENT = np.dtype(np.uint64)
_MOST_EVENTS = 1024  # a longer list can only be a wild count


@dataclass
class _Copy:
    step: int
    group: int
    code: int
    event: int
    waited_step: int = NONE


class Copier:
    """Its methods run with whole work-groups as the running lanes."""

    def __init__(self, memory: Memory, now: Now, faults: Faults) -> None:
        self._memory = memory
        self._now = now
        self._faults = faults
        self._copies: list[_Copy] = []
        self._pending: dict[int, list[_Copy]] = {}  # by work-group

    def start(self, site: Site, strided_source: bool, operands: Sequence[Value]) -> Value:
        """The operands are the target, the source, the count, the stride and an event to join."""
        lanes = self._now.lanes
        leaders, leader_of = self._leaders()
        target, source, count, stride, given = self._agreed(site.code, operands, is_wait=False)
        events = given.copy()
        for row, group in enumerate(self._groups(leaders)):
            events[row] = given[row] or len(self._copies) + 1
            copy = _Copy(self._now.base + site.code, group, site.code, int(events[row]))
            self._copies.append(copy)
            self._pending.setdefault(group, []).append(copy)

        # One element past the largest allocation is enough to show that a count is too large.
        most = max(region.size for region in self._memory.regions.values()) // site.size + 1
        counts = np.minimum(count.astype(np.uint64), most).astype(np.intp)
        if counts.any():
            owner = np.repeat(np.arange(len(leaders)), counts)
            packed = spans(np.zeros_like(counts), counts).view(np.uint64) * np.uint64(site.size)
            spread = packed * stride[owner]
            self._memory.copy(
                site,
                LaneSet(lanes.residents, lanes.physical[leaders][owner]),
                target[owner] + (packed if strided_source else spread),
                source[owner] + (spread if strided_source else packed),
                _KINDS,
            )
        return lanes.value(events[leader_of])

    def wait(self, code: int, count: Value, pointer: Value) -> None:
        lanes, site = self._now.lanes, Site(code, _EVENT)
        leaders, _ = self._leaders()
        (counts,) = self._agreed(code, [count], is_wait=True)
        loaded = [
            self._memory.load(site, lanes, pointer + np.uint64(index * _EVENT.itemsize))
            for index in range(min(int(counts.max()), _MOST_EVENTS))
        ]
        lists = self._agreed(code, loaded, is_wait=True)
        # Work-items that have parted wait one after another, and only the first finds the event.
        diverged = any(f.kind is FaultKind.BARRIER_DIVERGENCE for f in self._faults.found.values())
        for row, group in enumerate(self._groups(leaders)):
            events = {int(each[row]) for each in lists[: counts[row]]}
            pending = self._pending.get(group, [])
            if events - {copy.event for copy in pending} and not diverged:
                who = lanes.numbers[leaders[row : row + 1]]
                self._faults.add(FaultKind.EVENT_MISUSE, code, who, UnknownEvent())
            for copy in pending:
                if copy.event in events:
                    copy.waited_step = self._now.base + code
            self._pending[group] = [copy for copy in pending if copy.event not in events]

    def retire(self, groups: Sequence[int], step: int) -> None:
        if not self._pending:
            return
        lanes_per_group = self._now.lanes.residents.geometry.lanes_per_group
        for group in groups:
            for copy in self._pending.pop(group, []):
                who = np.array([group * lanes_per_group], np.uint32)
                self._faults.add(
                    FaultKind.EVENT_MISUSE, copy.code, who, CopyNotWaitedFor(), step=step
                )

    def table(self) -> AsyncCopies:
        return AsyncCopies(
            step=[copy.step for copy in self._copies],
            group=[copy.group for copy in self._copies],
            waited_step=[copy.waited_step for copy in self._copies],
        )

    def _leaders(self) -> tuple[Indexes, Indexes]:
        """The row of each work-group's first lane, and for each lane, its work-group's index."""
        starts = run_starts(self._now.lanes.slots)
        return np.flatnonzero(starts), np.cumsum(starts) - 1

    def _groups(self, leaders: Indexes) -> list[int]:
        lanes = self._now.lanes
        groups: list[int] = lanes.residents.group_in[lanes.slots[leaders]].tolist()
        return groups

    def _agreed(self, code: int, operands: Sequence[Value], *, is_wait: bool) -> list[Value]:
        """Each operand for each work-group, whose work-items must all have given the same."""
        lanes = self._now.lanes
        leaders, leader_of = self._leaders()
        arrays = [lanes.array(operand) for operand in operands]
        differs = np.zeros(lanes.count, np.bool_)
        for array in arrays:
            differs |= array != array[leaders][leader_of]
        if differs.any():
            evidence = ArgumentsDiffer(is_wait=is_wait)
            self._faults.add(FaultKind.BARRIER_DIVERGENCE, code, lanes.numbers[differs], evidence)
        return [array[leaders] for array in arrays]
