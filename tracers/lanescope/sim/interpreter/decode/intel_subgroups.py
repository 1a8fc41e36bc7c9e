"""Intel's shuffles over two values, and block accesses. SYCL's group algorithms use them."""

from lanescope.sim.interpreter.decode import accesses
from lanescope.sim.interpreter.decode.builder import BOOL, Builder, Handler, dtypes_of
from lanescope.sim.interpreter.decode.built_ins import built_in_registers
from lanescope.sim.interpreter.decode.pointers import advanced, resolved
from lanescope.sim.interpreter.program import Exchange, Opcode
from lanescope.sim.interpreter.regions import Site
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.spirv.types import scalar_type
from lanescope.trace.lanes import CodeKind

_LONG = scalar_type("int", 64)
_SHUFFLE = Exchange("OpSubgroupShuffleINTEL", False)


def _lane_and_width(builder: Builder) -> list[int]:
    names = ("SubgroupLocalInvocationId", "SubgroupMaxSize")
    return [built_in_registers(builder, name, _LONG)[0] for name in names]


def _on_longs(builder: Builder, op: str, a: int, b: int) -> int:
    formula = builder.formula(op, _LONG, [_LONG, _LONG])
    return builder.compute(Opcode.COMPUTE, [a, b], _LONG.dtype, formula)


def _shuffle(builder: Builder, instruction: Instruction) -> None:
    """The lanes' first values and then their second ones make a row, of which each reads one."""
    first, second, delta = instruction.operands
    lane, width = _lane_and_width(builder)
    distance = builder.compute(Opcode.CAST, [builder.integer(delta)], _LONG.dtype)
    if instruction.op == "OpSubgroupShuffleUpINTEL":
        distance = _on_longs(builder, "OpISub", width, distance)
    place = _on_longs(builder, "OpIAdd", lane, distance)
    half, source = (_on_longs(builder, op, place, width) for op in ("OpUDiv", "OpUMod"))
    in_second = builder.compute(Opcode.IS_SET, [half], BOOL)
    kind, results = builder.result_type(instruction), []
    if any(dtypes_of(builder.operand(each).type) != dtypes_of(kind) for each in (first, second)):
        raise CannotRun(f"its operands do not give a {kind}")
    choose = builder.formula("OpSelect", kind.scalar, [scalar_type("bool"), *[kind.scalar] * 2])
    for pair in zip(builder.registers(second), builder.registers(first), strict=True):
        read = [builder.act(Opcode.ACROSS_LANES, [n, source], [kind.dtype], _SHUFFLE) for n in pair]
        inputs = [in_second, *(op.outputs[0] for op in read)]
        results.append(builder.compute(Opcode.COMPUTE, inputs, kind.dtype, choose))
    builder.define(instruction, results)


def _block(builder: Builder, instruction: Instruction) -> None:
    """Lane `n` has the elements `n`, `n + width` and so on."""
    pointer, *stored = instruction.operands
    kind = builder.operand(stored[0]).type if stored else builder.result_type(instruction)
    if not kind.is_numbers:
        raise CannotRun(f"it cannot move a {kind}")
    accesses.mark(builder, builder.operand(pointer), CodeKind.STORE if stored else CodeKind.LOAD)
    lane, width = _lane_and_width(builder)
    size, loaded = kind.dtype.itemsize, list[int]()
    address = advanced(builder, builder.pointer(pointer), lane, size)
    for component in range(kind.components):
        where, site = resolved(builder, pointer, address), Site(builder.code, kind.dtype, size)
        if stored:
            builder.act(Opcode.STORE, [where, builder.registers(stored[0])[component]], detail=site)
        else:
            loaded += builder.act(Opcode.LOAD, [where], [kind.dtype], site).outputs
        address = advanced(builder, address, width, size)
    if not stored:
        builder.define(instruction, loaded)


HANDLERS: dict[str, Handler] = {
    "OpSubgroupShuffleDownINTEL": _shuffle,
    "OpSubgroupShuffleUpINTEL": _shuffle,
    "OpSubgroupBlockReadINTEL": _block,
    "OpSubgroupBlockWriteINTEL": _block,
}
