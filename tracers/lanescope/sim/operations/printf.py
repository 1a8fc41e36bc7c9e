"""OpenCL C's printf, for one work-item."""

import math
import re
from collections.abc import Sequence
from typing import Any

_CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>[0-9]{0,4})(?:\.(?P<precision>[0-9]{0,4}))?"
    r"(?:v[0-9]+)?(?P<length>hh|hl|h|ll|l|z)?(?P<letter>[diouxXfFeEgGaAcsp%])"
)
_BITS = {"hh": 8, "h": 16, "l": 64, "ll": 64, "z": 64}


def format_printf(template: str, arguments: Sequence[Any]) -> str:
    """An argument is a number, a sequence of them for a vector, or the text for a %s.

    A conversion that has no argument is left as it stands.
    """
    remaining = iter(arguments)

    def convert(found: re.Match[str]) -> str:
        if found["letter"] == "%":
            return "%"
        argument = next(remaining, None)
        if argument is None:
            return found[0]
        parts = argument if isinstance(argument, tuple | list) else [argument]
        return ",".join(_format(found, part) for part in parts)

    return _CONVERSION.sub(convert, template)


def _format(found: re.Match[str], value: Any) -> str:
    flags, letter, width = found["flags"], found["letter"], int(found["width"] or 0)
    precision = None if found["precision"] is None else int(found["precision"] or 0)
    prefix, pads_with_zeros = "", False  # Zeros would go between the prefix and the body.
    if isinstance(value, str):
        body = value[:precision]
    elif letter in "fFeEgGaA":
        prefix, body = _real(float(value), letter.lower(), flags, precision)
        pads_with_zeros = math.isfinite(value)
    else:
        bits = 64 if letter == "p" else _BITS.get(found["length"], 32)
        whole = int(value) % (1 << bits) if math.isfinite(value) else 0
        if letter == "c":
            body = chr(whole & 0xFF)
        else:
            prefix, body = _integer(whole, bits, letter, flags, precision)
            pads_with_zeros = precision is None
    if "-" in flags:
        text = (prefix + body).ljust(width)
    elif "0" in flags and pads_with_zeros:
        text = prefix + body.rjust(width - len(prefix), "0")
    else:
        text = (prefix + body).rjust(width)
    return text.upper() if letter.isupper() else text


def _sign(negative: bool, flags: str) -> str:
    if negative:
        return "-"
    return next((flag for flag in "+ " if flag in flags), "")


def _real(number: float, letter: str, flags: str, precision: int | None) -> tuple[str, str]:
    """The prefix and the body."""
    sign = _sign(math.copysign(1, number) < 0, flags)
    if not math.isfinite(number):
        return sign, str(abs(number))
    if letter == "a":
        return sign + "0x", _hexadecimal(abs(number), precision)
    alternative = "#" if "#" in flags else ""
    return sign, f"{abs(number):{alternative}.{6 if precision is None else precision}{letter}}"


def _integer(
    value: int, bits: int, letter: str, flags: str, precision: int | None
) -> tuple[str, str]:
    """The prefix and the body."""
    prefix = ""
    if letter in "di":
        negative = bool(value >> bits - 1)
        prefix, value = _sign(negative, flags), (1 << bits) - value if negative else value
    elif letter == "p" or (letter in "xX" and "#" in flags and value):
        prefix = "0x"
    digits = format(value, {"o": "o", "x": "x", "X": "x", "p": "x"}.get(letter, "d")).lstrip("0")
    digits = digits.rjust(1 if precision is None else precision, "0")
    if letter == "o" and "#" in flags and not digits.startswith("0"):
        digits = "0" + digits
    return prefix, digits


def _hexadecimal(number: float, precision: int | None) -> str:
    mantissa, exponent = number.hex()[2:].split("p")
    if precision is None:
        return f"{mantissa.rstrip('0').rstrip('.') or 0}p{exponent}"
    kept = min(precision, 13)
    digits = f"{round(math.ldexp(float.fromhex(mantissa), 4 * kept)):0{kept + 1}x}"
    return f"{digits[0]}{'.' * bool(precision)}{digits[1:].ljust(precision, '0')}p{exponent}"
