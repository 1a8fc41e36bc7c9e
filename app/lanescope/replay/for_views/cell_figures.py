"""Figures for a memory map's cells that depend on more than the cell's own bytes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lanescope.replay.for_views.memory_map import Cells
from lanescope.replay.memory import Block
from lanescope.replay.regions import Layout
from lanescope.trace.arrays import Ints
from lanescope.trace.model import Trace
from lanescope.trace.structs import Member
from lanescope.trace.table import NONE


def odd_members(layout: Layout) -> list[Member]:
    """The members of its struct that have an element to themselves, but are of another type."""
    members, size = layout.struct.members if layout.struct else (), layout.dtype.itemsize
    return [
        each
        for each in members
        if each.dtype != layout.dtype and np.dtype(each.dtype).itemsize <= size
    ]


def with_members(
    cells: Cells, layout: Layout, block: Block, read: Callable[[Block, np.dtype[Any]], Cells]
) -> Cells:
    """Reads each member of another type again, as that type and without its padding."""
    if layout.struct is None or not (members := odd_members(layout)):
        return cells
    elements = block.start + np.array(block.rows)[:, None] * block.width + np.array(block.columns)
    offsets = elements * layout.dtype.itemsize % layout.struct.size_bytes
    figure, status, columns = cells.figure, cells.status, block.columns
    for name in {member.dtype for member in members}:
        parts = layout.dtype.itemsize // np.dtype(name).itemsize
        firsts = range(columns.start * parts, columns.stop * parts, columns.step * parts)
        own = read(
            Block(block.rows, firsts, block.width * parts, block.start * parts), np.dtype(name)
        )
        here = np.isin(offsets, [each.offset_bytes for each in members if each.dtype == name])
        with np.errstate(invalid="ignore"):  # an integer's bits may be those of a signalling NaN
            figure = np.where(here, own.figure, figure)
        status = np.where(here, own.status, status)
    return replace(cells, figure=figure, status=status)


def writer_groups(trace: Trace, cells: Cells, *, subgroups: bool) -> Ints:
    """From cells that hold their last writer's lane: its work-group or subgroup, or NONE."""
    groups = np.full(cells.figure.shape, NONE)
    left = (cells.figure != NONE) & (cells.written_step > 0)
    while left.any():
        command, _ = trace.steps.locate(int(cells.written_step[left].max()))
        own = left & (cells.written_step > trace.steps.before(command))
        if (dispatch := trace.dispatch_of(command)) is not None:
            each = dispatch.geometry.width if subgroups else dispatch.geometry.lanes_per_group
            groups[own] = cells.figure[own] // each
        left &= ~own
    return groups
