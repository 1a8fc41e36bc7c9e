"""`divergence`: the lanes of a subgroup part at a branch, and each side waits for the other.

The lane cycles lost in the whole dispatch are counted exactly. They are shared out among the
branches by following a sample of the subgroups that diverge.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.evidence.kernel import Divergence
from lanescope.replay.indexes.visits import Visits
from lanescope.sim import simulator
from lanescope.trace.arrays import Ints, Masks64, changes, distinct
from lanescope.trace.counts import counters_of, idle_lanes
from lanescope.trace.lanes import Dispatch, mask_bits
from lanescope.trace.table import NONE, Column, Table, spans

_REPORTS_FROM = 0.1  # of the dispatch's lane cycles
_LEADERS_WARN_FROM = 0.35  # for `if (local_id < k)`, which is how a work-group finishes a sum
_SAMPLED_SUBGROUPS = 12
_SAMPLED_PHASES = 9_000
_EMPTY_SIDE = 4  # instructions, such as a jump and a return
_SERIAL_SECTION = 1000  # instructions that make `if (id == 0)` more than a guard
_GOLDEN = 0.6180339887


@dataclass
class _Branch:
    """What the sample shows of one branch instruction."""

    line_id: int
    lost: int = 0  # lane cycles
    splits: list[int] = field(default_factory=list)  # rows of `Visits.splits`
    ran: list[int] = field(default_factory=lambda: [0, 0])  # instructions on each side


class _Phases(Table):
    """The stretches for which a subgroup's mask stayed the same."""

    mask = Column(np.uint64)
    length = Column(np.int64)  # in instructions
    split = Column(np.int64)  # the row of `Visits.splits` that ended it, or NONE
    listing_line = Column(np.int64)  # of its last instruction
    line_id = Column(np.int64)  # likewise


class _OpenBranch(NamedTuple):
    """A branch whose sides have not yet joined again."""

    lanes: int  # a mask of those that came to it
    one_side: int  # and of those that went on first
    branch: _Branch


def find(whole: KernelContext) -> Iterator[Finding]:
    counts, geometry = counters_of(whole.dispatch), whole.geometry
    lane_cycles, lost = int(counts.issued.sum()) * geometry.width, int(counts.idle.sum())
    if not lane_cycles or lost < _REPORTS_FROM * lane_cycles:
        return
    efficiency = counts.lanes.sum() / lane_cycles
    context, subgroups = _sampled(whole)
    if not len(subgroups):
        return
    visits = Visits(context.dispatch, subgroups)
    branches = _follow(context, visits)
    sampled = max(sum(branch.lost for branch in branches.values()), 1)
    by_line: dict[int, list[tuple[float, Severity, _Branch]]] = defaultdict(list)
    for branch in sorted(branches.values(), key=lambda each: -each.lost):
        share = branch.lost / sampled * lost / lane_cycles
        if severity := _severity(context, visits, branch, share):
            by_line[branch.line_id].append((share, severity, branch))
    for alike in by_line.values():
        if (total := sum(share for share, _, _ in alike)) >= _REPORTS_FROM:
            _, severity, costliest = alike[0]
            yield _finding(context, visits, costliest, severity, total, efficiency)


def _sampled(context: KernelContext) -> tuple[KernelContext, Ints]:
    """Some of the subgroups that diverge, and a detail that has them."""
    dispatch, summary = context.dispatch, context.dispatch.summary
    if summary is None:
        diverging = _diverging(dispatch)
        return context, diverging[_sample(len(diverging))]
    ends = np.cumsum(summary.groups.diverged, dtype=np.int64)
    chosen = _sample(int(summary.groups.diverged.sum()))
    rows = ends.searchsorted(chosen, "right")
    # Of a long work-group, the window is as far in as the costliest instruction first ran.
    costliest = int(summary.counters.first_step[summary.counters.idle.argmax()])
    far_in = costliest - summary.steps_of(summary.group_at(costliest)).start + 1
    steps = summary.steps_before[rows] + np.minimum(far_in, summary.groups.steps[rows])
    detail = simulator.masks_at(dispatch, steps.tolist())
    diverging = _diverging(detail)
    group_of = diverging // context.geometry.subgroups_per_group
    first, end = (group_of.searchsorted(summary.groups.group[rows], s) for s in ("left", "right"))
    from_last = ends[rows] - chosen
    return context.of(detail), diverging[np.maximum(end - from_last, first)[first < end]]


def _sample(count: int) -> Ints:
    """Spread by the golden ratio: an even stride might pick the same one of every work-group."""
    if count <= _SAMPLED_SUBGROUPS:
        return np.arange(count)
    return (np.arange(_SAMPLED_SUBGROUPS) * _GOLDEN % 1 * count).astype(np.int64)


