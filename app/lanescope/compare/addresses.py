"""Two runs put their allocations at different addresses. That alone is no difference."""

from dataclasses import replace

import numpy as np

from lanescope.compare.contents import Memory
from lanescope.sim.captured.addresses import Addresses, Words, words_at_any_byte, words_in
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


class Relocation:
    """Says which of B's snapshots is which of A's, and puts B's addresses in A's terms.

    Snapshots match if the same argument points to them, or pointers at the same place in snapshots
    that match. The rest match in the order in which they were allocated.
    """

    def __init__(self, a: Trace, b: Trace, one: Capture, other: Capture) -> None:
        self._one, self._other = one, other
        self._in_a, self._in_b = Addresses(a, one), Addresses(b, other)
        self._match_of: dict[int, int] = {}  # by B's row
        self._matched: list[tuple[int, int]] = []
        self._taken: set[int] = set()  # A's rows
        for x, y in zip(one.arguments, other.arguments, strict=False):
            self._match(x.snapshot, y.snapshot)
        if one.reached and other.reached:
            self._match_reached()
        self._starts = np.zeros(len(other.snapshots) + 1, np.uint64)  # A's, by B's row
        for row, match in self._match_of.items():
            self._starts[row] = self._in_a.starts[match]

    @property
    def reached(self) -> list[tuple[int, int]]:
        """A's and B's rows, of the snapshots that no argument points into."""
        in_a, in_b = set(self._one.reached), set(self._other.reached)
        return [(x, y) for x, y in self._matched if x in in_a and y in in_b]

    def memory(self, row: int, memory: Memory) -> Memory:
        """B's snapshot."""
        if not self._in_b or row not in self._match_of:
            return memory
        theirs = self._one.snapshots[self._match_of[row]]
        assert theirs.after is not None
        before = self._contents(theirs.before, memory.before)
        return replace(memory, before=before, after=self._contents(theirs.after, memory.after))

    def value(self, theirs: bytes, value: bytes) -> bytes:
        """B's argument, given A's."""
        moved = bytearray(value)
        for at in self._same_pointers(words_at_any_byte(theirs), words_at_any_byte(value)):
            moved[at : at + 8] = theirs[at : at + 8]
        return bytes(moved)

    def _contents(self, theirs: Bytes, data: Bytes) -> Bytes:
        if same := self._same_pointers(words_in(theirs), words_in(data)):
            data = data.copy()
            words_in(data)[same] = words_in(theirs)[same]
        return data

    def _same_pointers(self, in_a: Words, in_b: Words) -> list[int]:
        """Where the two point to the same byte. One allocation's end may be another's start."""
        at = self._in_b.among(in_b[: len(in_a)])
        same = np.zeros(len(at), np.bool_)
        for back in map(np.uint64, (0, 1)):
            rows, offsets = self._in_b.locate(in_b[at] - back)
            same |= (self._starts[rows] != 0) & (self._starts[rows] + offsets + back == in_a[at])
        found: list[int] = at[same].tolist()
        return found

    def _match(self, x: int, y: int) -> None:
        if NONE not in (x, y) and x not in self._taken and y not in self._match_of:
            self._match_of[y] = x
            self._taken.add(x)
            self._matched.append((x, y))

    def _match_reached(self) -> None:
        one, other = self._one, self._other
        for given, also in zip(one.arguments, other.arguments, strict=False):
            self._follow(words_at_any_byte(given.value), words_at_any_byte(also.value))
        for x, y in self._matched:  # which grows
            self._follow(words_in(one.snapshots[x].before), words_in(other.snapshots[y].before))
        left_in_a = [row for row in one.reached if row not in self._taken]
        for y in other.reached:
            size = other.snapshots[y].size_bytes
            alike = (x for x in left_in_a if one.snapshots[x].size_bytes == size)
            self._match(next((x for x in alike if x not in self._taken), NONE), y)

    def _follow(self, in_a: Words, in_b: Words) -> None:
        at = self._in_b.among(in_b[: len(in_a)])
        (x, into_x), (y, into_y) = self._in_a.locate(in_a[at]), self._in_b.locate(in_b[at])
        alike = into_x == into_y
        for pair in dict.fromkeys(zip(x[alike].tolist(), y[alike].tolist(), strict=True)):
            self._match(*pair)


def without_addresses(addresses: Addresses, data: Bytes) -> Bytes:
    """With each address as its offset in its allocation, which is the same in every run."""
    if len(at := addresses.among(words_in(data))):
        data = data.copy()
        words_in(data)[at] = addresses.locate(words_in(data)[at])[1]
    return data
