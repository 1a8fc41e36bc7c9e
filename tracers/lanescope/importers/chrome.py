"""Plain Chrome trace JSON. A slice's category may mark it as a command; the rest are drawn."""

import re
from collections.abc import Callable

import numpy as np

from lanescope.importers.api_names import LARGEST_GROUP, Work, copy_kind
from lanescope.importers.draft import Draft, find_ids
from lanescope.importers.events import Events, Label, Track
from lanescope.importers.numbers import whole_number
from lanescope.trace.api_trace import NO_TIME, CommandFlag, CommandKind, Device, Queue
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import find, follow, latest
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

ARGUMENTS = ("correlation", "bytes", "grid", "block", "registers per thread", "shared memory")

_BLOCKING_COPY = re.compile(r"(cu|cuda|hip)Memcpy(?!.*Async)")
_KINDS = {
    "kernel": CommandKind.KERNEL,
    "gpu_memcpy": CommandKind.COPY,
    "memcpy": CommandKind.COPY,
    "gpu_memset": CommandKind.FILL,
    "memset": CommandKind.FILL,
}


def recognises(events: Events) -> bool:
    return True


def read(events: Events) -> Trace:
    draft = Draft(events, "Chrome trace JSON")
    is_command = events.labelled(kind_of)
    draft.set_calls(~is_command)
    set_commands(draft, is_command)

    def make(track: Track) -> Queue:
        title = events.process_names.get(track.process) or f"Device {track.process}".strip()
        name = events.thread_name(track) or f"Queue {track.thread}".strip()
        return Queue(name, draft.device(track.process, Device(title)), whole_number(track.process))

    draft.set_queues_by_track(events.tracks, make)
    link(draft, lambda label: True)
    return draft.finished()


def kind_of(label: Label) -> list[CommandKind]:
    """The kinds of command that its categories name."""
    words = label.category.lower().split(",")
    return [_KINDS[word.strip()] for word in words if word.strip() in _KINDS]


def set_commands(draft: Draft, chosen: Bools) -> None:
    draft.set_commands(np.flatnonzero(chosen), _work)
    set_sizes(draft, draft.command_rows)


def size(events: Events, key: str, rows: Ints, default: int = 0, item: int = 0) -> Ints:
    return np.clip(events.argument(key, rows, default, item), 0, LARGEST_GROUP)


def set_sizes(draft: Draft, rows: Ints) -> None:
    """From a slice for each command, under the keys that Kineto made usual."""
    events = draft.events
    if len(events.values("bytes")):
        draft.change_commands(size_bytes=np.maximum(events.argument("bytes", rows), 0))
    if not len(events.values("grid")):
        return
    keys = {"registers": "registers per thread", "local_bytes": "shared memory"}
    columns = {name: size(events, key, rows) for name, key in keys.items()}
    for item, axis in enumerate("xyz"):
        columns[f"local_{axis}"] = size(events, "block", rows, min(item, 1), item)
        groups = size(events, "grid", rows, min(item, 1), item)
        columns[f"global_{axis}"] = groups * columns[f"local_{axis}"]
    columns["dimensions"] = np.where(columns["global_z"] > 1, 3, 1 + (columns["global_y"] > 1))
    draft.set_shapes(columns, columns["global_x"] > 0)


def flag_blocking_copies(draft: Draft) -> None:
    commands, calls = draft.trace.commands, draft.trace.calls
    copies = draft.events.labelled(lambda label: _BLOCKING_COPY.match(label.name))[draft.call_rows]
    outlasted = follow(commands.call, calls.end_ns, NO_TIME) >= commands.end_ns
    draft.flag(outlasted & follow(commands.call, copies, False).astype(bool), CommandFlag.BLOCKING)


def link(
    draft: Draft,
    may_launch: Callable[[Label], bool],
    key: str = "correlation",
    scopes: tuple[Ints, Ints] | None = None,
) -> None:
    """Finds each command's call: by an id that they share, or else along a flow."""
    events = draft.events
    if len(events.values(key)):
        offered = events.argument(key, draft.call_rows)
        offered = np.where(events.labelled(may_launch)[draft.call_rows], offered, NONE)
        wanted = events.argument(key, draft.command_rows)
        draft.link(find_ids(offered, wanted, scopes))
    if len(events.flows) and (draft.trace.commands.call == NONE).any():
        _link_along_flows(draft)


def _link_along_flows(draft: Draft) -> None:
    """A flow leaves the call around its source, and reaches the command around its end."""
    events, commands = draft.events, draft.trace.commands
    sources, ends = (events.flows.take(events.flows.is_source == side) for side in (True, False))
    track = events.slices.track[draft.command_rows]
    command = latest(track, commands.start_ns, ends.track, ends.time_ns)
    source = find(sources.id, ends.id, (sources.family, ends.family))
    sender = follow(source, draft.calls_around(sources.track.astype(np.int64), sources.time_ns))
    arrives = (follow(command, commands.end_ns) >= ends.time_ns) & (command != NONE)
    call = np.full(len(commands), NONE)
    call[command[arrives]] = sender[arrives]
    draft.link(call)


def _work(label: Label) -> Work:
    kind = kind_of(label)[0]
    return Work(label.name, copy_kind(label.name) if kind == CommandKind.COPY else kind)
