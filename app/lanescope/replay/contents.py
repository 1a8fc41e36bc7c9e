"""The bytes of a region at any moment of the whole run, as far as the trace can tell.

Each byte is sought backwards, through copies, to the last command that wrote it or saw it. If
that command's data was not kept, a later capture may still show it, unless it is overwritten first.
A snapshot that another command's write may have missed is passed over.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lanescope.replay.address import Region
from lanescope.replay.indexes.address_index import index_of
from lanescope.replay.indexes.buffer_accesses import (
    BufferAccess,
    BufferAccessKind,
    buffer_accesses_of,
    copy_source,
    gaps_of,
    is_whole,
    payloads_of,
    walk,
)
from lanescope.replay.moments import Moment, after_step, own_moment, past_of
from lanescope.replay.settled import overlay_settled
from lanescope.replay.stale import stale_bytes
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.captures import Box
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search

_LONG_RUN = 1024


class Status(IntEnum):
    """Of a byte. That of an element is the greatest of its bytes'."""

    KNOWN = 0
    UNDEFINED = 1  # nothing has ever written it
    UNKNOWN = 2  # it was written, or may have been, but the trace does not hold the data


@dataclass(eq=False)
class Contents:
    """Two arrays of one shape."""

    data: Bytes
    status: Bytes

    def copy(self) -> "Contents":
        return Contents(self.data.copy(), self.status.copy())


Shortcuts = dict[tuple[int, int, int, int], Contents]
"""Runs of bytes that are known already, by buffer, the turn that wrote them, offset and length."""


def contents_at(
    trace: Trace,
    region: Region,
    moment: Moment,
    offsets: Ints,
    size_bytes: int,
    shortcuts: Shortcuts | None = None,
) -> Contents:
    """A row of `size_bytes` bytes for each of the rising offsets."""
    moment = own_moment(trace, region, moment)
    contents = contents_before(trace, region, moment, offsets, size_bytes, shortcuts)
    add_past(contents, region, moment, offsets)
    return contents


def contents_before(
    trace: Trace,
    region: Region,
    moment: Moment,
    offsets: Ints,
    size_bytes: int,
    shortcuts: Shortcuts | None = None,
) -> Contents:
    """As `contents_at`, but for the writes of the moment's own dispatch."""
    positions = (offsets[:, None] + np.arange(size_bytes)).ravel()
    found = _Search(trace, len(positions), shortcuts or {})
    if len(positions):
        found.run(region, moment, positions)
    shape = len(offsets), size_bytes
    return Contents(found.data.reshape(shape), found.status.reshape(shape))


def last_change(trace: Trace, region: Region, moment: Moment) -> Moment:
    """The end of the last command before a moment that wrote or saw any of a buffer."""
    if region.buffer == NONE:
        return moment
    accesses = buffer_accesses_of(trace, region.buffer)
    earlier = accesses.take(
        (accesses.turn < moment.turn) & (accesses.kind != BufferAccessKind.READ)
    )
    if not len(earlier):
        return Moment(0)
    dispatch = trace.dispatch_of(int(earlier.command[-1]))
    if dispatch and is_whole(trace, dispatch):
        return after_step(trace, dispatch, dispatch.step_count)
    return Moment(int(earlier.turn[-1]) + 1)


def add_past(contents: Contents, region: Region, moment: Moment, offsets: Ints) -> None:
    """Turns what `contents_before` gave into what `contents_at` gives."""
    if moment.dispatch is not None:
        settled, record, accesses = past_of(moment, region)
        add_settled(contents, region, moment.dispatch, settled, offsets)
        add_writes(contents, region, record, accesses, offsets)


def add_settled(
    contents: Contents, region: Region, dispatch: Dispatch, steps: int, offsets: Ints
) -> None:
    """The writes of a summary's first steps."""
    if steps:
        positions = offsets[:, None] + np.arange(contents.data.shape[1])
        contents.status *= ~overlay_settled(contents.data, dispatch, region, positions, steps)


def add_writes(
    contents: Contents, region: Region, record: Dispatch | None, accesses: int, offsets: Ints
) -> None:
    """The writes among a record's first accesses."""
    if record is not None and accesses:
        written = index_of(record, region, writes=True).overlay(contents.data, offsets, accesses)
        contents.status *= ~written  # KNOWN is 0, and this is faster than a masked store


