"""How often each instruction ran, and for how many lanes."""

from dataclasses import dataclass

import numpy as np

from lanescope.sim.simulator import counters_in
from lanescope.trace.arrays import Ints, sums_of_stretches, totals
from lanescope.trace.counts import counters_of
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch


@dataclass(frozen=True, eq=False)
class Counts:
    """A figure for each row of `Dispatch.code`."""

    issued: Ints  # times that a subgroup ran it
    lanes: Ints  # times that a lane did


@derived(keep=4)
def code_counts(dispatch: Dispatch, step: int | None = None) -> Counts:
    """Counts up to and including one of the dispatch's own steps, or to its end."""
    if step is None or step >= dispatch.step_count:
        counters = counters_of(dispatch)
        return Counts(counters.issued, counters.lanes)
    if dispatch.summary and step > 0:
        counters = counters_in(dispatch, int(dispatch.summary.groups.group[0]), step)
        return Counts(counters.issued, counters.lanes)
    if dispatch.summary:
        return Counts(*np.zeros((2, len(dispatch.code)), np.int64))
    runs, rows = dispatch.runs, len(dispatch.code)
    end = dispatch.run_at(step) + 1
    first, length, lane_set = runs.code[:end], runs.length[:end], runs.lane_set[:end]
    if end:
        length = np.append(length[:-1], min(step - runs.steps_before[end - 1], length[-1]))
    first, after = first.astype(np.intp), np.add(first, length, dtype=np.intp)

    def spread(per_set: Ints) -> Ints:
        uniform = len(per_set) and (per_set == per_set[0]).all()
        weights = None if uniform else per_set.astype(np.float64)[lane_set]
        edges = totals(first, weights, rows + 1) - totals(after, weights, rows + 1)
        return np.cumsum(edges[:-1]) * (int(per_set[0]) if uniform else 1)

    subgroups, lanes = dispatch.lane_sets.count.astype(np.int64), _lanes_in_sets(dispatch)
    issued = spread(subgroups)
    return Counts(issued, issued if np.array_equal(subgroups, lanes) else spread(lanes))


@derived()
def _lanes_in_sets(dispatch: Dispatch) -> Ints:
    sets = dispatch.lane_sets
    return sums_of_stretches(np.bitwise_count(dispatch.masks.mask), sets.first, sets.count)
