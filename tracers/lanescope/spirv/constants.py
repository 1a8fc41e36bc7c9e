"""Applies specialisation, and folds the integer constants on which array lengths may depend."""

import operator
from collections.abc import Callable
from dataclasses import replace

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun, Instruction
from lanescope.spirv.module import Module


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_UNSIGNED: dict[str, Callable[..., int]] = {
    "OpIAdd": operator.add,
    "OpISub": operator.sub,
    "OpIMul": operator.mul,
    "OpUDiv": operator.floordiv,
    "OpUMod": operator.mod,
    "OpSNegate": operator.neg,
    "OpNot": operator.invert,
    "OpUConvert": int,
    "OpShiftLeftLogical": lambda a, b: a << b % 64,
    "OpShiftRightLogical": operator.rshift,
    "OpBitwiseAnd": operator.and_,
    "OpBitwiseOr": operator.or_,
    "OpBitwiseXor": operator.xor,
    "OpLogicalAnd": operator.and_,
    "OpLogicalOr": operator.or_,
    "OpLogicalNot": operator.not_,
    "OpLogicalEqual": operator.eq,
    "OpLogicalNotEqual": operator.ne,
    "OpIEqual": operator.eq,
    "OpINotEqual": operator.ne,
    "OpULessThan": operator.lt,
    "OpULessThanEqual": operator.le,
    "OpUGreaterThan": operator.gt,
    "OpUGreaterThanEqual": operator.ge,
    "OpSelect": lambda condition, a, b: a if condition else b,
}
_SIGNED: dict[str, Callable[..., int]] = {
    "OpSDiv": _truncated_quotient,
    "OpSRem": lambda a, b: a - b * _truncated_quotient(a, b),
    "OpSMod": operator.mod,
    "OpSConvert": int,
    "OpShiftRightArithmetic": lambda a, b: a >> b % 64,
    "OpSLessThan": operator.lt,
    "OpSLessThanEqual": operator.le,
    "OpSGreaterThan": operator.gt,
    "OpSGreaterThanEqual": operator.ge,
}


def specialised(module: Module, constant: Instruction) -> Instruction:
    """The constant as it is after specialisation. Notes a scalar's bits in `module.values`."""
    op = constant.op
    value = None
    if op == "OpSpecConstantComposite":
        return replace(constant, op="OpConstantComposite")
    if op == "OpSpecConstantOp":
        constant = replace(
            constant,
            op=grammar.name_of("core", constant.operands[0]),
            operands=constant.operands[1:],
            kinds=constant.kinds[1:],
        )
        value = _fold(module, constant)
    elif op in ("OpConstant", "OpSpecConstant"):
        value = constant.operands[0]
    elif op.endswith(("ConstantTrue", "ConstantFalse")):
        value = int(op.endswith("True"))
    elif op == "OpConstantNull" and module.types[constant.type].kind in ("int", "float", "bool"):
        value = 0
    if spec_id := module.decoration(constant.result, "SpecId"):
        module.spec_constants[spec_id[0]] = constant.result
        value = module.specialisation.get(spec_id[0], value)
    if value is None:
        return constant
    of = module.types[constant.type]
    if of.kind == "bool":
        module.values[constant.result] = int(bool(value))
        op = "OpConstantTrue" if value else "OpConstantFalse"
        return replace(constant, op=op, operands=[], kinds=[])
    if of.kind not in ("int", "float"):
        raise CannotRun(f"{constant.op} needs an integer or float type, not {of}")
    value = module.values[constant.result] = value % (1 << of.bits)
    return replace(constant, op="OpConstant", operands=[value], kinds=["number"])


def with_missing_cast(module: Module, constant: Instruction) -> list[Instruction]:
    """From LLVM 16 on, `&table[1]` in an initialiser counts bytes, and llvm-spirv leaves out the
    cast of its base to a pointer to them."""
    if not constant.op.endswith("PtrAccessChain") or len(constant.operands) != 2:
        return [constant]
    base, index = constant.operands
    if module.type_of(base) is module.types[constant.type]:
        return [constant]
    result = constant.result + (1 << 32)  # No id of the module's own is so large.
    cast = replace(
        constant, op="OpBitcast", result=result, operands=[base], kinds=constant.kinds[:1]
    )
    return [cast, replace(constant, operands=[result, index])]


def without_constant_choice(module: Module, instruction: Instruction) -> Instruction:
    """Newer translators write `get_global_id(0)` as `0 < 3 ? id.x : 0`, with the test folded."""
    if (
        instruction.op != "OpSelect"
        or (holds := module.values.get(instruction.operands[0])) is None
    ):
        return instruction
    chosen = instruction.operands[1 if holds else 2]
    return replace(instruction, op="OpCopyObject", operands=[chosen], kinds=["id"])


def _fold(module: Module, constant: Instruction) -> int | None:
    """None for what is not on integer constants; the simulator then computes it."""
    if constant.op == "OpCompositeExtract":
        part = constant.operands[0]
        for index in constant.operands[1:]:
            definition = module.definitions.get(part)
            if definition is None or definition.op != "OpConstantComposite":
                return None
            if index >= len(definition.operands):
                raise CannotRun(f"this constant has no component {index}")
            part = definition.operands[index]
        return module.values.get(part)
    function = _UNSIGNED.get(constant.op) or _SIGNED.get(constant.op)
    if function is None or not all(each in module.values for each in constant.operands):
        return None
    arguments = []
    for operand in constant.operands:
        value, bits = module.values[operand], module.type_of(operand).bits
        is_negative = constant.op in _SIGNED and value >> (bits - 1)
        arguments.append(value - (1 << bits) if is_negative else value)
    if constant.op.endswith(("Div", "Mod", "Rem")) and not arguments[1]:
        raise CannotRun("this constant divides by zero")
    return int(function(*arguments))
