"""A region laid out in rows, reduced to as many cells as a screen can show."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.replay.address import Region
from lanescope.replay.contents import Status
from lanescope.replay.memory import Block, memory_at
from lanescope.replay.usage import Precision
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE

OUTSIDE = len(Status)
"""The status of a cell past the region's end, in its last row."""

_AT_ONCE = 1 << 18  # elements


class Measure(StrEnum):
    VALUE = "value"
    WRITES = "writes"
    READS = "reads"
    WRITER = "writer"


@dataclass(frozen=True, eq=False)
class Cells:
    """Each array is rows × columns. With strides, a cell stands for a patch of elements."""

    figure: NDArray[Any]  # the value, the count, or the last writer's lane
    status: Bytes  # a `Status`, or OUTSIDE
    written_step: Ints  # NONE where no command has written
    unread: Bools | None  # None unless it is close up


def cells_at(
    trace: Trace,
    region: Region,
    step: int | None,
    block: Block,
    dtype: np.dtype[Any],
    measure: Measure,
    *,
    close_up: bool = False,
) -> Cells:
    """The block's elements just after a step: with strides, the first of each patch.

    Only `close_up` are the last writers' lanes sure, and the unread marked.
    """
    memory = memory_at(trace, region, step, block, dtype)
    shape = len(block.rows), len(block.columns)

    def laid_out(flat: NDArray[Any], rest: int) -> NDArray[Any]:
        whole = np.full(shape[0] * shape[1], rest, flat.dtype)
        whole[: len(flat)] = flat
        return whole.reshape(shape)

    precision = Precision.LANE if close_up else Precision.GROUP
    writers = memory.writers_to(precision if measure == Measure.WRITER else Precision.FINAL)
    if measure == Measure.WRITER:
        figure = writers.lane
    elif measure == Measure.VALUE:
        figure = memory.values
    else:
        figure = memory.write_counts if measure == Measure.WRITES else memory.read_counts
    return Cells(
        laid_out(figure, 0),
        laid_out(memory.status, OUTSIDE),
        laid_out(writers.step, NONE),
        laid_out(memory.unread, False) if close_up else None,
    )


@derived()
def has_summaries(trace: Trace) -> bool:
    return any(each.summary for each in trace.dispatches)


@derived(keep=16)
def final_cells(
    trace: Trace, region: Region, block: Block, dtype: np.dtype[Any], measure: Measure
) -> Cells:
    """At the end of the trace."""
    return cells_at(trace, region, None, block, dtype, measure)


def peaks_at(
    trace: Trace,
    region: Region,
    step: int,
    block: Block,
    dtype: np.dtype[Any],
    measure: Measure,
    progress: Progress,
) -> Cells:
    """As `cells_at`, but each cell holds the peak of its patch, so that one hot element shows.

    It costs what all the patches' elements cost.
    """
    rows, columns = block.rows, block.columns
    band = max(_AT_ONCE // (rows.step * (columns.stop - columns.start)), 1) * rows.step
    parts = []
    for first in range(rows.start, rows.stop, band):
        progress((first - rows.start) / (rows.stop - rows.start))
        dense = Block(
            range(first, min(first + band, rows.stop)),
            range(columns.start, columns.stop),
            block.width,
            block.start,
        )
        cells = cells_at(trace, region, step, dense, dtype, measure)
        figure = cells.figure
        if measure == Measure.VALUE:
            lowest = -np.inf if dtype.kind == "f" else np.iinfo(dtype).min
            figure = np.where(cells.status == Status.KNOWN, figure, dtype.type(lowest))
        layers = (
            (np.maximum, figure),
            (np.minimum, cells.status),
            (np.maximum, cells.written_step),
        )
        parts.append([_pooled(keep, layer, rows.step, columns.step) for keep, layer in layers])
    figure, status, written_step = (np.concatenate(layer) for layer in zip(*parts, strict=True))
    return Cells(figure, status, written_step, None)


def _pooled(keep: np.ufunc, layer: NDArray[Any], down: int, across: int) -> NDArray[Any]:
    layer = keep.reduceat(layer, np.arange(0, layer.shape[1], across), axis=1)
    return keep.reduceat(layer, np.arange(0, layer.shape[0], down), axis=0)
