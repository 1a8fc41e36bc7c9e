"""One dispatch's memory on both sides, and which of its bytes cannot be judged."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lanescope.compare.addresses import Relocation
from lanescope.compare.contents import Memory, arguments_of, captured, given, simulated
from lanescope.compare.output_model import Lanes
from lanescope.evidence.differences.outputs import (
    CaptureRefused,
    EndNotSeen,
    SimulationStopped,
    Uncaptured,
    UnknownOutput,
)
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of
from lanescope.trace.arrays import Bools, Bytes
from lanescope.trace.images import Image, Sampler
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


@dataclass(eq=False)
class Pair:
    """`a` and `b` are the commands. The dictionaries are by argument, and then by `reached`."""

    a: int
    b: int
    memories: dict[int, tuple[Memory, Memory]]
    unequal_values: list[int]
    uninitialised: dict[int, Bools] = field(default_factory=dict)
    foreign: dict[int, Bools] = field(default_factory=dict)  # what only other commands may write
    reached: list[tuple[int, int]] = field(default_factory=list)  # as `Relocation.reached`


def pair_of(a: Trace, b: Trace, command_a: int, command_b: int) -> Pair | None:
    one, other = arguments_of(a, command_a), arguments_of(b, command_b)
    if one is None or other is None:
        return None
    pair, seen = Pair(command_a, command_b, {}, []), set()
    if (in_a := a.capture_of(command_a)) and (in_b := b.capture_of(command_b)):
        relocation = Relocation(a, b, in_a, in_b)
        ours = captured(in_a) or []
        theirs = [relocation.memory(*each) for each in enumerate(captured(in_b) or [])]
        other = [
            relocation.value(x, y) if isinstance(x, bytes) and isinstance(y, bytes) else y
            for x, y in zip(one, given(in_b, theirs), strict=False)
        ]
        if len(in_a.arguments) == len(in_b.arguments):
            pair.reached = relocation.reached
            one += [ours[x] for x, _ in pair.reached]
            other += [theirs[y] for _, y in pair.reached]
    for index, (x, y) in enumerate(zip(one, other, strict=False)):
        if isinstance(x, Memory) and isinstance(y, Memory):
            address = (x.buffer, x.offset_bytes, y.buffer, y.offset_bytes)
            if address not in seen or x.buffer == NONE:  # a buffer may be passed twice
                size = min(len(x.before), len(y.before))
                pair.memories[index] = x.cut(0, size), y.cut(0, size)
            seen.add(address)
        elif x != y:
            pair.unequal_values.append(index)
    seen_as = zip(
        _images_and_samplers(a, command_a), _images_and_samplers(b, command_b), strict=False
    )
    pair.unequal_values += [index for index, (x, y) in enumerate(seen_as) if x != y]
    return pair if pair.memories else None


def _images_and_samplers(trace: Trace, command: int) -> list[tuple[Image | None, Sampler | None]]:
    launch = trace.capture_of(command) or trace.dispatch_of(command)
    return [(each.image, each.sampler) for each in launch.arguments] if launch else []


def why_unknown(trace: Trace, side: str, command: int) -> UnknownOutput | None:
    """Why what a dispatch wrote is not known. None if it is, or if it was given no memory."""
    if capture := trace.capture_of(command):
        if capture.refusal_reason and not capture.snapshots:
            return CaptureRefused(side, capture.refusal_reason)
        return None if all(each.has_after for each in capture.snapshots) else EndNotSeen(side)
    if dispatch := trace.dispatch_of(command):
        return SimulationStopped(side) if dispatch.stopped else None
    return Uncaptured(side)


class _Seen(NamedTuple):
    """The bytes that no one had written, and the memory on both sides as it was last seen."""

    mask: Bools
    in_a: Bytes
    in_b: Bytes


class UninitialisedBytes:
    """Follows them from one dispatch to the next.

    A capture has to assume that an earlier kernel wrote the whole of a buffer. With two runs, more
    is known: bytes that were uninitialised and unequal, and changed in neither run, still are.
    """

    def __init__(self) -> None:
        self._seen: dict[tuple[int, int], _Seen] = {}  # by A's buffer and offset

    def mark(self, pair: Pair) -> None:
        """Fills in `pair.uninitialised`. Pairs must come in the order in which they ran."""
        for index, (x, y) in pair.memories.items():
            unequal = x.before != y.before
            earlier = self._seen.pop((x.buffer, x.offset_bytes), None)
            if not unequal.any():
                continue
            uninitialised = np.zeros(len(unequal), bool)
            if earlier and len(earlier.mask) == len(uninitialised):
                uninitialised = (
                    earlier.mask & (earlier.in_a == x.before) & (earlier.in_b == y.before)
                )
            for side in (x, y):
                if side.defined is not None:
                    uninitialised |= ~side.defined & unequal
            if uninitialised.any():
                pair.uninitialised[index] = uninitialised
                left = uninitialised & (x.before == x.after) & (y.before == y.after)
                self._seen[x.buffer, x.offset_bytes] = _Seen(left, x.after, y.after)


def racy_bytes(a: Trace, b: Trace, pair: Pair) -> dict[int, Bools]:
    """By argument, what a command on another queue may have changed meanwhile, on either side.

    An argument with no such bytes is left out.
    """
    found: dict[int, Bools] = {}
    for index, (x, y) in pair.memories.items():
        for part in {*_racy_ranges(a, pair.a, x), *_racy_ranges(b, pair.b, y)}:
            found.setdefault(index, np.zeros(len(x.after), np.bool_))[slice(*part)] = True
    return found


def _racy_ranges(trace: Trace, command: int, memory: Memory) -> Iterator[tuple[int, int]]:
    if trace.capture_of(command) is None:
        return
    writers = concurrent_writers_of(trace)
    for writes in (writers.earlier(command, memory.buffer), writers.later(command, memory.buffer)):
        starts = writes.offset_bytes - memory.offset_bytes
        ends = (starts + writes.size_bytes).clip(min=0)
        yield from zip(starts.clip(min=0).tolist(), ends.tolist(), strict=True)


def without_own(racy: dict[int, Bools], replays: list[Lanes]) -> dict[int, Bools]:
    """The racy bytes that the kernel itself writes in none of its replays."""
    foreign = {index: mask.copy() for index, mask in racy.items()}
    for lanes in replays:
        for index, mask in foreign.items():
            own = lanes.dispatch.arguments[index]
            memory = simulated(lanes.dispatch, own.allocation)
            if memory is not None and memory.stored is not None:
                mask &= ~memory.stored[own.offset_bytes :][: len(mask)]
    return foreign
