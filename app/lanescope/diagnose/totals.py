"""Totals for each kernel, and for a range of time."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.api_trace import CommandKind
from lanescope.trace.model import Trace


@dataclass
class Totals:
    """A row for each name among the commands that ran."""

    names: list[str]
    is_kernel: NDArray[np.bool_]
    count: NDArray[np.int64]
    total_ns: NDArray[np.int64]
    least_ns: NDArray[np.int64]
    most_ns: NDArray[np.int64]


def clipped(trace: Trace, time_range: tuple[int, int] | None) -> Trace:
    """The commands that touch a range, cut to it. Their rows are no longer their ids."""
    if time_range is None:
        return trace
    commands, (start, end) = trace.commands, time_range
    inside = commands.take(commands.timed() & (commands.start_ns < end) & (commands.end_ns > start))
    inside = inside.replace(
        start_ns=np.maximum(inside.start_ns, start), end_ns=np.minimum(inside.end_ns, end)
    )
    return replace(trace, commands=inside, dispatches=[], captures=[])


def totals(trace: Trace) -> Totals:
    commands = trace.commands
    counted = commands.timed() & commands.ran()
    name = commands.name[counted] + 1
    lasted = commands.end_ns[counted] - commands.start_ns[counted]
    length = len(trace.names) + 1
    count = np.bincount(name, minlength=length)
    total, most = np.zeros(length, np.int64), np.zeros(length, np.int64)
    least = np.full(length, np.iinfo(np.int64).max)
    np.add.at(total, name, lasted)
    np.maximum.at(most, name, lasted)
    np.minimum.at(least, name, lasted)
    is_kernel = np.zeros(length, np.bool_)
    is_kernel[name[commands.kind[counted] == int(CommandKind.KERNEL)]] = True
    seen = np.flatnonzero(count)
    names = [trace.name(index - 1) for index in seen.tolist()]
    return Totals(names, is_kernel[seen], count[seen], total[seen], least[seen], most[seen])
