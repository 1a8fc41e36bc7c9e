"""Which commands touch the same memory, so that their order matters."""

from functools import cached_property

import numpy as np

from lanescope.diagnose.queues.aliases import transfers_through_buffers, wholes_of
from lanescope.diagnose.queues.footprints import footprints
from lanescope.diagnose.queues.graph import Edges, next_marked, previous_marked
from lanescope.trace.api_trace import Access, CommandFlag, CommandKind
from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.bounds import LARGEST, MAX_BUFFER_BYTES
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, spans
from lanescope.trace.touched import Footprints, is_told, may_touch, must_touch

# The budget of `_cells`.
_CELLS_FOR_A_USE = 4
_FREE_CELLS = 2_000_000


class Conflicts:
    """Between neighbouring ranges on each byte; the others follow from them.

    Its arrays have a value for each conflict. `turn` puts the commands in a possible order.
    """

    def __init__(self, trace: Trace, turn: Ints, ranges: Footprints) -> None:
        uses = trace.uses
        reads, writes = ((ranges.access & int(each)) != 0 for each in (Access.READ, Access.WRITE))
        # Within a command, reads go first: its own write must not hide what it reads.
        place = turn[uses.command[ranges.use]] * 3 + writes + ~reads  # read, both, write
        order = np.argsort(place, kind="stable")
        ranges, reads, writes = ranges.take(order), reads[order], writes[order]
        rows, (low, high, walls) = ranges.use, _addresses(trace, ranges)
        found = _conflicts(low, high, walls, reads, writes)
        found = found[uses.command[rows[found.before]] != uses.command[rows[found.after]]]

        first, second = rows[found.before], rows[found.after]
        self.uses = Edges(first, second)
        """As rows of `Trace.uses`."""
        self.edges = Edges(
            uses.command[first].astype(np.int64), uses.command[second].astype(np.int64)
        )
        """As commands."""
        self.flows = writes[found.before] & reads[found.after]
        """The second may read what the first wrote."""
        self.only_writes = ~self.flows & ~(reads[found.before] & writes[found.after])
        """Neither reads what the other writes."""
        self.first_writes = writes[found.before]
        self.both_atomic = ranges.atomic[found.before] & ranges.atomic[found.after]
        self.overlap = (low[found.before] < high[found.after]) & (
            low[found.after] < high[found.before]
        )
        """They share a byte, not just a joined cell (see `_cells`)."""


class Dependence(Conflicts):
    """The conflicts between what commands may touch."""

    def __init__(self, trace: Trace, turn: Ints) -> None:
        uses, commands = trace.uses, trace.commands
        self._trace, self._turn = trace, turn
        self._touched, self.replayed = footprints(trace)
        """For each use, whether the bytes that its lanes touched stand for it."""
        used = ((uses.access & int(Access.READ | Access.WRITE)) != 0) & ~self.replayed
        self._rows = np.flatnonzero(used & ~commands.has(CommandFlag.FAILED)[uses.command])
        ranges, shortened = _within_objects(trace, may_touch(trace, self._rows))
        self.may_reach_further = np.zeros(len(commands), np.bool_)
        """For each command, whether one of its pointers was taken to stop at the next."""
        self.may_reach_further[uses.command[ranges.use[shortened]]] = True
        super().__init__(trace, turn, Footprints.concatenate([ranges, self._touched]))

        known, first, second = is_told(trace) | self.replayed, self.uses.before, self.uses.after
        self.certain = known[first] & known[second] & self.overlap
        """It is known of both uses whether they read or write, and they may share a byte."""
        is_kernel = commands.kind == int(CommandKind.KERNEL)
        self.of_kernels = is_kernel[self.edges.before] & is_kernel[self.edges.after]
        unknown = ~known[first] & ~known[second]
        self.doubtful = self.of_kernels & (self.only_writes | unknown)
        """Kernels that share a buffer, but are not seen to take anything from each other."""

        self.through_host = _through_host(trace, turn)
        """From each read-back to the uploads of its data. These edges are not among the above."""
        self.needs = self.edges[~self.doubtful] + self.through_host
        """The order that the results rest on."""
        self.feeds = self.edges[self.flows] + self.through_host
        """The part of it that no second buffer would undo."""

    @cached_property
    def shares_host_memory(self) -> Bools:
        """For each command, whether it is a transfer that touches more than its `Uses`."""
        return transfers_through_buffers(self._trace)

    @cached_property
    def proven(self) -> Conflicts:
        """The conflicts between what commands must touch."""
        ranges = Footprints.concatenate([must_touch(self._trace, self._rows), self._touched])
        return Conflicts(self._trace, self._turn, ranges)


def _addresses(trace: Trace, ranges: Footprints) -> tuple[Ints, Ints, Ints]:
    """The ranges with all buffers laid end to end, and where each buffer starts."""
    buffer, offset, size = trace.uses.buffer[ranges.use], ranges.offset_bytes, ranges.size_bytes
    extent = np.maximum(trace.buffers.size_bytes, 1)
    np.maximum.at(extent, buffer, offset + np.maximum(size, 1))
    first, within = wholes_of(trace, extent)
    room = np.zeros_like(extent)
    np.maximum.at(room, first, within + extent)
    walls = np.append(0, np.cumsum(room))
    start = (walls[first] + within)[buffer]
    return start + offset, start + np.where(size > 0, offset + size, extent[buffer]), walls


