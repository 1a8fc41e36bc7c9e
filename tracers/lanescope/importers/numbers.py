"""Turns a block's JSON values into integer columns, with no loss of digits."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lanescope.trace.api_trace import NO_TIME
from lanescope.trace.arrays import Ints

PAIR = 1 << 62
"""Marks the id `k.c` (execution c of appended command k): `PAIR | k << PAIR_SHIFT | c`."""
PAIR_SHIFT = 30

EXACT_MICROSECONDS = 2.0**43
"""Below this, a double tells nanoseconds apart."""

_MAX_US = 4 * 10**15  # the year 2096; the sum of two still fits in int64 nanoseconds
MAX_NS = 1000 * _MAX_US
_FLOATS = msgspec.json.Decoder(list[float])
_ID = re.compile(r"(\d{1,9})\.(?!0$)(\d{1,9})|(-?\d{1,18})(?:\.0)?")


def nanoseconds(microseconds: Sequence[Any]) -> Ints:
    """Numbers, or numbers as text. Anything else, or out of range, gives NO_TIME."""
    with suppress(ValueError, TypeError, OverflowError, msgspec.DecodeError):
        whole, fraction = _split(microseconds)
        if len(whole) == len(fraction) == len(microseconds) and np.abs(whole).max() < _MAX_US:
            result: Ints = whole.astype(np.int64) * 1000
            result += np.rint(fraction * 1000).astype(np.int64)
            return result
    return np.array([_one_time(value) for value in microseconds], np.int64)


def _split(numbers: Sequence[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The whole parts and the fractions: a double can hold either, but not always their sum."""
    if type(numbers[0]) is not str:
        values = np.fromiter(numbers, np.float64, len(numbers))
        if np.abs(values).max() < EXACT_MICROSECONDS or str not in set(map(type, numbers)):
            fraction, whole = np.modf(values)
            return whole, fraction
    if set(map(type, numbers)) != {str}:
        numbers = [f"{number}.0" if type(number) is int else str(number) for number in numbers]
    text = ",".join(numbers)
    if text.count(".") != len(numbers) or any(sign in text for sign in "-eE"):
        raise ValueError("not all are plain decimals")
    parts = np.array(_FLOATS.decode(f"[{text.replace('.', ',0.')}]"))
    return parts[0::2], parts[1::2]


def _one_time(value: Any) -> int:
    with suppress(ArithmeticError, ValueError, TypeError):
        if abs(exact := Decimal(value)) < _MAX_US:
            return round(exact * 1000)
    return NO_TIME


def integers(rows: Ints, values: list[Any]) -> tuple[Ints, Ints]:
    """Every integer in `values`, beside its row. A value may hold none, one or a list."""
    sorts = set(map(type, values))
    if type(None) in sorts:
        rows = rows[[value is not None for value in values]]
        values = [value for value in values if value is not None]
        sorts.remove(type(None))
    with suppress(ValueError, TypeError, OverflowError):
        if sorts == {list}:
            flat = np.fromiter(chain.from_iterable(values), np.int64)
            return np.repeat(rows, list(map(len, values))), flat
        if sorts <= {int, str}:
            return rows, np.fromiter(values, np.int64, len(values))
    lists = list(map(_integers_in, values))
    flat = np.fromiter(chain.from_iterable(lists), np.int64)
    return np.repeat(rows, list(map(len, lists))), flat


def _integers_in(value: Any) -> list[int]:
    words = map(str, value) if isinstance(value, list) else str(value).split(",")
    found = [_ID.fullmatch(word) for word in words]
    return [
        int(id[3]) if id[3] else PAIR | int(id[1]) << PAIR_SHIFT | int(id[2]) for id in found if id
    ]


def whole_number(value: Any, default: int = 0, limit: int = 1 << 63) -> int:
    """One value of a file's metadata, which may be of any type."""
    with suppress(ValueError, TypeError, OverflowError):
        if abs(number := int(value)) < limit:
            return number
    return default
