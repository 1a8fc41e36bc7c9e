"""What makes commands of different traces alike: their operations and their sizes.

An operation is a kernel's name, or a transfer's kind. Handles, ids and API names play no part.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lanescope.evidence.differences.structure import Operation
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.model import Names, Trace
from lanescope.trace.table import NONE


@dataclass(eq=False)
class Keys:
    """A number for each command of one trace. Those that are no work have NONE."""

    operation: Ints
    sized: Ints  # that, and its global size or its bytes where every trace tells them


def keys_of(traces: Sequence[Trace]) -> list[Keys]:
    """Numbered together, so that equal keys mean the same in every trace."""
    names = Names()
    operations = [_operations(trace, names) for trace in traces]
    sizes = [_sizes(trace) for trace in traces]

    # If one trace gives no size for any command of an operation, that operation's are all ignored.
    count = len(CommandKind) + len(names)
    told = np.ones(count, np.bool_)
    for operation, (x, _, _) in zip(operations, sizes, strict=True):
        present = np.bincount(operation, minlength=count) > 0
        told &= ~present | (np.bincount(operation[x > 0], minlength=count) > 0)
    every = np.concatenate(operations)
    axes = (np.concatenate(axis) * told[every] for axis in zip(*sizes, strict=True))
    sized = np.split(distinct_rows(every, *axes)[1], np.cumsum([len(s) for s in operations])[:-1])

    keys = []
    for trace, operation, key in zip(traces, operations, sized, strict=True):
        is_work = trace.commands.kind <= CommandKind.UNMAP
        keys.append(Keys(np.where(is_work, operation, NONE), np.where(is_work, key, NONE)))
    return keys


def _operations(trace: Trace, names: Names) -> Ints:
    """A command's kind; or for a kernel, a number after all kinds that stands for its name."""
    commands = trace.commands
    name = np.array([names[text] for text in [*trace.names, ""]])[commands.name]
    return np.where(commands.kind == CommandKind.KERNEL, len(CommandKind) + name, commands.kind)


def _sizes(trace: Trace) -> tuple[Ints, Ints, Ints]:
    """A kernel's global size; or a transfer's bytes, 1 and 1."""
    x, y, z = (shape_column(trace, f"global_{axis}") for axis in "xyz")
    is_kernel = trace.commands.kind == CommandKind.KERNEL
    return (
        np.where(is_kernel, x.clip(min=0), trace.commands.size_bytes),
        y.clip(min=1),
        z.clip(min=1),
    )


def shape_column(trace: Trace, column: str) -> Ints:
    """By command; 0 for one with no shape."""
    return follow(trace.commands.shape, getattr(trace.shapes, column), 0)


def groups(key: Ints, rows: Ints) -> dict[int, Ints]:
    """`rows` split by their key, each part in its own order."""
    order = rows[np.argsort(key[rows], kind="stable")]
    cuts = np.flatnonzero(np.diff(key[order])) + 1
    return {int(key[part[0]]): part for part in np.split(order, cuts) if len(part)}


def operation_of(trace: Trace, command: int) -> Operation:
    kind = CommandKind(trace.commands.kind[command])
    is_kernel = kind == CommandKind.KERNEL
    return Operation(trace.command_name(command) if is_kernel else kind.name.lower(), is_kernel)


def shape_of(trace: Trace, command: int, which: str = "global") -> tuple[int, ...]:
    """The `global` or `local` size or the `offset`, in the dimensions used; empty if not known."""
    if (shape := trace.commands.shape[command]) == NONE:
        return ()
    sizes = [int(getattr(trace.shapes, f"{which}_{axis}")[shape]) for axis in "xyz"]
    unused = 0 if which == "offset" else 1  # what a dimension that is not used holds
    while len(sizes) > 1 and sizes[-1] <= unused:
        sizes.pop()
    return tuple(sizes) if any(sizes) or which == "offset" else ()


def queue_orders(trace: Trace) -> list[bool | None]:
    """`Queue.in_order`, for each queue that ran anything."""
    commands = trace.commands
    used = np.flatnonzero(np.bincount(commands.queue[commands.ran()] + 1)[1:])
    return [trace.queues[queue].in_order for queue in used]
