"""`access-violation` in a replay: a kernel uses memory against the flags that it was made with.

Real devices mostly carry such an access out. So does a replay, to be compared with them.
"""

from collections.abc import Iterator

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.sites import by_line, first_request
from lanescope.evidence.kernel_faults import AccessViolation, ForbiddenAccess
from lanescope.sim import simulator
from lanescope.trace.lanes import WRITES, AccessKind, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

_READS = (AccessKind.READ, AccessKind.ATOMIC_READ, AccessKind.ATOMIC_UPDATE, AccessKind.ASYNC_READ)


def restricted(trace: Trace, dispatch: Dispatch) -> tuple[frozenset[int], frozenset[int]]:
    """The allocations that none of the arguments may write, and those that none may read."""
    capture = trace.capture_of(dispatch.command)
    given = [
        (argument.allocation, captured)
        for argument, captured in zip(
            dispatch.arguments, capture.arguments if capture else (), strict=False
        )
        if argument.allocation != NONE
    ]
    rows = frozenset(row for row, _ in given)
    return (
        rows - {row for row, each in given if each.writable},
        rows - {row for row, each in given if each.readable},
    )


def find(context: KernelContext) -> Iterator[Finding]:
    dispatch, every = context.dispatch, sites_of(context.dispatch)
    read_only, write_only = restricted(context.trace, dispatch)
    writes = np.isin(every.allocation, list(read_only)) & np.isin(every.kind, WRITES)
    reads = np.isin(every.allocation, list(write_only)) & np.isin(every.kind, _READS)
    if reads.any():
        reads &= ~np.isin(every.code, simulator.unused_loads(dispatch))
    for sites in by_line(context, writes | reads):
        example, allocation = first_request(dispatch, sites), int(sites.allocation[0])
        size_bytes = int(sites.size_bytes[0] // max(sites.accesses[0], 1))
        cause = ForbiddenAccess(
            mode="write" if allocation in read_only else "read",
            target=simulator.bytes_at(
                dispatch.allocations[allocation], example.offset_bytes, size_bytes
            ),
            is_read_only=allocation in read_only,
        )
        yield context.finding(
            AccessViolation(cause=cause, count=(count := int(sites.accesses.sum()))),
            Severity.ERROR,
            codes=[int(sites.code[0])],
            step=example.step,
            lanes=example.lanes,
            allocation=allocation,
            offset_bytes=example.offset_bytes,
            count=count,
        )
