"""What each lane was doing at a step. Steps here are the dispatch's own.

A lane's state at step N is what it did while step N ran. Step 0 is the start, with the first
work-groups in place. A query costs what its result costs, after an index is built by the first.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from lanescope.replay.details import details_among
from lanescope.replay.indexes.visits import visits_of
from lanescope.sim.simulator import detail_at, detail_so_far, standing_before, windows_of
from lanescope.trace.arrays import Bools, Bytes, Ints, Masks64, distinct, picked
from lanescope.trace.derived import derived
from lanescope.trace.events import Events
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import CodeKind, Dispatch, Runs, mask_bits
from lanescope.trace.table import NONE

NEVER = np.iinfo(np.int64).max


class LaneState(IntEnum):
    ACTIVE = 0
    MASKED = 1  # its subgroup ran the step without it
    AT_BARRIER = 2
    STALLED = 3  # its subgroup waits for memory
    READY = 4  # its subgroup could run, and waits for its turn
    FINISHED = 5
    NOT_RESIDENT = 6  # its work-group has no slot yet, or was never simulated
    OFF = 7  # the user switched it off
    UNUSED = 8  # the work-group does not fill its last subgroup

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = (
    "active",
    "masked off",
    "at a barrier",
    "waiting for memory",
    "waiting its turn",
    "finished",
    "not yet resident",
    "switched off",
    "unused",
)


@dataclass(frozen=True, eq=False)
class Raster:
    """Column `c` stands for the steps `edges[c]` to `edges[c + 1] - 1`.

    There are never more columns than steps. Where a column covers several steps and a subgroup
    ran in any of them, it shows one of those: brief activity does not vanish as you zoom out.
    """

    states: Bytes  # a `LaneState` for each row and column
    active: Bytes  # for each subgroup and column, how many lanes ran
    steps: Ints  # for each subgroup and column, the step that it shows
    edges: Ints


def subgroup_count(dispatch: Dispatch) -> int:
    return dispatch.geometry.group_count * dispatch.geometry.subgroups_per_group


def lane_states(dispatch: Dispatch, step: int, subgroups: ArrayLike) -> Bytes:
    """A `LaneState` for each lane of these subgroups, as an array of subgroups × width."""
    rows = np.asarray(subgroups, np.int64)
    return _Masks(dispatch, rows, np.full(len(rows), step, np.int64)).of_lanes()


def lane_state(dispatch: Dispatch, step: int, lane: int) -> LaneState:
    subgroup, index = divmod(lane, dispatch.geometry.width)
    return LaneState(lane_states(dispatch, step, [subgroup])[0, index])


def subgroup_states(dispatch: Dispatch, step: int, subgroups: ArrayLike) -> Bytes:
    """One `LaneState` for each subgroup: active if any lane is, else that of its live lanes."""
    rows = np.asarray(subgroups, np.int64)
    return _Masks(dispatch, rows, np.full(len(rows), step, np.int64)).of_subgroups()


def lane_raster(
    dispatch: Dispatch, subgroups: ArrayLike, first_step: int, last_step: int, columns: int | Ints
) -> Raster:
    """A row for each lane of these subgroups, over the steps from first to last inclusive.

    `columns` is how many there may be, or else their edges.
    """
    masks, edges = _sample(dispatch, subgroups, first_step, last_step, columns)
    states = masks.of_lanes().transpose(0, 2, 1).reshape(-1, len(edges) - 1)
    return Raster(np.ascontiguousarray(states), np.bitwise_count(masks.active), masks.steps, edges)


def subgroup_raster(
    dispatch: Dispatch, subgroups: ArrayLike, first_step: int, last_step: int, columns: int | Ints
) -> Raster:
    """As `lane_raster`, with one row for each subgroup: for when lanes are under a pixel high."""
    masks, edges = _sample(dispatch, subgroups, first_step, last_step, columns)
    return Raster(masks.of_subgroups(), np.bitwise_count(masks.active), masks.steps, edges)


def active_lanes(dispatch: Dispatch, step: int) -> Ints:
    """The lanes that ran a step, rising."""
    detail = detail_at(dispatch, step)
    return detail.lanes_of(detail.run_at(step)) if step else np.empty(0, np.int64)


def last_step_of(dispatch: Dispatch, step: int, lane: int) -> int:
    """The last step up to `step` that a lane ran, or 0. `Dispatch.code_at` says where it is."""
    subgroup, bit = divmod(lane, dispatch.geometry.width)
    group, index = divmod(lane, dispatch.geometry.lanes_per_group)
    detail = detail_so_far(dispatch, group, step)
    visits = visits_of(detail)
    first = visits.rows_of(subgroup).start
    end = int(visits.before(np.array(subgroup), np.array(detail.run_at(step) + 1)))
    reach = 64
    while end > first:
        start = max(end - reach, first)
        if len(ran := np.flatnonzero(visits.mask[start:end] & np.uint64(1 << bit))):
            return min(int(visits.last_step(start + ran[-1:])[0]), step)
        end, reach = start, reach * 8
    standing = standing_before(dispatch, detail)
    return int(standing.last_step[index]) if standing else 0


def step_edges(first_step: int, last_step: int, columns: int) -> Ints:
    """Shares the steps out among at most `columns` columns, as `Raster.edges` does."""
    steps = max(last_step - first_step + 1, 1)
    columns = min(max(columns, 1), steps)
    return first_step + np.arange(columns + 1) * steps // columns


def used_lanes(dispatch: Dispatch, subgroups: Ints) -> Masks64:
    """The mask of each subgroup's lanes that hold a work-item."""
    geometry = dispatch.geometry
    group, index = np.divmod(subgroups, geometry.subgroups_per_group)
    used = np.clip(geometry.items_in_group(group) - index * geometry.width, 0, geometry.width)
    low_bits = np.array([(1 << count) - 1 for count in range(geometry.width + 1)], np.uint64)
    masks: Masks64 = low_bits[used]
    return masks


