"""Optimisers make integers of any width. One is held in the next larger size, its high bits 0."""

import re

from lanescope.sim.operations.operation import Operation, Signature, Value
from lanescope.spirv.types import Type

_TAKES_SIGNED = re.compile(r"OpS[A-Z]|OpShiftRightArithmetic|OpConvertSToF|s_")
_DEPENDS_ON_WIDTH = re.compile(r"OpBitcast|OpBitReverse|clz|ctz|rotate|.*(_sat|_hi)$")


def narrowed(name: str, operation: Operation, signature: Signature) -> Operation | None:
    """Adapts the operation of the larger size, where that is possible."""
    if not operation.componentwise or _DEPENDS_ON_WIDTH.match(name):
        return None
    result = signature.result.scalar
    takes_signed = _TAKES_SIGNED.match(name)
    signs = [_sign_bit(each.scalar) if takes_signed else 0 for each in signature.operands]

    def run(*values: Value) -> Value:
        extended = ((x ^ sign) - sign if sign else x for x, sign in zip(values, signs, strict=True))
        value = operation.function(*extended)
        return value & ((1 << result.bits) - 1) if result.is_odd else value

    return Operation(run)


def _sign_bit(of: Type) -> int:
    return 1 << of.bits - 1 if of.is_odd else 0
