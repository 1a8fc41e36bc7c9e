"""Figures for a memory map's cells that depend on more than the cell's own bytes."""

from dataclasses import replace

import numpy as np

from lanescope.replay.arrays import Ints
from lanescope.replay.for_views.memory_map import Cells
from lanescope.replay.memory import Block
from lanescope.replay.regions import Layout
from lanescope.trace.model import Trace
from lanescope.trace.structs import Member
from lanescope.trace.table import NONE


def odd_members(layout: Layout) -> list[Member]:
    """The members of its struct that fill one element, but are of another type."""
    members = layout.struct.members if layout.struct else ()
    size = layout.dtype.itemsize
    return [m for m in members if m.dtype != layout.dtype and np.dtype(m.dtype).itemsize == size]


def with_member_values(cells: Cells, layout: Layout, block: Block) -> Cells:
    """Each value read as its own member's type, where those differ: all are then doubles."""
    if layout.struct is None or not (members := odd_members(layout)):
        return cells
    elements = np.array(block.rows)[:, None] * block.width + np.array(block.columns)
    offsets = elements * layout.dtype.itemsize % layout.struct.size_bytes
    with np.errstate(invalid="ignore"):  # an integer's bits may be those of a signalling NaN
        values = cells.figure.astype(np.float64)
        for member in members:
            here = offsets == member.offset_bytes
            values[here] = cells.figure.view(member.dtype)[here]
    return replace(cells, figure=values)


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
