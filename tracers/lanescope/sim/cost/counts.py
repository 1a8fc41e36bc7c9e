"""What work-groups did, the same whichever schedule ran them."""

import numpy as np

from lanescope.trace.arrays import Ints, changes, distinct, stable_order, totals
from lanescope.trace.counts import counters_of
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.summary import Counters
from lanescope.trace.table import spans


@derived()
def group_counters(dispatch: Dispatch) -> Counters:
    """A record's runs may be of many work-groups, or of one subgroup. Here a work-group runs an
    instruction as often as its busiest subgroup does."""
    counters = counters_of(dispatch)
    if dispatch.summary or not len(dispatch.runs):
        return counters
    runs, sets = dispatch.runs, dispatch.lane_sets
    keys = np.sort(runs.code.astype(np.int64) << 32 | runs.lane_set)
    firsts = np.flatnonzero(changes(keys))
    own = sets.take(keys[firsts] & 0xFFFFFFFF)
    times = np.diff(firsts, append=len(keys)).repeat(own.count)
    visits = (keys[firsts] >> 32 << 32).repeat(own.count)
    visits |= dispatch.masks.subgroup[spans(own.first, own.count)]

    order = stable_order(visits)
    firsts = np.flatnonzero(changes(visits[order]))
    visits, times = visits[order][firsts], np.add.reduceat(times[order], firsts)
    code, group = visits >> 32, (visits & 0xFFFFFFFF) // dispatch.geometry.subgroups_per_group
    firsts = np.flatnonzero(changes(code, group))
    by_first_row = totals(code[firsts], np.maximum.reduceat(times, firsts), len(counters))
    starts = distinct(runs.code)
    first_row = starts[np.maximum(starts.searchsorted(np.arange(len(counters)), "right") - 1, 0)]
    return counters.replace(runs=by_first_row[first_row] * (counters.runs > 0))


@derived()
def issued_by_group(dispatch: Dispatch) -> Ints:
    if dispatch.summary:
        return dispatch.summary.groups.issued
    runs, sets = dispatch.runs, dispatch.lane_sets
    steps = totals(runs.lane_set, runs.length, len(sets))
    subgroups = dispatch.masks.subgroup[spans(sets.first, sets.count)]
    groups = subgroups // dispatch.geometry.subgroups_per_group
    return totals(distinct(groups).searchsorted(groups), steps.repeat(sets.count), 0)
