"""What a store tells of the memory that it writes."""

from collections.abc import Hashable, Iterable

from lanescope.spirv.instruction import Instruction
from lanescope.spirv.module import Module
from lanescope.spirv.types import Type, scalar_type


def stored_type(module: Module, instruction: Instruction, optimised: bool) -> Type | None:
    """None where it may only be moving another type's bits."""
    if "_half" in instruction.op and "vstore" in instruction.op:
        return scalar_type("float", 16)
    if instruction.op == "OpenCL.std.vstoren":
        return module.type_of(instruction.operands[0]).scalar
    if instruction.op == "OpStore":
        stored = module.type_of(instruction.operands[1])
        if stored.scalar.kind == "float":
            return stored
        if not optimised and _is_true_integer(module, instruction.operands[1]):
            return stored
    return None


def _is_true_integer(module: Module, value: int) -> bool:
    """One that is cast, or copied from a buffer, may carry a float's bits."""
    made = module.definitions[value]
    if made.op == "OpLoad":
        is_own = module.type_of(made.operands[0]).storage == "Function"
    else:
        is_own = made.op != "OpBitcast"
    return is_own and module.type_of(value).scalar.kind == "int"


def like_stores(module: Module, code: Iterable[Instruction], optimised: bool) -> list[int]:
    """For each instruction, the first that stores the same numbers in the same way, or itself."""
    first: dict[Hashable, int] = {}
    found = []
    for row, each in enumerate(code):
        key: Hashable = row
        if each.op == "OpStore" or each.op.startswith("OpenCL.std.vstore"):
            value = module.type_of(each.operands[1 if each.op == "OpStore" else 0])
            if value.is_numbers:
                is_typed = stored_type(module, each, optimised) is not None
                key = each.op, value.dtype, value.components, is_typed
        found.append(first.setdefault(key, row))
    return found
