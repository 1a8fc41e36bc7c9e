"""Durations, as spreads. A change counts only where the spreads lie apart."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from lanescope.compare.keys import Keys, groups, sort_name, spelled_size
from lanescope.compare.model import Change, Difference, Kind, Rows, Spread, Timing
from lanescope.trace.model import Trace
from lanescope.trace.units import duration

MOST_TIMINGS = 2000
FEWEST_SAMPLES = 3
_ENOUGH_FOR_QUARTILES = 10  # with fewer, the whole ranges must lie apart
_JITTER_NS = 5_000  # and differ by this: a cold cache alone moves a few samples so far
_WORTH_TELLING = 0.1
_MOST_TOLD = 8

Runs = Sequence[tuple[Trace, Keys]]
"""The first is the one whose commands are named."""


def timings_of(a: Runs, b: Runs) -> list[Timing]:
    """For what both sides ran, by total time; at most `MOST_TIMINGS`."""
    size = 1 + max(int(keys.sized.max(initial=0)) for _, keys in (*a, *b))
    totals = [_totals(*runs[0], size) for runs in (a, b)]
    shared = np.flatnonzero((totals[0] > 0) & (totals[1] > 0))
    chosen = shared[np.argsort(-(totals[0] + totals[1])[shared], kind="stable")][:MOST_TIMINGS]
    parts_a, parts_b = ([_parts(trace, keys, chosen) for trace, keys in runs] for runs in (a, b))
    trace = a[0][0]
    firsts = {key: int(parts_a[0][key][0]) for key in chosen.tolist()}
    sizes = Counter(sort_name(trace, first) for first in firsts.values())

    timings = []
    for key, first in firsts.items():
        name = sort_name(trace, first)
        if sizes[name] > 1 or trace.commands.size_bytes[first]:
            name = f"{name} ({spelled_size(trace, first) or 'size not known'})"
        one, other = _spread(a, parts_a, key), _spread(b, parts_b, key)
        timings.append(
            Timing(name, one, other, _change(one, other), parts_a[0][key], parts_b[0][key])
        )
    return timings


def _timed(trace: Trace, keys: Keys) -> Rows:
    return np.flatnonzero(trace.commands.timed() & (keys.sized >= 0))


def _lengths(trace: Trace, rows: Rows) -> Rows:
    return trace.commands.end_ns[rows] - trace.commands.start_ns[rows]


def _totals(trace: Trace, keys: Keys, size: int) -> Rows:
    rows = _timed(trace, keys)
    return np.bincount(keys.sized[rows], np.maximum(_lengths(trace, rows), 1), size)


def _parts(trace: Trace, keys: Keys, chosen: Rows) -> dict[int, Rows]:
    rows = _timed(trace, keys)
    return groups(keys.sized, rows[np.isin(keys.sized[rows], chosen)])


def _spread(runs: Runs, parts: list[dict[int, Rows]], key: int) -> Spread:
    """The launches of one run share its luck, so several runs give one sample each."""
    lengths = [
        _lengths(trace, p[key]) for (trace, _), p in zip(runs, parts, strict=True) if key in p
    ]
    by_run = len(lengths) >= FEWEST_SAMPLES
    samples = np.array(list(map(np.median, lengths))) if by_run else np.concatenate(lengths)
    return Spread(len(samples), *map(round, np.percentile(samples, (0, 25, 50, 75, 100)).tolist()))


def _change(a: Spread, b: Spread) -> Change:
    samples = min(a.samples, b.samples)
    if samples < FEWEST_SAMPLES:
        return Change.TOO_FEW
    if samples < _ENOUGH_FOR_QUARTILES and abs(a.median_ns - b.median_ns) < _JITTER_NS:
        return Change.WITHIN_NOISE
    (low_a, high_a), (low_b, high_b) = (
        (s.low_ns, s.high_ns) if samples >= _ENOUGH_FOR_QUARTILES else (s.least_ns, s.most_ns)
        for s in (a, b)
    )
    return (
        Change.SLOWER
        if low_b > high_a
        else Change.FASTER
        if high_b < low_a
        else Change.WITHIN_NOISE
    )


def spelled_ratio(ratio: float) -> str:
    """How B stands to A."""
    times = max(ratio, 1 / ratio)
    if times >= 2:
        return f"{times:,.{int(times < 10)}f}× {'slower' if ratio > 1 else 'faster'}"
    return f"{abs(ratio - 1):.0%} {'slower' if ratio > 1 else 'faster'}"


def spelled_spread(spread: Spread) -> str:
    if spread.samples == 1:
        return duration(spread.median_ns)
    many = spread.samples >= _ENOUGH_FOR_QUARTILES
    low, high = (spread.low_ns, spread.high_ns) if many else (spread.least_ns, spread.most_ns)
    return f"{duration(spread.median_ns)} ({duration(low)} to {duration(high)})"


def timing_differences(timings: list[Timing], threshold: float | None) -> Iterator[Difference]:
    told = 0
    for timing in timings:
        over = threshold is not None and timing.ratio > 1 + threshold
        matters = over and timing.change == Change.SLOWER
        clear = timing.change in (Change.SLOWER, Change.FASTER)
        if not matters:
            worth = clear and abs(timing.ratio - 1) >= _WORTH_TELLING
            if told >= _MOST_TOLD or not (worth or (over and timing.change == Change.TOO_FEW)):
                continue
            told += 1
        message = (
            f"{timing.name} takes {spelled_spread(timing.a)} in A and {spelled_spread(timing.b)} "
            f"in B, from {timing.a.samples:,} and {timing.b.samples:,} samples."
        )
        if not clear:
            message += f" So few prove nothing: it takes at least {FEWEST_SAMPLES} on each side."
        elif matters:
            message += f" That is past the threshold of {(threshold or 0) * 100:g}%."
        title = f"{timing.name} {'is' if clear else 'may be'} {spelled_ratio(timing.ratio)} in B"
        yield Difference(Kind.TIMING, title, message, matters, timing.commands_a, timing.commands_b)
