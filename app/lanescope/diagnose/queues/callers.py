"""Whose code made some calls: the user's own, or a runtime's."""

from itertools import takewhile
from pathlib import PurePosixPath

import numpy as np

from lanescope.evidence.queues.serialisation import Caller
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.ownership import library_of
from lanescope.trace.table import NONE


def caller_of_waits(trace: Trace, waits: Ints, kernels: Ints) -> Caller | None:
    """By the commonest of their stacks. None if they have none, or it does not tell."""
    frames = trace.calls.frame[waits]
    if not len(frames := frames[frames != NONE]):
        return None
    frame = int(np.bincount(frames).argmax())
    inside = takewhile(lambda row: not trace.frames.is_own[row], trace.frames.stack(frame))
    lines = [trace.host_line(row) for row in inside]
    named = [(name, line) for line in lines if (name := library_of(line.file, line.module))]
    own = int(trace.own_frames[frame])
    # An imported stack is Python's alone, and hides the C++ that made the call.
    if not named and (own == NONE or not trace.has_every_call):
        return None
    if not named:
        name, suffix, _ = PurePosixPath(trace.name(trace.frames.module[own])).name.partition(".so")
        return Caller(own_library=suffix and name)
    launched = follow(follow(trace.origin_calls[kernels], trace.calls.frame), trace.own_frames)
    return Caller(
        runtime=named[0][0],
        library=named[-1][0],
        function=named[-1][1].function or "",
        with_launch=own != NONE and bool((launched == own).any()),
    )
