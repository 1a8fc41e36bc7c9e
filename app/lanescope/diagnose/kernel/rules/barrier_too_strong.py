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
from lanescope.evidence.kernel import BarrierTooStrong, OneInput
from lanescope.trace.arrays import Bools, distinct
from lanescope.trace.cells import CellAccesses
from lanescope.trace.lanes import Fence
from lanescope.trace.ordering import BarrierOrder
from lanescope.trace.record import ASYNC, ATOMICS, among, is_write


def find(context: KernelContext) -> Iterator[Finding]:
    dispatch, barriers = context.dispatch, context.dispatch.barriers
    fenced = barriers.fence & int(Fence.GLOBAL) != 0
    if not fenced.any() or dispatch.stopped or dispatch.faults:
        return
    if races_of(context) or _fences_may_serve_others(context):
        return
    line_ids = context.line_ids[barriers.code]
    weakened = np.zeros(len(barriers), np.bool_)  # each is judged with the earlier ones weakened
    for line_id in distinct(line_ids[fenced]).tolist():
        here = fenced & (line_ids == line_id)
        if _is_needed(context, weakened | here):
            continue
        weakened |= here
        row = int(here.argmax())
        code, passes = int(barriers.code[row]), int(here.sum())
        yield context.finding(
            BarrierTooStrong(passes=passes),
            Severity.WARNING,
            [OneInput(), *context.group_size_caveats()],
            codes=[code],
            step=barriers.step[row],
            lanes=[int(barriers.group[row]) * context.geometry.lanes_per_group],
            count=passes,
        )


def _is_needed(context: KernelContext, ignored: Bools) -> bool:
    """Whether more accesses are unordered without these barriers than with them."""
    weaker = BarrierOrder(context.dispatch, Fence.GLOBAL, ignored)

    def unordered(cells: CellAccesses, ordering: BarrierOrder) -> list[tuple[int, int]]:
        levels = within_groups(cells, ordering, is_global=True)
        return [(len(level.cells), level.bucket_count) for level in levels]

    return any(
        unordered(cells, barrier_order_of(context, allocation)) != unordered(cells, weaker)
        for allocation, cells in shared_accesses(context).items()
        if not context.is_local(allocation)
    )


def _fences_may_serve_others(context: KernelContext) -> bool:
    """Async copies, and work-groups that signal with atomics, may need the fence as well."""
    sites = sites_of(context.dispatch)
    sites = sites.take(~np.array([context.is_local(each) for each in sites.allocation], np.bool_))
    copied = set(sites.allocation[among(sites.kind, ASYNC)].tolist())
    written = set(sites.allocation[is_write(sites.kind)].tolist())
    if copied & written & shared_accesses(context).keys():
        return True
    return bool(used_results(context.dispatch, distinct(sites.code[among(sites.kind, ATOMICS)])))
