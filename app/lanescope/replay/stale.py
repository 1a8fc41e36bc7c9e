"""Which bytes of a capture's snapshots may lack the writes of a command that began earlier."""

import numpy as np

from lanescope.sim.captured.concurrent_writers import concurrent_writers_of
from lanescope.trace.api_trace import Uses
from lanescope.trace.arrays import Bools, Ints, totals
from lanescope.trace.model import Trace


def stale_bytes(trace: Trace, command: int, buffer: int, at: Ints, *, after: bool) -> Bools | None:
    """For rising offsets in the buffer, of the first snapshot or the second. None if none is.

    A writer that ended before the kernel did is in the second snapshot, which so also vouches for
    the bytes of the first that equal it. One that outlasted the kernel may be in neither, and then
    the second tells only of the bytes that changed.
    """
    capture = trace.capture_of(command)
    if capture is None or not len(at):
        return None
    if not len(writes := concurrent_writers_of(trace).earlier(command, buffer)):
        return None
    same = np.zeros(len(at), np.bool_)
    for each in capture.snapshots:
        if each.buffer == buffer and each.after is not None:
            start = each.offset_bytes
            rows = slice(*at.searchsorted((start, start + len(each.before))))
            same[rows] = each.before[at[rows] - start] == each.after[at[rows] - start]
    ends = trace.commands.end_ns
    outlasted = _reached(writes.take(ends[writes.command] > ends[command]), at)
    stale = outlasted & same if after else outlasted | (_reached(writes, at) & ~same)
    return stale if stale.any() else None


def _reached(writes: Uses, at: Ints) -> Bools:
    first = at.searchsorted(writes.offset_bytes)
    end = at.searchsorted(writes.offset_bytes + writes.size_bytes)
    return np.cumsum(totals(first, None, len(at) + 1) - totals(end, None, len(at) + 1))[:-1] > 0
