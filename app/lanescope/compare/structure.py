"""Differences in what the programs asked for: commands, their sizes and order, and failures."""

from collections.abc import Iterator

import numpy as np

from lanescope.compare.alignment import submits_from_threads
from lanescope.compare.keys import Keys, groups, shape_column
from lanescope.compare.model import Alignment, Difference, Kind
from lanescope.compare.naming import (
    queue_orders,
    sort_name,
    spelled_queues,
    spelled_shape,
)
from lanescope.replay.arrays import Bools, Ints
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import CommandFlag, CommandKind
from lanescope.trace.statuses import failed_work, spelled_failure
from lanescope.trace.table import NONE
from lanescope.wording.units import counted

_MOST_OF_A_SORT = 10  # differences, before the rest are told as one
_MOST_REFUSALS = 1000  # calls that are looked at
_SIZES = {
    "global": "global size",
    "local": "work-group size",
    "offset": "global offset",
    "bytes": "size",
}


def structure_differences(
    a: Trace, b: Trace, keys_a: Keys, keys_b: Keys, pairs: Alignment, any_size: bool = False
) -> Iterator[Difference]:
    yield from _exit_status(a, b)
    yield from _children(a, b)
    yield from _unmatched(a, keys_a, keys_b, pairs.only_a, "A")
    yield from _unmatched(b, keys_b, keys_a, pairs.only_b, "B")
    yield from _geometry(a, b, keys_a, pairs, any_size)
    yield from _outcomes(a, b, pairs)
    yield from _order(a, b, keys_a, keys_b, pairs)
    yield from _queues(a, b)
    yield from _failed_calls(a, b)


def _noun(trace: Trace, command: int, count: int) -> str:
    if trace.commands.kind[command] == CommandKind.KERNEL:
        return f"{counted(count, 'launch', 'launches')} of {trace.command_name(command)}"
    name = sort_name(trace, command)
    return counted(count, name, "copies" if name == "copy" else "")


def _largest(key: Ints, rows: Ints) -> tuple[list[Ints], Ints]:
    """The largest groups, in order of appearance, and the rows of all the others."""
    parts = sorted(groups(key, rows).values(), key=len, reverse=True)
    rest = np.concatenate([rows[:0], *parts[_MOST_OF_A_SORT:]])
    return sorted(parts[:_MOST_OF_A_SORT], key=lambda part: int(part[0])), np.sort(rest)


def _exit_status(a: Trace, b: Trace) -> Iterator[Difference]:
    one, other = a.details.get("exit_status"), b.details.get("exit_status")
    if one is not None and other is not None and one != other:
        message = f"The program exits with status {one} in A, and {other} in B."
        yield Difference(Kind.STRUCTURE, "The program ends differently", message, True)


def _children(a: Trace, b: Trace) -> Iterator[Difference]:
    """Workers often leave by _exit, which looks like a crash: only one side's doing so matters."""
    in_a, in_b = (trace.details.get("children_cut_short") for trace in (a, b))
    if sides := " and ".join(side for side, names in (("A", in_a), ("B", in_b)) if names):
        message = (
            f"In {sides}, a child process crashed, was killed or left by _exit: {in_b or in_a}."
        )
        title = f"A child process is cut short in {sides}"
        yield Difference(Kind.STRUCTURE, title, message, "" in (in_a, in_b))


def _unmatched(trace: Trace, own: Keys, other: Keys, rows: Ints, side: str) -> Iterator[Difference]:
    def difference(title: str, message: str, commands: Ints) -> Difference:
        sides = (commands, rows[:0]) if side == "A" else (rows[:0], commands)
        return Difference(Kind.STRUCTURE, title, message, True, *sides)

    how = "missing from B" if side == "A" else "only in B"
    parts, rest = _largest(own.sort, rows)
    for part in parts:
        first = int(part[0])
        counts = [int((keys.sort == own.sort[first]).sum()) for keys in (own, other)]
        in_a, in_b = counts if side == "A" else counts[::-1]
        yield difference(
            f"{_noun(trace, first, len(part))} {how}",
            f"A has {_noun(trace, first, in_a)}, and B has {in_b:,}. The first with no match is "
            f"command {first} of {side}.",
            part,
        )
    if len(rest):
        more = counted(len(rest), "more command")
        yield difference(f"{more} {how}", f"{side} has {more} with no match.", rest)


def _geometry(
    a: Trace, b: Trace, keys_a: Keys, pairs: Alignment, any_size: bool
) -> Iterator[Difference]:
    """What either trace does not tell is no difference."""
    other_devices = {each.name for each in a.devices} != {each.name for each in b.devices}
    for which, what in _SIZES.items():
        of_launch = which in ("global", "local")
        matters = not (any_size and of_launch)
        parts, rest = _largest(keys_a.sort, pairs.a[_sizes_differ(a, b, pairs, which)])
        for part in parts:
            first, match = int(part[0]), int(pairs.in_b[part[0]])
            message = (
                f"The {what} differs in {_noun(a, first, len(part))}: {_spelled(a, first, which)} "
                f"in A and {_spelled(b, match, which)} in B, at command {first} of A."
            )
            if matters and of_launch and other_devices:
                message += " If the program fits its launches to the device, pass `--any-size`."
            title = f"{sort_name(a, first)} has another {what}"
            yield Difference(Kind.STRUCTURE, title, message, matters, part, pairs.in_b[part])
        if len(rest):
            title = f"The {what} differs in {counted(len(rest), 'more command')}"
            yield Difference(Kind.STRUCTURE, title, f"{title}.", matters, rest, pairs.in_b[rest])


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