def _within_objects(trace: Trace, ranges: Footprints) -> tuple[Footprints, Bools]:
    """Runtimes carve many objects out of one SVM or USM allocation. So a pointer whose reach is not
    known is taken to end where the next that any kernel is given begins, though not before it has a
    byte for each work-item. Also gives which ranges are then less than their allocations."""
    uses, commands, open_ended = trace.uses, trace.commands, ranges.unbounded
    if not open_ended.any():
        return ranges, open_ended
    rows, sizes = ranges.use[open_ended], trace.buffers.size_bytes
    walls = np.append(0, np.cumsum(sizes + 1))
    wall, whole = walls[uses.buffer[rows]], sizes[uses.buffer[rows]]
    pointers = walls[uses.buffer] + uses.offset_bytes
    starts = np.append(
        distinct(pointers[commands.kind[uses.command] == CommandKind.KERNEL]), walls[-1]
    )
    low = np.maximum(ranges.offset_bytes[open_ended], uses.offset_bytes[rows])
    items = follow(commands.shape[uses.command[rows]], trace.shapes.global_x, 1).clip(
        1, MAX_BUFFER_BYTES
    )
    following = starts[starts.searchsorted(wall + low + items).clip(max=len(starts) - 1)]
    offset, size, shortened = (
        ranges.offset_bytes.copy(),
        ranges.size_bytes.copy(),
        open_ended.copy(),
    )
    high = np.minimum(following - wall, whole)
    had_ranges = uses.certain[rows] & (uses.range_count[rows] > 0)
    shortened[open_ended] = (low > offset[open_ended] * had_ranges) | (high < whole)
    offset[open_ended], size[open_ended] = low, np.maximum(high - low, 0)
    return ranges.replace(offset_bytes=offset, size_bytes=size), shortened


def _conflicts(low: Ints, high: Ints, walls: Ints, reads: Bools, writes: Bools) -> Edges:
    """Pairs each range with the writes to its bytes just before and just after it.

    The ranges are given in the order of their commands.
    """
    use, cell = _cells(low, high, walls)
    writing = writes[use]
    last_write = previous_marked(writing, cell)
    adjacent = last_write == np.arange(len(use)) - 1
    found = Edges(follow(last_write, use), use)[(last_write != NONE) & (reads[use] | adjacent)]
    next_write = next_marked(writing, cell)
    found += Edges(use, follow(next_write, use))[(next_write != NONE) & ~writing]
    if len(use) > len(low):
        found = Edges(*np.divmod(distinct(found.before * len(low) + found.after), len(low)))
    return found


def _cells(low: Ints, high: Ints, walls: Ints) -> tuple[Ints, Ints]:
    """Cuts memory at the ends of the ranges, and lists the ranges in each cell, cell by cell.

    Many small ranges under many large ones would make that list quadratic. Cells are then joined,
    though never across a wall, so that close neighbours may seem to conflict.
    """
    cuts = distinct(np.concatenate([distinct(low), distinct(high), walls]))
    while True:
        first = cuts.searchsorted(low, "right") - 1
        count = cuts.searchsorted(high) - first
        if count.sum() <= _FREE_CELLS + _CELLS_FOR_A_USE * len(low):
            break
        coarser = distinct(np.append(cuts[::4], walls))
        if len(coarser) == len(cuts):
            break
        cuts = coarser
    stride = len(low) + 1
    keys = np.sort(spans(first, count) * stride + np.repeat(np.arange(len(low)), count))
    cell, use = np.divmod(keys, stride)
    return use, cell


def _through_host(trace: Trace, turn: Ints) -> Edges:
    """From each read-back to the uploads that are made from the memory that it filled.

    A buffer that is made from the host's data is an upload too, for which its first user stands.
    """
    commands, buffers, uses = trace.commands, trace.buffers, trace.uses
    moves = (commands.kind == int(CommandKind.READ)) | (commands.kind == int(CommandKind.WRITE))
    moved = np.flatnonzero(moves & (commands.host_address != 0))
    seeded = np.flatnonzero(
        (follow(uses.buffer, buffers.host_address, 0) != 0) & (uses.command != NONE)
    )
    made, first = np.unique(uses.buffer[seeded], return_index=True)

    rows = np.append(moved, uses.command[seeded[first]]).astype(np.int64)
    address = np.append(commands.host_address[moved], buffers.host_address[made])
    size = np.append(commands.size_bytes[moved], buffers.size_bytes[made])
    low = address.clip(max=LARGEST).astype(np.int64)  # so that no end wraps round
    high = low + size.clip(1, MAX_BUFFER_BYTES)
    is_read = np.append(commands.kind[moved] == int(CommandKind.READ), np.zeros(len(made), bool))
    order = np.argsort(turn[rows], kind="stable")
    walls = np.array([low.min(initial=0), high.max(initial=0)])
    # It is the host's memory here, which a read-back writes and an upload reads.
    found = _conflicts(low[order], high[order], walls, ~is_read[order], is_read[order])
    before, after = order[found.before], order[found.after]
    call = np.append(commands.call[moved], buffers.call[made])
    in_time = (after < len(moved)) | (call[before] < call[after])
    return Edges(rows[before], rows[after])[is_read[before] & ~is_read[after] & in_time]
