"""Atomics that race because their memory scope does not take in both work-items.

A summary's screening passes over pairs of atomics. Narrow ones are rare, so a dispatch that has any
is run again for them.
"""

from collections.abc import Iterator

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.races import Pairs, first_in_bucket, pairs_between
from lanescope.diagnose.kernel.sharing import Unordered, barrier_order_of
from lanescope.diagnose.kernel.spirv_facts import may_choose_scopes, spirv_facts
from lanescope.diagnose.kernel.witnesses import MOST_ACCESSES
from lanescope.sim import simulator
from lanescope.trace.arrays import Bools, numbered
from lanescope.trace.cells import Sweep, whole_batches
from lanescope.trace.lanes import Dispatch, Scope, Space
from lanescope.trace.record import ATOMICS, among
from lanescope.trace.table import NONE

_Narrow = dict[int, dict[int, Scope]]
"""By allocation, and then by row of code."""


def narrow_races(whole: KernelContext) -> Iterator[tuple[KernelContext, int, Pairs]]:
    """For each allocation and line that has any, with the detail that the pairs are in."""
    if not (narrow := _narrow_atomics(whole.dispatch)):
        return
    context = whole.of(_detail(whole.dispatch, narrow))
    for allocation, scopes in narrow.items():
        by_line: dict[int, list[Pairs]] = {}
        for code, scope in scopes.items():
            by_line.setdefault(int(context.line_ids[code]), []).extend(
                _racing(context, level, level.cells.code == code)
                for level in _levels(context, allocation, scope)
            )
        for parts in by_line.values():
            if len(pairs := Pairs.concatenate(parts)):
                yield context, allocation, pairs


def are_all_judged(dispatch: Dispatch) -> bool:
    if dispatch.summary is None or dispatch.summary.groups.accesses.sum() <= MOST_ACCESSES:
        return True
    return _accesses_to(dispatch, _narrow_atomics(dispatch)) <= MOST_ACCESSES


def _narrow_atomics(dispatch: Dispatch) -> _Narrow:
    """Those that ran, with a scope narrower than all who can reach their memory."""
    sites, found = sites_of(dispatch), _Narrow()
    sites = sites.take(among(sites.kind, ATOMICS))
    if not len(sites) or not may_choose_scopes(dispatch):
        return found
    scopes = {each.code: each.scope for each in spirv_facts(dispatch).synchronisers}
    for code, allocation in zip(sites.code.tolist(), sites.allocation.tolist(), strict=True):
        is_local = dispatch.allocations[allocation].space == Space.LOCAL
        if scopes.get(code, Scope.DEVICE) < (Scope.WORK_GROUP if is_local else Scope.DEVICE):
            found.setdefault(allocation, {})[code] = scopes[code]
    return found


def _accesses_to(dispatch: Dispatch, narrow: _Narrow) -> int:
    sites = sites_of(dispatch)
    return int(sites.accesses[np.isin(sites.allocation, list(narrow))].sum())


def _detail(dispatch: Dispatch, narrow: _Narrow) -> Dispatch:
    """Of every work-group, or of as many of the first as can be examined."""
    if dispatch.summary is None:
        return dispatch
    groups = dispatch.summary.groups
    if groups.accesses.sum() <= MOST_ACCESSES:
        return simulator.full_record(dispatch)
    first = groups.group[np.cumsum(groups.accesses) <= MOST_ACCESSES].tolist()
    places = [(row, 0, dispatch.allocations[row].size_bytes) for row in narrow]
    if are_all_judged(dispatch):
        return simulator.watch(dispatch, places, reads=True)
    return (
        simulator.watch(dispatch, places, first, reads=True)
        if first
        else dispatch.changed(summary=None)
    )


def _levels(context: KernelContext, allocation: int, scope: Scope) -> Iterator[Unordered]:
    """An allocation's atomics, as `sharing` has them, for each level that a scope leaves out."""
    dispatch, batches = context.dispatch, context.dispatch.batches
    if not (own := (batches.allocation == allocation) & among(batches.kind, ATOMICS)).any():
        return
    cells = Sweep(dispatch, whole_batches(dispatch, own)).cell_accesses()
    if not context.is_local(allocation):
        yield Unordered(cells, *numbered(cells.cell), cells.group)
    if scope < Scope.WORK_GROUP:
        epoch = barrier_order_of(context, allocation).group_epoch(cells.group, cells.step)
        size = context.geometry.width if scope == Scope.SUBGROUP else 1
        yield Unordered(cells, *numbered(epoch, cells.cell), cells.lane // size)


def _racing(context: KernelContext, level: Unordered, is_narrow: Bools) -> Pairs:
    """Pairs each narrow access with a conflicting one by another accessor, if there is any."""
    cells, bucket, accessor = level.cells, level.bucket, level.accessor
    found = []
    for mine, theirs in ((cells.writes, np.ones_like(is_narrow)), (~cells.writes, cells.writes)):
        rows, others = np.flatnonzero(is_narrow & mine), np.flatnonzero(theirs)
        first = first_in_bucket(level, others)
        second = first_in_bucket(level, others[accessor[others] != accessor[first[bucket[others]]]])
        partner = first[bucket[rows]]
        partner = np.where(accessor[partner] == accessor[rows], second[bucket[rows]], partner)
        found.append(pairs_between(context, cells, rows[partner != NONE], partner[partner != NONE]))
    return Pairs.concatenate(found)
