"""The host and a command use the same memory, and nothing orders them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.order import NEVER
from lanescope.evidence import Caveat
from lanescope.evidence.problems import Cropped, LogFull, UnreadableRecords
from lanescope.evidence.queues.errors import (
    HostAccess,
    HostMistake,
    HostReadsUnseen,
    MappedBytesUnknown,
)
from lanescope.trace.api_trace import Access, BufferKind, CommandFlag, CommandKind
from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.captures import Box
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, spans
from lanescope.wording.dialects import LEVEL_ZERO

_MOST_ROWS = 1 << 20  # that are matched one by one
_USES_FOR_MAPPING = 64  # Mappings that are never ended would otherwise each meet every later use.


def find(analysis: Analysis) -> Iterator[Finding]:
    trace = analysis.trace
    if any(each.is_of(LogFull, UnreadableRecords) for each in trace.problems):
        return  # The wait or the unmap may be among what was lost.
    if len(trace.mappings):
        yield from _still_mapped(analysis)
    if len(uploads := _changed_too_soon(analysis)):
        yield _of_transfers(analysis, "source-changed", uploads, [])
    if _ran_to_its_end(trace) and len(reads := _never_awaited(analysis)):
        yield _of_transfers(analysis, "read-not-awaited", reads, [HostReadsUnseen()])


def _still_mapped(analysis: Analysis) -> Iterator[Finding]:
    """A finding for each sort of command that is the first to meet a mapping."""
    trace, order = analysis.trace, analysis.order
    rows, used = np.concatenate([_uses_meanwhile(trace, each) for each in (False, True)], axis=1)
    mappings, uses = trace.mappings.take(rows), trace.uses.take(used)
    start, end = uses.offset_bytes, uses.offset_bytes + uses.size_bytes
    mapped_end = mappings.offset_bytes + mappings.size_bytes
    clash = (start < mapped_end) & (mappings.offset_bytes < end)
    # A user event may hold the command back until the unmap has been enqueued.
    clash &= order.released_ns[uses.command] < follow(mappings.unmap, order.enqueue_ns, NEVER)
    covered = (mappings.offset_bytes <= start) & (end <= mapped_end)
    is_kernel = analysis.is_kernel[uses.command]
    sure = np.where(is_kernel, covered & (uses.certain | mappings.writable), uses.certain | covered)
    for row in np.flatnonzero(clash if trace.boxes else []).tolist():
        held = trace.box_of(int(mappings.map[row]), written=False)
        moved = trace.box_of(int(uses.command[row]), written=bool(uses.access[row] & Access.WRITE))
        if 0 < sum(each.rows * each.slices for each in (held, moved) if each) <= _MOST_ROWS:
            ends = (
                (held, mappings.offset_bytes[row], mapped_end[row]),
                (moved, start[row], end[row]),
            )
            clash[row] = _meet(*(_rows(*each) for each in ends))
            sure[row] = not is_kernel[row]
        elif held:
            sure[row] = False
    earliest = np.full(len(trace.mappings), len(trace.commands))
    np.minimum.at(earliest, rows[clash], uses.command[clash])
    name = np.append(trace.commands.name, NONE)[earliest[rows]]
    for each in distinct(name[clash]).tolist():
        own = np.flatnonzero(clash & (name == each))
        own = own[sure[own]] if sure[own].any() else own
        first, commands = own[uses.command[own].argmin()], distinct(uses.command[own])
        found = HostAccess(
            "still-mapped",
            analysis.describe(uses.command[first]),
            trace.buffer_name(uses.buffer[first]),
            len(commands),
            analysis.describe(mappings.map[first]),
            bool(mappings.writable[first]),
        )
        caveats: list[Caveat] = [] if sure[first] else [MappedBytesUnknown()]
        yield _finding(analysis, found, commands, caveats, is_error=bool(sure[first]))


def _rows(box: Box | None, start: int, end: int) -> tuple[Ints, Ints]:
    """Where each starts and ends."""
    starts = start + (box.row_starts() if box else np.zeros(1, np.int64))
    return starts, starts + (box.width_bytes if box else end - start)


def _meet(one: tuple[Ints, Ints], other: tuple[Ints, Ints]) -> bool:
    return bool((other[0].searchsorted(one[1]) > other[1].searchsorted(one[0], "right")).any())


def _uses_meanwhile(trace: Trace, writable: bool) -> tuple[Ints, Ints]:
    """Rows of the mappings, and of uses of their buffers between the map and the unmap."""
    mappings, uses, buffers, count = trace.mappings, trace.uses, trace.buffers, len(trace.commands)
    fine_grained = (buffers.kind == BufferKind.SHARED_POINTER) & buffers.host_visible
    rows = np.flatnonzero((mappings.writable == writable) & ~fine_grained[mappings.buffer])
    by_device = ~np.isin(trace.commands.kind[uses.command], (CommandKind.MAP, CommandKind.UNMAP))
    wanted = Access.READ | Access.WRITE if writable else Access.WRITE
    used = np.flatnonzero(by_device & (uses.access & int(wanted) != 0))
    used = used[np.argsort(uses.buffer[used], kind="stable")]
    keys = uses.buffer[used].astype(np.int64) * count + uses.command[used]
    base, unmap = mappings.buffer[rows].astype(np.int64) * count, mappings.unmap[rows]
    first = keys.searchsorted(base + mappings.map[rows])
    end = keys.searchsorted(base + np.where(unmap == NONE, count, unmap))
    counts = (end - first).clip(0, _USES_FOR_MAPPING)
    return rows.repeat(counts), used[spans(first, counts)]


def _changed_too_soon(analysis: Analysis) -> Ints:
    trace, order, changed = analysis.trace, analysis.order, analysis.trace.changed_sources
    if not len(changed):
        return np.empty(0, np.int64)
    seen_ns = trace.calls.start_ns[changed.call]
    early = seen_ns < order.known_ns[changed.command]
    found = []
    for upload, by_ns in zip(changed.command[early].tolist(), seen_ns[early].tolist(), strict=True):
        submitted_ns = order.enqueue_ns[upload]
        # Level Zero lets a host fill the source and then signal the event that the copy waits for.
        gated = analysis.dialect_of(upload) is LEVEL_ZERO
        gated &= order.released_ns[upload] > submitted_ns
        meanwhile = (order.enqueue_ns <= by_ns) & (order.known_ns > submitted_ns)
        if not gated and not (meanwhile & _writers_of_source(trace, upload)).any():
            found.append(upload)
    return distinct(np.array(found, np.int64))


def _writers_of_source(trace: Trace, upload: int) -> Bools:
    """The commands that could be what changed it. Where a map puts its data is not recorded."""
    commands, uses, buffers = trace.commands, trace.uses, trace.buffers
    start = commands.host_address[upload]

    def meets(address: NDArray[np.uint64], size_bytes: Ints) -> Bools:
        end = start + np.uint64(commands.size_bytes[upload])
        found: Bools = (address < end) & (start < address + size_bytes.astype(np.uint64))
        return found

    writers: Bools = (commands.kind == CommandKind.MAP) & ~commands.has(CommandFlag.BLOCKING)
    writers |= (commands.kind == CommandKind.READ) & meets(
        commands.host_address, commands.size_bytes
    )
    holds_source = buffers.on_host & meets(buffers.host_address, buffers.size_bytes)
    holds_source[uses.buffer[(uses.command == upload) & (uses.access == Access.READ)]] = True
    writers[uses.command[holds_source[uses.buffer] & (uses.access & int(Access.WRITE) != 0)]] = True
    if holds_source.any():
        writers |= (commands.kind == CommandKind.KERNEL) & ~commands.has(CommandFlag.USES_KNOWN)
    return writers


def _ran_to_its_end(trace: Trace) -> bool:
    """Otherwise the wait may just not have been reached."""
    ended = trace.details.get("exit_status") == 0 and not trace.details.get("children_cut_short")
    whole = trace.has_wait_lists and not any(each.is_of(Cropped) for each in trace.problems)
    return ended and whole


def _never_awaited(analysis: Analysis) -> Ints:
    commands = analysis.commands
    reads = (commands.kind == CommandKind.READ) & ~commands.has(CommandFlag.FAILED)
    return np.flatnonzero(reads & (analysis.order.known_by == NONE) if reads.any() else reads)


def _of_transfers(
    analysis: Analysis, mistake: HostMistake, transfers: Ints, caveats: list[Caveat]
) -> Finding:
    trace, first = analysis.trace, transfers[0]
    on_device = Access.WRITE if mistake == "source-changed" else Access.READ
    buffers = trace.uses.buffer[(trace.uses.command == first) & (trace.uses.access == on_device)]
    buffer = trace.buffer_name(buffers[0]) if len(buffers) else "a buffer"
    found = HostAccess(mistake, analysis.describe(first), buffer, len(transfers))
    return _finding(analysis, found, transfers, caveats, is_error=True)


def _finding(
    analysis: Analysis, found: HostAccess, commands: Ints, caveats: list[Caveat], *, is_error: bool
) -> Finding:
    return Finding(
        found,
        Severity.ERROR if is_error else Severity.NOTE,
        caveats,
        analysis.dialect_of(found.command.id),
        commands=commands,
        count=found.times,
        buffer=found.buffer,
        kernel=analysis.only_kernel(commands),
    )
