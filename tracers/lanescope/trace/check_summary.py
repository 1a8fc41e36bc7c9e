"""Checks that a summary's parts agree with one another, and with its dispatch."""

import numpy as np

from lanescope.trace.bounds import each_row, never_falls, row_of, within
from lanescope.trace.chunks import stored
from lanescope.trace.lanes import WRITES, AccessKind, Dispatch, Space
from lanescope.trace.summary import Relation, Summary
from lanescope.trace.table import NONE, Table

_MOST_COUNTED = 1 << 56  # in a whole column, so that sums and small multiples fit in 64 bits
_SITE_SUMS = (
    "requests",
    "accesses",
    "size_bytes",
    "sectors",
    "fewest_sectors",
    "scattered_sectors",
    "conflicts",
    "unread_bytes",
)


def check_summary(summary: Summary, dispatch: Dispatch) -> None:
    _check_groups(summary, dispatch)
    _check_counters(summary, dispatch)
    _check_sites(summary, dispatch)
    _check_witnesses(summary, dispatch)
    _check_writers(summary, dispatch)
    _check_patches(summary, dispatch)
    _check_contents(summary, dispatch)
    for fault in dispatch.faults:
        within("a fault's step", fault.step, 0, dispatch.step_count)


def _check_sums(name: str, table: Table, *columns: str) -> None:
    for column in columns:
        values = getattr(table, column)
        within(f"summary.{name}.{column}", values)
        total = int(values.sum(dtype=np.float64))
        within(f"the sum of summary.{name}.{column}", total, 0, _MOST_COUNTED)


def _check_ran(place: str, groups: np.ndarray, summary: Summary) -> None:
    each_row(f"{place} names a work-group that did not run", np.isin(groups, summary.groups.group))


def _check_groups(summary: Summary, dispatch: Dispatch) -> None:
    groups, geometry = summary.groups, dispatch.geometry
    if not np.array_equal(groups.group, dispatch.residency.group):
        raise ValueError("summary.groups and residency have different work-groups")
    each_row("summary.groups is out of order", groups.group[:-1] < groups.group[1:])
    _check_sums("groups", groups, "steps", "issued", "lanes", "accesses")
    within("summary.groups.diverged", groups.diverged, 0, geometry.subgroups_per_group)
    each_row("summary.groups diverged without a step", (groups.steps > 0) | (groups.diverged == 0))
    within("summary.unpatched_from", summary.unpatched_from, NONE, geometry.group_count - 1)
    within("summary.unscreened_groups", summary.unscreened_groups, 0, len(groups))


def _check_counters(summary: Summary, dispatch: Dispatch) -> None:
    counters = summary.counters
    if len(counters) != len(dispatch.code):
        raise ValueError("summary.counters and code differ in length")
    _check_sums("counters", counters, "runs", "issued", "lanes", "idle")
    within("summary.counters.first_step", counters.first_step, 0, dispatch.step_count)
    for code in summary.global_barriers:
        row_of("summary.global_barriers", code, dispatch.code)
    if counters.runs.sum() != dispatch.step_count:
        raise ValueError("summary.counters.runs does not add up to the steps")


def _check_sites(summary: Summary, dispatch: Dispatch) -> None:
    sites = summary.sites
    row_of("summary.sites.code", sites.code, dispatch.code)
    row_of("summary.sites.allocation", sites.allocation, dispatch.allocations)
    within("summary.sites.kind", sites.kind, 0, max(AccessKind))
    _check_sums("sites", sites, *_SITE_SUMS)
    counted = (sites.requests > 0) & (sites.accesses > 0) & (sites.size_bytes >= sites.accesses)
    each_row("summary.sites has no accesses", counted)
    within("summary.sites.first_step", sites.first_step, 1, dispatch.step_count)
    within("summary.sites.wasteful_step", sites.wasteful_step, 0, dispatch.step_count)
    _check_ran("summary.sites.unread_group", sites.unread_group[sites.unread_bytes > 0], summary)


def _sizes(dispatch: Dispatch, *spaces: Space) -> np.ndarray:
    """Of each allocation; 0 for those in other spaces."""
    return np.array([a.size_bytes * (a.space in spaces) for a in dispatch.allocations], np.int64)


def _check_witnesses(summary: Summary, dispatch: Dispatch) -> None:
    witnesses = summary.witnesses
    row_of("summary.witnesses.site", witnesses.site, summary.sites)
    row_of("summary.witnesses.other_site", witnesses.other_site, summary.sites)
    within("summary.witnesses.relation", witnesses.relation, 0, max(Relation))
    _check_sums("witnesses", witnesses, "count")
    within("summary.witnesses.step", witnesses.step, 1, dispatch.step_count)
    _check_ran("summary.witnesses.other_group", witnesses.other_group, summary)
    room = _sizes(dispatch, Space.GLOBAL, Space.LOCAL)[summary.sites.allocation[witnesses.site]]
    each_row("summary.witnesses is outside its allocation", witnesses.offset_bytes < room)


def _check_writers(summary: Summary, dispatch: Dispatch) -> None:
    writers, sites = summary.writers, summary.sites
    row_of("summary.writers.site", writers.site, sites)
    own = sites.allocation[writers.site] == writers.allocation
    each_row("summary.writers names another allocation's site", own)
    _check_ran("summary.writers.group", writers.group, summary)
    within("summary.writers.size_bytes", writers.size_bytes, 1)
    end = writers.offset_bytes.astype(np.int64) + writers.size_bytes
    inside = end <= _sizes(dispatch, Space.GLOBAL)[writers.allocation]
    each_row("summary.writers is outside its allocation", inside)
    never_falls("summary.writers.allocation", writers.allocation)
    apart = (np.diff(writers.allocation) > 0) | (end[:-1] <= writers.offset_bytes[1:])
    each_row("summary.writers has ranges out of order", apart)


def _check_patches(summary: Summary, dispatch: Dispatch) -> None:
    patches = summary.patches
    never_falls("summary.patches.group", patches.group)
    _check_ran("summary.patches.group", patches.group, summary)
    _check_ran("summary.patches.writer", patches.writer, summary)
    each_row("summary.patches is not by an earlier work-group", patches.writer < patches.group)
    row_of("summary.patches.allocation", patches.allocation, dispatch.allocations)
    each_row("summary.patches has no size of a number", np.isin(patches.size_bytes, (1, 2, 4, 8)))
    end = patches.offset_bytes.astype(np.int64) + patches.size_bytes
    inside = end <= _sizes(dispatch, Space.GLOBAL)[patches.allocation]
    each_row("summary.patches is outside its allocation", inside)


def _check_contents(summary: Summary, dispatch: Dispatch) -> None:
    for name, arrays, in_a_byte in (("read", summary.read, 8), ("final", summary.final, 1)):
        for row, array in arrays.items():
            row_of(f"summary.{name}", row, dispatch.allocations)
            memory = dispatch.allocations[row]
            if stored(memory, "initial") is None or len(array) != -(
                -memory.size_bytes // in_a_byte
            ):
                raise ValueError(f"summary.{name} does not fit {memory.name}")
    stores = summary.sites.allocation[np.isin(summary.sites.kind, WRITES)]
    for row in set(stores.tolist()) - summary.final.keys():
        if dispatch.allocations[row].space is not Space.LOCAL:
            raise ValueError(f"summary.final lacks {dispatch.allocations[row].name}")