def _spelled(trace: Trace, command: int, which: str) -> str:
    if which == "bytes":
        return counted(int(trace.commands.size_bytes[command]), "byte")
    return spelled_shape(trace, command, which)


def _outcomes(a: Trace, b: Trace, pairs: Alignment) -> Iterator[Difference]:
    for flag, verb in (
        (CommandFlag.FAILED, "failed"),
        (CommandFlag.UNKNOWN_OUTCOME, "never ended"),
    ):
        in_a, in_b = a.commands.has(flag)[pairs.a], b.commands.has(flag)[pairs.b]
        for side, only in (("B", in_b & ~in_a), ("A", in_a & ~in_b)):
            if len(rows := pairs.a[only]):
                title = f"{counted(len(rows), 'command')} {verb} in {side} alone"
                names = dict.fromkeys(sort_name(a, row) for row in rows[:_MOST_OF_A_SORT])
                message = f"{title}: {', '.join(names)}."
                # Whether a program that does not wait sees its last commands end is chance.
                matters = side == "B" and flag == CommandFlag.FAILED
                yield Difference(Kind.STRUCTURE, title, message, matters, rows, pairs.b[only])


def _order(
    a: Trace, b: Trace, keys_a: Keys, keys_b: Keys, pairs: Alignment
) -> Iterator[Difference]:
    # A command with no call is placed by its start, which says nothing of the program's order.
    called = (a.commands.call[pairs.a] != NONE) & (b.commands.call[pairs.b] != NONE)
    # Where some of a sort are missing, which of the others is which is a guess.
    short = np.concatenate([keys_a.sort[pairs.only_a], keys_b.sort[pairs.only_b]])
    called &= ~np.isin(keys_a.sort[pairs.a], short)
    rows_a, rows_b = pairs.a[called], pairs.b[called]
    # Either those that now come earlier have moved, or those that come later: tell the fewer.
    earlier = rows_b < np.maximum.accumulate(rows_b)
    later = rows_b > np.minimum.accumulate(rows_b[::-1])[::-1]
    moved = min(earlier, later, key=np.count_nonzero)
    if not moved.any():
        return
    first = int(rows_a[moved][0])
    title = f"{counted(int(moved.sum()), 'command')} submitted in another order"
    message = f"{title}. The first is {sort_name(a, first)}: command {first} in A, and "
    message += f"{pairs.in_b[first]} in B."
    if threaded := submits_from_threads(a) or submits_from_threads(b):
        message += " Several threads submit, so the order changes from run to run."
    yield Difference(Kind.STRUCTURE, title, message, not threaded, rows_a[moved], rows_b[moved])


def _queues(a: Trace, b: Trace) -> Iterator[Difference]:
    """It does not matter in itself: what it does to concurrency may."""
    in_a, in_b = queue_orders(a), queue_orders(b)
    if None in in_a + in_b:  # then only their numbers compare
        in_a, in_b = [None] * len(in_a), [None] * len(in_b)
    one, other = spelled_queues(in_a), spelled_queues(in_b)
    if one and other and one != other:
        message = f"A uses {one}, and B uses {other}."
        yield Difference(Kind.STRUCTURE, "The queues differ", message, False)


def _failed_calls(a: Trace, b: Trace) -> Iterator[Difference]:
    """Programs probe for features, so a failed call need not be a fault."""
    if not a.source == b.source == Source.RECORDED:
        return

    def first_failures(trace: Trace) -> dict[str, int]:
        rows = np.flatnonzero(trace.calls.status)
        firsts = rows[np.unique(trace.calls.name[rows], return_index=True)[1]]
        return {trace.name(trace.calls.name[row]): row for row in firsts.tolist()}

    in_a = first_failures(a)
    if new := [
        spelled_failure(b, row) for name, row in first_failures(b).items() if name not in in_a
    ]:
        message = f"Only in B: {'; '.join(new)}."
        yield Difference(Kind.STRUCTURE, "Calls fail in B alone", message, False)


def refusal_notes(a: Trace, b: Trace) -> Iterator[str]:
    """Work that both drivers refused is no difference, but it must not seem to have passed."""
    in_a, in_b = (
        dict.fromkeys(spelled_failure(trace, row) for row in failed_work(trace)[:_MOST_REFUSALS])
        for trace in (a, b)
    )
    if shared := [failure for failure in in_a if failure in in_b]:
        yield f"On both sides, {'; '.join(shared)}: that work did not run, and was not compared."
