"""Compares lists whose order is the device's choice, as where atomics append to them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.comparer.byte_kinds import FLOAT_KINDS, Kind
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.comparer.values import compare_values
from lanescope.trace.arrays import Bools, Bytes, Ints


def differs_in_any_order(
    a: Bytes, b: Bytes, counted: Bools, kinds: Bytes, tolerance: Tolerance, ulps: int
) -> Bools:
    """`kinds` are those of one record, such as a struct. It compares the `counted` records with
    both sides sorted, and marks what differs where it lies in B."""
    kinds = kinds if len(kinds) <= len(a) else np.array([Kind.EXACT], np.uint8)
    size = len(kinds)
    rows = np.flatnonzero(_records(counted, size).any(axis=1))
    x, y = (_records(side, size)[rows] * (kinds != Kind.PADDING) for side in (a, b))
    order_a, order_b = _order(x, kinds), _order(y, kinds)
    x, y = x[order_a], y[order_b]
    every, kinds = np.ones(x.size, bool), np.tile(kinds, len(rows))
    compared = compare_values(x.ravel(), y.ravel(), every, kinds, tolerance, ulps)

    # One wrong record shifts all that sort after it. Mark only those that A lacks altogether.
    unlike = _records(compared.differs, size)
    strays = unlike & ~np.isin(y.view(f"V{size}"), x.view(f"V{size}"))
    differs = np.zeros(len(a), bool)
    _records(differs, size)[rows[order_b]] = strays if strays.any() else unlike
    return differs


def _records(data: NDArray[Any], size: int) -> NDArray[Any]:
    return data[: len(data) - len(data) % size].reshape(-1, size)


def _order(records: Bytes, kinds: Bytes) -> Ints:
    """By the exact bytes, and only then by the floats, whose rounding could change the order."""
    exact, floats = np.ones(len(kinds), bool), []
    for start in np.flatnonzero(np.isin(kinds, FLOAT_KINDS)):
        part = slice(start, start + int(kinds[start]))
        exact[part] = False
        floats.append(records[:, part].copy().view(f"f{kinds[start]:d}").ravel())
    return np.lexsort([*reversed(floats), *records[:, exact].T])
