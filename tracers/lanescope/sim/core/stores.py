"""Which allocations a program may store to. Reads of the others need no shadow."""

from lanescope.sim.interpreter.program import Op, Opcode, Program
from lanescope.sim.interpreter.regions import NUMBER_SHIFT, OFFSET_BIAS

_STORING = (
    *(Opcode.STORE, Opcode.ATOMIC_STORE, Opcode.ATOMIC_UPDATE),
    *(Opcode.COPY, Opcode.ASYNC_COPY),
)
_OFFSETTING = (Opcode.MOVE, Opcode.ADVANCE, Opcode.CHECK_INDEX, Opcode.CAST_IF_IN)


def store_bases(program: Program) -> set[int] | None:
    """The constant registers that stores' pointers are made from; None if one may be any pointer.

    An index so wild that it lands within another allocation is not foreseen. That allocation's
    reads are screened only from the store on.
    """
    ops = [op for segment in program.segments for op in segment.ops]
    makers: dict[int, list[Op]] = {}
    for op in ops:
        for register in op.outputs:
            makers.setdefault(register, []).append(op)
    pending = [op.inputs[0] for op in ops if op.opcode in _STORING]
    seen = set(pending)
    while pending:
        for op in makers.get(pending.pop(), ()):
            if (sources := _pointers_into(op)) is None:
                return None
            pending += set(sources) - seen
            seen.update(sources)
    return seen & program.constants.keys()


def _pointers_into(op: Op) -> tuple[int, ...] | None:
    if op.opcode is Opcode.DISPLACE:
        is_near = min(op.detail, (1 << 64) - op.detail) < OFFSET_BIAS
        return op.inputs if is_near else None
    if op.opcode is Opcode.COMPUTE and op.detail.name == "OpSelect":
        return op.inputs[1:]
    return op.inputs[:1] if op.opcode in _OFFSETTING else None


def stored_numbers(program: Program, bases: set[int] | None) -> set[int]:
    """Of allocations, in this launch."""
    if bases is None:
        return set(program.numbers)
    return {int(program.constants[register]) >> NUMBER_SHIFT for register in bases}
