"""Puts a device's stamps on the host's clock, and finds those that cannot be true.

Nothing is assumed of the device's timer but its rate. Each stamp is known to lie between two host
times: a command is queued during its call, starts after that began, and ends before it was seen
to have ended. Each such bracket limits the offset between the clocks from both sides.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader.log import Fact, Records, StampFlag, has
from lanescope.trace.run import NO_TIME

Floats = NDArray[np.float64]
Times = NDArray[np.int64]

TOLERANCE_NS = 100_000  # a stamp further than this outside its bracket is impossible
_NOISE_NS = 2_000  # brackets that disagree by less do not show drift
_LARGEST_DRIFT = 1e-3
_CRYSTAL_DRIFT = 1e-4
_SHORTEST_PIECE_NS = 1e9
_MOST_SPLITS = 6
_MOST_BRACKETS = 20_000  # that the search for the drift looks at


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


@dataclass
class _Brackets:
    """Host time less device time is at least `low` at `low_at`, and at most `high` at `high_at`."""

    low_at: Floats
    low: Floats
    high_at: Floats
    high: Floats

    def take(self, rows: Any) -> "_Brackets":
        return _Brackets(self.low_at[rows], self.low[rows], self.high_at[rows], self.high[rows])

    def middle(self, drift: float) -> tuple[float, float]:
        """The range of offsets at time 0 that misses the brackets by least, in sum.

        That is the median of all their ends, so a few wild ones do not move it. Where the
        brackets agree, it is their intersection.
        """
        ends = np.concatenate([self.low - drift * self.low_at, self.high - drift * self.high_at])
        half = len(self.low)
        ends.partition([half - 1, half])
        return float(ends[half - 1]), float(ends[half])

    def misses(self, at_low: Floats, at_high: Floats) -> Floats:
        missed: Floats = np.maximum(self.low - at_low, 0) + np.maximum(at_high - self.high, 0)
        return missed

    def misses_line(self, drift: float) -> Floats:
        offset = sum(self.middle(drift)) / 2
        return self.misses(offset + drift * self.low_at, offset + drift * self.high_at)


def align(
    device: Fact,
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

    timer = _Timer(device, stamps, began, samples)
    started = timer.to_ns(stamps["started"], began + (seen - began) // 2)
    ended = started + timer.between(stamps["started"], stamps["ended"])
    queued, submitted = (timer.to_ns(stamps[name], began) for name in ("queued", "submitted"))
    sampled = timer.to_ns(samples["ticks"], samples["before_ns"])
    has_queued = has(stamps, StampFlag.HAS_QUEUED)

    # Relative to a typical command, floats hold these exactly.
    zero, base = int(began.min()), int(np.sort(began - started)[len(began) // 2])

    def brackets(before: Times, first: Times, last: Times, after: Times) -> _Brackets:
        parts = (before - zero, before - first - base, after - zero, after - last - base)
        return _Brackets(*(part.astype(np.float64) for part in parts))

    firm = _join(
        brackets(began if earliest_ns is None else earliest_ns, started, ended, seen),
        brackets(samples["before_ns"], sampled, sampled, samples["after_ns"]),
    )
    held = releases_ns.searchsorted(began) < releases_ns.searchsorted(seen)
    returned = np.where(held, seen, returned)
    in_call = brackets(began, queued, queued, returned).take(has_queued)
    knots, offsets, error = _fit(_join(firm, in_call), -base)
    missed = in_call.misses(*(np.interp(at, knots, offsets) for at in (in_call.low_at,) * 2))
    if (missed > TOLERANCE_NS).sum() > len(missed) / 2:
        # This driver means something else by "queued".
        knots, offsets, error = _fit(firm, -base)
        has_queued[:] = False

    def to_host(times: Times) -> Times:
        rough = (times + base - zero).astype(np.float64)
        offset = np.interp(rough + np.interp(rough, knots, offsets), knots, offsets)
        return times + base + np.rint(offset).astype(np.int64)

    start, duration = to_host(started), ended - started
    slack = TOLERANCE_NS + error + np.abs(duration) * _LARGEST_DRIFT
    misplaced = (start < began - slack) | (start > seen + slack)
    suspect = misplaced | (duration < 0) | (start + duration > seen + slack)
    queued = to_host(queued)
    misqueued = has_queued & ((queued < began - slack) | (queued > seen + slack))
    suspect |= misqueued

    start = np.where(misplaced, began, start)
    end = start + np.clip(duration, 0, 1 << 60)
    end[~suspect] = _without_new_overlap(started[~suspect], ended[~suspect], start[~suspect])
    queued = np.where(has_queued & ~misqueued, np.minimum(queued, start), began)
    submitted = np.clip(to_host(submitted), np.minimum(queued, start), start)
    submitted[~has(stamps, StampFlag.HAS_SUBMITTED) | suspect] = NO_TIME
    return Aligned(np.minimum(queued, start), submitted, start, end, suspect, error)


def _is_stuck(stamps: Records) -> bool:
    """Some drivers give every command the same stamps, such as 0 or 0, 1, 2, 3."""
    same = all((stamps[name] == stamps[name][0]).all() for name in ("started", "ended"))
    return same and bool(stamps["ended"][0] <= 3 or len(stamps) > 2)


class _Timer:
    """Turns ticks, which may wrap, into nanoseconds that do not."""

    def __init__(self, device: Fact, stamps: Records, began: Times, samples: Records) -> None:
        self.tick_ns = 1e9 / (device.get("ticks_per_second") or 1e9)
        widths = [device.get("stamp_bits") or 64, device.get("timer_bits") or 64]
        self.stamp_bits = min(widths[0], 64)
        self.bits = min(self.stamp_bits, widths[1]) if len(samples) else self.stamp_bits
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
        spare = 64 - self.bits
        return self._scaled(expected + (error << spare >> spare))

    def between(self, first: NDArray[np.uint64], last: NDArray[np.uint64]) -> Times:
        spare = np.uint64(64 - self.stamp_bits)
        return self._scaled(((last - first) << spare >> spare).astype(np.int64))

    def _scaled(self, ticks: Times) -> Times:
        if self.tick_ns == 1:
            return ticks
        scaled: Times = np.rint(np.clip(ticks * self.tick_ns, -(2**61), 2**61)).astype(np.int64)
        return scaled


def _join(a: _Brackets, b: _Brackets) -> _Brackets:
    pairs = zip(vars(a).values(), vars(b).values(), strict=True)
    return _Brackets(*(np.concatenate(pair) for pair in pairs))


def _fit(brackets: _Brackets, same_clock: int) -> tuple[Floats, Floats, int]:
    """The offset, as knots to interpolate, and how far it may be wrong."""
    # A command that outlasts its own bracket says nothing about the offset.
    width = (brackets.high_at - brackets.low_at) * _LARGEST_DRIFT + TOLERANCE_NS
    possible = brackets.low <= brackets.high + width
    brackets = brackets.take(possible) if possible.any() else brackets
    if brackets.low.max() <= same_clock <= brackets.high.min():
        low, high = brackets.middle(0)
        return np.zeros(1), np.array([float(same_clock)]), round(high - low)
    knots, offsets, error = _fit_pieces(brackets, _MOST_SPLITS)
    order = np.argsort(knots, kind="stable")
    return np.array(knots)[order], np.array(offsets)[order], round(error)


def _fit_pieces(brackets: _Brackets, splits: int) -> tuple[list[float], list[float], float]:
    """A constant if that will do, else a line, else a line for each half."""
    first, last = float(brackets.low_at.min()), float(brackets.high_at.max())
    drift = 0.0
    if brackets.misses_line(0).max() > _NOISE_NS:
        drift = _find_drift(
            brackets.take(slice(None, None, len(brackets.low) // _MOST_BRACKETS + 1))
        )
    missed = brackets.misses_line(drift)
    plausible = missed <= TOLERANCE_NS
    if (missed > _NOISE_NS).mean() > 0.1 and splits and last - first > 2 * _SHORTEST_PIECE_NS:
        early = brackets.low_at < (first + last) / 2
        if min(early.sum(), (~early).sum()) >= 8:
            middle = (first + last) / 2
            a, b = (_fit_pieces(brackets.take(half), splits - 1) for half in (early, ~early))
            knots = [min(knot, middle) for knot in a[0]] + b[0]
            offsets = [float(np.interp(knot, a[0], a[1])) for knot in knots[: len(a[0])]] + b[1]
            return knots, offsets, max(a[2], b[2])
    if plausible.any() and not plausible.all():
        return _fit_pieces(brackets.take(plausible), 0)
    low, high = brackets.middle(drift)
    offsets = [(low + high) / 2 + drift * at for at in (first, last)]
    error = (high - low) / 2 + min(float(missed.max()), TOLERANCE_NS)
    for other in _rival_drifts(brackets, drift):
        for rival in brackets.middle(other):
            apart = (
                abs(rival + other * first - offsets[0]),
                abs(rival + other * last - offsets[1]),
            )
            error = max(error, *apart)
    return [first, last], offsets, error


def _rival_drifts(brackets: _Brackets, drift: float) -> list[float]:
    """The least and greatest that fit as well, within what a crystal does. Calls early in a long
    run say little about its end, and the stated error must allow for that."""

    def conflict(rate: float) -> float:
        low = (brackets.low - rate * brackets.low_at).max()
        return float(low - (brackets.high - rate * brackets.high_at).min())

    allowed, rivals = max(conflict(drift), 0), []
    for step in (-_CRYSTAL_DRIFT, _CRYSTAL_DRIFT):
        fits, too_far = drift, drift + step
        for _ in range(16):
            half = (fits + too_far) / 2
            fits, too_far = (half, too_far) if conflict(half) <= allowed else (fits, half)
        rivals.append(too_far)
    return rivals


def _find_drift(brackets: _Brackets) -> float:
    """The summed miss is convex in the drift. Of equally good drifts, the least is taken."""
    low, high = -_LARGEST_DRIFT, _LARGEST_DRIFT

    def cost(drift: float) -> float:
        missed = brackets.misses_line(drift)
        return float(missed.sum()) + abs(drift) * 1e6

    sane = brackets.misses_line(0) < 1e12  # larger misses would drown the rest in rounding
    brackets = brackets.take(sane) if sane.any() else brackets
    for _ in range(40):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (low, right) if cost(left) < cost(right) else (left, high)
    return (low + high) / 2


def _without_new_overlap(started: Times, ended: Times, start: Times) -> Times:
    """Ends that keep the device's own durations, but for the few parts in a million that would
    run into a command that the device began later."""
    order = np.argsort(started, kind="stable")
    earliest = np.minimum.accumulate(np.append(start[order], np.iinfo(np.int64).max)[::-1])[::-1]
    limit = earliest[started[order].searchsorted(ended)]
    end: Times = np.maximum(np.minimum(start + ended - started, limit), start)
    return end
