"""What makes commands of different traces alike. Handles, ids and API names play no part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lanescope.replay.arrays import Ints
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.model import Names, Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE


@dataclass(eq=False)
class Keys:
    """A number for each command of one trace. Those that are no work have NONE."""

    sort: Ints  # a kernel's name, or a transfer's kind
    sized: Ints  # that, and its global size or its bytes where every trace tells them


def keys_of(traces: Sequence[Trace]) -> list[Keys]:
    """Numbered together, so that equal keys mean the same in every trace."""
    names = Names()
    sorts = [_sorts(trace, names) for trace in traces]
    sizes = [_sizes(trace) for trace in traces]

    # A size is of no use for a sort of command of which one trace never tells it.
    count = len(CommandKind) + len(names)
    told = np.ones(count, np.bool_)
    for sort, (x, _, _) in zip(sorts, sizes, strict=True):
        present = np.bincount(sort, minlength=count) > 0
        told &= ~present | (np.bincount(sort[x > 0], minlength=count) > 0)
    every = np.concatenate(sorts)
    axes = (np.concatenate(axis) * told[every] for axis in zip(*sizes, strict=True))
    sized = np.split(distinct_rows(every, *axes)[1], np.cumsum([len(s) for s in sorts])[:-1])

    keys = []
    for trace, sort, key in zip(traces, sorts, sized, strict=True):
        is_work = trace.commands.kind <= CommandKind.UNMAP
        keys.append(Keys(np.where(is_work, sort, NONE), np.where(is_work, key, NONE)))
    return keys


def _sorts(trace: Trace, names: Names) -> Ints:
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
