"""The ticks in which no unit issued anything. They take time, but have no steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import device_of
from lanescope.devices.ticks import held_in
from lanescope.trace.arrays import Ints, changes, distinct, totals
from lanescope.trace.derived import derived
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP, Dispatch
from lanescope.trace.table import search, spans


class Pauses(NamedTuple):
    steps: Ints  # the dispatch's own, rising
    ticks: Ints  # for which every subgroup had waited for memory, before each of those steps


@derived()
def pauses_of(dispatch: Dispatch) -> Pauses:
    """A summary has none: its work-groups are not simulated side by side. Nor has `lockstep`,
    on a device whose time is not its ticks."""
    is_modelled = dispatch.schedule == LOCKSTEP and not device_of(dispatch).counts_ticks
    if dispatch.schedule == BY_GROUP or is_modelled:
        return Pauses(*np.empty((2, 0), np.int64))
    runs = dispatch.runs
    if dispatch.schedule == LOCKSTEP:
        return _within_runs(dispatch)
    start = runs.tick.astype(np.int64)
    waited = start[1:] - np.maximum.accumulate(start + runs.length + _held(dispatch))[:-1]
    rows = np.flatnonzero(waited > 0)
    return Pauses(runs.steps_before[rows + 1] + 1, waited[rows])


def idle_ticks(dispatch: Dispatch, step: int) -> int:
    """For how long no unit issued anything before this step."""
    pauses = pauses_of(dispatch)
    row = search(pauses.steps, step)
    return int(pauses.ticks[row]) if row < len(pauses.steps) and pauses.steps[row] == step else 0


def _held(dispatch: Dispatch) -> Ints:
    """For each run, the most ticks for which its requests keep a unit busy."""
    held, residency, most = held_in(dispatch), dispatch.residency, np.zeros(len(dispatch.runs), int)
    unit = residency.unit.take(residency.group.searchsorted(held.group), mode="clip")
    run = dispatch.runs.steps_before.searchsorted(held.step) - 1
    for each in distinct(unit).tolist():
        np.maximum(most, totals(run, held.ticks * (unit == each), len(most)), out=most)
    return most


def _within_runs(dispatch: Dispatch) -> Pauses:
    """A lockstep run has its loads inside it. They share what its busiest unit does not fill."""
    waits, runs = dispatch.code.wait_ticks, dispatch.runs
    loads = np.flatnonzero(waits)
    loads_before = np.append(0, np.cumsum(waits != 0))
    spare = runs.ready_tick - runs.tick - runs.length - _held(dispatch)  # with one subgroup a unit
    rows = np.flatnonzero(spare > 0)
    first, end = loads_before[runs.code[rows]], loads_before[runs.code[rows] + runs.length[rows]]
    rows, first, end = rows[end > first], first[end > first], end[end > first]
    others = _most_on_a_unit(dispatch, runs.lane_set[rows]) - 1
    spare = np.maximum(spare[rows] - others * runs.length[rows], 0)

    run, load = _spread(first, end - first)
    waited = np.append(0, np.cumsum(waits[loads]))
    share = (spare / (waited[end] - waited[first]))[run]
    before, after = (np.rint((waited[at] - waited[first[run]]) * share) for at in (load, load + 1))
    steps = (runs.steps_before[rows] - runs.code[rows])[run] + loads[load] + 2
    kept = (after > before) & (steps <= dispatch.step_count)
    return Pauses(steps[kept], (after - before)[kept].astype(np.int64))


def _most_on_a_unit(dispatch: Dispatch, lane_sets: NDArray[np.int32]) -> Ints:
    """For each set of lanes, how many of its subgroups are on the unit that has most."""
    sets, residency = dispatch.lane_sets, dispatch.residency
    most = np.ones(len(sets), np.int64)
    wanted = np.zeros(len(sets), np.bool_)
    wanted[lane_sets] = True
    several = np.flatnonzero(wanted & (sets.count > 1))
    which, masks = _spread(sets.first[several], sets.count[several])
    groups = dispatch.masks.subgroup[masks] // dispatch.geometry.subgroups_per_group
    by_group = np.argsort(residency.group)
    units = residency.unit[by_group].take(
        residency.group[by_group].searchsorted(groups), mode="clip"
    )
    pairs = np.sort(which * dispatch.units + units)
    starts = np.flatnonzero(changes(pairs))
    np.maximum.at(
        most, several[pairs[starts] // dispatch.units], np.diff(starts, append=len(pairs))
    )
    return most[lane_sets]


def _spread(first: Ints, count: NDArray[Any]) -> tuple[Ints, Ints]:
    """For every row of some stretches of rows: which stretch it is in, and the row."""
    return np.repeat(np.arange(len(first)), count), spans(first, count)
