"""Numbers as SPIR-V text writes them, to and from their bits."""

import math
import re
import struct

from lanescope.spirv.instruction import CannotRun

_FLOATS = {16: ("<e", 10), 32: ("<f", 23), 64: ("<d", 52)}  # format, fraction bits
# The text has no word for infinity or NaN: it writes them with an exponent one past the largest.
_NOT_FINITE = re.compile(r"(-?)0x1(?:\.([0-9a-f]*))?p\+?([0-9]+)")


def parse_number(token: str, is_float: bool, bits: int) -> int:
    """Its bits. Raises CannotRun."""
    if bits not in (_FLOATS if is_float else range(1, 65)):
        raise CannotRun(f"numbers of {bits} bits are not supported")
    try:
        if is_float:
            return _parse_float(token.lower(), bits)
        value = int(token, 16 if "x" in token.lower() else 10)
        if not -(1 << bits - 1) <= value < 1 << bits:
            raise OverflowError
    except ValueError:
        wanted = "a number" if is_float else "a whole number"
        raise CannotRun(f"expected {wanted}, but found {token!r}") from None
    except OverflowError:
        raise CannotRun(f"{token} does not fit in {bits} bits") from None
    return value % (1 << bits)


def _parse_float(token: str, bits: int) -> int:
    layout, fraction_bits = _FLOATS[bits]
    exponent_bits = bits - 1 - fraction_bits
    match = _NOT_FINITE.fullmatch(token)
    if match and int(match[3]) == 1 << (exponent_bits - 1):
        fraction = int((match[2] or "").ljust(16, "0")[:16], 16) >> (64 - fraction_bits)
        sign, exponent = bool(match[1]), (1 << exponent_bits) - 1
        return sign << (bits - 1) | exponent << fraction_bits | fraction
    value = float.fromhex(token) if "x" in token else float(token)
    return int.from_bytes(struct.pack(layout, value), "little")


def format_number(value: int, is_float: bool, bits: int, signed: bool) -> str:
    """Short text that reads back as the same bits."""
    value %= 1 << bits
    negative = value >> (bits - 1)
    if not is_float:
        return str(value - (negative << bits) if signed else value)
    layout, fraction_bits = _FLOATS[bits]
    (number,) = struct.unpack(layout, value.to_bytes(bits // 8, "little"))
    if not math.isfinite(number):
        fraction = value % (1 << fraction_bits)
        digits = f"{fraction << (64 - fraction_bits):016x}".rstrip("0")
        mantissa = f"1.{digits}" if digits else "1"
        return f"{'-' * negative}0x{mantissa}p+{1 << (bits - 2 - fraction_bits)}"
    for precision in range(3, 17 if bits > 16 else 0):  # spirv-as truncates a half: give it whole.
        text = repr(float(f"{number:.{precision}g}"))
        try:
            if _parse_float(text, bits) == value:
                return text
        except OverflowError:  # Rounded up past the largest number.
            continue
    return repr(number)