@lru_cache(maxsize=4096)
def holds_item(geometry: Geometry, lane: int) -> bool:
    """A work-group that does not fill its subgroups leaves some lanes empty."""
    group, index = divmod(lane, geometry.lanes_per_group)
    return 0 <= group < geometry.group_count and index < int(geometry.items_in_group(group))


def next_item_lane(geometry: Geometry, lane: int, way: int) -> int:
    """The next lane that holds a work-item, going up (1) or down (-1); at the end, `lane`."""
    lanes = range(lane + way, lane + way * (geometry.lanes_per_group + 1), way)
    return next((other for other in lanes if holds_item(geometry, other)), lane)


def id_limits(geometry: Geometry) -> list[int]:
    """One past the highest global id, in x and in each further dimension up to the last in use."""
    limits = list(map(sum, zip(geometry.global_size, geometry.offset, strict=True)))
    while len(limits) > 1 and limits[-1] <= 1:
        limits.pop()
    return limits


def _sample(
    dispatch: Dispatch, subgroups: ArrayLike, first_step: int, last_step: int, columns: int | Ints
) -> tuple["_Masks", Ints]:
    first_step = min(max(first_step, 0), dispatch.step_count)
    last_step = min(last_step, dispatch.step_count)
    is_even = not isinstance(columns, np.ndarray)
    edges = step_edges(first_step, last_step, int(columns)) if is_even else np.asarray(columns)
    rows = np.asarray(subgroups, np.int64)[:, None]
    first, last = edges[:-1], edges[1:] - 1
    steps = np.broadcast_to(first, (len(rows), len(first)))
    for detail in (
        _details_of(dispatch, rows, first_step, last_step) if (first != last).any() else ()
    ):
        visits, before = visits_of(detail), detail.runs.steps_before
        low = visits.before(rows, np.maximum(before.searchsorted(first) - 1, 0))
        high = visits.before(rows, before.searchsorted(last))
        middle = before[visits.run.take((low + high) >> 1, mode="clip")] + 1
        ran = (high > low) & (first <= detail.step_count)
        steps = np.where(ran, np.clip(middle, first, last), steps)
    return _Masks(dispatch, rows, steps), edges


