"""Intel's ze_tracer, cl_tracer and onetrace."""

import re

import numpy as np

from lanescope.evidence import problems
from lanescope.importers.api_names import Work, pti_work, transfer
from lanescope.importers.draft import Draft, merge_tiles
from lanescope.importers.events import Events, Label, Track
from lanescope.importers.numbers import PAIR, PAIR_SHIFT, whole_number
from lanescope.trace.api_trace import CommandKind, Device, Queue
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import find, follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

ARGUMENTS = ("id",)

# HANDLE, after the command's id if staged, and before the tile if there is a track for each.
_TRACK = re.compile(r"(?:\d+\.)*(0x[0-9a-fA-F]+|[0-9a-fA-F]{16})(?:\.\d+)?")
_SUFFIXES = re.compile(r"(?:\(\d+T\))?(?: \(Executed\))?$")
_TILE = re.compile(r"\(\d+T\)")
_START_TIMES = ("start_time", "ze_tracer_start_time", "cl_tracer_start_time", "onetrace_start_time")


def recognises(events: Events) -> bool:
    clocks = _clocks(events)
    if "CLOCK_MONOTONIC_RAW" in clocks or "QueryPerformanceCounter" in clocks:
        return True
    return any(name in events.notes for name in _START_TIMES[1:]) or (
        not any(label.category for label in events.labels)
        and len(events.values("id")) > 0
        and any(_TRACK.fullmatch(track.thread) for track in events.tracks)
    )


def read(events: Events) -> Trace:
    on_device = events.on_track(lambda track: not _is_host(track))
    queued = on_device & events.named_ending(" (Appended)", " (Queued)")
    submitted = on_device & events.named_ending(" (Submitted)")
    ran = on_device & ~queued & ~submitted
    ids = events.argument("id", np.arange(len(events.slices)))

    draft = Draft(events, "")
    draft.set_calls(~on_device)
    tiled = ran & events.labelled(lambda label: _TILE.search(label.name))
    ran[merge_tiles(draft, tiled, ids)] = False
    rows = np.flatnonzero(ran)

    # onetrace has both APIs in one file. Only Level Zero's ids are pairs, but for its oldest.
    names = [label.name for label in events.labels]
    names_opencl = any(name.startswith("cl") and transfer(name) for name in names)
    names_level_zero = any(re.match("ze[A-Z]", name) for name in names)
    level_zero = (ids[rows] >= PAIR) | (names_level_zero and not names_opencl)
    draft.set_commands_of_two_apis(rows, level_zero, _work)
    draft.set_stages(queued, submitted)

    has_level_zero = bool(level_zero.any()) or names_level_zero
    has_opencl = not level_zero.all() or names_opencl
    draft.trace.made_by = "ze_tracer" if not has_opencl else "cl_tracer"
    if has_opencl and has_level_zero:
        draft.trace.made_by = "onetrace"
    draft.trace.epoch_ns = whole_number(_clocks(events).get("CLOCK_REALTIME"), limit=1 << 62)
    draft.trace.devices = [Device("Device", "Level Zero" if has_level_zero else "OpenCL")]
    _set_queues(draft)
    _link(draft, ids[rows], level_zero)
    return draft.finished()


def _clocks(events: Events) -> dict[str, object]:
    return events.notes.get("start_time", [{}])[0]


def _is_host(track: Track) -> bool:
    return track.thread.isdecimal() and not _TRACK.fullmatch(track.thread)


def _work(label: Label, level_zero: bool) -> Work:
    return pti_work(_TILE.sub("", _SUFFIXES.sub("", label.name)), counts_groups=level_zero)


def _set_queues(draft: Draft) -> None:
    events = draft.events
    keys = [
        (track.process, found[1] if (found := _TRACK.fullmatch(track.thread)) else "")
        for track in events.tracks
    ]

    def make(key: tuple[str, str]) -> Queue:
        process, handle = key
        return Queue(f"Queue {handle}" if handle else "Unknown queue", 0, whole_number(process))

    draft.set_queues_by_track(keys, make)
    lost = events.by_track((not handle for _, handle in keys), draft.command_rows)
    events.damage[problems.QueueUnknown] += int(lost.sum())


def _link(draft: Draft, ids: Ints, level_zero: Bools) -> None:
    """An execution lists the pairs that it runs. An immediate list has only the append."""
    events, values = draft.events, draft.events.values("id")
    call_of_slice = np.full(len(events.slices), NONE)
    call_of_slice[draft.call_rows] = np.arange(len(draft.call_rows))
    listed = values.take((call_of_slice[values.row] != NONE) & (values.value > 0))
    rows = listed.row.astype(np.int64)
    from_level_zero = events.labelled(lambda label: label.name.startswith("ze"))[rows]
    scopes = (
        events.process_of(rows) * 2 + from_level_zero,
        events.process_of(draft.command_rows) * 2 + level_zero,
    )
    direct = find(listed.value, ids, scopes)
    appended = find(listed.value, np.where(ids >= PAIR, (ids - PAIR) >> PAIR_SHIFT, NONE), scopes)
    draft.link(follow(np.where(direct != NONE, direct, appended), call_of_slice[rows]))

    executes = any("ExecuteCommandLists" in name for name in draft.names)
    queue = draft.trace.commands.queue
    executed = set(np.unique(queue[direct != NONE]).tolist())
    for index in np.unique(queue[appended != NONE]).tolist():
        draft.trace.queues[index].immediate = not executes or index not in executed

    # An append to a list that is never executed leaves no command, and that is no fault.
    unanswered = (listed.value >= PAIR) | ~from_level_zero
    unanswered[direct[direct != NONE]] = False
    draft.add_unknown_outcomes(call_of_slice[rows[unanswered]], _submitted_work)


def _submitted_work(label: Label) -> Work:
    return transfer(label.name) or Work("(not known)", CommandKind.KERNEL)
