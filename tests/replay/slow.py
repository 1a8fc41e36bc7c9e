"""A slow and obvious replay: forwards, one step and one lane at a time, with no index."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

from lanescope.replay.address import Region, region_of
from lanescope.replay.lanes import LaneState
from lanescope.trace.lanes import WRITES, AccessKind, CodeKind
from lanescope.trace.table import NONE


@dataclass
class Frame:
    """Everything, just after one step."""

    dispatch: object
    own_step: int
    code: int
    active: list
    lanes: list  # a state for each
    resident: dict  # work-groups by unit and slot
    writes: int  # how many of `Replay.accesses` have happened


@dataclass
class Access:
    step: int
    command: int
    lane: int
    region: Region
    offset: int
    data: bytes
    kind: int

    def touches(self, region, offset, size):
        inside = self.offset < offset + size and offset < self.offset + len(self.data)
        return self.region == region and inside


class Replay:
    def __init__(self, trace):
        self.trace, self.frames, self.accesses = trace, [], []
        for dispatch in trace.dispatches:
            self._run(dispatch)

    def _run(self, dispatch):
        geometry, runs = dispatch.geometry, dispatch.runs
        self._waiting, self._finished, self._ready = set(), set(), defaultdict(int)
        if not self.frames:
            self._add_frame(dispatch, 0, NONE, [], 0)
        step = 0
        for run in range(len(runs)):
            active = dispatch.lanes_of(run).tolist()
            for code in range(runs.code[run], runs.code[run] + runs.length[run]):
                step += 1
                self._add_accesses(dispatch, step)
                tick = min([runs.tick[run] + code - runs.code[run], *runs.tick[run + 1 : run + 2]])
                self._add_frame(dispatch, step, code, active, tick)
                if dispatch.code.kind[code] == CodeKind.EXIT:
                    self._finished.update(active)
                if dispatch.code.kind[code] in (CodeKind.BARRIER, CodeKind.COLLECTIVE):
                    self._waiting.update(active)
                released = dispatch.barriers.take(dispatch.barriers.step == step)
                for group, subgroup in zip(released.group, released.subgroup, strict=True):
                    self._waiting = {
                        lane
                        for lane in self._waiting
                        if lane // geometry.lanes_per_group != group
                        or subgroup not in (NONE, lane // geometry.width)
                    }
            loaded = runs.ready_tick[run] > runs.tick[run] + runs.length[run]
            for lane in active:
                self._ready[lane // geometry.width] = runs.ready_tick[run] if loaded else 0

    def _add_accesses(self, dispatch, step):
        batches = dispatch.batches
        for batch in (batches.step == step).nonzero()[0]:
            for row, data in enumerate(dispatch.batch_values(batch), batches.first[batch]):
                lane = int(dispatch.accesses.lane[row])
                group = lane // dispatch.geometry.lanes_per_group
                region = region_of(dispatch, int(batches.allocation[batch]), group)
                offset, kind = int(dispatch.accesses.offset[row]), batches.kind[batch]
                self.accesses.append(
                    Access(
                        len(self.frames), dispatch.command, lane, region, offset, bytes(data), kind
                    )
                )

    def _add_frame(self, dispatch, step, code, active, tick):
        geometry = dispatch.geometry
        resident, ended = {}, set()
        columns = dispatch.residency.columns().values()
        for group, unit, slot, after, last, *_ in zip(*(c.tolist() for c in columns), strict=True):
            if last != NONE and step > last:
                ended.add(group)
            elif max(step, 1) > after:
                resident[unit, slot] = group
        running = {lane // geometry.width for lane in active}
        items = geometry.items_in_group(range(geometry.group_count)).tolist()

        def state(lane):
            group, index = divmod(lane, geometry.lanes_per_group)
            if index >= items[group]:
                return LaneState.UNUSED
            if lane in dispatch.lanes_off:
                return LaneState.OFF
            if lane in active:
                return LaneState.ACTIVE
            if lane in self._finished or group in ended:
                return LaneState.FINISHED
            if group not in resident.values():
                return LaneState.NOT_RESIDENT
            if lane in self._waiting:
                return LaneState.AT_BARRIER
            if lane // geometry.width in running:
                return LaneState.MASKED
            return (
                LaneState.STALLED if self._ready[lane // geometry.width] > tick else LaneState.READY
            )

        lanes = [state(lane) for lane in range(geometry.group_count * geometry.lanes_per_group)]
        self.frames.append(Frame(dispatch, step, code, active, lanes, resident, len(self.accesses)))

    def memory(self, region, step, size):
        """For each element: its bytes (None where never written), counts and last writer."""
        owner = self.trace.dispatch_of(max(region.command, 0))
        (memory,) = [
            each
            for row, each in enumerate(owner.allocations)
            if region_of(owner, row, region.group) == region
        ]
        data = [None] * memory.size_bytes
        for byte in range(memory.size_bytes if memory.initial is not None else 0):
            if memory.defined is None or memory.defined[byte]:
                data[byte] = int(memory.initial[byte])
        writes, reads, writers = Counter(), Counter(), {}
        for access in self.accesses[: self.frames[step].writes]:
            if access.region != region:
                continue
            end = access.offset + len(access.data)
            elements = range(access.offset // size, (end - 1) // size + 1)
            if access.kind in WRITES:
                data[access.offset : end] = access.data
                writes.update(elements)
                writers |= dict.fromkeys(elements, (access.command, access.lane, access.step))
            if access.kind not in WRITES or access.kind == AccessKind.ATOMIC_UPDATE:
                reads.update(elements)
        return [
            (data[n * size : (n + 1) * size], writes[n], reads[n], writers.get(n, (NONE,) * 3))
            for n in range(memory.size_bytes // size)
        ]

    def writes_to(self, address):
        where = address.region, address.offset_bytes, address.size_bytes
        return [each for each in self.accesses if each.kind in WRITES and each.touches(*where)]


@cache
def replay_of(trace):
    return Replay(trace)