def _details_of(dispatch: Dispatch, subgroups: Ints, first: int, last: int) -> Iterator[Dispatch]:
    """Those in which any of these subgroups may have run from one step to another."""
    if dispatch.summary is None:
        yield dispatch
        return
    for group in distinct(subgroups.ravel() // dispatch.geometry.subgroups_per_group).tolist():
        windows = windows_of(dispatch, group)
        for start in windows:
            if start <= last and min(start + windows.step, windows.stop) > first:
                yield detail_at(dispatch, start)


class _Arrivals:
    """Which lanes ran an instruction of some kinds within a stretch of steps, once at most."""

    def __init__(self, dispatch: Dispatch, *kinds: CodeKind) -> None:
        visits = visits_of(dispatch)
        rows = visits.ending_in(*kinds)
        self._events = Events(visits.subgroup[rows], visits.last_step(rows), dispatch.step_count)
        self.happen = len(rows) > 0
        # No lane is in two of a stretch's masks, so the difference of two sums is their union.
        self._sums = np.zeros(len(rows) + 1, np.uint64)
        np.cumsum(visits.mask[rows], out=self._sums[1:])

    def between(self, subgroup: Ints, after: Ints | int, before: Ints) -> Masks64:
        sums, events = self._sums, self._events
        return sums[events.before(subgroup, before)] - sums[events.before(subgroup, after + 1)]


class _Index:
    """When a record's lanes exited, waited and were released."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.exits = _Arrivals(dispatch, CodeKind.EXIT)
        self.waits = _Arrivals(dispatch, CodeKind.BARRIER, CodeKind.COLLECTIVE)

        barriers, steps = dispatch.barriers, dispatch.step_count
        whole = barriers.subgroup == NONE
        groups = barriers.group[whole].astype(np.int64)
        self.group_releases = Events(groups, barriers.step[whole], steps)
        self.subgroup_releases = Events(barriers.subgroup[~whole], barriers.step[~whole], steps)


class _Stays:
    """When each work-group was resident. A last row stands for those that never were."""

    def __init__(self, dispatch: Dispatch) -> None:
        residency = dispatch.residency

        order = np.argsort(residency.group)
        self.groups = np.append(residency.group[order].astype(np.int64), NEVER)
        self.from_step = np.append(residency.from_step[order], NEVER)
        last_step = np.append(residency.last_step[order], NONE)
        self.last_step = np.where(last_step == NONE, NEVER, last_step)


@derived()
def _index(dispatch: Dispatch) -> _Index:
    return _Index(dispatch)


@derived()
def _stays(dispatch: Dispatch) -> _Stays:
    return _Stays(dispatch)


def _waits_for_memory(runs: Runs, last_run: Ints, run: Ints, step: Ints) -> Bools:
    """Whether a subgroup's `last_run` ended in a load that is still out at a step of `run`."""
    ready = picked(runs.ready_tick, last_run, 0)
    loaded = ready > picked(runs.tick, last_run, 0) + picked(runs.length, last_run, 0)
    now = picked(runs.tick, run, 0) + step - picked(runs.steps_before, run, 0) - 1
    # Another unit's run may begin before this one ends, and the clock must not fall back for it.
    following = picked(runs.tick, np.where(run + 1 < len(runs), run + 1, NONE), NEVER)
    waits: Bools = loaded & (ready > np.minimum(now, following))
    return waits


def _masks_in(
    dispatch: Dispatch, detail: Dispatch, subgroup: Ints, step: Ints
) -> tuple[Masks64, Masks64, Masks64, Bools]:
    """The lanes that are active, finished and at a barrier, and whether they wait for memory."""
    index, visits, runs, geometry = _index(detail), visits_of(detail), detail.runs, detail.geometry
    group, within = np.divmod(subgroup, geometry.subgroups_per_group)
    run = runs.steps_before.searchsorted(step) - 1
    visit = visits.latest(subgroup, run)
    last_run = picked(visits.run, visit, NONE)
    active = np.where(last_run == run, picked(visits.mask, visit, 0), 0)
    finished, waiting = index.exits.between(subgroup, 0, step), np.zeros(step.shape, np.uint64)
    if index.waits.happen:
        released = index.group_releases.last_step_before(group, step)
        if index.subgroup_releases:
            released = np.maximum(
                released, index.subgroup_releases.last_step_before(subgroup, step)
            )
        waiting = index.waits.between(subgroup, released, step)
    if geometry.group_size > 1 and (standing := standing_before(dispatch, detail)):
        bits = np.uint64(1) << np.arange(geometry.width, dtype=np.uint64)
        still = index.group_releases.last_step_before(group, step) == 0
        finished |= (standing.finished.reshape(-1, geometry.width) @ bits)[within]
        waiting |= (standing.waiting.reshape(-1, geometry.width) @ bits)[within] * still
    return active, finished, waiting, _waits_for_memory(runs, last_run, run, step)


class _Masks:
    """The masks of some subgroups, each at a step. `subgroup` broadcasts to the shape of `step`."""

    def __init__(self, dispatch: Dispatch, subgroup: Ints, step: Ints) -> None:
        self.steps, self._width = step, dispatch.geometry.width
        self._used = used_lanes(dispatch, subgroup)
        self._off = np.zeros(subgroup.shape, np.uint64)
        for lane in dispatch.lanes_off:
            self._off[subgroup == lane // self._width] |= np.uint64(1 << lane % self._width)

        stays, group = _stays(dispatch), subgroup // dispatch.geometry.subgroups_per_group
        row = stays.groups.searchsorted(group)
        row = np.where(stays.groups[row] == group, row, -1)
        to_come, over = np.maximum(step, 1) <= stays.from_step[row], step > stays.last_step[row]

        self.active, self._finished, self._waiting = np.zeros((3, *step.shape), np.uint64)
        stalled = np.zeros(step.shape, np.bool_)
        for detail, own in details_among(dispatch, step, ~(to_come | over)):
            whose = subgroup if own is ... else np.broadcast_to(subgroup, step.shape)[own]
            found = _masks_in(dispatch, detail, whose, step[own])
            self.active[own], self._finished[own], self._waiting[own], stalled[own] = found

        # The state of the lanes that no mask picks out.
        self._others = np.where(stalled, np.uint8(LaneState.STALLED), np.uint8(LaneState.READY))
        self._others[self.active != 0] = LaneState.MASKED
        self._others[to_come] = LaneState.NOT_RESIDENT
        self._others[over] = LaneState.FINISHED

    def of_lanes(self) -> Bytes:
        states = np.repeat(self._others[..., None], self._width, axis=-1)
        for state, masks in (
            (LaneState.AT_BARRIER, self._waiting * (self._others != LaneState.FINISHED)),
            (LaneState.FINISHED, self._finished),
            (LaneState.ACTIVE, self.active),
            (LaneState.OFF, self._off),
            (LaneState.UNUSED, ~self._used),
        ):
            bits = mask_bits(masks.ravel(), self._width).reshape(*masks.shape, self._width)
            np.copyto(states, np.uint8(state), where=bits)
        return states

    def of_subgroups(self) -> Bytes:
        states = self._others.copy()
        live = self._used & ~self._off & ~self._finished
        resident = (states != LaneState.NOT_RESIDENT) & (states != LaneState.FINISHED)
        states[resident & (live & ~self._waiting == 0)] = LaneState.AT_BARRIER
        states[live == 0] = LaneState.FINISHED
        states[self.active != 0] = LaneState.ACTIVE
        np.copyto(states, np.uint8(LaneState.OFF), where=self._used & ~self._off == 0)
        np.copyto(states, np.uint8(LaneState.UNUSED), where=self._used == 0)
        return states
