"""Trace-wide step numbers.

Commands that ran take their turns by start time. One with lanes takes its dispatch's steps; any
other takes one. Steps count from 1, and step 0 is the start, before anything has run.
"""

from collections.abc import Sequence

import numpy as np

from lanescope.trace.api_trace import Commands
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE, search


class Steps:
    def __init__(self, commands: Commands, dispatches: Sequence[Dispatch]) -> None:
        ran = np.flatnonzero(commands.ran())
        self.order = ran[np.argsort(commands.start_ns[ran], kind="stable")]
        """The commands that ran, by start time."""
        self.turn = np.full(len(commands), NONE, np.int32)
        """Each command's place in `order`, or NONE."""
        self.turn[self.order] = np.arange(len(ran), dtype=np.int32)

        lengths = np.ones(len(ran) + 1, np.int64)
        lengths[0] = 0
        for dispatch in dispatches:
            if self.turn[dispatch.command] != NONE:
                lengths[self.turn[dispatch.command] + 1] = max(dispatch.step_count, 1)
        self._before = np.cumsum(lengths, out=lengths)
        self.count = int(self._before[-1])

    def check(self, step: int) -> None:
        if not 0 <= step <= self.count:
            raise InputError(f"there is no step {step}: the steps are 0 to {self.count}")

    def before(self, command: int) -> int:
        """How many steps come before a command's first: add a dispatch's own step to this."""
        turn = self.turn[command]
        return self.count if turn == NONE else int(self._before[turn])

    def last(self, command: int) -> int:
        """The step after which a command has ended."""
        turn = self.turn[command]
        return self.count if turn == NONE else int(self._before[turn + 1])

    def locate(self, step: int) -> tuple[int, int]:
        """A step's command, and its step within that. Step 0 is step 0 of the first command."""
        if self.count == 0:
            return NONE, 0
        step = min(max(step, 0), self.count)
        turn = max(search(self._before, step) - 1, 0)
        return int(self.order[turn]), step - int(self._before[turn])
