"""The errors that the simulator met as it ran, once for each source line."""

from collections.abc import Iterator

from msgspec.structs import replace

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.evidence import kernel_faults
from lanescope.evidence.saved import Sentence
from lanescope.trace.lanes import Fault, FaultKind
from lanescope.trace.scalars import SCALARS
from lanescope.trace.table import NONE

_EVIDENCE: dict[FaultKind, type[kernel_faults.FaultEvidence]] = {
    FaultKind.OUT_OF_BOUNDS: kernel_faults.OutOfBounds,
    FaultKind.MISALIGNED: kernel_faults.Misaligned,
    FaultKind.ACCESS_VIOLATION: kernel_faults.AccessViolation,
    FaultKind.UNINITIALISED_READ: kernel_faults.UninitialisedRead,
    FaultKind.BARRIER_DIVERGENCE: kernel_faults.BarrierDivergence,
    FaultKind.DEADLOCK: kernel_faults.Deadlock,
    FaultKind.EVENT_MISUSE: kernel_faults.EventMisuse,
    FaultKind.UNDEFINED_RESULT: kernel_faults.UndefinedResult,
    FaultKind.WARP_MASK: kernel_faults.WarpMask,
    FaultKind.ASSERTION: kernel_faults.Assertion,
}


def find(context: KernelContext) -> Iterator[Finding]:
    alike: dict[tuple[FaultKind, int, int], list[Fault]] = {}
    # A wrong mask is noticed after the undefined result that it causes at the same step.
    for fault in sorted(
        context.dispatch.faults, key=lambda each: (each.step, each.kind is not FaultKind.WARP_MASK)
    ):
        key = fault.kind, int(context.line_ids[fault.code]), fault.allocation
        alike.setdefault(key, []).append(fault)
    for first, *others in alike.values():
        count = first.count + sum(each.count for each in others)
        caveats = context.group_size_caveats() if _rests_on_group_size(context, first) else []
        if first.kind is FaultKind.UNINITIALISED_READ and not any(map(_has_use, [first, *others])):
            caveats.append(kernel_faults.UseNotSeen())
        if _may_meet_elsewhere(context, first):
            caveats.append(kernel_faults.MayMeetElsewhere())
        evidence = _EVIDENCE[first.kind](
            cause=first.evidence or Sentence(first.message), count=count
        )
        if isinstance(evidence, kernel_faults.OutOfBounds):
            evidence = replace(evidence, packed=_packed_vectors(context, first))
        yield context.finding(
            evidence,
            Severity.ERROR,
            caveats,
            codes=[first.code],
            step=first.step,
            lanes=first.lanes,
            allocation=first.allocation,
            offset_bytes=first.offset_bytes,
            count=count,
        )


def _packed_vectors(context: KernelContext, fault: Fault) -> kernel_faults.PackedVectors | None:
    if fault.allocation == NONE or (fault.offset_bytes or 0) < 0:
        return None
    memory = context.dispatch.allocations[fault.allocation]
    if not (vector := memory.struct) or not vector.is_vector or len(vector.members) != 3:
        return None
    # Packed ones would fill it, and either padded ones would not or each work-item has one.
    packed, left = divmod(4 * memory.size_bytes, 3 * vector.size_bytes)
    if left or not (memory.size_bytes % vector.size_bytes or packed == context.geometry.item_count):
        return None
    names = (name for name, dtype in SCALARS.items() if dtype == vector.members[0].dtype)
    return kernel_faults.PackedVectors(next(names, "uchar"), vector.size_bytes)


def _may_meet_elsewhere(context: KernelContext, fault: Fault) -> bool:
    """Whether the fault may come only of our running calls apart, which puts a warp out of step."""
    match fault.evidence:
        case kernel_faults.BadMask(lacks_caller=False):
            return context.has_calls_apart
        case kernel_faults.UndefinedValue(operation="shuffle"):
            return context.has_calls_apart
    return False


def _has_use(fault: Fault) -> bool:
    unwritten = kernel_faults.UnwrittenMemory | kernel_faults.UnassignedVariable
    return isinstance(fault.evidence, unwritten) and fault.evidence.use is not None


def _rests_on_group_size(context: KernelContext, fault: Fault) -> bool:
    among_items = fault.kind in (FaultKind.BARRIER_DIVERGENCE, FaultKind.DEADLOCK)
    is_local = fault.allocation != NONE and context.is_local(fault.allocation)
    return among_items or is_local or bool(context.dispatch.local_bytes)
