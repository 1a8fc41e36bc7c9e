"""`low-parallelism`, for a simulated launch. That of a recorded one is judged by its real times."""

from collections.abc import Iterator

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.counts import code_counts
from lanescope.trace.lanes import FaultKind
from lanescope.trace.model import Source
from lanescope.wording.units import counted

_FAR_FEWER = 4  # times fewer work-groups than units
_LONG_ALONE = 1_000  # instructions
_LONG = 10_000  # instructions for each subgroup


def find(subject: Subject) -> Iterator[Finding]:
    dispatch, geometry, device = subject.dispatch, subject.geometry, subject.device
    lone = geometry.item_count == 1
    few = lone or geometry.group_count * _FAR_FEWER <= device.units
    if subject.trace.source != Source.SIMULATED or not few:
        return
    counts = code_counts(dispatch)
    each = int(counts.issued.sum()) // (geometry.group_count * geometry.subgroups_per_group)
    spins = any(fault.kind == FaultKind.DEADLOCK for fault in dispatch.faults)
    if spins or each < (_LONG_ALONE if lone else _LONG):
        return
    busiest, runs = int(counts.issued.argmax()), dispatch.runs
    run = ((runs.code <= busiest) & (runs.code + runs.length > busiest)).argmax()
    yield subject.finding(
        "low-parallelism",
        Severity.WARNING,
        dispatch.kernel + (" runs on one work-item" if lone else " leaves most units idle"),
        f"{dispatch.kernel} runs {each:,} instructions, one after another, in "
        f"{counted(geometry.item_count, 'work-item')} on {geometry.group_count:,} of the "
        f"{counted(device.units, 'unit')} of {device.name}. Most are in the loop on "
        f"{subject.line(busiest)}.",
        "Launch many work-groups, and share the work with a grid-stride loop: `for (size_t i = "
        "get_global_id(0); i < n; i += get_global_size(0))`. To move memory, use elements of 4 or "
        "8 bytes, or a fill or copy command.",
        codes=[busiest],
        step=runs.steps_before[run] + busiest - runs.code[run] + 1,
    )
