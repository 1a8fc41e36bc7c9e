"""The bytes of its arguments that a launch may touch and must touch, as its code shows them;
and those of a transfer's end that has gaps."""

from enum import IntFlag

import numpy as np

from lanescope.trace.table import Column, Table

UNBOUNDED = 1 << 40
"""A range that could lie anywhere runs from minus this to plus this."""
MAX_RANGES = 48  # of one use


class Touch(IntFlag):
    MAY = 1  # no access falls outside the ranges that have this
    MUST = 2  # every byte is touched
    ATOMIC = 4  # by atomics; said only of `MUST`


class Ranges(Table):
    """`count` rows of `size_bytes`, `stride_bytes` apart. Equal launches share theirs.

    An offset counts from the argument, and a range may run past either end of its buffer.
    """

    offset_bytes = Column(np.int64)
    size_bytes = Column(np.int64)
    stride_bytes = Column(np.int64)
    count = Column(np.int64, 1)
    access = Column(np.uint8)
    touch = Column(np.uint8)
