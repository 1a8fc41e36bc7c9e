"""The `results.json` of AMD's rocprof, before version 3."""

import re

import numpy as np

from lanescope.importers import chrome
from lanescope.importers.api_names import Work, copy_kind
from lanescope.importers.draft import Draft, find_ids
from lanescope.importers.events import Events, Label
from lanescope.importers.numbers import MAX_NS
from lanescope.trace.api_trace import CallKind, CommandKind, Device, Queue
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import distinct_rows, find, follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

ARGUMENTS = (
    *chrome.ARGUMENTS,
    *("BeginNs", "EndNs", "pid", "dev-id", "gpu-id", "queue-id", "stream-id", "stream"),
    *("grd", "wgr", "lds"),
)

_HOST = re.compile(r"CPU \w+ API")
_DEVICE = re.compile(r"\b(COPY|GPU ?(Barriers)?\d+)\b")
_NUMBER = r"\((\d{1,18})"
_MICROSECOND_NS = 1000


def _call_arguments(text: str) -> dict[str, object]:
    """Reads such as `( numBlocks({z(1)y(1)x(2}) sharedMemBytes(0) stream(1))`."""

    def number(name: str) -> list[int] | None:
        found = re.search(rf"\b{name}{_NUMBER}\)", text)
        return [int(found[1])] if found else None

    def triple(name: str) -> list[int] | None:
        found = re.search(rf"\b{name}\(\{{z{_NUMBER}\)\s*y{_NUMBER}\)\s*x{_NUMBER}", text)
        return [int(each) for each in reversed(found.groups())] if found else None

    return {
        "grid": triple("numBlocks"),
        "block": triple("dimBlocks"),
        "shared memory": number("sharedMemBytes"),
        "bytes": number("sizeBytes"),
        "stream": number("stream"),
    }


PACKED_ARGUMENTS = {"args": _call_arguments}


def recognises(events: Events) -> bool:
    names = events.process_names.values()
    return len(events.values("BeginNs")) > 0 or any(map(_HOST.search, names))


def read(events: Events) -> Trace:
    draft = Draft(events, "rocprof")
    coarse_ns = events.slices.start_ns
    offset_ns = _use_exact_times(events)
    on_device = events.on_track(lambda t: _DEVICE.search(events.process_names.get(t.process, "")))
    draft.set_calls(~on_device)
    draft.set_commands(np.flatnonzero(on_device & ~_repeated(events, on_device)), _work)
    _link(draft, coarse_ns, offset_ns)
    _set_queues(draft)
    if len(events.values("grd")) and not len(events.values("dev-id")):
        _set_flat_shapes(draft)
    else:  # A command's sizes are among its call's arguments.
        chrome.set_sizes(draft, follow(draft.trace.commands.call, draft.call_rows))
    chrome.flag_blocking_copies(draft)
    return draft.finished()


def _use_exact_times(events: Events) -> int:
    """`ts` and `dur` are whole microseconds, perhaps from another origin. Gives that origin."""
    slices, rows = events.slices, np.arange(len(events.slices))
    begin_ns, end_ns = events.argument("BeginNs", rows), events.argument("EndNs", rows)
    exact = (np.minimum(begin_ns, end_ns) >= 0) & (np.maximum(begin_ns, end_ns) < MAX_NS)
    offset_ns = int((begin_ns - slices.start_ns)[exact].min()) if exact.any() else 0
    events.slices = slices.replace(
        start_ns=np.where(exact, begin_ns, slices.start_ns + offset_ns),
        end_ns=np.where(exact, end_ns, slices.end_ns + offset_ns),
    )
    return offset_ns


def _repeated(events: Events, on_device: Bools) -> Bools:
    """With both traced, HSA's commands are HIP's again. Only HIP's have a `dev-id`."""
    from_hip = events.argument("dev-id", np.arange(len(events.slices))) != NONE
    repeated: Bools = on_device & ~from_hip & from_hip.any()
    events.not_drawn["repeated"] += int(repeated.sum())
    return repeated


def _work(label: Label) -> Work:
    name = label.name
    if name in ("<barrier packet>", "Marker"):
        return Work(name, CommandKind.MARKER)
    if re.fullmatch(r"Fill(Buffer|Image)", name):
        return Work(name, CommandKind.FILL)
    if re.fullmatch(r"(Copy|hcMemcpy)[A-Z]\w+To\w+|async-copy\d*", name):
        return Work(name, copy_kind(name))
    return Work(name)


def _link(draft: Draft, coarse_ns: Ints, offset_ns: int) -> None:
    """A flow leaves from within a call, and reaches a command at its `ts`."""
    events, rows = draft.events, draft.command_rows
    sources, ends = (events.flows.take(events.flows.is_source == side) for side in (True, False))
    end = find(ends.time_ns, coarse_ns[rows], (ends.track, events.slices.track[rows]))
    within_ns = sources.time_ns + offset_ns + _MICROSECOND_NS - 1
    call = draft.calls_around(sources.track.astype(np.int64), within_ns)
    draft.link(follow(find_ids(sources.id, follow(end, ends.id)), call))


def _set_queues(draft: Draft) -> None:
    """A stream's copies and kernels are under different processes of the file."""
    events, rows, calls = draft.events, draft.command_rows, draft.trace.calls
    process, stream = events.argument("pid", rows, 0), events.argument("stream-id", rows)
    device = np.maximum(events.argument("dev-id", rows), events.argument("gpu-id", rows, 0))
    queue = np.where(stream == NONE, events.argument("queue-id", rows), NONE)
    # Without streams, copies are on no queue of the kernels'.
    side = np.where(stream == NONE, events.process_of(rows), NONE)

    def make(row: int) -> Queue:
        at = int(rows.searchsorted(row))
        name = "Copies" if queue[at] == NONE else f"Queue {queue[at]}"
        return Queue(
            name if stream[at] == NONE else f"Stream {stream[at]}",
            draft.device(device[at], Device(f"GPU {device[at]}", "HIP", "AMD")),
            int(process[at]),
            in_order=None if stream[at] == NONE else True,
        )

    draft.set_queues(distinct_rows(process, device, stream, queue, side)[1], make)
    scopes = process, events.argument("pid", draft.call_rows, 0)
    waited = find_ids(stream, events.argument("stream", draft.call_rows), scopes)
    waited[calls.kind != CallKind.FINISH] = NONE
    draft.trace.calls = draft.trace.calls.replace(queue=follow(waited, draft.trace.commands.queue))


def _set_flat_shapes(draft: Draft) -> None:
    """HSA's records hold only the products of the three sizes."""
    keys = {"global_x": "grd", "local_x": "wgr", "local_bytes": "lds"}
    columns = {
        name: chrome.size(draft.events, key, draft.command_rows) for name, key in keys.items()
    }
    ones = np.ones(len(draft.command_rows), np.int64)
    columns |= dict.fromkeys(("dimensions", "global_y", "global_z", "local_y", "local_z"), ones)
    draft.set_shapes(columns, columns["global_x"] > 0)
