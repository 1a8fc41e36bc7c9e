"""Pure instructions: all that `operations` has in its tables."""

from collections.abc import Sequence

from lanescope.sim.interpreter.decode import accesses
from lanescope.sim.interpreter.decode.builder import Builder, dtypes_of
from lanescope.sim.interpreter.decode.undefined import check_operands
from lanescope.sim.interpreter.opcodes.arithmetic import operation_of
from lanescope.sim.interpreter.program import Opcode
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction


def lower_pure(builder: Builder, instruction: Instruction, op: str, used: Sequence[int]) -> bool:
    """Lowers an instruction as `op` on the ids `used`, and says whether that is a pure one."""
    kind = builder.result_type(instruction)
    types = [builder.operand(each).type for each in used]
    dtypes = list(dtypes_of(kind))
    formula = builder.formula(op, kind, types, instruction.result)
    if formula is None or (operation := operation_of(formula)) is None:
        return False
    operands = [builder.registers(each) for each in (used[:-1] if operation.stores else used)]
    stored = dtypes_of(types[-1].pointee or kind) if operation.stores else []
    if not operation.componentwise:
        builder.count_flops(operation.flops)
        inputs = [register for each in operands for register in each]
        builder.define(instruction, builder.compute_many(formula, inputs, dtypes))
        return True

    builder.count_flops(operation.flops * len(dtypes))
    if any(len(operand) not in (1, len(dtypes)) for operand in operands):
        raise CannotRun(f"its operands do not have the components of a {kind}")
    columns = [[each[index % len(each)] for each in operands] for index in range(len(dtypes))]
    if operation.stores:
        pairs = [
            builder.compute_many(formula, inputs, both)
            for inputs, *both in zip(columns, dtypes, stored, strict=True)
        ]
        builder.define(instruction, [first for first, _ in pairs])
        accesses.store(builder, used[-1], tuple(second for _, second in pairs))
    else:
        made = zip(columns, dtypes, strict=True)
        results = [builder.compute(Opcode.COMPUTE, *each, formula) for each in made]
        builder.define(instruction, results)
        for inputs, result in zip(columns, results, strict=True):
            check_operands(builder, formula, inputs, result)
    return True
