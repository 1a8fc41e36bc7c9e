"""`barrier-too-strong`: a barrier fences global memory, and none is shared across it."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.atomic_order import used_results
from lanescope.diagnose.kernel.entries import Entries
from lanescope.diagnose.kernel.ordering import Ordering
from lanescope.diagnose.kernel.races import races_of
from lanescope.diagnose.kernel.sharing import ordering_of, shared_entries, within_groups
from lanescope.diagnose.kernel.sites import sites_of
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Bools, distinct
from lanescope.replay.indexes.record import ASYNC, ATOMICS, among, is_write
from lanescope.trace.lanes import Fence
from lanescope.wording.units import counted


def find(subject: Subject) -> Iterator[Finding]:
    dispatch, barriers = subject.dispatch, subject.dispatch.barriers
    fenced = barriers.fence & int(Fence.GLOBAL) != 0
    if not fenced.any() or dispatch.stopped or dispatch.faults:
        return
    if races_of(subject) or _fences_may_serve_others(subject):
        return
    places = subject.places[barriers.code]
    weakened = np.zeros(len(barriers), np.bool_)  # advice that is all taken must still be sound
    for place in distinct(places[fenced]).tolist():
        here = fenced & (places == place)
        if _is_needed(subject, weakened | here):
            continue
        weakened |= here
        row = int(here.argmax())
        code, passes = int(barriers.code[row]), int(here.sum())
        if subject.is_shader:
            fix = "Keep `barrier()`, and take out the memory barrier for buffers beside it."
        else:
            fix = "Pass it `CLK_LOCAL_MEM_FENCE` alone."
        yield subject.finding(
            "barrier-too-strong",
            Severity.WARNING,
            f"Barrier on {subject.line(code)} need not fence global memory",
            f"The barrier on {subject.line(code)} waits for global memory, which is slow to "
            f"settle. In {counted(passes, 'pass', 'passes')} with this input, it never had to "
            "order two work-items' accesses to a global address.",
            fix,
            codes=[code],
            step=barriers.step[row],
            lanes=[int(barriers.group[row]) * subject.geometry.lanes_per_group],
            count=passes,
            proven=False,
            rests_on_group_size=True,
        )


def _is_needed(subject: Subject, ignored: Bools) -> bool:
    """Whether more accesses are unordered without these barriers than with them."""
    weaker = Ordering(subject.dispatch, Fence.GLOBAL, ignored)

    def unordered(entries: Entries, ordering: Ordering) -> list[tuple[int, int]]:
        levels = within_groups(entries, ordering, is_global=True)
        return [(len(level.entries), level.bucket_count) for level in levels]

    return any(
        unordered(entries, ordering_of(subject, allocation)) != unordered(entries, weaker)
        for allocation, entries in shared_entries(subject).items()
        if not subject.is_local(allocation)
    )


def _fences_may_serve_others(subject: Subject) -> bool:
    """Async copies, and work-groups that signal with atomics, lean on fences in other ways."""
    sites = sites_of(subject.dispatch)
    sites = sites.take(~np.array([subject.is_local(each) for each in sites.allocation], np.bool_))
    copied = set(sites.allocation[among(sites.kind, ASYNC)].tolist())
    written = set(sites.allocation[is_write(sites.kind)].tolist())
    if copied & written & shared_entries(subject).keys():
        return True
    return bool(used_results(subject.dispatch, distinct(sites.code[among(sites.kind, ATOMICS)])))
