"""The host's call stacks."""

from typing import NamedTuple

import numpy as np

from lanescope.trace.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE, Column, Table


class Frames(Table):
    """Stacks as a tree: a call names its innermost frame, and each frame its caller."""

    caller = Column(np.int32, into="frames")
    function = Column(np.int32, into="names")
    file = Column(np.int32, into="names")
    line = Column(np.int32)  # 0 if not known
    module = Column(np.int32, into="names")  # the program or library that the code is in
    is_own = Column(np.bool_)  # the user's code, and not a library's or a runtime's

    def own(self) -> Ints:
        """For each row, the innermost frame of the user's own code from there out; or NONE."""
        found = np.where(self.is_own, np.arange(len(self)), self.caller)
        for _ in range(len(self).bit_length()):  # Each round doubles the steps, even on a cycle.
            found = follow(found, found)
        return np.where(follow(found, self.is_own, False), found, NONE)


class HostLine(NamedTuple):
    """A frame. Without debug information it has only its function, or only its module."""

    file: str | None
    line: int | None
    function: str | None
    module: str | None
