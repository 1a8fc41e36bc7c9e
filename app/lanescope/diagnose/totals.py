"""Totals for each kernel, and for a range of time."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.api_trace import CommandKind
from lanescope.trace.joins import distinct_rows
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording.names import short


@dataclass
class Totals:
    """A row for each name among the commands that ran, and for each program that has that name."""

    names: list[str]
    labels: list[str]  # short names, with a number where several programs share one
    codes: list[int]  # as `Trace.code_numbers` has them
    is_kernel: NDArray[np.bool_]
    count: NDArray[np.int64]
    total_ns: NDArray[np.int64]
    least_ns: NDArray[np.int64]
    most_ns: NDArray[np.int64]
    commands: NDArray[np.int64]  # that were counted
    rows: NDArray[np.int64]  # of each of those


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
    name, kind = commands.name[counted], commands.kind[counted]
    first, row = distinct_rows(name, trace.code_numbers[counted])
    lasted = commands.end_ns[counted] - commands.start_ns[counted]
    total, most = np.zeros(len(first), np.int64), np.zeros(len(first), np.int64)
    least = np.full(len(first), np.iinfo(np.int64).max)
    np.add.at(total, row, lasted)
    np.maximum.at(most, row, lasted)
    np.minimum.at(least, row, lasted)
    is_kernel = np.zeros(len(first), np.bool_)
    is_kernel[row[kind == int(CommandKind.KERNEL)]] = True
    names = [trace.name(index) for index in name[first].tolist()]
    sharing, codes = Counter(names), trace.code_numbers[counted][first].tolist()
    labels = [
        short(name) + ("" if sharing[name] == 1 or code == NONE else f" (program {code + 1})")
        for name, code in zip(names, codes, strict=True)
    ]
    return Totals(
        names,
        labels,
        codes,
        is_kernel,
        np.bincount(row),
        total,
        least,
        most,
        np.flatnonzero(counted),
        row,
    )
