"""Durations, as spreads. A change counts only where the spreads lie apart."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from lanescope.compare.keys import Keys, groups
from lanescope.compare.model import WORTH_TELLING, Change, Difference, Kind, Side, Spread, Timing
from lanescope.compare.naming import sort_name, spelled_size
from lanescope.replay.arrays import Ints
from lanescope.trace.model import Source, Trace
from lanescope.wording.units import counted, duration

_MOST_TIMINGS = 2000
FEWEST_SAMPLES = 3
_ENOUGH_FOR_QUARTILES = 10  # with fewer, the whole ranges must lie apart
_JITTER_NS = 5_000  # and differ by this: a cold cache alone moves a few samples so far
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
    (low_a, high_a), (low_b, high_b) = _range_ns(a, samples), _range_ns(b, samples)
    if low_b > high_a:
        return Change.SLOWER
    return Change.FASTER if high_b < low_a else Change.WITHIN_NOISE


def _range_ns(spread: Spread, samples: int) -> tuple[int, int]:
    if samples >= _ENOUGH_FOR_QUARTILES:
        return spread.low_ns, spread.high_ns
    return spread.least_ns, spread.most_ns


def spelled_spread(spread: Spread) -> str:
    if spread.samples == 1:
        return duration(spread.median_ns)
    low, high = _range_ns(spread, spread.samples)
    return f"{duration(spread.median_ns)} ({duration(low)} to {duration(high)})"


def timing_differences(timings: list[Timing], threshold: float | None) -> Iterator[Difference]:
    told, all_ns = 0, sum(each.a.median_ns * len(each.commands_a) for each in timings)
    for timing in timings:
        change_ns = abs(timing.b.median_ns - timing.a.median_ns) * len(timing.commands_a)
        is_large = abs(timing.ratio - 1) >= WORTH_TELLING and change_ns >= _LEAST_SHARE * all_ns
        over = threshold is not None and timing.ratio > 1 + threshold
        if threshold is not None and over and timing.change == Change.SLOWER:
            yield _difference(timing, True, f" That is past the threshold of {threshold * 100:g}%.")
        elif told == _MOST_TOLD:
            continue
        elif timing.change.is_clear and is_large:
            told += 1
            yield _difference(timing, False)
        elif over and timing.change == Change.TOO_FEW:
            told += 1
            doubt = f" So few prove nothing: it takes at least {FEWEST_SAMPLES} on each side."
            yield _difference(timing, False, doubt)


def _difference(timing: Timing, matters: bool, remark: str = "") -> Difference:
    verb = "is" if timing.change.is_clear else "may be"
    return Difference(
        Kind.TIMING,
        f"{timing.name} {verb} {timing.spelled_ratio} in B",
        f"{timing.name} takes {spelled_spread(timing.a)} in A and {spelled_spread(timing.b)} in B, "
        f"from {timing.a.samples:,} and {timing.b.samples:,} samples.{remark}",
        matters,
        timing.commands_a,
        timing.commands_b,
    )


def threshold_notes(timings: list[Timing], threshold: float | None) -> Iterator[str]:
    unjudged = sum(each.change == Change.TOO_FEW for each in timings)
    if threshold is not None and unjudged:
        yield (
            f"The timing threshold could not judge {unjudged:,} of "
            f"{counted(len(timings), 'duration')}: it takes {FEWEST_SAMPLES} launches on each side."
        )


def timing_notes(a: Side, b: Side) -> Iterator[str]:
    modelled = [
        side for side, each in (("A", a), ("B", b)) if each.trace.source == Source.SIMULATED
    ]
    one_ns, other_ns = a.summary.span_ns, b.summary.span_ns
    if len(modelled) == 1:
        yield f"Times were not compared: {modelled[0]}'s are modelled, and the other's measured."
    elif modelled:
        yield "The times on both sides are modelled."
    elif a.trace.timing_disturbed or b.trace.timing_disturbed:
        yield "Capturing disturbed the times: record without `--capture` to judge speed."
    elif one_ns and other_ns and abs(other_ns - one_ns) >= WORTH_TELLING * one_ns:
        yield (
            f"B's run is {'shorter' if other_ns < one_ns else 'longer'}: {duration(other_ns)} "
            f"against {duration(one_ns)}, from one run of each."
        )
