"""What makes commands of different traces alike. Handles, ids and API names play no part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lanescope.compare.model import Rows
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.model import Names, Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE
from lanescope.trace.units import size


@dataclass(eq=False)
class Keys:
    """A number for each command of one trace. Those that are no work have NONE."""

    sort: Rows  # a kernel's name, or a transfer's kind
    sized: Rows  # that, and its global size or its bytes where every trace tells them


def keys_of(traces: Sequence[Trace]) -> list[Keys]:
    names = Names()
    sorts, sizes = [], []
    for trace in traces:
        commands = trace.commands
        name = np.array([names[text] for text in [*trace.names, ""]])[commands.name]
        kernel = commands.kind == CommandKind.KERNEL
        sorts.append(np.where(kernel, name + len(CommandKind), commands.kind))
        x, y, z = (np.maximum(shape_column(trace, f"global_{a}"), int(a != "x")) for a in "xyz")
        sizes.append([np.where(kernel, x, commands.size_bytes), y, z])

    # A size is of no use for a sort of command of which one trace never tells it.
    told = np.ones(len(names) + len(CommandKind), bool)
    for sort, (first, _, _) in zip(sorts, sizes, strict=True):
        present, known = (np.bincount(s, minlength=len(told)) > 0 for s in (sort, sort[first > 0]))
        told &= known | ~present
    every = np.concatenate(sorts)
    columns = (np.concatenate(column) * told[every] for column in zip(*sizes, strict=True))
    sized = np.split(distinct_rows(every, *columns)[1], np.cumsum([len(s) for s in sorts])[:-1])
    work = [trace.commands.kind <= CommandKind.UNMAP for trace in traces]
    return [
        Keys(np.where(is_work, sort, NONE), np.where(is_work, key, NONE))
        for is_work, sort, key in zip(work, sorts, sized, strict=True)
    ]


def shape_column(trace: Trace, column: str) -> Rows:
    """By command; 0 for one with no shape."""
    return follow(trace.commands.shape, getattr(trace.shapes, column), 0).astype(np.int64)


def sort_name(trace: Trace, command: int) -> str:
    kind = CommandKind(trace.commands.kind[command])
    return trace.command_name(command) if kind == CommandKind.KERNEL else kind.name.lower()


def spelled_shape(trace: Trace, command: int, which: str = "global") -> str:
    """Such as '512 × 8'; empty if not known."""
    if (shape := trace.commands.shape[command]) == NONE:
        return ""
    sizes = [int(getattr(trace.shapes, f"{which}_{axis}")[shape]) for axis in "xyz"]
    while len(sizes) > 1 and sizes[-1] <= (which != "offset"):
        sizes.pop()
    return " × ".join(f"{each:,}" for each in sizes) if any(sizes) or which == "offset" else ""


def spelled_size(trace: Trace, command: int) -> str:
    size_bytes = int(trace.commands.size_bytes[command])
    return spelled_shape(trace, command) or (size(size_bytes) if size_bytes else "")


def groups(key: Rows, rows: Rows) -> dict[int, Rows]:
    """`rows` split by their key, each part in its own order."""
    order = rows[np.argsort(key[rows], kind="stable")]
    cuts = np.flatnonzero(np.diff(key[order])) + 1
    return {int(key[part[0]]): part for part in np.split(order, cuts) if len(part)}
