"""The host's call stacks."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lanescope.trace import ownership
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE, Column, Table

DEEPEST = 1024  # A tracer keeps fewer.


class Frames(Table):
    """Stacks as a tree: a call names its innermost frame, and each frame its caller."""

    caller = Column(np.int32, into="frames")
    function = Column(np.int32, into="names")
    file = Column(np.int32, into="names")
    line = Column(np.int32)  # 0 if not known
    module = Column(np.int32, into="names")  # the program or library that the code is in
    is_own = Column(np.bool_)  # the user's code, and not a library's or a runtime's

    def stack(self, frame: int) -> list[int]:
        """The rows from a frame out to its last caller, or the `DEEPEST` innermost of them."""
        rows: dict[int, None] = {}
        while frame != NONE and frame not in rows and len(rows) < DEEPEST:
            rows[frame] = None
            frame = int(self.caller[frame])
        return list(rows)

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


Frame = tuple[HostLine, bool]
"""With whether it is the user's own."""


class FrameTree:
    """Builds `Frames`. Stacks share the rows of their common callers, which come first."""

    def __init__(self, names: Mapping[str, int]) -> None:
        self._names = names
        self._rows: dict[tuple[int, Frame], int] = {}

    def add(self, stack: Sequence[Frame], caller: int = NONE) -> int:
        """Takes the innermost frame first, and returns its row."""
        for frame in reversed(stack):
            caller = self._rows.setdefault((caller, frame), len(self._rows))
        return caller

    def table(self) -> Frames:
        lines = [line for _, (line, _) in self._rows]

        def named(texts: list[str | None]) -> list[int]:
            return [self._names[text] if text else NONE for text in texts]

        return Frames(
            caller=[caller for caller, _ in self._rows],
            function=named([each.function for each in lines]),
            file=named([each.file for each in lines]),
            line=[each.line or 0 for each in lines],
            module=named([each.module for each in lines]),
            is_own=[is_own for _, (_, is_own) in self._rows],
        )


def python_stack(
    lines: Sequence[HostLine], is_installed: Callable[[str], bool] = ownership.is_installed
) -> list[Frame]:
    """Marks the user's own among Python's frames, which are given innermost first."""
    frames, is_own = [], True
    for line in reversed(lines):
        if line.file != "<string>":  # That belongs to whoever runs it.
            is_own = not is_installed(line.file or "")
        frames.append((line, is_own))
    return frames[::-1]
