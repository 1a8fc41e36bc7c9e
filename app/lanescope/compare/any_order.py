"""Compares lists whose order is the device's choice, as where atomics append to them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.compare.model import Options
from lanescope.compare.tolerance import FLOAT_KINDS, Judged, Layout, beyond_tolerance
from lanescope.replay.arrays import Bools, Bytes, Ints


def without_partner(a: Bytes, b: Bytes, counted: Bools, layout: Layout, options: Options) -> Judged:
    """Compares the `counted` records, each a whole struct or vector, with both sides sorted.

    What differs is marked where it lies in B.
    """
    size = layout.struct.size_bytes if layout.struct else layout.dtype.itemsize
    size = size if size <= len(a) else 1
    rows = np.flatnonzero(_records(counted, size).any(axis=1))
    kinds = layout.kinds_of(len(a))[:size]
    x, y = (_records(side, size)[rows] * layout.in_members(size) for side in (a, b))
    order_a, order_b = _order(x, kinds), _order(y, kinds)
    x, y = x[order_a], y[order_b]
    sorted_layout = replace(layout, kinds=np.tile(kinds, len(rows)))
    judged = beyond_tolerance(x.ravel(), y.ravel(), np.ones(x.size, bool), sorted_layout, options)

    # One stray record shifts all that sort after it, and those are not at fault.
    unlike = _records(judged.differs, size)
    strays = unlike & ~np.isin(y.view(f"V{size}"), x.view(f"V{size}"))
    differs = np.zeros(len(a), bool)
    _records(differs, size)[rows[order_b]] = strays if strays.any() else unlike
    return judged._replace(differs=differs)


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
