"""The bytes of a dispatch's snapshots that a command on another queue may have changed."""

from collections.abc import Iterator

import numpy as np

from lanescope.compare.contents import Memory, simulated
from lanescope.compare.output_model import Lanes
from lanescope.compare.pairs import Pair
from lanescope.replay.arrays import Bools
from lanescope.replay.stale import rivals_of
from lanescope.trace.model import Trace


def contested_bytes(a: Trace, b: Trace, pair: Pair) -> dict[int, Bools]:
    """By argument, on either side. An argument with none is left out."""
    found: dict[int, Bools] = {}
    for index, (x, y) in pair.memories.items():
        for part in {*_rival_ranges(a, pair.a, x), *_rival_ranges(b, pair.b, y)}:
            found.setdefault(index, np.zeros(len(x.after), np.bool_))[slice(*part)] = True
    return found


def _rival_ranges(trace: Trace, command: int, memory: Memory) -> Iterator[tuple[int, int]]:
    if trace.capture_of(command) is None:
        return
    rivals = rivals_of(trace)
    for writes in (rivals.earlier(command, memory.buffer), rivals.later(command, memory.buffer)):
        starts = writes.offset_bytes - memory.offset_bytes
        ends = (starts + writes.size_bytes).clip(min=0)
        yield from zip(starts.clip(min=0).tolist(), ends.tolist(), strict=True)


def without_own(contested: dict[int, Bools], replays: list[Lanes]) -> dict[int, Bools]:
    """Those that the kernel itself writes in none of its replays."""
    foreign = {index: mask.copy() for index, mask in contested.items()}
    for lanes in replays:
        for index, mask in foreign.items():
            own = lanes.dispatch.arguments[index]
            memory = simulated(lanes.dispatch, own.allocation)
            if memory is not None and memory.stored is not None:
                mask &= ~memory.stored[own.offset_bytes :][: len(mask)]
    return foreign
