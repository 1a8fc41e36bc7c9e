"""Integer functions that several instruction sets share. They take signed or unsigned values."""

import numpy as np

from lanescope.sim.operations.operation import Value, signed, unsigned


def width(a: Value) -> int:
    return int(8 * a.itemsize)


def bit_length(a: Value) -> Value:
    a = unsigned(a)
    for shift in (1, 2, 4, 8, 16, 32):
        a = a | a >> shift
    return np.bitwise_count(a).astype(np.int32)


def trailing_zeros(a: Value) -> Value:
    return np.bitwise_count(~a & (a - 1)).astype(np.int32)


def reverse_bits(a: Value) -> Value:
    a = a.byteswap() if a.ndim else np.asarray(a).byteswap()[()]
    ones = np.iinfo(a.dtype).max
    # The masks are 0x0f0f..., 0x3333... and 0x5555...
    for shift, mask in ((4, ones // 17), (2, ones // 5), (1, ones // 3)):
        a = ((a & mask) << shift) | ((a >> shift) & mask)
    return a


def clamp(a: Value, least: Value, most: Value) -> Value:
    return np.minimum(np.maximum(a, least), most)


def multiply_high(a: Value, b: Value) -> Value:
    """The upper half of the product. No type holds that of 64 bits, so it is made from halves."""
    kind = a.dtype.kind
    if a.itemsize < 8:
        return (a.astype(f"{kind}8") * b >> width(a)).astype(a.dtype)
    x, y, low = unsigned(a), unsigned(b), 0xFFFFFFFF
    middle = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32)
    other = (x & low) * (y >> 32) + (middle & low)
    high = (x >> 32) * (y >> 32) + (middle >> 32) + (other >> 32)
    return signed(high) - (a >> 63 & b) - (b >> 63 & a) if kind == "i" else high


def _limit(like: Value, negative: Value) -> Value:
    limits = np.iinfo(like.dtype)
    return np.where(negative, like.dtype.type(limits.min), like.dtype.type(limits.max))


def add_saturating(a: Value, b: Value) -> Value:
    total = a + b
    return np.where((total < a) != (b < 0), _limit(a, b < 0), total)


def subtract_saturating(a: Value, b: Value) -> Value:
    rest = a - b
    return np.where((rest > a) != (b < 0), _limit(a, b >= 0), rest)


def multiply_add_saturating(a: Value, b: Value, c: Value) -> Value:
    """Works in two words, and saturates where the high one is more than the low one's sign."""
    low = a * b + c
    carry = (unsigned(low) < unsigned(c)).astype(a.dtype)
    high = multiply_high(a, b) + carry - (c < 0).astype(a.dtype)
    return np.where(high == -(low < 0).astype(a.dtype), low, _limit(a, high < 0))


def rotate(a: Value, count: Value) -> Value:
    last = width(a) - 1
    return a << (count & last) | a >> (-count & last)
