"""One dispatch's memory on both sides, and which of its bytes nothing has written."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lanescope.compare.contents import Memory, arguments_of
from lanescope.replay.arrays import Bools, Bytes
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


@dataclass(eq=False)
class Pair:
    """`a` and `b` are the commands. The dictionaries are by argument."""

    a: int
    b: int
    memories: dict[int, tuple[Memory, Memory]]
    unequal_values: list[int]
    garbage: dict[int, Bools] = field(default_factory=dict)
    foreign: dict[int, Bools] = field(default_factory=dict)  # what only other commands may write


def pair_of(a: Trace, b: Trace, command_a: int, command_b: int) -> Pair | None:
    one, other = arguments_of(a, command_a), arguments_of(b, command_b)
    if one is None or other is None:
        return None
    pair, seen = Pair(command_a, command_b, {}, []), set()
    for index, (x, y) in enumerate(zip(one, other, strict=False)):
        if isinstance(x, Memory) and isinstance(y, Memory):
            place = (x.buffer, x.offset_bytes, y.buffer, y.offset_bytes)
            if place not in seen or x.buffer == NONE:  # a buffer may be passed twice
                size = min(len(x.before), len(y.before))
                pair.memories[index] = x.cut(0, size), y.cut(0, size)
            seen.add(place)
        elif x != y:
            pair.unequal_values.append(index)
    return pair if pair.memories else None


def why_unknown(trace: Trace, side: str, command: int) -> str:
    """Why what a dispatch wrote is not known. Empty if it is, or if it was given no memory."""
    if capture := trace.capture_of(command):
        if capture.refusal and not capture.snapshots:
            return f"{side} could not capture it: {capture.refusal.rstrip('.')}."
        unseen = any(each.after is None for each in capture.snapshots)
        return f"{side} never saw it end." if unseen else ""
    if dispatch := trace.dispatch_of(command):
        return f"{side}'s simulation did not run to its end." if dispatch.stopped else ""
    return f"{side} did not capture it."


class _Seen(NamedTuple):
    """The bytes that no one had written, and the memory on both sides as it was last seen."""

    mask: Bools
    in_a: Bytes
    in_b: Bytes


class Garbage:
    """A capture takes an earlier kernel to have written all of a buffer. Two runs know better:
    bytes that were unwritten and unequal, and have changed in neither, are still unwritten."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, int], _Seen] = {}  # by A's buffer and offset

    def mark(self, pair: Pair) -> None:
        """Fills in `pair.garbage`. Pairs must come in the order in which they ran."""
        for index, (x, y) in pair.memories.items():
            unequal = x.before != y.before
            earlier = self._seen.pop((x.buffer, x.offset_bytes), None)
            if not unequal.any():
                continue
            garbage = np.zeros(len(unequal), bool)
            if earlier and len(earlier.mask) == len(garbage):
                garbage = earlier.mask & (earlier.in_a == x.before) & (earlier.in_b == y.before)
            for side in (x, y):
                if side.defined is not None:
                    garbage |= ~side.defined & unequal
            if garbage.any():
                pair.garbage[index] = garbage
                left = garbage & (x.before == x.after) & (y.before == y.after)
                self._seen[x.buffer, x.offset_bytes] = _Seen(left, x.after, y.after)
