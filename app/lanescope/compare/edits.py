"""The longest common subsequence of two columns, by Myers's greedy search."""

import numpy as np

from lanescope.replay.arrays import Ints
from lanescope.trace.table import spans

MAX_EDITS = 400
"""The search takes about this many steps squared. Past it, only what was reached is matched."""


def common_subsequence(a: Ints, b: Ints) -> tuple[Ints, Ints]:
    """The positions in each that match, rising."""
    # By number of edits, then by diagonal x - y: the furthest x that can be reached.
    history: list[dict[int, int]] = [{0: _slide(a, b, 0, 0)}]
    last = len(a) - len(b)
    while history[-1].get(last) != len(a) and len(history) <= MAX_EDITS:
        reached = {}
        for diagonal in range(-len(history), len(history) + 1, 2):
            if (start := _step(history[-1], diagonal, len(a), len(b))) is not None:
                reached[diagonal] = _slide(a, b, start[0], start[0] - diagonal)
        history.append(reached)

    diagonal = max(history[-1], key=lambda k: 2 * history[-1][k] - k)
    runs = []
    for edits in range(len(history) - 1, -1, -1):
        start = _step(history[edits - 1], diagonal, len(a), len(b)) if edits else None
        x, earlier = start or (0, 0)
        runs.append((x, x - diagonal, history[edits][diagonal] - x))
        diagonal = earlier
    first_a, first_b, length = np.array(runs[::-1], np.int64).T
    return spans(first_a, length), spans(first_b, length)


def _step(
    before: dict[int, int], diagonal: int, size_a: int, size_b: int
) -> tuple[int, int] | None:
    """The furthest x on `diagonal` after one more edit, and the diagonal that it comes from."""
    deleted, inserted = before.get(diagonal - 1, size_a) + 1, before.get(diagonal + 1, -1)
    can_insert = inserted >= 0 and inserted - diagonal <= size_b
    if deleted <= size_a and not (can_insert and inserted >= deleted):
        return deleted, diagonal - 1
    return (inserted, diagonal + 1) if can_insert else None


def _slide(a: Ints, b: Ints, x: int, y: int) -> int:
    """Moves x past what is equal, in growing strides."""
    stride = 16
    while (room := min(len(a) - x, len(b) - y, stride)) and a[x] == b[y]:
        unequal = a[x : x + room] != b[y : y + room]
        if unequal[first := int(unequal.argmax())]:
            return x + first
        x, y, stride = x + room, y + room, stride * 4
    return x
