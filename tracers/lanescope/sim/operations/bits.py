"""Bit fields, and arithmetic that gives its carry."""

import numpy as np

from lanescope.sim.operations import integers
from lanescope.sim.operations.operation import Table, Value, converted, direct, paired, signed


def _field_mask(like: Value, count: Value) -> Value:
    return ~(~like.dtype.type(0) << count.astype(like.dtype))


def _insert(base: Value, field: Value, offset: Value, count: Value) -> Value:
    offset = offset.astype(base.dtype)
    mask = _field_mask(base, count) << offset
    return (base & ~mask) | ((field << offset) & mask)


def _extract(base: Value, offset: Value, count: Value) -> Value:
    return (base >> offset.astype(base.dtype)) & _field_mask(base, count)


def _extract_signed(base: Value, offset: Value, count: Value) -> Value:
    mask = _field_mask(base, count)
    sign = mask ^ (mask >> 1)
    return (_extract(base, offset, count) ^ sign) - sign


def _multiply_extended(a: Value, b: Value) -> tuple[Value, Value]:
    return a * b, integers.multiply_high(a, b)


TABLE: Table = {
    "OpBitFieldInsert": direct(_insert),
    "OpBitFieldUExtract": direct(_extract),
    "OpBitFieldSExtract": direct(_extract_signed),
    "OpBitReverse": direct(integers.reverse_bits),
    "OpBitCount": converted(np.bitwise_count),
    "OpIAddCarry": paired(lambda a, b: (a + b, a + b < a)),
    "OpISubBorrow": paired(lambda a, b: (a - b, a < b)),
    "OpUMulExtended": paired(_multiply_extended),
    "OpSMulExtended": paired(_multiply_extended, signed),
}
