"""`atomic-contention`: atomics queue on a few addresses.

One atomic from each work-group to each address is what the fix leads to, and is not reported.
"""

from collections.abc import Iterator

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.sites import by_line
from lanescope.evidence.cost import Limit
from lanescope.evidence.kernel import AtomicContention
from lanescope.trace.lanes import AccessKind

_REPORTS_FROM = 0.25  # of the time, less the launch, for which they queue


def find(context: KernelContext) -> Iterator[Finding]:
    dispatch, every = context.dispatch, sites_of(context.dispatch)
    for sites in by_line(context, every.kind == AccessKind.ATOMIC_UPDATE):
        from lanescope.sim.cost.contention import contention_of
        from lanescope.sim.cost.model import cost_of

        cost, allocation = cost_of(dispatch), int(sites.allocation[0])
        queued_ns = cost.code_limits[Limit.ATOMICS][sites.code].sum()
        if queued_ns <= _REPORTS_FROM * cost.code_ns.sum():
            continue
        own = np.isin(every.code, sites.code) & (every.allocation == allocation)
        if seen := contention_of(dispatch, own):
            evidence = AtomicContention(
                updates=int(every.accesses[own].sum()),
                addresses=seen.addresses,
                busiest_share=seen.busiest_share,
            )
            yield context.finding(
                evidence,
                Severity.WARNING,
                codes=[int(sites.code[0])],
                step=int(sites.first_step[0]),
                allocation=allocation,
                offset_bytes=seen.busiest_offset,
                count=evidence.updates,
            )
