"""From a summary's witnesses to the detail that the rules judge.

Each function takes the context of a whole dispatch. One that has its full record is its own detail.
"""

from collections.abc import Iterable

import numpy as np

from lanescope.diagnose.kernel.atomics import atomic_order
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.races import races_of
from lanescope.sim import simulator
from lanescope.trace.arrays import Bools
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.record import ATOMICS, among
from lanescope.trace.summary import Groups, Relation, Summary, Witnesses

MOST_ACCESSES = 16_000_000
"""That are examined together. Of work-groups with more, only the witnesses' own bytes are."""


def detail_for(
    context: KernelContext, witnesses: Witnesses, more: Iterable[int] = ()
) -> KernelContext:
    """Both work-groups of each witness, and some `more`."""
    dispatch, summary = context.dispatch, context.dispatch.summary
    assert summary is not None
    later = map(summary.group_at, witnesses.step.tolist())
    groups = sorted({*later, *witnesses.other_group.tolist(), *more})
    if not groups:
        return context.of(dispatch.changed(summary=None))
    if summary.groups.accesses[summary.groups.group.searchsorted(groups)].sum() <= MOST_ACCESSES:
        return context.of(simulator.detail_of(dispatch, groups))
    sites = summary.sites
    bytes_ = zip(
        sites.allocation[witnesses.site].tolist(), witnesses.offset_bytes.tolist(), strict=True
    )
    places = {(row, offset, offset + 1) for row, offset in bytes_}
    locks = sites.allocation[among(sites.kind, ATOMICS)].tolist()
    places |= {(row, 0, dispatch.allocations[row].size_bytes) for row in locks}
    return context.of(simulator.watch(dispatch, sorted(places) or [(0, 0, 0)], groups, reads=True))


@derived()
def unordered_detail(context: KernelContext) -> KernelContext:
    """Where the races and the repeated stores are to be seen."""
    dispatch, summary = context.dispatch, context.dispatch.summary
    if summary is None:
        return context
    detail = detail_for(context, unordered(summary))
    suspects = _suspect_groups(summary)
    if _settles(detail, summary) or suspects.accesses.sum() > MOST_ACCESSES:
        return detail
    if len(suspects) < len(summary.groups):
        return detail_for(context, unordered(summary), suspects.group.tolist())
    return context.of(simulator.full_record(dispatch))


@derived(keep=1)
def races_are_settled(dispatch: Dispatch, trace: Trace) -> bool:
    """False where a summary has pairs that may race, and that nobody has judged."""
    summary = dispatch.summary
    if summary is None or summary.groups.accesses.sum() <= MOST_ACCESSES:
        return True
    return _settles(unordered_detail(KernelContext(trace, dispatch)), summary)


def unordered(summary: Summary) -> Witnesses:
    return summary.witnesses.take(summary.witnesses.relation != Relation.BARRIER)


def count_of(witnesses: Witnesses, chosen: Bools) -> int:
    """How many accesses some witnesses count, at least: one may be counted by several."""
    most = np.zeros(witnesses.site.max(initial=0) + 1, np.int64)
    np.maximum.at(most, witnesses.site[chosen], witnesses.count[chosen])
    return int(most.sum())


def _suspect_groups(summary: Summary) -> Groups:
    """Those that may have a part in a race. Of a race between two, only the later is marked."""
    witnesses, groups = summary.witnesses, summary.groups
    crosses = witnesses.may_race & (witnesses.relation == Relation.GROUPS)
    return groups if crosses.any() else groups.take(groups.has_race)


def _settles(detail: KernelContext, summary: Summary) -> bool:
    """A lock, or a barrier of some lanes, may order the pair that a witness describes, and not the
    others that it counts."""
    dispatch, witnesses = detail.dispatch, summary.witnesses
    if (
        len(dispatch.runs)
        and np.isin(_suspect_groups(summary).group, dispatch.residency.group).all()
    ):
        return True
    suspects = set(summary.sites.allocation[witnesses.site[witnesses.may_race]].tolist())
    return not suspects or suspects <= {
        race.allocation
        for race in races_of(detail)
        if not atomic_order(detail, race.pairs).possible.all()
    }
