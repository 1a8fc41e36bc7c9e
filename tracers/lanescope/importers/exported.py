"""The JSON that `lanescope export` writes: a Chrome trace that also describes its own tracks."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lanescope.importers.api_names import Work
from lanescope.importers.draft import Draft, find_ids
from lanescope.importers.events import Events
from lanescope.trace.api_trace import (
    CallKind,
    CommandKind,
    Commands,
    Device,
    Problem,
    Queue,
    Syncs,
    Thread,
    Waits,
)
from lanescope.trace.arrays import Ints
from lanescope.trace.errors import InputError
from lanescope.trace.joins import find
from lanescope.trace.manifest import decode
from lanescope.trace.model import Source, Trace
from lanescope.trace.stacks import Frames
from lanescope.trace.table import NONE

DESCRIPTION = "lanescope_trace"
"""The metadata event whose `args` are a `Description`."""

UNPLACED = "lanescope_command"
"""A metadata event for a command that cannot be a slice."""

COMMAND_CATEGORIES = {
    CommandKind.KERNEL: "kernel",
    CommandKind.FILL: "gpu_memset",
    CommandKind.WRITE: "gpu_memcpy,write",
    CommandKind.READ: "gpu_memcpy,read",
    CommandKind.COPY: "gpu_memcpy,copy",
    **{kind: f"command,{kind.name.lower()}" for kind in CommandKind if kind >= CommandKind.MAP},
}
CALL_CATEGORIES = {kind: f"call,{kind.name.lower()}" for kind in CallKind}

COMMAND_COLUMNS = {
    "queue": "queue",
    "call": "call",
    "append_call": "append_call",
    "queued_ns": "queued_ns",
    "submitted_ns": "submitted_ns",
    "flags": "flags",
    "bytes": "size_bytes",
}
"""Keys of a command's `args`, and the columns that they hold."""
SHAPE_TRIPLES = {"global size": "global", "local size": "local", "offset": "offset"}
SHAPE_COLUMNS = ("dimensions", "local_bytes", "private_bytes", "registers")

ARGUMENTS = ("id", "waits", "saw", "thread", "status", "frame", *COMMAND_COLUMNS)
ARGUMENTS += (*SHAPE_TRIPLES, *SHAPE_COLUMNS)


@dataclass
class Frame:
    """A row of `Frames`, with its names."""

    caller: int = NONE
    file: str = ""
    line: int = 0
    function: str = ""
    module: str = ""
    is_own: bool = False


@dataclass
class Description:
    title: str = ""
    made_by: str = ""
    simulated: bool = False
    epoch_ns: int = 0
    timing_disturbed: bool = False
    problems: list[Problem] = field(default_factory=list)
    devices: list[Device] = field(default_factory=list)
    queues: list[Queue] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    is_rerun: bool = False  # so its launches were only laid end to end


@dataclass
class Unplaced:
    """A command with no start or end, or with stamps that Perfetto would drop."""

    id: int
    name: str
    columns: dict[str, int]
    waits: list[int]


def recognises(events: Events) -> bool:
    return DESCRIPTION in events.notes


def read(events: Events) -> Trace:
    try:
        return _read(events)
    except (ValueError, OverflowError) as error:
        raise InputError(f"its Lanescope metadata is damaged: {error}") from error


def _read(events: Events) -> Trace:
    about: Description = _decode(events.notes[DESCRIPTION][0], Description)
    if any(not 0 <= queue.device < len(about.devices) for queue in about.queues):
        raise ValueError("a queue names a device that does not exist")
    draft = Draft(events, about.made_by)
    trace = draft.trace
    if about.simulated or about.is_rerun:
        trace.source = Source.SIMULATED if about.simulated else Source.RERUN
    trace.title, trace.epoch_ns, trace.problems = about.title, about.epoch_ns, about.problems
    trace.timing_disturbed = about.timing_disturbed
    trace.devices, trace.queues = about.devices, about.queues

    kinds = {category: kind for kind, category in COMMAND_CATEGORIES.items()}
    is_command = events.labelled(lambda label: label.category in kinds)
    draft.set_calls(~is_command)
    _read_calls(draft, about.threads)
    _read_frames(draft, about.frames)
    draft.set_commands(np.flatnonzero(is_command), lambda at: Work(at.name, kinds[at.category]))
    _read_shapes(draft)
    _read_commands(draft)
    return draft.finished()


def _decode(data: Any, kind: type) -> Any:
    def no_arrays(name: str) -> Any:
        raise ValueError("it names an array")

    # The scanner may leave fractions as text, to keep every digit of a time.
    return decode(data, kind, no_arrays, kind.__name__.lower(), strict=False)