def _diverging(dispatch: Dispatch) -> Ints:
    """The subgroups that ever ran with a work-item masked off."""
    sets = dispatch.lane_sets
    ran = sets.take(distinct(dispatch.runs.lane_set))
    rows = spans(ran.first, ran.count)
    return distinct(dispatch.masks.subgroup[rows[idle_lanes(dispatch)[rows] > 0]]).astype(np.int64)


def _follow(context: KernelContext, visits: Visits) -> dict[int, _Branch]:
    """Charges each idle lane to the branch that parted it from those that run."""
    runs = context.dispatch.runs
    split_visits, went_on = visits.splits
    starts = np.flatnonzero(changes(visits.subgroup, visits.mask))
    ends = np.append(starts[1:], len(visits)) - 1
    split_at = np.full(len(visits), NONE)
    split_at[split_visits] = np.arange(len(split_visits))
    last_code = (runs.code + runs.length - 1)[visits.run[ends]]
    phases = _Phases(
        mask=visits.mask[starts],
        length=np.add.reduceat(runs.length[visits.run].astype(np.int64), starts),
        split=split_at[ends],
        listing_line=context.dispatch.code.listing_line[last_code],
        line_id=context.line_ids[last_code],
    )
    firsts = np.flatnonzero(changes(visits.subgroup[starts])).tolist()
    branches: dict[int, _Branch] = {}
    for first, end in pairwise([*firsts, len(starts)]):
        own = phases.take(slice(first, min(end, first + _SAMPLED_PHASES // len(firsts))))
        _charge(own, went_on, branches)
    return branches


def _charge(phases: _Phases, went_on: Masks64, branches: dict[int, _Branch]) -> None:
    """Follows one subgroup, with a stack of the branches that it is inside."""
    stack: list[_OpenBranch] = []
    columns = (column.tolist() for column in phases.columns().values())
    for mask, length, split, listing_line, line_id in zip(*columns, strict=True):
        while stack and (mask & ~stack[-1].lanes or mask == stack[-1].lanes):
            stack.pop()
        inner = mask
        for outer, one_side, branch in reversed(stack):
            branch.lost += (outer & ~inner).bit_count() * length
            branch.ran[0 if inner & one_side else 1] += length
            inner = outer
        if split != NONE:
            if listing_line not in branches:
                branches[listing_line] = _Branch(line_id)
            branch = branches[listing_line]
            branch.splits.append(split)
            if not stack or stack[-1].branch is not branch:  # a loop's exit is met again and again
                stack.append(_OpenBranch(mask, int(went_on[split]), branch))


def _severity(
    context: KernelContext, visits: Visits, branch: _Branch, share: float
) -> Severity | None:
    """None for a bounds guard: one side does nothing, and the other's global ids form a box."""
    splits = len(branch.splits)
    if min(branch.ran) > _EMPTY_SIDE * splits:
        return Severity.WARNING
    visit, went_on = visits.splits[0][branch.splits], visits.splits[1][branch.splits]
    sides = [went_on, visits.mask[visit] & ~went_on]
    busy, idle = sides if branch.ran[0] > branch.ran[1] else reversed(sides)
    busy_lanes, idle_lanes = (_lanes(context, visits.subgroup[visit], m) for m in (busy, idle))
    if len(busy_lanes) == 1 and max(branch.ran) > _SERIAL_SECTION:
        return Severity.WARNING
    inside = np.ones(len(idle_lanes), np.bool_)
    ids = context.geometry.global_id
    for box, others in zip(ids(busy_lanes), ids(idle_lanes), strict=True):
        inside &= (others >= box.min()) & (others <= box.max())
    if not inside.any():
        return None
    lowest_idle = idle & (~idle + np.uint64(1))
    leaders = (busy < lowest_idle).all()
    return Severity.NOTE if leaders and share < _LEADERS_WARN_FROM else Severity.WARNING


def _lanes(context: KernelContext, subgroups: Ints, masks: Masks64) -> Ints:
    row, bit = np.nonzero(mask_bits(masks, context.geometry.width))
    return subgroups[row] * context.geometry.width + bit


def _finding(
    context: KernelContext,
    visits: Visits,
    branch: _Branch,
    severity: Severity,
    share: float,
    efficiency: float,
) -> Finding:
    first = [branch.splits[visits.last_step(visits.splits[0][branch.splits]).argmin()]]
    visit, went_on = visits.splits[0][first], visits.splits[1][first]
    step = int(visits.last_step(visit)[0])
    code = context.dispatch.code_at(step)
    one, other = (
        int(_lanes(context, visits.subgroup[visit], side)[0])
        for side in (went_on, visits.mask[visit] & ~went_on)
    )
    evidence = Divergence(
        lost_share=share, simt_efficiency=float(efficiency), subgroup_width=context.geometry.width
    )
    return context.finding(evidence, severity, codes=[code], step=step, lanes=[one, other])
