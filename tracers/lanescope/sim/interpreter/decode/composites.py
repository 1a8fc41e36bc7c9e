"""Constants, and instructions that only rearrange components."""

import numpy as np

from lanescope.sim.interpreter.decode.arithmetic import lower_pure
from lanescope.sim.interpreter.decode.builder import Builder, Handler
from lanescope.sim.interpreter.program import Opcode
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.spirv.types import Type

_UNDEFINED_COMPONENT = 0xFFFFFFFF


def _number(builder: Builder, instruction: Instruction) -> None:
    dtype = builder.result_dtype(instruction, "uf")
    bits = builder.literal(instruction.result) % (1 << 8 * dtype.itemsize)
    value = np.array(bits, f"u{dtype.itemsize}").view(dtype)[()]
    builder.define(instruction, [builder.constant(value)])


def _truth(builder: Builder, instruction: Instruction) -> None:
    builder.define(instruction, [builder.constant(np.bool_(instruction.op == "OpConstantTrue"))])


def _zeros(builder: Builder, instruction: Instruction) -> None:
    builder.define(instruction, builder.zeros(builder.result_type(instruction)))


def _construct(builder: Builder, instruction: Instruction) -> None:
    builder.define(
        instruction, [register for part in instruction.used for register in builder.registers(part)]
    )


def _extract(builder: Builder, instruction: Instruction) -> None:
    whole, *indexes = instruction.operands
    beyond = _beyond_last_dimension(builder, whole)
    if beyond is not None and indexes and indexes[0] >= len(builder.registers(whole)):
        builder.define(instruction, [beyond])
        return
    builder.define(
        instruction, builder.registers(whole)[_part(builder.operand(whole).type, indexes)]
    )


def _extract_dynamic(builder: Builder, instruction: Instruction) -> None:
    whole, index = instruction.operands
    if (beyond := _beyond_last_dimension(builder, whole)) is None:
        lower_pure(builder, instruction, instruction.op, instruction.used)
        return
    inputs = [builder.integer(index), *builder.registers(whole), beyond]
    picked = builder.compute(Opcode.PICK, inputs, builder.dtypes[beyond])
    builder.define(instruction, [picked])


def _beyond_last_dimension(builder: Builder, value: int) -> int | None:
    """OpenCL C defines `get_global_id(3)` as 0 and `get_global_size(3)` as 1; SPIR-V does not."""
    module = builder.module
    made = module.definitions.get(value)
    built_in = made and made.op == "OpLoad" and module.built_in(made.operands[0])
    if not built_in or module.text is not None or module.addressing == "Logical":
        return None
    is_size = built_in.endswith("Size") or built_in == "NumWorkgroups"
    return builder.constant(module.type_of(value).dtype.type(is_size))


def _insert(builder: Builder, instruction: Instruction) -> None:
    part, whole, *indexes = instruction.operands
    registers = list(builder.registers(whole))
    registers[_part(builder.operand(whole).type, indexes)] = builder.registers(part)
    builder.define(instruction, registers)


def _shuffle(builder: Builder, instruction: Instruction) -> None:
    first, second, *indexes = instruction.operands
    registers = builder.registers(first) + builder.registers(second)
    if beyond := [n for n in indexes if n >= len(registers) and n != _UNDEFINED_COMPONENT]:
        raise CannotRun(
            f"its vectors have components 0 to {len(registers) - 1}, and no {beyond[0]}"
        )
    zero = builder.constant(builder.result_dtype(instruction, "ufb").type(0))
    builder.define(
        instruction, [zero if n == _UNDEFINED_COMPONENT else registers[n] for n in indexes]
    )


def _part(kind: Type, indexes: list[int]) -> slice:
    """Which of a composite's components some literal indexes pick."""
    start = 0
    for index in indexes:
        count = len(kind.members) if kind.kind == "struct" else kind.count
        if kind.kind == "function" or not count:
            raise CannotRun(f"a {kind} has no components")
        if index >= count:
            raise CannotRun(
                f"a {kind} has no component {index}: they are numbered 0 to {count - 1}"
            )
        if kind.element is None:
            start += sum(member.components for member in kind.members[:index])
            kind = kind.members[index]
        else:
            kind = kind.element
            start += index * kind.components
    return slice(start, start + kind.components)


HANDLERS: dict[str, Handler] = {
    "OpConstant": _number,
    "OpConstantTrue": _truth,
    "OpConstantFalse": _truth,
    "OpConstantNull": _zeros,
    "OpUndef": _zeros,
    "OpConstantComposite": _construct,
    "OpCompositeConstruct": _construct,
    "OpCopyLogical": _construct,
    "OpCompositeExtract": _extract,
    "OpVectorExtractDynamic": _extract_dynamic,
    "OpCompositeInsert": _insert,
    "OpVectorShuffle": _shuffle,
}
