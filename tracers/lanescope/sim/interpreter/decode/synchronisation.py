"""Barriers, fences and async copies."""

from collections.abc import Iterator
from contextlib import contextmanager

from lanescope.sim.interpreter.decode.builder import POINTER, Builder, Handler
from lanescope.sim.interpreter.decode.cuda import meet_at_barrier
from lanescope.sim.interpreter.decode.pointers import resolved, widened
from lanescope.sim.interpreter.program import Exit, Opcode
from lanescope.sim.interpreter.regions import Site, cell_dtype
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.trace.lanes import CodeKind, Fence, Scope

_SCOPES = {2: Scope.WORK_GROUP, 3: Scope.SUBGROUP, 4: Scope.WORK_ITEM}


def scope_of(builder: Builder, value: int) -> Scope:
    return _SCOPES.get(builder.literal(value), Scope.DEVICE)


@contextmanager
def for_whole_group(builder: Builder) -> Iterator[None]:
    """Operations added in here run once all of a work-group has arrived, for all of it."""
    builder.mark(CodeKind.COLLECTIVE)
    meet_at_barrier(builder)
    builder.cut(Exit.COLLECTIVE)
    yield
    builder.cut()


def _fence_of(builder: Builder, value: int) -> Fence:
    """One that is not a constant is taken to order everything."""
    fence = Fence.of_semantics(builder.module.values.get(value, -1))
    has_images = any(each.image for each in builder.dispatch.arguments)
    return fence if has_images else fence & ~Fence.IMAGE


def _memory_barrier(builder: Builder, instruction: Instruction) -> None:
    builder.mark(CodeKind.FENCE)


def _control_barrier(builder: Builder, instruction: Instruction) -> None:
    waiting, memory, semantics = instruction.operands
    fence = _fence_of(builder, semantics)
    # GLSL says what a barrier orders with fences just before it: memoryBarrierBuffer(); barrier();
    for row in range(builder.code - 1, builder.segment.code - 1, -1):
        before = builder.symbols.steps[row].instruction
        if before.op != "OpMemoryBarrier":
            break
        fence |= _fence_of(builder, before.operands[1])
    known = memory in builder.module.values
    memory_scope = scope_of(builder, memory) if known else Scope.WORK_GROUP
    builder.mark(CodeKind.BARRIER)
    if scope_of(builder, waiting) >= Scope.WORK_GROUP:
        meet_at_barrier(builder)
        ended = builder.cut(Exit.BARRIER)
        ended.fence, ended.memory_scope = fence, memory_scope
    else:
        builder.act(Opcode.SUBGROUP_BARRIER, [], detail=(fence, memory_scope))
        builder.cut()


def _async_copy(builder: Builder, instruction: Instruction) -> None:
    _, target, source, count, stride, event = instruction.operands
    pointer = builder.operand(target)
    if pointer.pointee is None or not pointer.pointee.size:
        raise CannotRun("its target should be a pointer to a number or a vector")
    site = Site(builder.code, cell_dtype(pointer.pointee.size))
    strided_source = pointer.type.storage == "Workgroup"
    inputs = [
        resolved(builder, target, builder.pointer(target)),
        resolved(builder, source, builder.pointer(source)),
        widened(builder, count, "OpUConvert"),
        widened(builder, stride, "OpUConvert"),
        builder.integer(event),
    ]
    with for_whole_group(builder):
        op = builder.act(Opcode.ASYNC_COPY, inputs, [POINTER], (site, strided_source))
        builder.define(instruction, op.outputs)


def _wait_events(builder: Builder, instruction: Instruction) -> None:
    _, count, events = instruction.operands
    inputs = [builder.integer(count), builder.pointer(events)]
    with for_whole_group(builder):
        builder.act(Opcode.WAIT_EVENTS, inputs)


HANDLERS: dict[str, Handler] = {
    "OpControlBarrier": _control_barrier,
    "OpMemoryBarrier": _memory_barrier,
    "OpGroupAsyncCopy": _async_copy,
    "OpGroupWaitEvents": _wait_events,
}
