"""What the cells of one grid hold at a step. It may be worked out on any thread."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.gui.memory import colouring
from lanescope.replay.for_views.cell_figures import odd_members, with_members, writer_groups
from lanescope.replay.for_views.memory_map import Cells, Measure, cells_at, final_cells, peaks_at
from lanescope.replay.for_views.recent import is_untouched
from lanescope.replay.memory import Block
from lanescope.replay.pictures.pixels import Range
from lanescope.replay.regions import Layout
from lanescope.trace.lanes import Space
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress


@dataclass(frozen=True)
class Query:
    layout: Layout
    block: Block
    measure: Measure
    fits_text: bool  # its cells are large enough to be marked as never read
    channels: int = 1  # a pixel's first stands for it

    @property
    def columns(self) -> range:
        """In cells."""
        columns, each = self.block.columns, self.channels
        return range(columns.start // each, columns.stop // each, columns.step // each)

    @property
    def patch(self) -> int:
        """How many elements, or pixels, each cell stands for."""
        return self.block.rows.step * self.columns.step

    @property
    def can_pool(self) -> bool:
        """Values of several types have no peak."""
        return self.patch > 1 and not (self.measure == Measure.VALUE and odd_members(self.layout))


@dataclass(frozen=True, eq=False)
class Content:
    query: Query
    step: int
    cells: Cells
    ends: Range
    keys: NDArray[Any]  # into `memory_tiles`
    pooled: bool  # each cell is the peak of its patch, and not a sample of it


def content_at(trace: Trace, query: Query, step: int, last: Content | None) -> Content:
    """The `last` content, if that still holds."""
    region, dtype = query.layout.region, query.layout.dtype
    if last and last.query == query and is_untouched(trace, region, last.step, step):
        return last
    read = partial(cells_at, trace, region, step, measure=query.measure, close_up=query.fits_text)
    cells = with_members(read(query.block, dtype), query.layout, query.block, read)
    return _coloured(trace, query, step, cells, pooled=False)


def pooled_content_at(trace: Trace, query: Query, step: int, progress: Progress) -> Content:
    region, dtype = query.layout.region, query.layout.dtype
    cells = peaks_at(trace, region, step, query.block, dtype, query.measure, progress)
    return _coloured(trace, query, step, cells, pooled=True)


def _coloured(trace: Trace, query: Query, step: int, cells: Cells, *, pooled: bool) -> Content:
    layout, measure = query.layout, query.measure

    def read_end(block: Block, dtype: np.dtype[Any]) -> Cells:
        return final_cells(trace, layout.region, block, dtype, measure)

    at_end = with_members(read_end(query.block, layout.dtype), layout, query.block, read_end)
    ends = colouring.range_of(measure, cells, at_end)
    if measure == Measure.WRITER:
        groups = writer_groups(trace, cells, subgroups=layout.space == Space.LOCAL)
        keys = colouring.keys_of(replace(cells, figure=groups), measure, ends)
    else:
        keys = colouring.keys_of(cells, measure, ends)
    return Content(query, step, cells, ends, keys, pooled)
