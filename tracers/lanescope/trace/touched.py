"""The bytes of their buffers that commands may touch, and must touch, as plain ranges."""

import numpy as np

from lanescope.trace.api_trace import BufferKind, CommandKind
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.model import Trace
from lanescope.trace.ranges import Ranges, Touch
from lanescope.trace.table import Column, Table, spans

_MOST_ROWS = 1_000_000  # of strided ranges, in a trace


class Footprints(Table):
    use = Column(np.int64)  # the row of `Trace.uses` that it is a part of
    offset_bytes = Column(np.int64)  # in that use's buffer
    size_bytes = Column(np.int64)
    access = Column(np.uint8)
    atomic = Column(np.bool_)
    unbounded = Column(np.bool_)  # nothing but its allocation's end limits a kernel's pointer


def may_touch(trace: Trace, rows: Ints) -> Footprints:
    """For some uses. A launch that has `USES_KNOWN` and `ANALYSED` touches nothing else."""
    uses = trace.uses
    has_ranges = (uses.range_count[rows] > 0) & (uses.certain[rows] | ~_of_kernel(trace, rows))
    whole = _whole(trace, rows[~has_ranges])
    whole = whole.replace(unbounded=_is_pointer(trace, whole.use) & _of_kernel(trace, whole.use))
    return Footprints.concatenate([whole, _of_ranges(trace, rows[has_ranges], Touch.MAY)])


def must_touch(trace: Trace, rows: Ints) -> Footprints:
    """For some uses."""
    transfers = rows[trace.uses.certain[rows] & ~_of_kernel(trace, rows)]
    return Footprints.concatenate([_whole(trace, transfers), _of_ranges(trace, rows, Touch.MUST)])


def is_told(trace: Trace) -> Bools:
    """For each use, whether it is known to read or to write. A transfer with gaps is not `certain`
    of all its range, but its `Ranges` tell."""
    uses = trace.uses
    found: Bools = uses.certain | (uses.range_count > 0) & ~_of_kernel(trace, np.arange(len(uses)))
    return found


def _of_kernel(trace: Trace, rows: Ints) -> Bools:
    found: Bools = trace.commands.kind[trace.uses.command[rows]] == int(CommandKind.KERNEL)
    return found


def _is_pointer(trace: Trace, rows: Ints) -> Bools:
    found: Bools = trace.buffers.kind[trace.uses.buffer[rows]] == int(BufferKind.SHARED_POINTER)
    return found


def _whole(trace: Trace, rows: Ints) -> Footprints:
    uses = trace.uses
    return Footprints(
        use=rows,
        offset_bytes=uses.offset_bytes[rows],
        size_bytes=uses.size_bytes[rows],
        access=uses.access[rows],
    )


def _of_ranges(trace: Trace, rows: Ints, touch: Touch) -> Footprints:
    """Cut to each use, or for an SVM or USM pointer to its allocation."""
    uses = trace.uses
    counts = uses.range_count[rows].astype(np.int64)
    ranges, rows = trace.ranges.take(spans(uses.first_range[rows], counts)), rows.repeat(counts)
    if not (wanted := ranges.touch & int(touch) != 0).any():
        return Footprints()
    ranges, origin = _plain(ranges.take(wanted), touch)
    rows = rows[wanted][origin]
    start, is_pointer = uses.offset_bytes[rows], _is_pointer(trace, rows)
    end = start + ranges.offset_bytes + ranges.size_bytes
    limit = np.where(
        is_pointer, trace.buffers.size_bytes[uses.buffer[rows]], start + uses.size_bytes[rows]
    )
    low = np.maximum(start + ranges.offset_bytes, np.where(is_pointer, 0, start))
    found = Footprints(
        use=rows,
        offset_bytes=low,
        size_bytes=np.minimum(end, limit) - low,
        access=ranges.access,
        atomic=ranges.touch & int(Touch.ATOMIC) != 0,
        unbounded=is_pointer & (end > limit) & (ranges.touch & int(Touch.MUST) == 0),
    )
    return found.take(found.size_bytes > 0)


def _plain(ranges: Ranges, touch: Touch) -> tuple[Ranges, Ints]:
    """A range for each row of each, and which it came from. Where that would be too many, those
    with most rows count whole as what may be touched, and by their first row as what must."""
    count, size = ranges.count, ranges.size_bytes
    if count.max() == 1:
        return ranges, np.arange(len(ranges))
    ordered = np.sort(count)
    over = ordered[np.cumsum(ordered - 1) > _MOST_ROWS]
    if len(over):
        if touch == Touch.MAY:
            size = np.where(count >= over[0], size + (count - 1) * ranges.stride_bytes, size)
        count = np.where(count >= over[0], 1, count)
    origin = np.arange(len(ranges)).repeat(count)
    rows = ranges.replace(size_bytes=size).take(origin)
    places = spans(np.zeros(len(count), np.int64), count)
    return rows.replace(offset_bytes=rows.offset_bytes + places * rows.stride_bytes), origin
