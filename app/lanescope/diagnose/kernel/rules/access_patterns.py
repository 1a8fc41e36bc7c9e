"""Requests that cost more than they need, for the addresses that neighbouring lanes use."""

from collections.abc import Iterator

from lanescope.devices import traffic
from lanescope.devices.sites import sites_of
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.sites import by_line, worst_request
from lanescope.evidence.kernel import BankConflict, Uncoalesced
from lanescope.trace.lanes import AccessKind, Space
from lanescope.trace.record import ATOMICS, among

_WASTED_SECTORS = 0.45  # of the line's; a stride of two elements wastes a half
_EXTRA_PASSES = 0.5  # for each request of the line
_WARNS_FROM = 0.1  # of all the dispatch's sectors, or of all its passes over local memory


def find_uncoalesced(context: KernelContext) -> Iterator[Finding]:
    """The lanes of a subgroup use scattered addresses of global memory."""
    dispatch, device, every = context.dispatch, context.device, sites_of(context.dispatch)
    scattered = every.scattered_sectors >= _WASTED_SECTORS * every.sectors
    plain = among(every.kind, (AccessKind.READ, AccessKind.WRITE))
    for sites in by_line(context, plain & scattered & (every.sectors > 0)):
        allocation = int(sites.allocation[0])
        if dispatch.allocations[allocation].space != Space.GLOBAL:
            continue
        if context.is_image(allocation, int(sites.code[0])):  # The driver lays out its texels.
            continue
        worst = worst_request(
            dispatch, sites, lambda detail, each: traffic.sectors(detail, device, each).scattered
        )
        evidence = Uncoalesced(
            requests=int(sites.requests.sum()),
            sectors=int(sites.sectors.sum()),
            wasted_sectors=int(sites.scattered_sectors.sum()),
            sector_bytes=device.sector_bytes,
            stride_bytes=worst.stride_bytes or None,
            lanes_in_row=worst.lanes_in_row or None,
        )
        matters = evidence.wasted_sectors >= _WARNS_FROM * every.sectors.sum()
        yield context.finding(
            evidence,
            Severity.WARNING if matters else Severity.NOTE,
            codes=[int(sites.code[0])],
            step=worst.step,
            lanes=worst.lanes,
            allocation=allocation,
            offset_bytes=worst.offset_bytes,
            count=evidence.requests,
        )


def find_bank_conflicts(context: KernelContext) -> Iterator[Finding]:
    """The lanes of a subgroup want different words from one bank of local memory."""
    dispatch, device, every = context.dispatch, context.device, sites_of(context.dispatch)
    is_local = every.sectors == 0
    passes = every.requests[is_local].sum() + every.conflicts.sum()
    wanted = (every.conflicts >= _EXTRA_PASSES * every.requests) & ~among(every.kind, ATOMICS)
    for sites in by_line(context, wanted):
        worst = worst_request(
            dispatch, sites, lambda detail, each: traffic.bank_conflicts(detail, device, each)
        )
        evidence = BankConflict(
            requests=int(sites.requests.sum()),
            conflicts=int(sites.conflicts.sum()),
            banks=device.banks,
            stride_bytes=worst.stride_bytes or None,
        )
        yield context.finding(
            evidence,
            Severity.WARNING if evidence.conflicts >= _WARNS_FROM * passes else Severity.NOTE,
            context.group_size_caveats(),
            codes=[int(sites.code[0])],
            step=worst.step,
            lanes=worst.lanes,
            allocation=int(sites.allocation[0]),
            offset_bytes=worst.offset_bytes,
            count=evidence.requests,
        )
