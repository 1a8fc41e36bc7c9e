"""Differences in what the programs asked for: commands, their sizes and order, and failures."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lanescope.compare.alignment import submits_from_threads
from lanescope.compare.keys import Keys, groups, shape_column, sort_name, spelled_shape
from lanescope.compare.model import Alignment, Difference, Kind, Rows
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import CommandFlag, CommandKind
from lanescope.trace.table import NONE
from lanescope.trace.units import counted

_MOST_OF_A_SORT = 10
_SHAPES = {"global": "global size", "local": "work-group size", "offset": "global offset"}


def structure_differences(
    a: Trace, b: Trace, keys_a: Keys, keys_b: Keys, pairs: Alignment
) -> Iterator[Difference]:
    yield from _exit_status(a, b)
    yield from _unmatched(a, keys_a, keys_b, pairs.only_a, "A")
    yield from _unmatched(b, keys_b, keys_a, pairs.only_b, "B")
    yield from _geometry(a, b, keys_a, pairs)
    yield from _outcomes(a, b, pairs)
    yield from _order(a, b, keys_a, keys_b, pairs)
    yield from _queues(a, b)
    yield from _failed_calls(a, b)


def _noun(trace: Trace, command: int, count: int) -> str:
    if trace.commands.kind[command] == CommandKind.KERNEL:
        return f"{counted(count, 'launch', 'launches')} of {trace.command_name(command)}"
    name = sort_name(trace, command)
    return counted(count, name, "copies" if name == "copy" else "")


def _largest(key: Rows, rows: Rows) -> tuple[list[Rows], Rows]:
    """The largest groups, in order of appearance, and the rows of all the others."""
    parts = sorted(groups(key, rows).values(), key=len, reverse=True)
    rest = np.concatenate([rows[:0], *parts[_MOST_OF_A_SORT:]])
    return sorted(parts[:_MOST_OF_A_SORT], key=lambda part: int(part[0])), np.sort(rest)


def _exit_status(a: Trace, b: Trace) -> Iterator[Difference]:
    one, other = a.details.get("exit_status"), b.details.get("exit_status")
    if one is not None and other is not None and one != other:
        message = f"The program exits with status {one} in A, and {other} in B."
        yield Difference(Kind.STRUCTURE, "The program ends differently", message, True)


def _unmatched(trace: Trace, own: Keys, other: Keys, rows: Rows, side: str) -> Iterator[Difference]:
    def difference(title: str, message: str, commands: Rows) -> Difference:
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


def _geometry(a: Trace, b: Trace, keys_a: Keys, pairs: Alignment) -> Iterator[Difference]:
    """What either trace does not tell is no difference."""
    changed: dict[str, NDArray[np.bool_]] = {}
    for which in _SHAPES:
        one, other = (
            [shape_column(trace, f"{which}_{axis}")[rows] for axis in "xyz"]
            for trace, rows in ((a, pairs.a), (b, pairs.b))
        )
        least = int(which != "offset")
        unequal = (
            np.maximum(x, least) != np.maximum(y, least) for x, y in zip(one, other, strict=True)
        )
        told = (
            (one[0] > 0) & (other[0] > 0) if least else Source.IMPORTED not in (a.source, b.source)
        )
        changed[which] = np.logical_or.reduce(list(unequal)) & told
    bytes_a, bytes_b = a.commands.size_bytes[pairs.a], b.commands.size_bytes[pairs.b]
    changed["bytes"] = (bytes_a != bytes_b) & (bytes_a > 0) & (bytes_b > 0)

    for which, differs in changed.items():
        what = _SHAPES.get(which, "size")
        parts, rest = _largest(keys_a.sort, pairs.a[differs])
        for part in parts:
            first, match = int(part[0]), int(pairs.in_b[part[0]])
            there, here = (
                spelled_shape(trace, command, which)
                if which in _SHAPES
                else counted(int(trace.commands.size_bytes[command]), "byte")
                for trace, command in ((a, first), (b, match))
            )
            message = (
                f"The {what} differs in {_noun(a, first, len(part))}: {there} in A and {here} in "
                f"B, at command {first} of A."
            )
            title = f"{sort_name(a, first)} has another {what}"
            yield Difference(Kind.STRUCTURE, title, message, True, part, pairs.in_b[part])
        if len(rest):
            message = f"The {what} differs in {counted(len(rest), 'more command')}."
            yield Difference(Kind.STRUCTURE, message[:-1], message, True, rest, pairs.in_b[rest])


def _outcomes(a: Trace, b: Trace, pairs: Alignment) -> Iterator[Difference]:
    for flag, verb in (
        (CommandFlag.FAILED, "failed"),
        (CommandFlag.UNKNOWN_OUTCOME, "never ended"),
    ):
        in_a, in_b = a.commands.has(flag)[pairs.a], b.commands.has(flag)[pairs.b]
        for side, only in (("B", in_b & ~in_a), ("A", in_a & ~in_b)):
            if len(rows := pairs.a[only]):
                title = f"{counted(len(rows), 'command')} {verb} in {side} alone"
                message = f"{title}. The first is {sort_name(a, int(rows[0]))}."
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


def spelled_queues(trace: Trace) -> str:
    commands = trace.commands
    used = np.flatnonzero(np.bincount(commands.queue[commands.ran()] + 1)[1:])
    words = {True: "in-order queue", False: "out-of-order queue", None: "queue"}
    counts = Counter(words[trace.queues[queue].in_order] for queue in used)
    return " and ".join(counted(count, sort) for sort, count in sorted(counts.items()))


def _queues(a: Trace, b: Trace) -> Iterator[Difference]:
    """It does not matter in itself: what it does to concurrency may."""
    one, other = spelled_queues(a), spelled_queues(b)
    if not all("order" in text for text in (one, other)):  # then only their numbers compare
        one, other = (
            text.replace("out-of-order ", "").replace("in-order ", "") for text in (one, other)
        )
    if one and other and one != other:
        message = f"A uses {one}, and B uses {other}."
        yield Difference(Kind.STRUCTURE, "The queues differ", message, False)


def _failed_calls(a: Trace, b: Trace) -> Iterator[Difference]:
    """Programs probe for features, so a failed call need not be a fault."""
    if not a.source == b.source == Source.RECORDED:
        return

    def failed(trace: Trace) -> set[str]:
        return {trace.name(name) for name in np.unique(trace.calls.name[trace.calls.status != 0])}

    if names := sorted(failed(b) - failed(a)):
        message = f"Only in B do these return an error: {', '.join(names)}."
        yield Difference(Kind.STRUCTURE, "Calls fail in B alone", message, False)
