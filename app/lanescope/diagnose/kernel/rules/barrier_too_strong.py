"""`barrier-too-strong`: a barrier fences global memory, and none is shared across it."""

from collections.abc import Iterator

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.atomics import used_results
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.races import races_of
from lanescope.diagnose.kernel.sharing import (
    barrier_order_of,
    shared_accesses,
    within_groups,
)
from lanescope.diagnose.kernel.witnesses import detail_for, unordered_detail
from lanescope.evidence.kernel import BarrierTooStrong, OneInput
from lanescope.trace.arrays import Bools, distinct
from lanescope.trace.cells import CellAccesses
from lanescope.trace.lanes import Fence
from lanescope.trace.ordering import BarrierOrder
from lanescope.trace.record import ASYNC, ATOMICS, among, is_write
from lanescope.trace.table import NONE


def find(whole: KernelContext) -> Iterator[Finding]:
    if whole.dispatch.language == "CUDA":  # whose barriers have no weaker form
        return
    if whole.dispatch.stopped or whole.dispatch.faults or not _fences_global_memory(whole):
        return
    if races_of(unordered_detail(whole)):
        return
    context = _detail(whole)
    if _fences_may_serve_others(context):
        return
    barriers = context.dispatch.barriers
    fenced = barriers.fence & int(Fence.GLOBAL) != 0
    line_ids = context.line_ids[barriers.code]
    weakened = np.zeros(len(barriers), np.bool_)  # each is judged with the earlier ones weakened
    for line_id in distinct(line_ids[fenced]).tolist():
        here = fenced & (line_ids == line_id)
        if _is_needed(context, weakened | here):
            continue
        weakened |= here
        row = int(here.argmax())
        code, passes = int(barriers.code[row]), _passes(context, here)
        yield context.finding(
            BarrierTooStrong(passes=passes),
            Severity.WARNING,
            [OneInput(), *context.group_size_caveats()],
            codes=[code],
            step=barriers.step[row],
            lanes=[int(barriers.group[row]) * context.geometry.lanes_per_group],
            count=passes,
        )


def _fences_global_memory(context: KernelContext) -> bool:
    if summary := context.dispatch.summary:
        return bool(summary.global_barriers)
    return bool((context.dispatch.barriers.fence & int(Fence.GLOBAL)).any())


def _detail(context: KernelContext) -> KernelContext:
    """Of a summary: the first work-group at each barrier, and those seen to share global memory."""
    if (summary := context.dispatch.summary) is None:
        return context
    steps = summary.counters.first_step[summary.global_barriers].tolist()
    return detail_for(context, summary.witnesses, map(summary.group_at, steps))


def _passes(context: KernelContext, chosen: Bools) -> int:
    """How often the whole dispatch passed the barriers that these rows of the detail are of."""
    if (summary := context.whole.summary) is None:
        return int(chosen.sum())
    barriers = context.dispatch.barriers.take(chosen)
    of_groups = barriers.subgroup == NONE
    passes = summary.counters.runs[distinct(barriers.code[of_groups])].sum()
    return int(passes + summary.counters.issued[distinct(barriers.code[~of_groups])].sum())


def _is_needed(context: KernelContext, ignored: Bools) -> bool:
    """Whether more accesses are unordered without these barriers than with them."""
    weaker = BarrierOrder(context.dispatch, Fence.GLOBAL, ignored)

    def unordered(cells: CellAccesses, ordering: BarrierOrder) -> list[tuple[int, int]]:
        levels = within_groups(cells, ordering, is_global=True)
        return [(len(level.cells), level.bucket_count) for level in levels]

    return any(
        unordered(cells, barrier_order_of(context, allocation)) != unordered(cells, weaker)
        for allocation, cells in shared_accesses(context).items()
        if context.fence_for(allocation) & Fence.GLOBAL
    )


def _fences_may_serve_others(context: KernelContext) -> bool:
    """Async copies, and work-groups that signal with atomics, may need the fence as well."""
    sites = sites_of(context.whole)
    sites = sites.take(~np.array([context.is_local(each) for each in sites.allocation], np.bool_))
    copied = set(sites.allocation[among(sites.kind, ASYNC)].tolist())
    written = set(sites.allocation[is_write(sites.kind)].tolist())
    if copied & written & shared_accesses(context).keys():
        return True
    return bool(used_results(context.whole, distinct(sites.code[among(sites.kind, ATOMICS)])))
