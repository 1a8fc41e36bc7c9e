"""`bank-conflict`: lanes of a subgroup want different words from one bank of local memory."""

from collections.abc import Iterator

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.sites import by_line, sites_of, worst_request
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay import traffic
from lanescope.replay.indexes.record import ATOMICS, among
from lanescope.wording.units import counted

_EXTRA_PASSES = 0.5  # for each request of the line
_WARNS_FROM = 0.1  # of all the dispatch's passes over local memory


def find(subject: Subject) -> Iterator[Finding]:
    dispatch, device, every = subject.dispatch, subject.device, sites_of(subject.dispatch)
    is_local = every.sectors == 0
    passes = every.requests[is_local].sum() + every.conflicts.sum()
    wanted = (every.conflicts >= _EXTRA_PASSES * every.requests) & ~among(every.kind, ATOMICS)
    for sites in by_line(subject, wanted):
        allocation, code = int(sites.allocation[0]), int(sites.code[0])
        name = dispatch.allocations[allocation].name
        conflicts, requests = int(sites.conflicts.sum()), int(sites.requests.sum())
        worst = worst_request(
            dispatch, sites, lambda each: traffic.bank_conflicts(dispatch, device, each)
        )
        stride = worst.stride_bytes
        apart = f", as neighbouring lanes are {stride:,} bytes apart" if stride else ""
        yield subject.finding(
            "bank-conflict",
            Severity.WARNING if conflicts >= _WARNS_FROM * passes else Severity.NOTE,
            f"Bank conflicts in {name}",
            f"On {subject.line(code)}, lanes want different words of {name} from the same bank"
            f"{apart}. Each of the {device.banks} banks gives one word at a time, so the line's "
            f"{counted(requests, 'request')} took "
            f"{counted(conflicts, 'extra pass', 'extra passes')}.",
            "Put neighbouring lanes in neighbouring words. For a column of a tile, make each row "
            "one element longer, as in `tile[N][N + 1]`: an odd stride reaches every bank.",
            codes=[code],
            step=worst.step,
            lanes=worst.lanes,
            allocation=allocation,
            offset_bytes=worst.offset_bytes,
            count=requests,
            rests_on_group_size=True,
            details={"conflicts": conflicts, "stride_bytes": stride or None},
        )
