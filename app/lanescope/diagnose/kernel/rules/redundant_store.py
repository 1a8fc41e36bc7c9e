"""`redundant-store`: many work-items store one value to one address, where one would do."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.races import first_in_bucket, races_of
from lanescope.diagnose.kernel.sharing import Unordered, unordered_entries
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Ints, distinct
from lanescope.replay.indexes.record import batch_of, is_write
from lanescope.trace.lanes import AccessKind

_WARNS_FROM = 0.5  # of the line's stores
_ITEMS_NAMED = 4


def find(subject: Subject) -> Iterator[Finding]:
    dispatch = subject.dispatch
    for allocation, levels in unordered_entries(subject).items():
        repeats = distinct(np.concatenate([_repeats(level) for level in levels]))
        places = subject.places[dispatch.batches.code[batch_of(dispatch, repeats)]]
        for place in sorted(set(distinct(places).tolist()) - _overwriters(subject, allocation)):
            yield _finding(subject, allocation, repeats[places == place])


def _repeats(level: Unordered) -> Ints:
    """The stores of the same value as their bucket's first, by another party."""
    entries = level.entries
    stores = np.flatnonzero(entries.kind == AccessKind.WRITE)
    first = first_in_bucket(level, stores)[level.bucket[stores]]
    by_another = level.party[stores] != level.party[first]
    accesses: Ints = entries.access[
        stores[by_another & (entries.value[stores] == entries.value[first])]
    ]
    return accesses


def _finding(subject: Subject, allocation: int, repeats: Ints) -> Finding:
    dispatch, batches = subject.dispatch, subject.dispatch.batches
    batch = int(batch_of(dispatch, repeats[:1])[0])
    code, offset = int(batches.code[batch]), int(dispatch.accesses.offset[repeats[0]])
    stores = (batches.allocation == allocation) & (batches.kind == AccessKind.WRITE)
    total = int(
        batches.count[stores & (subject.places[batches.code] == subject.places[code])].sum()
    )
    local = subject.is_local(allocation)
    then = ", and put a barrier before others read it" if local else ""
    return subject.finding(
        "redundant-store",
        Severity.WARNING if len(repeats) >= _WARNS_FROM * total else Severity.NOTE,
        f"Many work-items store one value to {dispatch.allocations[allocation].name}",
        f"On {subject.line(code)}, several work-items store the same value to "
        f"{subject.element(allocation, offset)}. Of the line's {total:,} stores, "
        f"{len(repeats):,} only repeat another work-item's.",
        "If each was meant to have its own element, check the index. If not, let one do it: guard "
        f"the store with `if ({_first_item(subject, local)} == 0)`{then}.",
        codes=[code],
        step=batches.step[batch],
        lanes=dispatch.accesses.lane[repeats[:_ITEMS_NAMED]].tolist(),
        allocation=allocation,
        offset_bytes=offset,
        count=len(repeats),
        details={"stores": total},
    )


def _first_item(subject: Subject, local: bool) -> str:
    if subject.is_shader:
        return "gl_LocalInvocationIndex" if local else "gl_GlobalInvocationID.x"
    return "get_local_id(0)" if local else "get_global_id(0)"


def _overwriters(subject: Subject, allocation: int) -> set[int]:
    """The lines whose writes race with an earlier access, as in `x++`. That values are repeated
    there is chance, and letting one work-item store would be no fix."""
    dispatch, found = subject.dispatch, set[int]()
    for race in races_of(subject):
        if race.allocation == allocation:
            later = dispatch.batches.kind[batch_of(dispatch, race.pairs.later)]
            if (is_write(later) & ~race.pairs.same_value).any():
                found.update(race.places)
    return found
