"""Writes an instruction as the source would, from the names of its operands."""

from collections.abc import Mapping, Sequence
from typing import Any

_INFIX = {
    "+": "IAdd FAdd",
    "-": "ISub FSub",
    "*": "IMul FMul VectorTimesScalar",
    "/": "UDiv SDiv FDiv",
    "%": "UMod SRem SMod FRem FMod",
    "<<": "ShiftLeftLogical",
    ">>": "ShiftRightLogical ShiftRightArithmetic",
    "&": "BitwiseAnd",
    "|": "BitwiseOr",
    "^": "BitwiseXor",
    "&&": "LogicalAnd",
    "||": "LogicalOr",
    "==": "IEqual FOrdEqual LogicalEqual",
    "!=": "INotEqual FUnordNotEqual FOrdNotEqual LogicalNotEqual",
    "<": "ULessThan SLessThan FOrdLessThan",
    "<=": "ULessThanEqual SLessThanEqual FOrdLessThanEqual",
    ">": "UGreaterThan SGreaterThan FOrdGreaterThan",
    ">=": "UGreaterThanEqual SGreaterThanEqual FOrdGreaterThanEqual",
}
_FORMS = {
    **{
        f"Op{name}": f"{{}} {sign} {{}}" for sign, names in _INFIX.items() for name in names.split()
    },
    "OpSNegate": "-{}",
    "OpFNegate": "-{}",
    "OpNot": "~{}",
    "OpLogicalNot": "!{}",
    "OpSelect": "{} ? {} : {}",
    "OpenCL.std.mad": "{} * {} + {}",
    "OpConvertSToF": "(float){}",
    "OpConvertUToF": "(float){}",
    "OpConvertFToS": "(int){}",
    "OpConvertFToU": "(uint){}",
}
_ROUNDINGS = ("_rte", "_rtz", "_rtp", "_rtn")
_LONGEST_OPERAND = 24
_MOST_OPERANDS = 4


def conversion(op: str, decorations: Mapping[str, Sequence[Any]]) -> str:
    """A cast rounds in one way and does not saturate, so any other conversion is a function."""
    rounding = "".join(_ROUNDINGS[int(each)] for each in decorations.get("FPRoundingMode", ()))
    how = "_sat" * ("SaturatedConversion" in decorations) + rounding
    return f"convert{how}" if how and "Convert" in op else op


def expression(op: str, operands: Sequence[str]) -> str:
    names = [name if len(name) <= _LONGEST_OPERAND else "…" for name in operands]
    form = _FORMS.get(op, "")
    if form and form.count("{}") == len(names):
        return form.format(*(f"({name})" if " " in name else name for name in names))
    listed = ", ".join(names[:_MOST_OPERANDS] + ["…"] * (len(names) > _MOST_OPERANDS))
    return f"{op.rpartition('.')[2].removeprefix('Op')}({listed})"
