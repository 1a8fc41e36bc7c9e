"""A dispatch's arguments before and after it, whether it was captured or simulated."""

from dataclasses import dataclass

import numpy as np

from lanescope.trace.arrays import Bools, Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.model import Trace
from lanescope.trace.record import accesses_to, is_write, kinds_of_access, value_positions
from lanescope.trace.table import NONE, spans


@dataclass(eq=False)
class Memory:
    """From where an argument points to the end of what was kept."""

    buffer: int
    offset_bytes: int  # in the buffer
    before: Bytes
    after: Bytes
    defined: Bools | None  # which bytes of `before` were ever written; None: all
    stored: Bools | None = None  # which bytes the dispatch wrote; known only for a simulation

    def cut(self, start: int, end: int | None = None) -> "Memory":
        defined = None if self.defined is None else self.defined[start:end]
        stored = None if self.stored is None else self.stored[start:end]
        before, after = self.before[start:end], self.after[start:end]
        return Memory(self.buffer, self.offset_bytes + start, before, after, defined, stored)

    @property
    def unwritten(self) -> Bools | None:
        """Which bytes of `after` nothing has ever written, if that is known."""
        if self.stored is None:
            return None
        return np.zeros_like(self.stored) if self.defined is None else ~(self.defined | self.stored)


def kept_launches(trace: Trace) -> set[int]:
    """The commands that were captured or simulated."""
    return {each.command for each in trace.captures} | {each.command for each in trace.dispatches}


def captured(capture: Capture) -> list[Memory] | None:
    """One for each snapshot. None if what the dispatch wrote is not known."""
    kept = [
        Memory(s.buffer, s.offset_bytes, s.before, s.after, s.defined)
        for s in capture.snapshots
        if s.after is not None
    ]
    return kept if kept and len(kept) == len(capture.snapshots) else None


def given(capture: Capture, kept: list[Memory]) -> list[Memory | bytes]:
    return [
        one.value if one.snapshot == NONE else kept[one.snapshot].cut(one.offset_bytes)
        for one in capture.arguments
    ]


def arguments_of(trace: Trace, command: int) -> list[Memory | bytes] | None:
    """Memory, or a value's bytes. None if what the dispatch wrote is not known."""
    if capture := trace.capture_of(command):
        return given(capture, kept) if (kept := captured(capture)) else None
    dispatch = trace.dispatch_of(command)
    if dispatch is None or dispatch.stopped:
        return None
    arguments: list[Memory | bytes] = []
    for one in dispatch.arguments:
        memory = simulated(dispatch, one.allocation)
        arguments.append(memory.cut(one.offset_bytes) if memory else one.value)
    return arguments


def simulated(dispatch: Dispatch, allocation: int) -> Memory | None:
    """An allocation as the simulator found it and left it."""
    if allocation == NONE:
        return None
    memory = dispatch.allocations[allocation]
    if memory.initial is None or memory.space not in (Space.GLOBAL, Space.CONSTANT):
        return None
    if summary := dispatch.summary:
        after = np.asarray(summary.final.get(allocation, memory.initial))
        stored = summary.writers.of(allocation).covered(memory.size_bytes)
    else:
        accesses, batch = accesses_to(dispatch, allocation, is_write(dispatch.batches.kind))
        size = dispatch.batches.size_bytes[batch]
        positions = spans(dispatch.accesses.offset[accesses], size)
        after, stored = np.array(memory.initial), np.zeros(memory.size_bytes, np.bool_)
        # Of several writes to a byte, numpy keeps the last.
        after[positions] = dispatch.values[spans(value_positions(dispatch, accesses, batch), size)]
        stored[positions] = True
    return Memory(
        memory.buffer, memory.buffer_offset, memory.initial, after, memory.defined, stored
    )


def allocations_read(dispatch: Dispatch) -> list[int]:
    """An atomic update alone does not count."""
    sites = kinds_of_access(dispatch)
    found: list[int] = np.unique(sites.allocation[~is_write(sites.kind)]).tolist()
    return found
