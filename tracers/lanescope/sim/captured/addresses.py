"""Finds the real addresses among a capture's words."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Bytes, Ints
from lanescope.trace.captures import Capture
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

Words = NDArray[np.uint64]


def words_in(data: Bytes) -> Words:
    """Its aligned ones, in place."""
    return data[: len(data) // 8 * 8].view(np.uint64)


def words_at_any_byte(value: bytes) -> Words:
    """A struct that is passed by value may be packed."""
    return np.ndarray(max(len(value) - 7, 0), np.uint64, value or b"\0", strides=(1,))


def input_words(capture: Capture) -> Iterator[Words]:
    yield from (words_at_any_byte(each.value) for each in capture.arguments)
    yield from (words_in(each.before) for each in capture.snapshots)


class Addresses:
    """Where a capture's snapshots were on the device. `starts` has 0 for one of a buffer."""

    def __init__(self, trace: Trace, capture: Capture) -> None:
        self._capture = capture
        bases = [int(trace.buffers.address[each.buffer]) for each in capture.snapshots]
        self.starts = [
            base and base + each.offset_bytes
            for base, each in zip(bases, capture.snapshots, strict=True)
        ]
        placed = sorted((start, row) for row, start in enumerate(self.starts) if start)
        self._rows = np.array([NONE, *(row for _, row in placed)])
        self._starts = np.array([0, *(start for start, _ in placed)], np.uint64)
        sizes = [0, *(capture.snapshots[row].size_bytes for _, row in placed)]
        self._sizes = np.array(sizes, np.uint64)

    def __bool__(self) -> bool:
        return len(self._rows) > 1

    def locate(self, words: Words) -> tuple[Ints, Words]:
        """For each, the snapshot that it points into or just past, or NONE; and how far in."""
        at = self._starts.searchsorted(words, "right") - 1
        offsets = words - self._starts[at]
        return np.where(offsets <= self._sizes[at], self._rows[at], NONE), offsets

    def among(self, words: Words) -> Ints:
        """Which of the words are addresses."""
        if not self:
            return np.empty(0, np.int64)
        ends = self._starts + self._sizes
        near = np.flatnonzero((words >= self._starts[1]) & (words <= ends.max()))
        found: Ints = near[self.locate(words[near])[0] != NONE]
        return found

    def matter(self) -> bool:
        """Whether the launch deals in addresses: its memory or its values hold one, or an argument
        may be one allocation's end as well as another's start."""
        capture = self._capture
        if not self or capture.reached:
            return bool(self)
        ends = set((self._starts + self._sizes)[1:].tolist())
        given = (each for each in capture.arguments if each.snapshot != NONE)
        if any(self.starts[each.snapshot] + each.offset_bytes in ends for each in given):
            return True
        outputs = (words_in(each.after) for each in capture.snapshots if each.after is not None)
        return any(len(self.among(w)) for part in (input_words(capture), outputs) for w in part)
