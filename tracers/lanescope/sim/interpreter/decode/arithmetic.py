"""Pure instructions: all that `operations` has in its tables."""

from collections.abc import Sequence
from itertools import islice

from lanescope.sim.interpreter.decode import accesses
from lanescope.sim.interpreter.decode.builder import Builder, Dtypes, dtypes_of
from lanescope.sim.interpreter.program import Registers
from lanescope.sim.operations import Operation
from lanescope.sim.operations.operation import Value
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction


def lower_pure(builder: Builder, instruction: Instruction, op: str, used: Sequence[int]) -> bool:
    """Lowers an instruction as `op` on the ids `used`, and says whether that is a pure one."""
    kind = builder.result_type(instruction)
    types = [builder.operand(each).type for each in used]
    dtypes = list(dtypes_of(kind))
    operation = builder.operation(op, kind, types, instruction.result)
    if operation is None:
        return False
    operands = [builder.registers(each) for each in (used[:-1] if operation.stores else used)]
    stored = dtypes_of(types[-1].pointee or kind) if operation.stores else []
    if not operation.componentwise:
        builder.count_flops(operation.flops)
        builder.define(instruction, _whole(builder, operation, operands, dtypes))
        return True

    builder.count_flops(operation.flops * len(dtypes))
    if any(len(operand) not in (1, len(dtypes)) for operand in operands):
        raise CannotRun(f"its operands do not have the components of a {kind}")
    columns = [[each[index % len(each)] for each in operands] for index in range(len(dtypes))]
    if operation.stores:
        pairs = [
            builder.compute_many(operation.function, inputs, both)
            for inputs, *both in zip(columns, dtypes, stored, strict=True)
        ]
        builder.define(instruction, [first for first, _ in pairs])
        accesses.store(builder, used[-1], tuple(second for _, second in pairs))
    else:
        made = zip(columns, dtypes, strict=True)
        builder.define(instruction, [builder.compute(operation.function, *each) for each in made])
    return True


def _whole(
    builder: Builder, operation: Operation, operands: list[Registers], dtypes: Dtypes
) -> Registers:
    function, lengths = operation.function, [len(operand) for operand in operands]

    def regrouped(*values: Value) -> Value:
        remaining = iter(values)
        return function(*(tuple(islice(remaining, length)) for length in lengths))

    return builder.compute_many(
        regrouped, [register for each in operands for register in each], dtypes
    )
