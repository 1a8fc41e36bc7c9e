"""The accesses of a few work-groups, for what the counters do not say of addresses."""

from typing import NamedTuple

import numpy as np

from lanescope.devices.sites import site_keys, sites_of
from lanescope.sim.details import of_windows
from lanescope.trace.arrays import Ints, changes, distinct, divided, is_any
from lanescope.trace.lanes import AccessKind, Dispatch, Space
from lanescope.trace.record import ATOMICS, among, batch_of
from lanescope.trace.table import NONE

_MOST_GROUPS = 8
_ENOUGH_ACCESSES = 1 << 15
_MOST_ACCESSES = 1 << 19  # Longer work-groups are cut short.
_MOST_STEPS = 1 << 18
GOLDEN = 0.6180339887


class Sample(NamedTuple):
    """A row for each access. Work-groups follow one another, each in the order that it ran."""

    group: Ints  # from 0 up
    batch: Ints  # likewise
    request: Ints  # likewise
    site: Ints  # a row of `sites_of`
    lane: Ints
    offset: Ints


def sample_of(dispatch: Dispatch) -> Sample:
    sites = sites_of(dispatch)
    if not len(sites):
        return Sample(*np.empty((6, 0), np.int64))
    groups = _chosen_groups(dispatch)
    record = _detail(dispatch, groups) if dispatch.summary else dispatch
    lanes, geometry = record.accesses.lane, dispatch.geometry
    group = divided(lanes, geometry.lanes_per_group)
    rows = np.flatnonzero(is_any(group, groups))[: 2 * _MOST_ACCESSES]
    rows = rows[np.argsort(group[rows], kind="stable")]
    batch, new_group = batch_of(record, rows), changes(group[rows])
    keys = (sites.code * np.int64(len(dispatch.allocations)) + sites.allocation) * len(AccessKind)
    site = np.minimum((keys + sites.kind).searchsorted(site_keys(record)), len(sites) - 1)
    return Sample(
        np.cumsum(new_group) - 1,
        np.cumsum(new_group | changes(batch)) - 1,
        np.cumsum(changes(batch, divided(lanes[rows], geometry.width))) - 1,
        site[batch],
        lanes[rows].astype(np.int64),
        record.accesses.offset[rows].astype(np.int64),
    )


def _chosen_groups(dispatch: Dispatch) -> Ints:
    """Spread by the golden ratio, since an even stride might pick one column of a grid."""
    sites, summary = sites_of(dispatch), dispatch.summary
    ran: Ints = distinct(dispatch.residency.group).astype(np.int64)
    each = int(sites.accesses.sum()) / max(len(ran), 1)
    if summary:
        ran = ran[summary.groups.accesses > 0]
        if summary.unpatched_from != NONE:  # Later ones run only after all those before them.
            ran = ran[: max(int(ran.searchsorted(summary.unpatched_from)), 2)]
    is_global = np.array([each.space is Space.GLOBAL for each in dispatch.allocations])
    may_share = (among(sites.kind, ATOMICS) & is_global[sites.allocation]).any()
    count = int(np.clip(_ENOUGH_ACCESSES / max(each, 1), 1 + may_share, _MOST_GROUPS))
    if len(ran) <= count:
        return ran
    places: Ints = distinct((np.arange(1, count + 1) * GOLDEN % 1 * len(ran)).astype(np.int64))
    return ran[places]


def _detail(dispatch: Dispatch, groups: Ints) -> Dispatch:
    summary, windows = dispatch.summary, []
    assert summary is not None
    for group in groups.tolist():
        steps, accesses = summary.steps_of(group), summary.groups.accesses[summary.row_of(group)]
        share = _MOST_ACCESSES / len(groups) / max(int(accesses), 1)
        windows.append(steps[: min(int(len(steps) * share) + 1, _MOST_STEPS)])
    return of_windows(dispatch, [each for each in windows if each], accesses=True)
