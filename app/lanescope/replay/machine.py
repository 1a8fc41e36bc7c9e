"""Which work-groups sat on which unit, and what the scheduler saw. Steps are the dispatch's own.

A summary's work-groups ran one after another. Beside a step's work-group, its answers show those
that the model has resident at the same cycle.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import device_of as device_of
from lanescope.devices.occupancy import format_limits
from lanescope.replay.idle import idle_ticks
from lanescope.replay.lanes import NEVER, LaneState, step_edges, subgroup_states
from lanescope.replay.settled import summary_of
from lanescope.trace.arrays import Bytes, Ints, picked
from lanescope.trace.derived import derived
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP, Dispatch
from lanescope.trace.table import NONE, search
from lanescope.wording.units import counted

_TURN = "A turn lasts to a load, branch, barrier or exit"
_RULES = {
    LOCKSTEP: "Lockstep runs every resident subgroup that is at the earliest instruction.",
    "round-robin": f"{_TURN}; next is whoever ran longest ago.",
    "oldest-first": f"{_TURN}; next is the oldest that is ready.",
    "random": f"{_TURN}; the next is drawn at random.",
    BY_GROUP: "Work-groups are simulated one at a time; which are resident together is modelled.",
}
_IDLE = {
    LaneState.READY: "waiting for a turn",
    LaneState.STALLED: "waiting for memory",
    LaneState.AT_BARRIER: "at a barrier",
}


@dataclass(frozen=True, eq=False)
class Machine:
    """The device at one step."""

    groups: Ints  # units × slots: the work-group in each, or NONE
    subgroups: Ints  # units × slots × subgroups of a work-group: dispatch-wide, or NONE
    states: Bytes  # a `LaneState` for each of `subgroups`; UNUSED in an empty slot
    finished_groups: int
    queued_groups: int  # they wait for a slot
    next_group: int  # the first of those to get one, or NONE
    occupancy: float  # resident subgroups over the most that the device holds

    def count(self, state: LaneState, unit: int | None = None) -> int:
        """How many subgroups are in a state, on one unit or on all."""
        return int(np.count_nonzero((self.states if unit is None else self.states[unit]) == state))


@dataclass(frozen=True, eq=False)
class OccupancyCurve:
    """Column `c` stands for the steps `edges[c]` to `edges[c + 1] - 1`, and holds their peak."""

    groups: Ints  # resident on the whole device
    occupancy: NDArray[np.floating[Any]]
    edges: Ints


def theoretical_occupancy(dispatch: Dispatch) -> float:
    """The share of a unit's subgroup slots that this kernel fills, given enough work."""
    subgroups = dispatch.groups_per_unit * dispatch.geometry.subgroups_per_group
    return subgroups / device_of(dispatch).max_subgroups_per_unit


@derived()
def in_cycles(dispatch: Dispatch) -> Dispatch:
    """A summary's residency alone, as a dispatch whose steps are the modelled cycles."""
    from lanescope.sim.cost.model import cost_of

    each, stays = cost_of(dispatch).cycles / max(dispatch.ticks, 1), dispatch.residency
    start, end = np.rint(stays.start_tick * each), np.rint(stays.end_tick * each)
    residency = stays.replace(from_step=start, last_step=np.maximum(end, start + 1))
    cycles = int(residency.last_step.max(initial=0))
    return dispatch.changed(summary=None, faults=[], residency=residency, window=(1, cycles))


def clock_at(dispatch: Dispatch, steps: Ints) -> Ints:
    """Steps from 1 up; for a summary, the cycles of `in_cycles` that their work-groups are at."""
    steps = np.maximum(steps, 1)
    if (summary := dispatch.summary) is None or not dispatch.step_count:
        return steps
    steps, stays = np.minimum(steps, dispatch.step_count), in_cycles(dispatch).residency
    row = summary.steps_before.searchsorted(steps) - 1
    share = (steps - summary.steps_before[row]) / summary.groups.steps[row]
    into = np.ceil(share * (stays.last_step[row] - stays.from_step[row]))
    cycles: Ints = stays.from_step[row] + into.astype(np.int64)
    return cycles


