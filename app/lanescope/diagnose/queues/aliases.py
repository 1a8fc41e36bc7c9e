"""Memory that goes by two names, since buffers can lie in the host's address space."""

import numpy as np

from lanescope.trace.api_trace import CommandKind
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.bounds import LARGEST
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


def wholes_of(trace: Trace, extent: Ints) -> tuple[Ints, Ints]:
    """Buffers that use overlapping host memory are parts of one. For each buffer: the one with
    which that whole begins, and its own offset in it."""
    buffers, first, within = trace.buffers, np.arange(len(extent)), np.zeros_like(extent)
    rows = np.flatnonzero(buffers.on_host)
    thread = follow(buffers.call[rows], trace.calls.thread)
    process = follow(thread, np.array([each.process for each in trace.threads]))
    last_process, start, end, leader = NONE, 0, 0, NONE
    places = zip(process.tolist(), buffers.host_address[rows].tolist(), rows.tolist(), strict=True)
    for own_process, address, row in sorted(places):
        if own_process != last_process or address >= end:
            last_process, start, end, leader = own_process, address, address, row
        first[row], within[row], end = leader, address - start, max(end, address + int(extent[row]))
    return first, within


def transfers_through_buffers(trace: Trace) -> Bools:
    """Which reads and writes have, as their host memory, memory that is another buffer's."""
    buffers, commands, uses = trace.buffers, trace.commands, trace.uses
    address = np.where(buffers.on_host, buffers.host_address, buffers.address)
    starts = address.clip(max=LARGEST).astype(np.int64)
    low = commands.host_address.clip(max=LARGEST).astype(np.int64)
    moves = np.isin(commands.kind, (CommandKind.READ, CommandKind.WRITE)) & (low != 0)
    if not (starts.any() and moves.any()):
        return np.zeros(len(commands), np.bool_)
    ends, high = starts + buffers.size_bytes, low + commands.size_bytes.clip(1, LARGEST)
    overlaps = np.sort(starts[starts != 0]).searchsorted(high)
    overlaps -= np.sort(ends[starts != 0]).searchsorted(low, "right")
    # Reading a buffer into the memory that it lies in is how some programs bring that up to date.
    own = (starts[uses.buffer] != 0) & (
        starts[uses.buffer] + uses.offset_bytes == low[uses.command]
    )
    overlaps[uses.command[own]] -= 1
    found: Bools = moves & (overlaps > 0)
    return found
