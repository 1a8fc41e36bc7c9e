"""Arithmetic, comparison and logic: what nearly every kernel uses, so each is kept cheap."""

import operator

import numpy as np

from lanescope.sim.operations.operation import (
    Function,
    Operation,
    Row,
    Signature,
    Table,
    Value,
    converted,
    direct,
    on_signed,
    signed,
    signed_type,
)


def select(condition: Value, a: Value, b: Value) -> Value:
    if condition.ndim:
        return np.where(condition, a, b)
    return a if condition else b


def _signed_comparison(compare: Function) -> Row:
    def row(signature: Signature) -> Operation:
        dtype = signature.operands[0].dtype
        scalar, as_signed = dtype.type, signed_type(dtype.itemsize)
        sign = scalar(1 << 8 * dtype.itemsize - 1)

        def run(a: Value, b: Value) -> Value:
            if type(a) is scalar is type(b):  # Viewing a scalar costs ten times as much as this.
                return compare(a ^ sign, b ^ sign)
            return compare(a.view(as_signed), b.view(as_signed))

        return Operation(run)

    return row


def _signed_division(of_unsigned: Function, of_signed: Function) -> Row:
    def row(signature: Signature) -> Operation:
        dtype = signature.result.dtype
        sign = dtype.type(1 << 8 * dtype.itemsize - 1)

        def run(a: Value, b: Value) -> Value:
            either = a | b
            if (either.max(initial=0) if either.ndim else either) < sign:
                return of_unsigned(a, b)
            return of_signed(signed(a), signed(b)).view(dtype)

        return Operation(run)

    return row


def _remainder(a: Value, b: Value) -> Value:
    if a.ndim and not b.ndim and b:  # numpy divides by one number with SIMD, but `%` does not.
        return a - a // b * b
    return a % b


def _shift(shift: Function) -> Row:
    """SPIR-V leaves a count past the width undefined. It wraps here, as in OpenCL C."""

    def row(signature: Signature) -> Operation:
        dtype = signature.result.dtype
        last = dtype.type(8 * dtype.itemsize - 1)
        if signature.operands[1].dtype == dtype:
            return Operation(lambda a, count: shift(a, count & last))
        return Operation(lambda a, count: shift(a, count.astype(dtype) & last))

    return row


def _shift_arithmetic(a: Value, count: Value) -> Value:
    if not (a.ndim or count.ndim or a >> (8 * a.itemsize - 1)):
        return a >> count
    return (signed(a) >> signed(count)).view(a.dtype)


def _negated(compare: Function) -> Row:
    return direct(lambda a, b: ~compare(a, b))


def _less_or_greater(a: Value, b: Value) -> Value:
    return (a < b) | (a > b)


def _is_normal(a: Value) -> Value:
    return np.isfinite(a) & (abs(a) >= np.finfo(a.dtype).tiny)


# Each order, and its opposite: an unordered comparison is true unless the opposite is.
_ORDERS: dict[str, tuple[Function, Function]] = {
    "LessThan": (operator.lt, operator.ge),
    "LessThanEqual": (operator.le, operator.gt),
    "GreaterThan": (operator.gt, operator.le),
    "GreaterThanEqual": (operator.ge, operator.lt),
}

TABLE: Table = {
    "OpIAdd": direct(operator.add),
    "OpISub": direct(operator.sub),
    "OpIMul": direct(operator.mul),
    "OpSNegate": direct(operator.neg),
    "OpUDiv": direct(operator.floordiv),
    "OpUMod": direct(_remainder),
    "OpSDiv": _signed_division(operator.floordiv, lambda a, b: (a - np.fmod(a, b)) // b),
    "OpSRem": _signed_division(_remainder, np.fmod),
    "OpSMod": on_signed(operator.mod),
    "OpFAdd": direct(operator.add, 1),
    "OpFSub": direct(operator.sub, 1),
    "OpFMul": direct(operator.mul, 1),
    "OpFDiv": direct(operator.truediv, 1),
    "OpFRem": direct(np.fmod, 1),
    "OpFMod": converted(np.mod, 1),
    "OpFNegate": direct(operator.neg),
    "OpVectorTimesScalar": direct(operator.mul, 1),
    "OpMatrixTimesScalar": direct(operator.mul, 1),
    "OpShiftLeftLogical": _shift(operator.lshift),
    "OpShiftRightLogical": _shift(operator.rshift),
    "OpShiftRightArithmetic": _shift(_shift_arithmetic),
    "OpBitwiseAnd": direct(operator.and_),
    "OpBitwiseOr": direct(operator.or_),
    "OpBitwiseXor": direct(operator.xor),
    "OpNot": direct(operator.invert),
    "OpLogicalAnd": direct(operator.and_),
    "OpLogicalOr": direct(operator.or_),
    "OpLogicalNot": direct(operator.invert),
    "OpLogicalEqual": direct(operator.eq),
    "OpLogicalNotEqual": direct(operator.ne),
    "OpSelect": direct(select),
    "OpIEqual": direct(operator.eq),
    "OpINotEqual": direct(operator.ne),
    "OpFOrdEqual": direct(operator.eq),
    "OpFUnordNotEqual": direct(operator.ne),
    "OpFOrdNotEqual": direct(_less_or_greater),
    "OpLessOrGreater": direct(_less_or_greater),
    "OpFUnordEqual": _negated(_less_or_greater),
    **{f"OpU{name}": direct(order) for name, (order, _) in _ORDERS.items()},
    **{f"OpS{name}": _signed_comparison(order) for name, (order, _) in _ORDERS.items()},
    **{f"OpFOrd{name}": direct(order) for name, (order, _) in _ORDERS.items()},
    **{f"OpFUnord{name}": _negated(opposite) for name, (_, opposite) in _ORDERS.items()},
    "OpOrdered": direct(lambda a, b: ~(np.isnan(a) | np.isnan(b))),
    "OpUnordered": direct(lambda a, b: np.isnan(a) | np.isnan(b)),
    "OpIsNan": direct(np.isnan),
    "OpIsInf": direct(np.isinf),
    "OpIsFinite": direct(np.isfinite),
    "OpIsNormal": direct(_is_normal),
    "OpSignBitSet": direct(np.signbit),
}
