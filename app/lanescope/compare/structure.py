"""Differences in what the programs asked for: commands, their sizes and order, and failures."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np

from lanescope.compare.alignment import submits_from_threads
from lanescope.compare.commands import (
    Keys,
    groups,
    operation_of,
    queue_orders,
    shape_column,
    shape_of,
)
from lanescope.compare.model import Alignment, Difference, Kind
from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.differences import structure as records
from lanescope.trace.api_trace import CommandFlag
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.model import Source, Trace
from lanescope.trace.statuses import failed_call, failed_work
from lanescope.trace.table import NONE

_MOST_OPERATIONS = 10  # that get a difference each; the rest share one
_MOST_REFUSALS = 1000  # calls that are looked at
_OUTCOMES: dict[CommandFlag, Literal["failed", "never ended"]] = {
    CommandFlag.FAILED: "failed",
    CommandFlag.UNKNOWN_OUTCOME: "never ended",
}


def structure_differences(
    a: Trace, b: Trace, keys_a: Keys, keys_b: Keys, pairs: Alignment, any_size: bool = False
) -> Iterator[Difference]:
    yield from _exit_status(a, b)
    if not (len(a.commands) or len(b.commands)):
        yield Difference(Kind.STRUCTURE, records.NothingToCompare(), True)
    yield from _children(a, b)
    if early := _early_end(a, b, pairs):
        yield early
    else:
        yield from _unmatched(a, keys_a, keys_b, pairs.only_a, "A")
    yield from _unmatched(b, keys_b, keys_a, pairs.only_b, "B")
    yield from _geometry(a, b, keys_a, pairs, any_size)
    yield from _outcomes(a, b, pairs)
    yield from _order(a, b, keys_a, keys_b, pairs)
    yield from _queues(a, b)
    yield from _failed_calls(a, b)


def _largest(key: Ints, rows: Ints) -> tuple[list[Ints], Ints]:
    """The largest groups, in order of appearance, and the rows of all the others."""
    parts = sorted(groups(key, rows).values(), key=len, reverse=True)
    rest = np.concatenate([rows[:0], *parts[_MOST_OPERATIONS:]])
    return sorted(parts[:_MOST_OPERATIONS], key=lambda part: int(part[0])), np.sort(rest)


def _exit_status(a: Trace, b: Trace) -> Iterator[Difference]:
    one, other = a.details.get("exit_status"), b.details.get("exit_status")
    if one is not None and other is not None and one != other:
        yield Difference(Kind.STRUCTURE, records.OtherExitStatus(one, other), True)


def _children(a: Trace, b: Trace) -> Iterator[Difference]:
    """Workers often leave by _exit, which looks like a crash. It matters only on one side alone."""
    in_a, in_b = (trace.details.get("children_cut_short") for trace in (a, b))
    if sides := tuple(side for side, names in (("A", in_a), ("B", in_b)) if names):
        evidence = records.ChildCutShort(sides, str(in_b or in_a))
        yield Difference(Kind.STRUCTURE, evidence, "" in (in_a, in_b))


def _early_end(a: Trace, b: Trace, pairs: Alignment) -> Difference | None:
    """A program that fails half way has one difference, and not one for each thing left undone."""
    missing, refused = pairs.only_a, failed_work(b)
    only_b_failed = a.details.get("exit_status") == 0 and b.details.get("exit_status")
    if not (only_b_failed and len(missing) and missing.min() > pairs.a.max(initial=NONE)):
        return None
    first, last_refusal = int(missing.min()), failed_call(b, refused[-1]) if len(refused) else None
    evidence = records.EndsEarly(len(missing), first, operation_of(a, first), last_refusal)
    return Difference(Kind.STRUCTURE, evidence, True, missing)


def _unmatched(trace: Trace, own: Keys, other: Keys, rows: Ints, side: str) -> Iterator[Difference]:
    def difference(evidence: Evidence, commands: Ints) -> Difference:
        in_a, in_b = (commands, rows[:0]) if side == "A" else (rows[:0], commands)
        return Difference(Kind.STRUCTURE, evidence, True, in_a, in_b)

    parts, rest = _largest(own.operation, rows)
    for part in parts:
        first = int(part[0])
        counts = [int((keys.operation == own.operation[first]).sum()) for keys in (own, other)]
        in_a, in_b = counts if side == "A" else counts[::-1]
        operation = operation_of(trace, first)
        yield difference(records.Unmatched(side, operation, len(part), in_a, in_b, first), part)
    if len(rest):
        yield difference(records.MoreUnmatched(side, len(rest)), rest)


def _geometry(
    a: Trace, b: Trace, keys_a: Keys, pairs: Alignment, any_size: bool
) -> Iterator[Difference]:
    """A size that either trace lacks is no difference."""
    other_devices = {each.name for each in a.devices} != {each.name for each in b.devices}
    for extent in get_args(records.Extent):
        of_launch = extent in ("global", "local")
        matters = not (any_size and of_launch)
        parts, rest = _largest(keys_a.operation, pairs.a[_sizes_differ(a, b, pairs, extent)])
        for part in parts:
            first, match = int(part[0]), int(pairs.in_b[part[0]])
            sizes = _size_of(a, first, extent), _size_of(b, match, extent)
            evidence = records.OtherSize(extent, operation_of(a, first), len(part), first, *sizes)
            found = Difference(Kind.STRUCTURE, evidence, matters, part, pairs.in_b[part])
            if matters and of_launch and other_devices:
                found.caveats.append(records.MayFitTheDevice())
            yield found
        if len(rest):
            more = records.MoreOtherSizes(extent, len(rest))
            yield Difference(Kind.STRUCTURE, more, matters, rest, pairs.in_b[rest])


def _sizes_differ(a: Trace, b: Trace, pairs: Alignment, which: str) -> Bools:
    one, other = _sizes(a, pairs.a, which), _sizes(b, pairs.b, which)
    if which == "offset":  # 0 is a real offset, and other profilers give none
        differs: Bools = (one != other).any(axis=0) & (Source.IMPORTED not in (a.source, b.source))
    else:
        differs = (one.clip(min=1) != other.clip(min=1)).any(axis=0) & (one[0] > 0) & (other[0] > 0)
    return differs


def _sizes(trace: Trace, rows: Ints, which: str) -> Ints:
    """A row for each dimension, and a column for each command."""
    if which == "bytes":
        return np.stack([trace.commands.size_bytes[rows]])
    return np.stack([shape_column(trace, f"{which}_{axis}")[rows] for axis in "xyz"])


def _size_of(trace: Trace, command: int, which: str) -> tuple[int, ...]:
    if which == "bytes":
        return (int(trace.commands.size_bytes[command]),)
    return shape_of(trace, command, which)


def _outcomes(a: Trace, b: Trace, pairs: Alignment) -> Iterator[Difference]:
    for flag, outcome in _OUTCOMES.items():
        in_a, in_b = a.commands.has(flag)[pairs.a], b.commands.has(flag)[pairs.b]
        for side, only in (("B", in_b & ~in_a), ("A", in_a & ~in_b)):
            if len(rows := pairs.a[only]):
                names = dict.fromkeys(operation_of(a, row).name for row in rows[:_MOST_OPERATIONS])
                evidence = records.OtherOutcome(side, outcome, len(rows), tuple(names))
                # A program that exits without waiting sees its last commands end only by chance.
                matters = side == "B" and flag == CommandFlag.FAILED
                yield Difference(Kind.STRUCTURE, evidence, matters, rows, pairs.b[only])


def _order(
    a: Trace, b: Trace, keys_a: Keys, keys_b: Keys, pairs: Alignment
) -> Iterator[Difference]:
    # A command with no call is placed by its start, which says nothing of the program's order.
    called = (a.commands.call[pairs.a] != NONE) & (b.commands.call[pairs.b] != NONE)
    # Where some of an operation's commands are missing, the matches of the others are guesses.
    short = np.concatenate([keys_a.operation[pairs.only_a], keys_b.operation[pairs.only_b]])
    called &= ~np.isin(keys_a.operation[pairs.a], short)
    rows_a, rows_b = pairs.a[called], pairs.b[called]
    # Either those that now come earlier have moved, or those that come later: tell the fewer.
    earlier = rows_b < np.maximum.accumulate(rows_b)
    later = rows_b > np.minimum.accumulate(rows_b[::-1])[::-1]
    moved = min(earlier, later, key=np.count_nonzero)
    if not moved.any():
        return
    first = int(rows_a[moved][0])
    name = operation_of(a, first).name
    evidence = records.OtherOrder(int(moved.sum()), name, first, int(pairs.in_b[first]))
    threaded = submits_from_threads(a) or submits_from_threads(b)
    found = Difference(Kind.STRUCTURE, evidence, not threaded, rows_a[moved], rows_b[moved])
    if threaded:
        found.caveats.append(records.SeveralThreads())
    yield found


def _queues(a: Trace, b: Trace) -> Iterator[Difference]:
    """It does not matter in itself: what it does to concurrency may."""
    in_a, in_b = queue_orders(a), queue_orders(b)
    if None in in_a + in_b:  # then only their numbers compare
        in_a, in_b = [None] * len(in_a), [None] * len(in_b)
    one, other = (records.Queues(n[True], n[False], n[None]) for n in map(Counter, (in_a, in_b)))
    if in_a and in_b and one != other:
        yield Difference(Kind.STRUCTURE, records.OtherQueues(one, other), False)


def _failed_calls(a: Trace, b: Trace) -> Iterator[Difference]:
    """Programs probe for features, so a failed call need not be a fault."""
    if not (a.has_every_call and b.has_every_call):
        return

    def failures(trace: Trace) -> list[records.FailedCall]:
        """One for each function and error code."""
        calls, rows = trace.calls, np.flatnonzero(trace.calls.status)
        _, firsts = np.unique([calls.name[rows], calls.status[rows]], axis=1, return_index=True)
        return [failed_call(trace, row) for row in np.sort(rows[firsts]).tolist()]

    in_a = failures(a)
    if new := [each for each in failures(b) if each not in in_a]:
        functions = {each.function for each in new}
        instead = [each for each in in_a if each.function in functions]
        yield Difference(Kind.STRUCTURE, records.NewFailedCalls(tuple(new), tuple(instead)), False)


def refusal_notes(a: Trace, b: Trace) -> Iterator[Caveat]:
    """Work that both drivers refused is no difference, but it must not seem to have passed."""
    in_a, in_b = (
        dict.fromkeys(failed_call(trace, row) for row in failed_work(trace)[:_MOST_REFUSALS])
        for trace in (a, b)
    )
    if shared := tuple(call for call in in_a if call in in_b):
        yield records.RefusedOnBoth(shared)