def step_at_cycle(dispatch: Dispatch, cycle: int, group: int) -> int:
    """In a summary: the work-group's step at a cycle; if it is not resident, another's."""
    summary, stays = summary_of(dispatch), in_cycles(dispatch).residency
    rows = np.flatnonzero((stays.from_step < cycle) & (cycle <= stays.last_step))
    if not len(rows):
        return dispatch.step_count
    row = rows[np.argmax(stays.group[rows] == group)]
    share = (cycle - stays.from_step[row]) / (stays.last_step[row] - stays.from_step[row])
    return int(summary.steps_before[row]) + max(int(share * summary.groups.steps[row]), 1)


@derived(keep=2)
def machine_at(dispatch: Dispatch, step: int) -> Machine:
    seats, each = _seats(dispatch), dispatch.geometry.subgroups_per_group
    now = int(clock_at(dispatch, np.array(step)))
    groups = seats.occupants(np.arange(seats.count), np.array(now))
    groups = groups.reshape(dispatch.units, dispatch.groups_per_unit)
    taken = groups != NONE
    subgroups = np.where(taken[..., None], groups[..., None] * each + np.arange(each), NONE)
    states = np.full(subgroups.shape, LaneState.UNUSED, np.uint8)
    states[taken] = LaneState.READY
    known = groups == dispatch.summary.group_at(step) if dispatch.summary else taken
    states[known] = subgroup_states(dispatch, step, subgroups[known].ravel()).reshape(-1, each)
    started = search(seats.arrivals, now)
    return Machine(
        groups,
        subgroups,
        states,
        search(seats.departures, now),
        dispatch.geometry.group_count - started,
        int(seats.by_arrival[started]) if started < len(seats.by_arrival) else NONE,
        float(np.count_nonzero(taken) * _share_of_one_group(dispatch)),
    )


def seat_of(dispatch: Dispatch, group: int) -> tuple[int, int] | None:
    """The unit and slot that a work-group gets; None if it never runs."""
    rows = np.flatnonzero(dispatch.residency.group == group)
    if not len(rows):
        return None
    return int(dispatch.residency.unit[rows[0]]), int(dispatch.residency.slot[rows[0]])


def residency_raster(
    dispatch: Dispatch, first_step: int, last_step: int, columns: int, seats: Ints | None = None
) -> tuple[Ints, Ints]:
    """The work-group (or NONE) in each seat at each column's first step, and the columns' edges.

    A seat is `unit * groups_per_unit + slot`. Without `seats`, there is a row for every one.
    """
    edges = step_edges(first_step, last_step, columns)
    index = _seats(dispatch)
    rows = np.arange(index.count) if seats is None else np.asarray(seats, np.int64)
    return index.occupants(rows[:, None], clock_at(dispatch, edges[:-1])), edges


def occupancy_curve(
    dispatch: Dispatch, first_step: int, last_step: int, columns: int
) -> OccupancyCurve:
    edges = step_edges(first_step, last_step, columns)
    seats = _seats(dispatch)
    arrivals = dispatch.residency.from_step if dispatch.summary else seats.arrivals
    rises = arrivals[search(arrivals, first_step) : search(arrivals, last_step)] + 1
    groups = seats.resident(clock_at(dispatch, edges[:-1]))
    peaks = seats.resident(clock_at(dispatch, rises))
    np.maximum.at(groups, edges.searchsorted(rises, "right") - 1, peaks)
    return OccupancyCurve(groups, groups * _share_of_one_group(dispatch), edges)


@derived()
def achieved_occupancy(dispatch: Dispatch) -> float:
    """The whole device's occupancy, averaged over the dispatch's ticks."""
    residency = dispatch.residency
    held = float(np.maximum(residency.end_tick - residency.start_tick, 0).sum())
    return held / max(dispatch.ticks, 1) * _share_of_one_group(dispatch)


