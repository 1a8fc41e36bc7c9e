"""Conversions between numbers, and bitcasts."""

import operator
from functools import partial

import numpy as np

from lanescope.sim.operations.operation import (
    Components,
    Operation,
    Row,
    Signature,
    Table,
    Value,
    cast,
    converted,
    signed,
    signed_type,
    unsigned,
)
from lanescope.sim.operations.rounding import TO_EVEN, TO_ZERO, saturate, to_float, to_integer


def _mode(signature: Signature, default: int) -> int:
    return int(signature.decorations.get("FPRoundingMode", [default])[0])


def _saturating(from_signed: bool, to_signed: bool) -> Row:
    def row(signature: Signature) -> Operation:
        dtype = signature.result.dtype
        target = np.dtype(signed_type(dtype.itemsize)) if to_signed else dtype
        return Operation(lambda a: unsigned(saturate(signed(a) if from_signed else a, target)))

    return row


def _unsigned_convert(signature: Signature) -> Operation:
    if "SaturatedConversion" in signature.decorations:
        return _saturating(False, False)(signature)
    dtype = signature.result.dtype
    if dtype.itemsize > signature.operands[0].dtype.itemsize:
        # For a scalar, promotion takes a third of the constructor's time.
        return Operation(partial(operator.or_, dtype.type(0)))
    return Operation(dtype.type)


def _signed_convert(signature: Signature) -> Operation:
    if "SaturatedConversion" in signature.decorations:
        return _saturating(True, True)(signature)
    dtype, source = signature.result.dtype, signature.operands[0].dtype
    if dtype.itemsize <= source.itemsize:
        return Operation(dtype.type)
    sign = dtype.type(1 << 8 * source.itemsize - 1)
    as_signed = signed_type(source.itemsize)

    def extend(a: Value) -> Value:
        return a.view(as_signed).astype(dtype) if a.ndim else (sign ^ a) - sign

    return Operation(extend)


def _to_integer(is_signed: bool) -> Row:
    def row(signature: Signature) -> Operation:
        dtype, mode = signature.result.dtype, _mode(signature, TO_ZERO)
        target = np.dtype(signed_type(dtype.itemsize)) if is_signed else dtype
        return Operation(lambda a: to_integer(a, target, mode).view(dtype))

    return row


def _to_float(from_signed: bool) -> Row:
    def row(signature: Signature) -> Operation:
        dtype, mode = signature.result.dtype, _mode(signature, TO_EVEN)
        if from_signed:
            return Operation(lambda a: to_float(signed(a), dtype, mode))
        return Operation(lambda a: to_float(a, dtype, mode))

    return row


def _bitcast(signature: Signature) -> Operation:
    dtype, source = signature.result.dtype, signature.operands[0].dtype
    if dtype.itemsize == source.itemsize:
        return Operation(operator.methodcaller("view", dtype))
    return Operation(lambda parts: reinterpret(parts, dtype), componentwise=False)


def reinterpret(parts: Components, dtype: np.dtype[np.generic]) -> Components:
    """The same bytes as components of another size; the first is the least significant."""
    return tuple(np.stack(np.broadcast_arrays(*parts), axis=-1).view(dtype).T.copy())


def _quantise(a: Value) -> Value:
    half = cast(a, np.dtype(np.float16))
    return np.where(abs(half) < np.finfo(np.float16).tiny, np.copysign(0, a), half)


TABLE: Table = {
    "OpUConvert": _unsigned_convert,
    "OpSConvert": _signed_convert,
    "OpSatConvertSToU": _saturating(True, False),
    "OpSatConvertUToS": _saturating(False, True),
    "OpConvertFToS": _to_integer(True),
    "OpConvertFToU": _to_integer(False),
    "OpConvertSToF": _to_float(True),
    "OpConvertUToF": _to_float(False),
    "OpFConvert": _to_float(False),
    "OpQuantizeToF16": converted(_quantise),
    "OpBitcast": _bitcast,
}
