"""`redundant-store`: many work-items store one value to one address, where one would do."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.races import first_in_bucket, races_of
from lanescope.diagnose.kernel.sharing import unordered_entries
from lanescope.diagnose.kernel.subject import Subject
from lanescope.replay.arrays import distinct
from lanescope.replay.record import batch_of, is_write
from lanescope.trace.lanes import AccessKind

_WARNS_FROM = 0.5  # of the line's stores


def find(subject: Subject) -> Iterator[Finding]:
    dispatch, batches = subject.dispatch, subject.dispatch.batches
    for allocation, levels in unordered_entries(subject).items():
        found = []
        for level in levels:
            entries = level.entries
            stores = np.flatnonzero(entries.kind == AccessKind.WRITE)
            first = first_in_bucket(level, stores)[level.bucket[stores]]
            again = (level.party[stores] != level.party[first]) & (
                entries.value[stores] == entries.value[first]
            )
            found.append(entries.access[stores[again]])
        repeats = distinct(np.concatenate(found))
        batch = batch_of(dispatch, repeats)
        places = subject.places[batches.code[batch]]
        for place in sorted(set(distinct(places).tolist()) - _overwriters(subject, allocation)):
            rows = np.flatnonzero(places == place)
            on_line = (subject.places[batches.code] == place) & (batches.allocation == allocation)
            total = int(batches.count[on_line & (batches.kind == AccessKind.WRITE)].sum())
            access, code = repeats[rows[0]], int(batches.code[batch[rows[0]]])
            offset = int(dispatch.accesses.offset[access])
            local = subject.is_local(allocation)
            yield subject.finding(
                "redundant-store",
                Severity.WARNING if len(rows) >= _WARNS_FROM * total else Severity.NOTE,
                f"Many work-items store one value to {dispatch.allocations[allocation].name}",
                f"On {subject.line(code)}, several work-items store the same value to "
                f"{subject.element(allocation, offset)}. Of the line's {total:,} stores, "
                f"{len(rows):,} only repeat another work-item's.",
                "If each was meant to have its own element, check the index. If not, let one do "
                f"it: guard the store with `if ({_first_item(subject, local)} == 0)`"
                + (", and put a barrier before others read it." if local else "."),
                codes=[code],
                step=batches.step[batch[rows[0]]],
                lanes=dispatch.accesses.lane[repeats[rows[:4]]].tolist(),
                allocation=allocation,
                offset_bytes=offset,
                count=len(rows),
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
            found.update(race.places if is_write(later).any() else ())
    return found