@dataclass
class _Wanted:
    """Rising byte offsets in a buffer, where each goes in the result, and which are still open."""

    buffer: int
    turn: int
    positions: Ints
    destinations: Ints

    def __post_init__(self) -> None:
        self._open = np.ones(len(self.positions), np.bool_)
        self._taken: set[tuple[int, int]] = set()
        self.left = len(self.positions)
        self.span = int(self.positions[0]), int(self.positions[-1]) + 1

    def take(self, start: int, end: int, box: Box | None = None) -> tuple[Ints, Ints]:
        """Closes the open bytes within a range, or only those in a box that starts with it, and
        gives their offsets and destinations."""
        if (start, end) in self._taken:
            return self.positions[:0], self.destinations[:0]
        rows: slice | Ints = slice(*(ends := self.positions.searchsorted((start, end))))
        if box:
            rows = ends[0] + np.flatnonzero(box.places(self.positions[rows] - start) != NONE)
        else:
            self._taken.add((start, end))
        found = self.positions[rows], self.destinations[rows]
        if not (still := self._open[rows]).all():
            found = found[0][still], found[1][still]
        self._open[rows] = False
        self.left -= len(found[0])
        return found


class _Search:
    """Fills `data` and `status`, a byte for each wanted position."""

    def __init__(self, trace: Trace, size: int, shortcuts: Shortcuts) -> None:
        self.data = np.zeros(size, np.uint8)
        self.status = np.full(size, Status.UNKNOWN, np.uint8)
        self._trace, self._shortcuts = trace, shortcuts
        self._pending: list[_Wanted] = []  # a chain of copies can be longer than Python's stack

    def run(self, region: Region, moment: Moment, positions: Ints) -> None:
        first = _Wanted(region.buffer, moment.turn, positions, np.arange(len(positions)))
        if moment.dispatch:
            self._from_initial(moment.dispatch, region, first)
        if region.buffer != NONE and first.left:
            self._pending.append(first)
        searched = []
        while self._pending:
            searched.append(wanted := self._pending.pop())
            self._look_back(wanted)
        for wanted in searched:
            unknown = self.status[wanted.destinations] == Status.UNKNOWN
            if unknown.any() and (self._trace.captures or self._trace.dispatches):
                positions, destinations = wanted.positions[unknown], wanted.destinations[unknown]
                self._look_ahead(_Wanted(wanted.buffer, wanted.turn, positions, destinations))

    def _from_initial(self, dispatch: Dispatch, region: Region, wanted: _Wanted) -> None:
        for row, memory in enumerate(dispatch.allocations):
            if memory.buffer == region.buffer and region.allocation in (row, NONE):
                start = memory.start_bytes
                at, destinations = wanted.take(start, start + memory.size_bytes)
                self._show(destinations, at - start, memory.initial, memory.defined)
                if region.buffer != NONE:
                    self._doubt(dispatch.command, region.buffer, at, destinations, after=False)
                    self._seek_earlier(region.buffer, wanted.turn, at, destinations)

    def _look_back(self, wanted: _Wanted) -> None:
        trace = self._trace
        for access in walk(
            buffer_accesses_of(trace, wanted.buffer), wanted.turn, *wanted.span, back=True
        ):
            if self._shows_end(access):
                at, destinations = wanted.take(access.start, access.end, gaps_of(trace, access))
                if len(at):
                    self._after(access, at, destinations)
                if not wanted.left:
                    return
        at, destinations = wanted.take(*wanted.span)
        if not trace.buffers.from_host[wanted.buffer] and not self._is_seen_first(wanted.buffer):
            self.status[destinations] = Status.UNDEFINED
        self._from_payloads(NONE, wanted.buffer, at, destinations)

    def _look_ahead(self, wanted: _Wanted) -> None:
        accesses = buffer_accesses_of(self._trace, wanted.buffer)
        for access in walk(accesses, wanted.turn, *wanted.span, back=False):
            at, destinations = wanted.take(access.start, access.end, gaps_of(self._trace, access))
            self._before(access, at, destinations)
            if not wanted.left:
                return

    def _is_seen_first(self, buffer: int) -> bool:
        """Whether the first to access a buffer saw all of it, and so knows how it began."""
        accesses, size = (
            buffer_accesses_of(self._trace, buffer),
            self._trace.buffers.size_bytes[buffer],
        )
        if not len(accesses) or accesses.kind[0] > BufferAccessKind.SNAPSHOT:
            return False
        return bool(accesses.end[0] - accesses.start[0] == size)

    def _shows_end(self, access: BufferAccess) -> bool:
        """False for a partial replay or an unfinished capture: another access must tell."""
        if access.kind == BufferAccessKind.LANES:
            dispatch = self._trace.dispatch_of(access.command)
            return dispatch is not None and is_whole(self._trace, dispatch)
        if access.kind == BufferAccessKind.SNAPSHOT:
            capture = self._trace.capture_of(access.command)
            return capture is not None and capture.snapshots[access.part].has_after
        return True

    def _before(self, access: BufferAccess, at: Ints, destinations: Ints) -> None:
        """Shows the bytes as a command found them, if the trace holds that."""
        dispatch = self._trace.dispatch_of(access.command)
        capture = self._trace.capture_of(access.command)
        if access.kind == BufferAccessKind.LANES and dispatch:
            memory = dispatch.allocations[access.part]
            self._show(destinations, at - access.start, memory.initial, memory.defined)
        elif access.kind == BufferAccessKind.SNAPSHOT and capture:
            snapshot = capture.snapshots[access.part]
            self._show(destinations, at - access.start, snapshot.before, snapshot.defined)
        self._doubt(access.command, access.buffer, at, destinations, after=False)

    def _after(self, access: BufferAccess, at: Ints, destinations: Ints) -> None:
        """Shows the bytes as a command left them; for a copy, seeks them in its source."""
        trace = self._trace
        dispatch, capture = trace.dispatch_of(access.command), trace.capture_of(access.command)
        self._before(access, at, destinations)
        if access.kind == BufferAccessKind.LANES and dispatch:
            contents = Contents(self.data[destinations, None], self.status[destinations, None])
            end = after_step(trace, dispatch, dispatch.step_count)
            add_past(contents, Region(access.buffer), end, at)
            self.data[destinations], self.status[destinations] = (
                contents.data[:, 0],
                contents.status[:, 0],
            )
            self._seek_earlier(access.buffer, access.turn, at, destinations)
        elif access.kind == BufferAccessKind.SNAPSHOT and capture:
            snapshot = capture.snapshots[access.part]
            defined = None if self._may_write(access) else snapshot.defined
            self._show(destinations, at - access.start, snapshot.after, defined)
            self._doubt(access.command, access.buffer, at, destinations, after=True)
            self._seek_earlier(access.buffer, access.turn, at, destinations)
        elif known := self._shortcuts.get((access.buffer, access.turn, int(at[0]), len(at))):
            self.data[destinations], self.status[destinations] = known.data[0], known.status[0]
        elif source := copy_source(trace, access):
            self._pending.append(
                _Wanted(source.buffer, access.turn, source.offsets(at), destinations)
            )
        else:
            self._from_payloads(access.command, access.buffer, at, destinations)

    def _doubt(
        self, command: int, buffer: int, at: Ints, destinations: Ints, *, after: bool
    ) -> None:
        """Takes back what a snapshot has just shown, where it may be out of date."""
        if (stale := stale_bytes(self._trace, command, buffer, at, after=after)) is not None:
            self.status[destinations[stale]] = Status.UNKNOWN

    def _seek_earlier(self, buffer: int, turn: int, at: Ints, destinations: Ints) -> None:
        """Asks the commands before a turn for the bytes that were taken back."""
        if self._trace.captures and (unknown := self.status[destinations] == Status.UNKNOWN).any():
            self._pending.append(_Wanted(buffer, turn, at[unknown], destinations[unknown]))

    def _may_write(self, access: BufferAccess) -> bool:
        accesses = buffer_accesses_of(self._trace, access.buffer)
        same_turn = slice(
            search(accesses.turn, access.turn), search(accesses.turn, access.turn + 1)
        )
        return bool((accesses.kind[same_turn] == BufferAccessKind.WRITE).any())

    def _from_payloads(self, command: int, buffer: int, at: Ints, destinations: Ints) -> None:
        for payload in payloads_of(self._trace, command, buffer):
            start = payload.offset_bytes
            rows = slice(*at.searchsorted((start, start + payload.size_bytes)))
            if len(payload.data):
                self._show(
                    destinations[rows], (at[rows] - start) % len(payload.data), payload.data, None
                )

    def _show(
        self, destinations: Ints, at: Ints, data: Bytes | None, defined: Bools | None
    ) -> None:
        if data is None:
            self.status[destinations] = Status.UNDEFINED
            return
        source, target = _run_of(at), _run_of(destinations)
        self.data[target] = data[source]
        self.status[target] = Status.KNOWN if defined is None else ~defined[source]  # UNDEFINED


def _run_of(indexes: Ints) -> Ints | slice:
    """A slice if they are consecutive, which is many times faster to index with."""
    if len(indexes) < _LONG_RUN or (np.diff(indexes) != 1).any():
        return indexes
    return slice(int(indexes[0]), int(indexes[-1]) + 1)
