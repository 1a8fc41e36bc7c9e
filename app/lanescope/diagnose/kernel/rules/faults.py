"""The errors that the simulator met as it ran, once for each source line."""

from collections.abc import Iterator

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.trace.lanes import Fault, FaultKind, Space
from lanescope.trace.table import NONE
from lanescope.wording.phrases import times

_TITLES = {
    FaultKind.OUT_OF_BOUNDS: "Access out of bounds",
    FaultKind.MISALIGNED: "Misaligned access",
    FaultKind.ACCESS_VIOLATION: "Access that the memory does not allow",
    FaultKind.UNINITIALISED_READ: "Read of an uninitialised value",
    FaultKind.BARRIER_DIVERGENCE: "Work-items disagree at a barrier",
    FaultKind.DEADLOCK: "Deadlock",
    FaultKind.EVENT_MISUSE: "Async copy's event misused",
}
_FIXES = {
    FaultKind.OUT_OF_BOUNDS: (
        "Check the index against the size. A launch often has more work-items than there are "
        "elements: pass the count as an argument, and guard the access with `if (i < n)`."
    ),
    FaultKind.MISALIGNED: (
        "An address must be a multiple of its type's alignment. Do not cast the pointer to a wider "
        "type: use vloadn and vstoren, which need only an element's alignment, or pad the data."
    ),
    FaultKind.ACCESS_VIOLATION: (
        "Make the buffer readable and writable where it is created, or take this access out. A "
        "real device may ignore it, or give garbage."
    ),
    FaultKind.BARRIER_DIVERGENCE: (
        "Every work-item of a work-group must reach the same barriers and work-group functions, "
        "equally often. Move this one out of the branch, loop or early return that depends on the "
        "work-item, and guard only the work around it."
    ),
    FaultKind.DEADLOCK: (
        "A work-item may not wait for another that cannot run: one in its own subgroup, or in a "
        "work-group that has no slot yet. Release a lock inside the branch that takes it, and wait "
        "for other work-groups by ending the kernel and launching another."
    ),
    FaultKind.EVENT_MISUSE: (
        "Pass each event that an async copy returns to wait_group_events, once, in every "
        "work-item, before the data is used and before the kernel ends."
    ),
}
_UNINITIALISED_FIXES = {
    Space.LOCAL: (
        "Local memory starts with garbage in every work-group. Write each element that is read, "
        "with a barrier between the write and another work-item's read."
    ),
    Space.PRIVATE: "Give the variable a value on every path that leads here.",
    Space.GLOBAL: (
        "A new buffer holds garbage, which is often zero by luck. Write or fill these bytes before "
        "this kernel runs, or do not read them."
    ),
}
_ITEMS_NAMED = 3


def find(subject: Subject) -> Iterator[Finding]:
    alike: dict[tuple[FaultKind, int, int], list[Fault]] = {}
    for fault in sorted(subject.dispatch.faults, key=lambda each: each.step):
        key = fault.kind, int(subject.places[fault.code]), fault.allocation
        alike.setdefault(key, []).append(fault)
    for first, *others in alike.values():
        count = first.count + sum(each.count for each in others)
        yield subject.finding(
            first.kind.value,
            Severity.ERROR,
            _TITLES[first.kind],
            f"{first.message} {_where(subject, first, count)}",
            _fix(subject, first),
            codes=[first.code],
            step=first.step,
            lanes=first.lanes,
            allocation=first.allocation,
            offset_bytes=first.offset_bytes,
            count=count,
            rests_on_group_size=_rests_on_group_size(subject, first),
        )


def _where(subject: Subject, fault: Fault, count: int) -> str:
    where = f"It happens {times(count)} on {subject.line(fault.code)}"
    if not fault.lanes:
        return where + "."
    items = ", ".join(str(subject.geometry.item(lane)) for lane in fault.lanes[:_ITEMS_NAMED])
    who = f"work-items {items}" if len(fault.lanes) > 1 else f"work-item {items}"
    if len(fault.lanes) > _ITEMS_NAMED:
        who += " and others"
    return f"{where}, first to {who}." if count > len(fault.lanes) else f"{where}, to {who}."


def _space(subject: Subject, fault: Fault) -> Space:
    if fault.allocation == NONE:
        return Space.PRIVATE
    return subject.dispatch.allocations[fault.allocation].space


def _fix(subject: Subject, fault: Fault) -> str:
    space = _space(subject, fault)
    if fault.kind == FaultKind.UNINITIALISED_READ:
        return _UNINITIALISED_FIXES.get(space, _UNINITIALISED_FIXES[Space.GLOBAL])
    if fault.kind == FaultKind.OUT_OF_BOUNDS and fault.allocation == NONE:
        return "Check the index against the array's length, and that the pointer is not null."
    if fault.kind == FaultKind.OUT_OF_BOUNDS and (fault.offset_bytes or 0) < 0:
        return (
            "The index is below 0, as `i - 1` is for the first work-item. Guard the lower edge "
            "too, with `if (i > 0)`, or clamp the index."
        )
    if fault.kind == FaultKind.OUT_OF_BOUNDS and space in (Space.LOCAL, Space.PRIVATE):
        return "Check the index against the array's length, or make the array longer."
    return _FIXES[fault.kind]


def _rests_on_group_size(subject: Subject, fault: Fault) -> bool:
    among_items = fault.kind in (FaultKind.BARRIER_DIVERGENCE, FaultKind.DEADLOCK)
    return (
        among_items or _space(subject, fault) == Space.LOCAL or bool(subject.dispatch.local_bytes)
    )
