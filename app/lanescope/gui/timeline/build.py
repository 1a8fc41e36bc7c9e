"""Sorts a trace's calls and commands into tracks. No Qt, and safe off the GUI thread."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose.summary import command_devices
from lanescope.gui.timeline.spans import (
    MAX_TIME,
    bounds,
    call_spans,
    command_spans,
    open_ends,
    queued_times,
)
from lanescope.gui.timeline.tracks import (
    Chart,
    Group,
    Holds,
    Ids,
    Level,
    Row,
    Track,
    partition,
    stacked_rows,
)
from lanescope.trace.api_trace import NO_TIME, CallKind, CommandFlag, CommandKind, Queue
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.trace.table import NONE
from lanescope.wording.names import short
from lanescope.wording.units import counted

DOUBTFUL = CommandFlag.SUSPECT | CommandFlag.UNKNOWN_OUTCOME | CommandFlag.FAILED
_MAX_FOLDED_ROWS = 12
_MOST_SORTED_TWICE = 500_000
_MANY_TRACKS = 24
_MANY_THREADS = 3
_DEEPEST = 4  # nesting of a thread's ranges that starts unfolded


class RowsBy(StrEnum):
    QUEUE = "Queue"
    ENGINE = "Engine"
    KERNEL = "Kernel"


@dataclass(frozen=True)
class Options:
    rows_by: RowsBy = RowsBy.QUEUE
    stages: bool = False  # add each track's waiting commands
    host: bool = True
    strips: bool = True
    folded: Mapping[str, bool] = field(default_factory=dict)  # by group, where the user has said


def build_chart(trace: Trace, options: Options, progress: Progress = ignore_progress) -> Chart:
    commands = trace.commands
    placed = _placed_commands(trace)
    groups = [_host(trace, options)] if options.host and len(trace.calls) else []
    by_device = _by_device(trace, placed)
    for done, (device, mine) in enumerate(by_device):
        report = part_of(progress, done, len(by_device))
        groups.append(_device(trace, device, mine, options, report))

    work = _take(placed, (commands.timed() & commands.ran())[placed.ids])
    activity = _level(work)
    called = trace.calls.start_ns[trace.calls.start_ns != NO_TIME]
    on_device = bounds(activity.start[:1], activity.end[-1:])
    extent = bounds(np.array(on_device or (), np.int64), called, trace.calls.end_ns) or (0, 1000)
    first_zoom = _first_zoom(trace, on_device or extent)
    if (left_open := open_ends(trace)) is not None:
        start = min(left_open.start_ns, first_zoom[0]) if on_device else left_open.start_ns
        first_zoom = start, left_open.end_ns
        extent = min(extent[0], start), left_open.end_ns
    call_kinds(trace)  # now, so that the first paint finds it ready
    return Chart(trace, groups, extent, first_zoom, activity, bool(commands.has(DOUBTFUL).any()))


@derived()
def call_kinds(trace: Trace) -> NDArray[np.uint8]:
    """What each call is coloured as. One that blocks until its command has ended is a wait."""
    kinds: NDArray[np.uint8] = np.minimum(trace.calls.kind, np.uint8(max(CallKind)))
    blocking = trace.commands.call[trace.commands.has(CommandFlag.BLOCKING)]
    kinds[blocking[blocking != NONE]] = CallKind.WAIT
    return kinds


def _placed_commands(trace: Trace) -> Row:
    """The commands that are drawn, by start. They may overlap until they are stacked."""
    ids = np.arange(len(trace.commands), dtype=np.int32)
    start, end = command_spans(trace, ids)
    drawn = (start != NO_TIME) & (trace.commands.kind != int(CommandKind.HOST_EVENT))
    return _by_start(_take(Row(ids, start, end), drawn))


def _by_device(trace: Trace, placed: Row) -> list[tuple[int, Row]]:
    all_have_queues = bool(trace.queues) and trace.commands.queue.min(initial=0) != NONE
    if all_have_queues and not any(queue.device for queue in trace.queues):  # it needs no sort
        return [(0, placed)] if len(placed.ids) else []
    parts = partition(command_devices(trace)[placed.ids] + 1)
    return [(key - 1, _take(placed, part)) for key, part in parts]


def _by_start(row: Row) -> Row:
    if (row.start[1:] > row.start[:-1]).all():
        return row
    if len(row.ids) < _MOST_SORTED_TWICE:  # of two that start together, the outer one goes above
        return _take(row, np.lexsort((-row.end, row.start)))
    return _take(row, np.argsort(row.start, kind="stable"))


def _take(row: Row, which: np.ndarray) -> Row:
    if which.dtype == np.bool_ and which.all():
        return row
    return Row(row.ids[which], row.start[which], row.end[which])


@derived()
def _level(of: Row) -> Level:
    """Kept, since the minimap and a strip often show the very same commands."""
    return Level(of.start, of.end)


def _track(title: str, note: str, holds: Holds, of: Row, fold_above: int) -> Track:
    rows = stacked_rows(of.ids, of.start, of.end)
    level = _level(of) if len(rows) > _MAX_FOLDED_ROWS else None
    return Track(title, note, holds, rows, level, folded=len(rows) > fold_above)


def _host(trace: Trace, options: Options) -> Group:
    calls = trace.calls
    ids = np.flatnonzero(calls.start_ns != NO_TIME).astype(np.int32)
    placed = _by_start(Row(ids, *call_spans(trace, ids)))
    threads = partition(calls.thread[placed.ids] + 1)
    note = counted(len(threads), "thread")
    processes = len({thread.process for thread in trace.threads})
    if processes > 1:
        note += f" in {processes:,} processes"
    folded = options.folded.get("host", len(threads) > _MANY_THREADS) if len(threads) > 1 else None
    if folded:
        submits = calls.kind[placed.ids] == int(CallKind.ENQUEUE)
        threads = [max(threads, key=lambda thread: (submits[thread[1]].sum(), len(thread[1])))]
        note = f"the one of {note} that submits most"
    titles = [("Unknown thread", "")]
    titles += [(each.name, f"PID {each.process}" * (processes > 1)) for each in trace.threads]
    tracks = []
    for key, at in threads:
        (name, process), mine = titles[key], _take(placed, at)
        is_range = trace.calls.kind[mine.ids] == int(CallKind.RANGE)
        if is_range.any():
            ranges = _take(mine, is_range)
            tracks.append(_track(name, f"ranges {process}".strip(), Holds.CALLS, ranges, _DEEPEST))
        if not is_range.all():
            tracks.append(_track(name, process, Holds.CALLS, _take(mine, ~is_range), 2))
    return Group("host", "Host", note, tracks, folded)


def _device(trace: Trace, device: int, placed: Row, options: Options, progress: Progress) -> Group:
    keys, describe = _keys(trace, placed.ids, options.rows_by)
    parts = partition(keys)
    key = f"{options.rows_by}{device}"
    count = counted(len(parts), options.rows_by.lower())
    folded = options.folded.get(key, len(parts) > _MANY_TRACKS) if len(parts) > 1 else None
    members = [(f"All {count}", "", placed)]
    if not folded:
        members = [(*describe(value), _take(placed, part)) for value, part in parts]

    tracks = []
    for done, (title, note, mine) in enumerate(members):
        progress(done / (len(members) + 1))
        tracks.append(_track(title, note, Holds.COMMANDS, mine, 2 * _MAX_FOLDED_ROWS))
        if options.stages and len((waiting := _by_start(_waiting(trace, mine))).ids):
            tracks.append(_track("", "waiting", Holds.WAITING, waiting, _MAX_FOLDED_ROWS))
    if options.strips and trace.has_measured_times:
        tracks += _strips(trace, placed)

    if device == NONE:
        return Group(key, "Unknown device", count, tracks, folded)
    known = trace.devices[device]
    note = "  ·  ".join(filter(None, (known.api, count)))
    return Group(key, known.name or f"Device {device}", note, tracks, folded)


def _keys(trace: Trace, ids: Ids, by: RowsBy) -> tuple[Ids, Callable[[int], tuple[str, str]]]:
    """A key for each command, and what gives a key's title and note."""
    if by == RowsBy.KERNEL:
        is_kernel = trace.commands.kind[ids] == int(CommandKind.KERNEL)
        others = len(trace.names)
        names = np.where(is_kernel, trace.commands.name[ids], others)
        return names, lambda name: (
            "Other commands" if name == others else short(trace.name(name)),
            "",
        )
    queues = [*trace.queues, Queue("No queue")]
    shared = len({queue.process for queue in trace.queues}) > 1
    titles = [
        _engine(q) if by == RowsBy.ENGINE else (q.name, _queue_note(q, shared)) for q in queues
    ]
    first: dict[tuple[str, str], int] = {}
    keys = np.arange(len(queues), dtype=np.int32)
    if by == RowsBy.ENGINE:
        keys = np.array([first.setdefault(title, n) for n, title in enumerate(titles)], np.int32)
    return keys[trace.commands.queue[ids]], titles.__getitem__


