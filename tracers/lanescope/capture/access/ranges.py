"""The bytes that an access may touch, and those that it must, from the form of its offset."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lanescope.capture.access.forms import (
    EXACT,
    Box,
    Form,
    Mask,
    Numbers,
    Scope,
    every,
    least,
    most,
    no,
    some,
    where,
)

_MAX_BOXES = 8


class Rows(NamedTuple):
    """`count` ranges of `size` bytes, which start `stride` bytes apart."""

    offset: Numbers
    size: Numbers
    stride: Numbers = 0.0
    count: Numbers = 1.0


def _strides(offset: Form, box: Box) -> list[tuple[Numbers, Numbers]]:
    """How far each symbol moves it and how many values that has, shortest stride first."""
    axes = []
    for symbol, factor in offset.factors.items():
        low, high = box.get(symbol) or (symbol.low, symbol.high)
        axes.append((where(low < high, abs(factor), 0.0), where(factor == 0, 1.0, high - low + 1)))
    for end in range(1, len(axes)):  # an insertion sort, of each launch's at once
        for at in range(end, 0, -1):
            (a, a_count), (b, b_count) = axes[at - 1 : at + 1]
            if not some(swap := b < a):
                break
            axes[at - 1] = where(swap, b, a), where(swap, b_count, a_count)
            axes[at] = where(swap, a, b), where(swap, a_count, b_count)
    return axes


def may_touch(scope: Scope, offset: Form, size: int) -> Rows:
    low, high = scope.bounds(offset)
    hull, extent, gap = Rows(low, high - low + size), float(size), 0.0
    for stride, count in _strides(offset, scope.box):
        gap = where((stride > extent) & (stride < EXACT), stride, gap)
        extent = extent + stride * (count - 1)
    if not some(gap > 0):
        return hull
    # The symbols that move it by whole strides choose a row, and the others a place in the row.
    stride = most(gap, 1.0)
    row = Form.of({s: where(f % stride == 0, f, 0.0) for s, f in offset.factors.items()})
    (first, last), (start, end) = scope.bounds(row), scope.bounds(offset.plus(row, -1.0))
    first = -(-most(first, low - end) // stride)
    last = most(least(last, high - start) // stride, first)
    rows = Rows(first * stride + start, end - start + size, stride, last - first + 1)
    apart = (gap > 0) & (rows.size < stride) & (rows.count > 1)
    return Rows(*(where(apart, a, b) for a, b in zip(rows, hull, strict=True)))


def must_touch(scope: Scope, offset: Form, size: int) -> Iterator[tuple[Mask, Rows]]:
    """Each with the launches for which it holds."""
    sure = scope.sure & no(scope.dead)
    for symbol, factor in offset.factors.items():
        low, high = scope.box.get(symbol) or (symbol.low, symbol.high)
        sure = sure & (symbol.free | (factor == 0) | (low == high))
    boxes = [(sure, scope.box)]
    for constraint in reversed(scope.sufficient):
        parts = (part for mask, box in boxes for part in _within(constraint, mask, box, offset))
        boxes = [(mask, box) for mask, box in parts if some(mask)][:_MAX_BOXES]
    for mask, box in boxes:
        if some(mask):
            yield mask, _lattice(offset, box, size)


def _within(constraint: Form, mask: Mask, box: Box, offset: Form) -> Iterator[tuple[Mask, Box]]:
    """Parts of a box in which all meet a constraint, as `id < n` leaves whole groups and a part."""
    if every(no(mask) | (constraint.lowest(box) >= 0)):
        yield mask, box
        return
    # First those that do not move the access: any one value of theirs will do.
    order = sorted(
        constraint.factors.items(),
        key=lambda each: (each[0] in offset.factors, -np.max(abs(each[1]))),
    )
    for symbol, factor in order:
        low, high = box.get(symbol) or (symbol.low, symbol.high)
        if symbol not in offset.factors:
            box = box | {symbol: _part(factor, low, high, 0.0, where(factor == 0, high - low, 0.0))}
            continue
        # How many of its values, from the best one on, will do for all values of the others.
        best = box | {symbol: _part(factor, low, high, 0.0, 0.0)}
        room = constraint.lowest(best)
        count = where(
            factor == 0, (room >= 0) * (high - low + 1), room // most(abs(factor), 1.0) + 1
        )
        count = least(most(count, 0.0), high - low + 1)
        yield (
            mask & (count > 0) & (abs(room) < EXACT),
            box | {symbol: _part(factor, low, high, 0.0, count - 1)},
        )
        mask = mask & (count <= high - low)
        box = box | {symbol: _part(factor, low, high, count, where(factor == 0, high - low, count))}
    yield mask & (constraint.lowest(box) >= 0), box


def _part(
    factor: Numbers, low: Numbers, high: Numbers, first: Numbers, last: Numbers
) -> tuple[Numbers, Numbers]:
    """Some of a symbol's values, counted from the end that suits the constraint."""
    return where(factor > 0, high - last, low + first), where(factor > 0, high - first, low + last)


def _lattice(offset: Form, box: Box, size: int) -> Rows:
    """All of the box's accesses, or where rows cannot describe them, its first plane."""
    extent, pitch, rows = float(size), 0.0, 1.0
    for stride, count in _strides(offset, box):
        joins = stride <= extent
        extent = where(joins, extent + stride * (count - 1), extent)
        starts = no(joins) & (pitch == 0)
        pitch = where(starts, stride, pitch)
        continues = no(joins) & (stride % most(pitch, 1.0) == 0) & (stride <= pitch * rows)
        rows = where(continues, rows + stride // most(pitch, 1.0) * (count - 1), rows)
    return Rows(offset.lowest(box), extent, pitch, rows)
