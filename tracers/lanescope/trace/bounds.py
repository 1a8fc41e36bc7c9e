"""The words in which a trace's checks are written. Each raises ValueError, naming the place."""

from collections.abc import Sized
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.table import NONE, Table

LARGEST = 1 << 62
"""For a size or a count, so that the sum of two still fits in 64 bits."""
MAX_BUFFER_BYTES = 1 << 50
"""More than any address space, and little enough to lay buffers end to end."""

Numbers = int | NDArray[Any]


def within(place: str, values: Numbers, least: int = 0, most: int = LARGEST) -> None:
    if type(values) is int and least <= values <= most:
        return
    for value in _extremes(values):
        if not least <= value <= most:
            raise ValueError(f"{place} is {value:,}, and must be from {least:,} to {most:,}")


def row_of(place: str, rows: Numbers, target: Sized, *, optional: bool = False) -> None:
    for row in _extremes(rows):
        if not (NONE if optional else 0) <= row < len(target):
            raise ValueError(f"{place} names row {row}, which does not exist")


def each_row(problem: str, holds: NDArray[np.bool_]) -> None:
    if not holds.all():
        raise ValueError(f"{problem}, at row {holds.argmin()}")


def never_falls(place: str, column: NDArray[Any]) -> None:
    each_row(f"{place} is out of order", column[:-1] <= column[1:])


def falls_within(
    column: NDArray[Any], first: NDArray[Any], count: NDArray[Any]
) -> NDArray[np.bool_]:
    """For each stretch `column[first : first + count]`, whether it is out of order."""
    falls = np.flatnonzero(column[1:] < column[:-1])  # the rows after which it falls
    found: NDArray[np.bool_] = falls.searchsorted(first) < falls.searchsorted(first + count - 1)
    return found


def check_indexes(owner: Any, needed: frozenset[str]) -> None:
    """Every index column of a dataclass's tables. Those `needed` may not hold NONE."""
    for part in fields(owner):
        table = vars(owner).get(part.name)
        if not isinstance(table, Table):
            continue
        for name, column in table.schema.items():
            place = f"{part.name}.{name}"
            if column.into and (name in table.given or place in needed):
                target = getattr(owner, column.into)
                row_of(place, getattr(table, name), target, optional=place not in needed)


def _extremes(values: Numbers) -> tuple[int, ...]:
    if not isinstance(values, np.ndarray):
        return (values,)
    if values.strides == (0,):  # a column that was not given
        values = values[:1]
    return (int(values.min()), int(values.max())) if len(values) else ()
