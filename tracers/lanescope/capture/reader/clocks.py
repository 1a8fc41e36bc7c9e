"""Puts a device's stamps on the host's clock, and finds those that cannot be true.

Nothing is assumed of the device's timer but its rate. Each stamp is known to lie between two host
times: a command is queued during its call, starts after that began, and ends before it was seen
to have ended. Each such bracket limits the offset between the clocks from both sides.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader import metadata
from lanescope.capture.reader.log import Records, StampFlag, has
from lanescope.capture.reader.offsets import LARGEST_DRIFT, TOLERANCE_NS, Brackets, fit_offset
from lanescope.trace.api_trace import NO_TIME

Times = NDArray[np.int64]

_LONGEST_NS = 1 << 60


class Timer:
    """Turns ticks, which may wrap, into nanoseconds that do not."""

    def __init__(
        self, device: metadata.Device, stamps: Records, began: Times, samples: Records
    ) -> None:
        self.tick_ns = 1e9 / (device.ticks_per_second or 1e9)
        self.stamp_bits = min(device.stamp_bits or 64, 64)
        # Samples of the timer and commands' stamps can be compared only in the bits of both.
        timer_bits = device.timer_bits or 64
        self.bits = min(self.stamp_bits, timer_bits) if len(samples) else self.stamp_bits
        # One reading whose host time is known well. Wraps are counted from there.
        if len(samples):
            self.anchor_ns, self.anchor = samples["before_ns"][0], samples["ticks"][:1]
        else:
            surest = np.argmin(stamps["seen_ns"] - began)
            self.anchor_ns, self.anchor = began[surest], stamps["started"][surest : surest + 1]

    def to_ns(self, ticks: NDArray[np.uint64], near_ns: Times) -> Times:
        """Of the times that the ticks can mean, the nearest to a host time."""
        if self.bits == 64 and self.tick_ns == 1:
            return ticks.astype(np.int64)
        expected = np.rint((near_ns - self.anchor_ns) / self.tick_ns).astype(np.int64)
        error = (ticks - self.anchor).astype(np.int64) - expected
        spare = 64 - self.bits  # shifting by this and back leaves a signed number of `bits`
        return self._scaled(expected + (error << spare >> spare))

    def between(self, first: NDArray[np.uint64], last: NDArray[np.uint64]) -> Times:
        spare = np.uint64(64 - self.stamp_bits)
        return self._scaled(((last - first) << spare >> spare).astype(np.int64))

    def _scaled(self, ticks: Times) -> Times:
        if self.tick_ns == 1:
            return ticks
        scaled: Times = np.rint(np.clip(ticks * self.tick_ns, -(2**61), 2**61)).astype(np.int64)
        return scaled


@dataclass
class Aligned:
    """In host time. A suspect command starts within its bracket, and keeps its duration."""

    queued_ns: Times
    submitted_ns: Times
    start_ns: Times
    end_ns: Times
    suspect: NDArray[np.bool_]
    error_ns: int | None = None
    timer_stuck: bool = False


def align(
    device: metadata.Device,
    stamps: Records,
    calls: Records,
    samples: Records,
    releases_ns: Times,
    earliest_ns: Times | None = None,
) -> Aligned:
    """`stamps` and `calls` have a row for each of the device's commands that ran.

    `releases_ns` is when the host signalled events, in order. NVIDIA's driver queues a command
    that waits for one only then, long after its call. `earliest_ns` is when each command could
    start, where that is later than its call.
    """
    began, seen = calls["start_ns"], np.maximum(stamps["seen_ns"], calls["start_ns"])
    returned = np.where(calls["end_ns"] > 0, calls["end_ns"], seen)
    if _is_stuck(stamps):
        unknown = np.full(len(stamps), NO_TIME)
        suspect = np.ones(len(stamps), np.bool_)
        return Aligned(unknown, unknown, began, began, suspect, timer_stuck=True)

    timer = Timer(device, stamps, began, samples)
    started = timer.to_ns(stamps["started"], began + (seen - began) // 2)
    ended = started + timer.between(stamps["started"], stamps["ended"])
    queued, submitted = (timer.to_ns(stamps[name], began) for name in ("queued", "submitted"))
    sampled = timer.to_ns(samples["ticks"], samples["before_ns"])
    has_queued = has(stamps, StampFlag.HAS_QUEUED)

    # Relative to a typical command, floats hold these exactly.
    zero, base = int(began.min()), int(np.sort(began - started)[len(began) // 2])

    def brackets(before: Times, first: Times, last: Times, after: Times) -> Brackets:
        """The device's times from `first` to `last` lie within the host's `before` to `after`."""
        parts = (before - zero, before - first - base, after - zero, after - last - base)
        return Brackets(*(part.astype(np.float64) for part in parts))

    firm = brackets(began if earliest_ns is None else earliest_ns, started, ended, seen)
    firm += brackets(samples["before_ns"], sampled, sampled, samples["after_ns"])
    held = releases_ns.searchsorted(began) < releases_ns.searchsorted(seen)
    in_call = brackets(began, queued, queued, np.where(held, seen, returned)).take(has_queued)
    offset = fit_offset(firm + in_call, -base)
    at_calls = offset.at(in_call.low_at)
    missed = in_call.misses(at_calls, at_calls)
    if (missed > TOLERANCE_NS).sum() > len(missed) / 2:
        # This driver means something else by "queued".
        offset = fit_offset(firm, -base)
        has_queued[:] = False
    error = round(offset.error_ns)

    def to_host(times: Times) -> Times:
        rough = (times + base - zero).astype(np.float64)
        # The offset is a function of host time, which takes an offset to know.
        return times + base + np.rint(offset.at(rough + offset.at(rough))).astype(np.int64)

    start, duration = to_host(started), ended - started
    slack = TOLERANCE_NS + error + np.abs(duration) * LARGEST_DRIFT
    misplaced = (start < began - slack) | (start > seen + slack)
    suspect = misplaced | (duration < 0) | (start + duration > seen + slack)
    queued = to_host(queued)
    misqueued = has_queued & ((queued < began - slack) | (queued > seen + slack))
    suspect |= misqueued

    start = np.where(misplaced, began, start)
    end = start + np.clip(duration, 0, _LONGEST_NS)
    end[~suspect] = _without_new_overlap(started[~suspect], ended[~suspect], start[~suspect])
    queued = np.where(has_queued & ~misqueued, np.minimum(queued, start), began)
    submitted = np.clip(to_host(submitted), np.minimum(queued, start), start)
    submitted[~has(stamps, StampFlag.HAS_SUBMITTED) | suspect] = NO_TIME
    return Aligned(np.minimum(queued, start), submitted, start, end, suspect, error)


def _is_stuck(stamps: Records) -> bool:
    """Some drivers give every command the same stamps, such as 0 or 0, 1, 2, 3."""
    same = all((stamps[name] == stamps[name][0]).all() for name in ("started", "ended"))
    return same and bool(stamps["ended"][0] <= 3 or len(stamps) > 2)


def _without_new_overlap(started: Times, ended: Times, start: Times) -> Times:
    """Ends that keep the device's own durations, but for the few parts in a million that would
    run into a command that the device began later."""
    order = np.argsort(started, kind="stable")
    earliest = np.minimum.accumulate(np.append(start[order], np.iinfo(np.int64).max)[::-1])[::-1]
    limit = earliest[started[order].searchsorted(ended)]
    end: Times = np.maximum(np.minimum(start + ended - started, limit), start)
    return end