def _within(index: Ints, length: int) -> Ints:
    return np.where((index >= 0) & (index < length), index, NONE)


def _read_calls(draft: Draft, threads: list[Thread]) -> None:
    events, trace, rows = draft.events, draft.trace, draft.call_rows
    kinds = {category: kind for kind, category in CALL_CATEGORIES.items()}
    trace.calls = trace.calls.replace(
        kind=events.by_label(lambda label: kinds.get(label.category, CallKind.OTHER), rows),
        queue=_within(events.argument("queue", rows), len(trace.queues)),
        status=events.argument("status", rows, 0),
    )
    thread = _within(events.argument("thread", rows), len(threads))
    if (thread != NONE).all():
        trace.threads, trace.calls = threads, trace.calls.replace(thread=thread)


def _read_frames(draft: Draft, frames: list[Frame]) -> None:
    if not frames:
        return
    trace = draft.trace
    trace.frames = Frames(
        caller=_within(np.array([each.caller for each in frames], np.int64), len(frames)),
        line=[max(each.line, 0) for each in frames],
        is_own=[each.is_own for each in frames],
        **{
            key: [draft.names[text] if (text := getattr(each, key)) else NONE for each in frames]
            for key in ("file", "function", "module")
        },
    )
    innermost = _within(draft.events.argument("frame", draft.call_rows), len(frames))
    trace.calls = trace.calls.replace(frame=innermost)


def _read_shapes(draft: Draft) -> None:
    events, rows = draft.events, draft.command_rows
    if not any(events.values(key) for key in (*SHAPE_TRIPLES, *SHAPE_COLUMNS)):
        return
    columns = {name: events.argument(name, rows, 0) for name in SHAPE_COLUMNS}
    columns["dimensions"] = np.clip(columns["dimensions"], 0, 3)
    for key, name in SHAPE_TRIPLES.items():
        for item, axis in enumerate("xyz"):
            columns[f"{name}_{axis}"] = events.argument(key, rows, 0, item)
    draft.set_shapes(columns, np.logical_or.reduce(list(columns.values())))


def _read_commands(draft: Draft) -> None:
    """Links go by id, not by row, so that they hold in a file that has lost some events."""
    events, trace, rows = draft.events, draft.trace, draft.command_rows
    for key, column in COMMAND_COLUMNS.items():
        default = Commands.schema[column].default
        draft.change_commands(**{column: events.argument(key, rows, default)})
    unplaced: list[Unplaced] = [_decode(one, Unplaced) for one in events.notes.get(UNPLACED, [])]
    if unknown := {name for one in unplaced for name in one.columns} - Commands.schema.keys():
        raise ValueError(f"a command has no column called {min(unknown)}")
    extra = [{**one.columns, "name": draft.names[one.name], "shape": NONE} for one in unplaced]
    commands = Commands.concatenate([trace.commands, Commands.from_rows(extra)])
    if commands.kind.max(initial=0) > max(CommandKind):
        raise ValueError("a command is of no known kind")
    ids = np.concatenate([events.argument("id", rows), [one.id for one in unplaced]])
    order = np.argsort(ids, kind="stable")
    commands, ids = commands.take(order), ids[order].astype(np.int64)
    calls = events.argument("id", draft.call_rows)
    trace.commands = commands.replace(
        call=find_ids(calls, commands.call.astype(np.int64)),
        append_call=find_ids(calls, commands.append_call.astype(np.int64)),
        queue=_within(commands.queue.astype(np.int64), len(trace.queues)),
    )
    _read_waits(draft, ids, unplaced)


def _read_waits(draft: Draft, ids: Ints, unplaced: list[Unplaced]) -> None:
    """Those of commands, and of the host. `ids` has each command's."""
    events, trace = draft.events, draft.trace
    waits, saw = events.values("waits"), events.values("saw")
    edges = np.array([(one.id, on) for one in unplaced for on in one.waits], np.int64)
    more_waiters, more_awaited = edges.reshape(-1, 2).T
    waiter = find(ids, np.append(events.argument("id", waits.row.astype(np.int64)), more_waiters))
    on = find(ids, np.append(waits.value, more_awaited))
    edge = np.flatnonzero((waiter != NONE) & (on != NONE))
    edge = edge[np.argsort(waiter[edge], kind="stable")]
    trace.waits = Waits(command=waiter[edge], on=on[edge])
    call, command = find(draft.call_rows, saw.row), find(ids, saw.value)
    trace.syncs = Syncs(call=call, command=command).take((call != NONE) & (command != NONE))