def _queue_note(queue: Queue, with_process: bool) -> str:
    words = [
        f"PID {queue.process}" if with_process and queue.process else "",
        {True: "in order", False: "out of order", None: ""}[queue.in_order],
        "immediate" * queue.immediate,
        "synchronous" * queue.synchronous,
        "" if queue.engine_ordinal is None else _engine(queue)[0].lower(),
    ]
    return ", ".join(filter(None, words))


def _engine(queue: Queue) -> tuple[str, str]:
    if queue.engine_ordinal is None:
        return "Any engine", "the trace does not say"
    return f"Engine {queue.engine_ordinal}.{queue.engine_index or 0}", "ordinal.index"


def _waiting(trace: Trace, placed: Row) -> Row:
    if not len(trace.calls) and trace.commands.queued_ns.max() == NO_TIME:
        return _take(placed, placed.ids[:0])
    queued = queued_times(trace, placed.ids)
    waited = (queued > -MAX_TIME) & (queued < placed.start) & trace.commands.timed()[placed.ids]
    return _take(Row(placed.ids, queued, placed.start), waited)


def _strips(trace: Trace, placed: Row) -> list[Track]:
    commands = trace.commands
    is_kernel = commands.timed() & (commands.kind == int(CommandKind.KERNEL))
    lasts = commands.end_ns > commands.start_ns
    strips = []
    for title, holds, of in (
        ("Kernels running", Holds.COMMANDS, _take(placed, (is_kernel & lasts)[placed.ids])),
        ("Queue depth", Holds.WAITING, _waiting(trace, placed)),
    ):
        if len(of.ids):
            level = _level(of)
            strips.append(Track(title, f"up to {level.peak:,}", holds, level=level))
    return strips


def _first_zoom(trace: Trace, work: tuple[int, int]) -> tuple[int, int]:
    """The devices' work and the calls that led to it, without a long start-up before them."""
    start, end = work
    if len(trace.steps.order):
        queued = int(queued_times(trace, trace.steps.order[:1])[0])
        if 0 < start - queued < end - start:
            start = queued
    return start, end
