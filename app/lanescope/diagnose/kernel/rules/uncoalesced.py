"""`uncoalesced`: the lanes of a subgroup reach for scattered addresses of global memory."""

from collections.abc import Iterator

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.sites import by_line, sites_of, worst_request
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay import traffic
from lanescope.replay.indexes.record import among
from lanescope.trace.lanes import AccessKind, Space

_WASTED_ON_THE_LINE = 0.45  # a stride of two elements wastes a half
_WARNS_FROM = 0.1  # of all the dispatch's sectors


def find(subject: Subject) -> Iterator[Finding]:
    dispatch, device, every = subject.dispatch, subject.device, sites_of(subject.dispatch)
    scattered = every.scattered_sectors >= _WASTED_ON_THE_LINE * every.sectors
    plain = among(every.kind, (AccessKind.READ, AccessKind.WRITE))
    for sites in by_line(subject, plain & scattered & (every.sectors > 0)):
        allocation, code = int(sites.allocation[0]), int(sites.code[0])
        if (memory := dispatch.allocations[allocation]).space != Space.GLOBAL:
            continue
        sectors, wasted = int(sites.sectors.sum()), int(sites.scattered_sectors.sum())
        requests = int(sites.requests.sum())
        worst = worst_request(
            dispatch, sites, lambda each: traffic.sectors(dispatch, device, each).scattered
        )
        stride = worst.stride_bytes
        apart = f"{stride:,} bytes apart" if stride else "scattered"
        yield subject.finding(
            "uncoalesced",
            Severity.WARNING if wasted >= _WARNS_FROM * every.sectors.sum() else Severity.NOTE,
            f"Uncoalesced access to {memory.name}",
            f"On {subject.line(code)}, the addresses of neighbouring lanes in {memory.name} are "
            f"{apart}. Memory moves in sectors of {device.sector_bytes} bytes, and a subgroup's "
            f"request takes {sectors / requests:.3g} of them, where adjacent addresses would take "
            f"{(sectors - wasted) / requests:.3g}.",
            "Let neighbouring work-items use neighbouring elements: make the index that varies "
            "fastest follow dimension 0, keep a struct of arrays in place of an array of structs, "
            "or pass a tile through local memory.",
            codes=[code],
            step=worst.step,
            lanes=worst.lanes,
            allocation=allocation,
            offset_bytes=worst.offset_bytes,
            count=requests,
            details={"sectors": sectors, "wasted_sectors": wasted, "stride_bytes": stride or None},
        )
