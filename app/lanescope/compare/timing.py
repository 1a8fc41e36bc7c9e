"""Durations, as spreads. A change counts only where the spreads lie apart."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from lanescope.compare.commands import Keys, groups, operation_of, shape_of
from lanescope.compare.model import Difference, Kind, Side, Timing
from lanescope.evidence import Caveat
from lanescope.evidence.differences import timing as records
from lanescope.evidence.differences.timing import (
    ENOUGH_FOR_QUARTILES,
    WORTH_TELLING,
    Change,
    Spread,
)
from lanescope.trace.arrays import Ints
from lanescope.trace.model import Trace

_MOST_TIMINGS = 2000
FEWEST_SAMPLES = 3
_JITTER_NS = 5_000  # with few samples, a cold cache alone can move the median this far
_LEAST_SHARE = 0.01  # of all commands' time, that a change must add up to for a note
_MOST_TOLD = 8  # of those that do not matter

Runs = Sequence[tuple[Trace, Keys]]
"""The first is the one whose commands are named."""


def timings_of(a: Runs, b: Runs) -> list[Timing]:
    """For what both sides ran, by total time; at most `_MOST_TIMINGS`."""
    size = 1 + max(int(keys.sized.max(initial=0)) for _, keys in (*a, *b))
    totals = [_totals(*runs[0], size) for runs in (a, b)]
    shared = np.flatnonzero((totals[0] > 0) & (totals[1] > 0))
    chosen = shared[np.argsort(-(totals[0] + totals[1])[shared], kind="stable")][:_MOST_TIMINGS]
    parts_a, parts_b = (
        [_commands_by_key(trace, keys, chosen) for trace, keys in runs] for runs in (a, b)
    )
    trace = a[0][0]
    firsts = {key: int(parts_a[0][key][0]) for key in chosen.tolist()}
    sizes = Counter(operation_of(trace, first).name for first in firsts.values())

    timings = []
    for key, first in firsts.items():
        name = operation_of(trace, first).name
        one, other = _spread(a, parts_a, key), _spread(b, parts_b, key)
        durations = records.Durations(
            operation=name,
            global_size=shape_of(trace, first),
            size_bytes=int(trace.commands.size_bytes[first]),
            has_other_sizes=sizes[name] > 1,
            a=one,
            b=other,
            change=_change(one, other),
        )
        timings.append(Timing(durations, parts_a[0][key], parts_b[0][key]))
    return timings


def _timed(trace: Trace, keys: Keys) -> Ints:
    return np.flatnonzero(trace.commands.timed() & (keys.sized >= 0))


def _lengths(trace: Trace, rows: Ints) -> Ints:
    return trace.commands.end_ns[rows] - trace.commands.start_ns[rows]


def _totals(trace: Trace, keys: Keys, size: int) -> Ints:
    rows = _timed(trace, keys)
    return np.bincount(keys.sized[rows], np.maximum(_lengths(trace, rows), 1), size)


def _commands_by_key(trace: Trace, keys: Keys, chosen: Ints) -> dict[int, Ints]:
    rows = _timed(trace, keys)
    return groups(keys.sized, rows[np.isin(keys.sized[rows], chosen)])


def _spread(runs: Runs, parts: list[dict[int, Ints]], key: int) -> Spread:
    """A busy machine slows all of a run's launches alike, so several runs give one sample each."""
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
    if samples < ENOUGH_FOR_QUARTILES and abs(a.median_ns - b.median_ns) < _JITTER_NS:
        return Change.WITHIN_NOISE
    (low_a, high_a), (low_b, high_b) = a.range_ns(samples), b.range_ns(samples)
    if low_b > high_a:
        return Change.SLOWER
    return Change.FASTER if high_b < low_a else Change.WITHIN_NOISE


def timing_differences(timings: list[Timing], threshold: float | None) -> Iterator[Difference]:
    told, all_ns = 0, sum(each.a.median_ns * len(each.commands_a) for each in timings)
    for timing in timings:
        change_ns = abs(timing.b.median_ns - timing.a.median_ns) * len(timing.commands_a)
        is_large = abs(timing.ratio - 1) >= WORTH_TELLING and change_ns >= _LEAST_SHARE * all_ns
        over = threshold is not None and timing.ratio > 1 + threshold
        if threshold is not None and over and timing.change == Change.SLOWER:
            yield _difference(timing, True, records.PastThreshold(float(threshold)))
        elif told == _MOST_TOLD:
            continue
        elif timing.change.is_clear and is_large:
            told += 1
            yield _difference(timing, False)
        elif over and timing.change == Change.TOO_FEW:
            told += 1
            yield _difference(timing, False, records.TooFewSamples(FEWEST_SAMPLES))


def _difference(timing: Timing, matters: bool, *caveats: Caveat) -> Difference:
    commands = timing.commands_a, timing.commands_b
    return Difference(Kind.TIMING, timing.evidence, matters, *commands, caveats=list(caveats))


def threshold_notes(timings: list[Timing], threshold: float | None) -> Iterator[Caveat]:
    unjudged = sum(each.change == Change.TOO_FEW for each in timings)
    if threshold is not None and unjudged:
        yield records.ThresholdNotJudged(unjudged, len(timings), FEWEST_SAMPLES)


def timing_notes(a: Side, b: Side) -> Iterator[Caveat]:
    sides = {"A": a.trace, "B": b.trace}
    a_ns, b_ns = a.summary.span_ns, b.summary.span_ns
    if modelled := [side for side, trace in sides.items() if not trace.has_measured_times]:
        yield records.ModelledTimes(tuple(modelled))
    elif a.trace.timing_disturbed or b.trace.timing_disturbed:
        yield records.DisturbedTimes()
    elif a_ns and b_ns and abs(b_ns - a_ns) >= WORTH_TELLING * a_ns:
        yield records.OtherRunTime(a_ns, b_ns)
