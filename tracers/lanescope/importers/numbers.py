"""Turns a block's JSON values into integer columns, with no loss of digits."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from lanescope.trace.run import NO_TIME

Integers = NDArray[np.int64]

PAIR = 1 << 62
"""Marks the id `k.c` (execution c of appended command k), which is `PAIR | k << 30 | c`."""

_MAX_MICROSECONDS = 4 * 10**15  # the year 2096; the sum of two still fits in int64 nanoseconds
_EXACT_MICROSECONDS = 2.0**43
_DECIMALS = re.compile(r"(?:\d{1,16}\.\d+,)*")
_ID = re.compile(r"(\d{1,9})\.(\d{1,9})|(-?\d{1,18})")


def nanoseconds(microseconds: Sequence[Any]) -> Integers:
    """Numbers, or numbers as text. Anything else, or out of range, gives NO_TIME."""
    with suppress(ValueError, TypeError, OverflowError):
        if type(microseconds[0]) is str and len(microseconds[0]) > 13:
            text = ",".join(microseconds) + ","
            if _DECIMALS.fullmatch(text):
                parts = np.array(orjson.loads(f"[{text[:-1].replace('.', ',0.')}]"), np.float64)
                return _join(parts[0::2], parts[1::2])
        values = np.array(microseconds, np.float64)
        rounded = (np.abs(values) > _EXACT_MICROSECONDS).any() and str in map(type, microseconds)
        if values.ndim == 1 and not rounded:
            fraction, whole = np.modf(values)
            return _join(whole, fraction)
    return np.array([_one_time(value) for value in microseconds], np.int64)


def _join(whole: NDArray[Any], fraction: NDArray[Any]) -> Integers:
    good = np.abs(whole) < _MAX_MICROSECONDS
    result = np.where(good, whole, 0).astype(np.int64) * 1000
    result += np.rint(np.where(good, fraction, 0) * 1000).astype(np.int64)
    return np.where(good, result, NO_TIME)


def _one_time(value: Any) -> int:
    with suppress(ArithmeticError, ValueError, TypeError):
        if abs(exact := Decimal(value)) < _MAX_MICROSECONDS:
            return round(exact * 1000)
    return NO_TIME


def integers(rows: Integers, values: list[Any]) -> tuple[Integers, Integers]:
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
            return rows, np.array(values, np.int64)
    lists = list(map(_integers_in, values))
    flat = np.fromiter(chain.from_iterable(lists), np.int64)
    return np.repeat(rows, list(map(len, lists))), flat


def _integers_in(value: Any) -> list[int]:
    words = map(str, value) if isinstance(value, list) else str(value).split(",")
    found = [_ID.fullmatch(word) for word in words]
    return [int(id[3]) if id[3] else PAIR | int(id[1]) << 30 | int(id[2]) for id in found if id]


def whole_number(value: Any, default: int = 0, limit: int = 1 << 63) -> int:
    """One value of a file's metadata, which may be of any type."""
    with suppress(ValueError, TypeError, OverflowError):
        if abs(number := int(value)) < limit:
            return number
    return default
