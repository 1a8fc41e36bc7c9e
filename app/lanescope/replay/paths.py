"""Finds the nearest step of a dispatch that did something. Steps are the dispatch's own.

In a summary the search goes a detail at a time, and counters tell which work-groups to pass over.
"""

import numpy as np

from lanescope.replay.indexes.visits import visits_of
from lanescope.replay.settled import summary_of
from lanescope.sim import simulator
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.progress import tell_watcher
from lanescope.trace.table import search


class Path:
    """The steps of one dispatch, or those of them that a subgroup ran."""

    def __init__(self, dispatch: Dispatch, subgroup: int | None) -> None:
        self.dispatch, self._subgroup = dispatch, subgroup
        self._steps = range(1, dispatch.step_count + 1)
        if dispatch.summary and subgroup is not None:
            group = subgroup // dispatch.geometry.subgroups_per_group
            self._steps = dispatch.summary.steps_of(group)

    def find(self, step: int, wanted: Bools, back: bool) -> int | None:
        """The nearest step, beyond this one, that ran a wanted row of code."""
        dispatch = self.dispatch
        if dispatch.summary is None:
            return self._find_in(dispatch, step, wanted, back) if wanted.any() else None
        counters = dispatch.summary.counters
        if not (wanted := wanted & (counters.runs > 0)).any():
            return None
        first, tried = int(counters.first_step[wanted].min()), 0
        at = self._next(step, back) if back else max(self._next(step, back), first)
        while at in self._steps and at >= first:
            detail = simulator.detail_at(dispatch, at)
            if found := self._find_in(detail, at + 1 if back else at - 1, wanted, back):
                return found
            window, tried = simulator.window_at(dispatch, at), tried + 1
            at = window.start - 1 if back else window.stop
            if tried > 1 and self._subgroup is None and at in self._steps:
                at = _past_groups_without(dispatch, wanted, at, back)
        return None

    def divergence(self, step: int, back: bool) -> int | None:
        """The nearest branch, beyond this step, at which the lanes of a subgroup part."""
        dispatch = self.dispatch
        if (summary := dispatch.summary) is None:
            return _beyond(_split_steps(dispatch, self._subgroup), step, back)
        diverged = summary.groups.group[summary.groups.diverged > 0]
        at = self._next(step, back)
        while at in self._steps:
            row = search(diverged, summary.group_at(at), after=back) - back
            if not 0 <= row < len(diverged):
                break
            steps = summary.steps_of(int(diverged[row]))
            if (at := min(max(at, steps.start), steps[-1])) not in self._steps:
                break
            window = simulator.window_at(dispatch, at)
            if found := _beyond(_splits_in(dispatch, window, self._subgroup), step, back):
                return found
            at = window.start - 1 if back else window.stop
        return None

    def _next(self, step: int, back: bool) -> int:
        return min(step, self._steps.stop) - 1 if back else max(step + 1, self._steps.start)

    def _find_in(self, record: Dispatch, step: int, wanted: Bools, back: bool) -> int | None:
        runs, only = record.runs, None
        if self._subgroup is not None:
            visits = visits_of(record)
            only = visits.run[visits.rows_of(self._subgroup)]
        wanted_before = np.append(0, np.cumsum(wanted))
        # Going forwards, `at` is the next index to look at. Going backwards, it is one past that.
        at = record.run_at(step) + 1 if back else max(record.run_at(step), 0)
        at, count = (at, len(runs)) if only is None else (search(only, at), len(only))
        reach = 64
        while at > 0 if back else at < count:
            part = slice(max(at - reach, 0), at) if back else slice(at, min(at + reach, count))
            rows = part if only is None else only[part]
            first = runs.code[rows]
            hits = np.flatnonzero(wanted_before[first + runs.length[rows]] != wanted_before[first])
            # Only the step's own run can hit with nothing beyond the step, so two are enough.
            for hit in (hits[::-1] if back else hits)[:2] + part.start:
                run = hit if only is None else only[hit]
                code, length = int(runs.code[run]), int(runs.length[run])
                steps = np.flatnonzero(wanted[code : code + length]) + runs.steps_before[run] + 1
                if len(steps := steps[steps < step][::-1] if back else steps[steps > step]):
                    return int(steps[0])
            at, reach = part.start if back else part.stop, min(reach * 8, 1 << 16)
        return None


def _past_groups_without(dispatch: Dispatch, wanted: Bools, step: int, back: bool) -> int:
    """From a step to the nearest at which a search need go on, or to one outside the dispatch.

    It counts what ever longer stretches of work-groups ran. Going back, it then halves the stretch.
    """
    summary = summary_of(dispatch)
    before, groups = summary.steps_before, summary.groups.group

    def first_in(low: int, high: int) -> int:
        """The first wanted step of these rows of work-groups, or 0."""
        tell_watcher(1 - low / len(groups) if back else low / len(groups))
        if before[low] == before[high]:
            return 0
        steps = simulator.counters_in(dispatch, int(groups[low]), int(before[high])).first_step
        return int(steps[steps * wanted > 0].min()) if steps[wanted].any() else 0

    edge, reach = search(before, step if back else step - 1), 1
    if before[edge] != (step if back else step - 1):
        return step  # It is within a long work-group.
    while edge > 0 if back else edge < len(groups):
        low, high = (max(edge - reach, 0), edge) if back else (edge, min(edge + reach, len(groups)))
        if found := first_in(low, high):
            while back and high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if first_in(middle, high) else (low, middle)
            return int(before[high]) if back else found
        edge, reach = low if back else high, reach * 2
    return 0


def _beyond(steps: Ints, step: int, back: bool) -> int | None:
    index = search(steps, step) - 1 if back else search(steps, step, after=True)
    return int(steps[index]) if 0 <= index < len(steps) else None


@derived(keep=8)
def _splits_in(dispatch: Dispatch, window: range, subgroup: int | None) -> Ints:
    """Which way lanes went shows only when they next run, which may be in the next window."""
    summary = summary_of(dispatch)
    end = summary.steps_of(summary.group_at(window.start)).stop
    if window.stop == end:
        return _split_steps(simulator.detail_at(dispatch, window.start), subgroup)
    further = range(window.start, min(window.stop + len(window), end))
    return _split_steps(simulator.masks_in(dispatch, further), subgroup)


@derived(keep=8)
def _split_steps(record: Dispatch, subgroup: int | None) -> Ints:
    visits = visits_of(record)
    split = visits.splits[0]
    if subgroup is not None:
        split = split[visits.subgroup[split] == subgroup]
    return np.sort(visits.last_step(split))