def explain_choice(dispatch: Dispatch, step: int, subgroup: int | None = None) -> str:
    """Why a step ran what it did; with `subgroup`, first why that one ran or did not."""
    machine = machine_at(dispatch, step)
    words = [] if subgroup is None else [_explain_subgroup(dispatch, step, subgroup, machine)]
    if step == 0:
        resident = counted(int((machine.groups != NONE).sum()), "work-group")
        words.append(f"Nothing has run yet: {resident} in place.")
    else:
        words.append(_RULES.get(dispatch.schedule, ""))
        idle = [f"{n:,} {why}" for state, why in _IDLE.items() if (n := machine.count(state))]
        ran = counted(machine.count(LaneState.ACTIVE), "subgroup")
        words.append(f"{ran} ran; " + (", ".join(idle) or "no other had anything to do") + ".")
        if waited := idle_ticks(dispatch, step):
            words.append(f"Before it, all had waited {counted(waited, 'cycle')} for memory.")
    if machine.next_group != NONE:
        words.append(
            f"{counted(machine.queued_groups, 'work-group')} to come: work-group "
            f"{machine.next_group:,} takes the next free slot."
        )
    return " ".join(filter(None, words))


def _explain_subgroup(dispatch: Dispatch, step: int, subgroup: int, machine: Machine) -> str:
    state = LaneState(subgroup_states(dispatch, step, [subgroup])[0])
    name, group = f"Subgroup {subgroup:,}", subgroup // dispatch.geometry.subgroups_per_group
    seat = seat_of(dispatch, group)
    if seat is None:
        return f"{name} was not simulated."
    unit, slot = seat
    if dispatch.summary and group != dispatch.summary.group_at(step):
        return f"{name} is of work-group {group:,}, which sits on compute unit {unit}."
    if state == LaneState.ACTIVE:
        others = machine.count(LaneState.READY, unit)
        over = f", with {counted(others, 'other subgroup')} ready" if others else ""
        return f"{name} ran on compute unit {unit}{over}."
    if state == LaneState.READY and step:
        if dispatch.schedule == LOCKSTEP:
            return f"{name} is further on, and waits for the others to catch up."
        return f"{name} is ready on compute unit {unit}, and waits for its turn."
    if state == LaneState.AT_BARRIER:
        late = np.isin(machine.states[unit, slot], (LaneState.READY, LaneState.STALLED)).sum()
        more = f" for {counted(int(late), 'more subgroup')} of its work-group" if late else ""
        return f"{name} waits at a barrier{more}."
    if state == LaneState.NOT_RESIDENT:
        limit = format_limits(dispatch.limited_by)
        holds = counted(dispatch.groups_per_unit, "work-group")
        return f"{name} has no slot yet: a compute unit holds {holds}, limited by {limit}."
    if state == LaneState.STALLED:
        return f"{name} cannot run until its load comes back from memory."
    return f"{name} is {state.label}."


def _share_of_one_group(dispatch: Dispatch) -> float:
    capacity = dispatch.units * device_of(dispatch).max_subgroups_per_unit
    return dispatch.geometry.subgroups_per_group / capacity


class _Seats:
    """Who sat where, and when. A seat is `unit * groups_per_unit + slot`."""

    def __init__(self, dispatch: Dispatch) -> None:
        residency = dispatch.residency
        self.count = dispatch.units * dispatch.groups_per_unit
        self._stride = dispatch.step_count + 2
        seat = residency.unit.astype(np.int64) * dispatch.groups_per_unit + residency.slot
        last_step = np.where(residency.last_step == NONE, NEVER, residency.last_step)
        order = np.lexsort((last_step, residency.from_step, seat))
        self._seat, self._last_step = seat[order], last_step[order]
        self._keys = self._seat * self._stride + residency.from_step[order]
        self._group = residency.group[order].astype(np.int64)

        order = np.lexsort((residency.group, residency.from_step))
        self.by_arrival, self.arrivals = residency.group[order], residency.from_step[order]
        self.departures = np.sort(last_step)

    def occupants(self, seat: Ints, step: Ints) -> Ints:
        row = self._keys.searchsorted(seat * self._stride + step) - 1
        here = (picked(self._seat, row, NONE) == seat) & (step <= picked(self._last_step, row, 0))
        return np.where(here, picked(self._group, row, NONE), NONE)

    def resident(self, step: Ints) -> Ints:
        found: Ints = self.arrivals.searchsorted(step) - self.departures.searchsorted(step)
        return found


@derived()
def _seats(dispatch: Dispatch) -> _Seats:
    return _seats(in_cycles(dispatch)) if dispatch.summary else _Seats(dispatch)
