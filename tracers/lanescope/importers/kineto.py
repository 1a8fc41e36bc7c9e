"""PyTorch's profiler, Kineto, on CUDA, ROCm and XPU."""

import re
from typing import Any

import numpy as np

from lanescope.importers import chrome
from lanescope.importers.draft import Draft, find_ids
from lanescope.importers.events import Events, Label
from lanescope.importers.numbers import whole_number
from lanescope.importers.python_stacks import CALL_STACK, add_stacks
from lanescope.trace.api_trace import NO_TIME, CallKind, Device, Queue, Syncs, Waits
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import distinct_rows, follow, latest
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

_RECORD = "wait_on_cuda_event_record_corr_id"
ARGUMENTS = (
    *chrome.ARGUMENTS,
    *("stream", "sycl queue", "appended", "submitted", "wait_on_stream", _RECORD, CALL_STACK),
)

_RUNTIME = re.compile(r"(\w+_)?(runtime|driver)", re.IGNORECASE)
_BOOKKEEPING = ("Trace", "cuda_sync")
_LONGEST_WAIT_NS = 3600 * 10**9


def recognises(events: Events) -> bool:
    return events.header("schemaVersion") is not None or any(
        re.fullmatch(r"(cuda|xpu)_(runtime|driver)|gpu_user_annotation", label.category)
        for label in events.labels
    )


def read(events: Events) -> Trace:
    draft = Draft(events, "PyTorch's profiler (Kineto)")
    draft.trace.epoch_ns = whole_number(events.header("baseTimeNanoseconds"), limit=1 << 62)
    is_command = events.labelled(chrome.kind_of)
    bookkeeping = events.labelled(lambda label: label.category in _BOOKKEEPING)
    bookkeeping |= _move_waits_to_their_threads(events)
    events.not_drawn["bookkeeping"] += int(bookkeeping.sum())
    draft.set_calls(~is_command & ~bookkeeping)
    chrome.set_commands(draft, is_command)
    chrome.link(draft, _is_runtime)
    streams = _set_queues(draft)
    _set_earlier_times(draft)
    chrome.flag_blocking_copies(draft)
    _add_synchronisation(draft, streams)
    add_stacks(draft)
    return draft.finished()


def _move_waits_to_their_threads(events: Events) -> Bools:
    """XPU's waits are host calls under the process -1. Gives those that a call repeats."""
    is_wait = events.labelled(lambda label: label.category == "xpu_sync")
    if not is_wait.any():
        return is_wait
    slices, calls = events.slices, np.flatnonzero(events.labelled(_is_runtime))
    on_host = {events.tracks[each].thread: each for each in np.unique(slices.track[calls]).tolist()}
    own = np.array([on_host.get(track.thread, row) for row, track in enumerate(events.tracks)])
    events.slices = slices.replace(track=np.where(is_wait, own[slices.track], slices.track))
    waits = np.flatnonzero(is_wait)
    same = find_ids(events.argument("correlation", calls), events.argument("correlation", waits))
    names = events.by_label(lambda label: hash(label.name), np.arange(len(slices)))
    is_wait[waits] = (same != NONE) & (follow(same, names[calls]) == names[waits])
    return is_wait


def _is_runtime(label: Label) -> bool:
    return bool(_RUNTIME.fullmatch(label.category))


def _api(events: Events) -> str:
    runtime = [label for label in events.labels if _is_runtime(label)]
    if any(label.category.startswith("xpu") for label in runtime) or events.values("sycl queue"):
        return "SYCL"
    if any(label.name.startswith("hip") for label in runtime):
        return "HIP"
    return "CUDA" if events.values("stream") or events.values("grid") else ""


def _set_queues(draft: Draft) -> Ints:
    """Returns each command's stream number."""
    events, rows, api = draft.events, draft.command_rows, _api(draft.events)
    by_track = (whole_number(track.thread.removeprefix("stream "), NONE) for track in events.tracks)
    stream = events.by_track(by_track, rows)
    for key in ("stream", "sycl queue"):
        stream = np.where((stated := events.argument(key, rows)) != NONE, stated, stream)
    noun = "Queue" if api == "SYCL" else "Stream"

    def make(row: int) -> Queue:
        track, number = draft.track_of(row), stream[rows.searchsorted(row)]
        return Queue(
            track.thread if number == NONE else f"{noun} {number}",
            draft.device(track.process, _device(events, track.process, api)),
            in_order=True if api in ("CUDA", "HIP") else None,
        )

    unnumbered = np.where(stream == NONE, events.slices.track[rows], NONE)
    draft.set_queues(distinct_rows(events.process_of(rows), stream, unnumbered)[1], make)
    return stream


def _device(events: Events, number: str, api: str) -> Device:
    listed = events.header("deviceProperties") or events.header("computeProperties")
    entries = [e for e in listed if isinstance(e, dict)] if isinstance(listed, list) else []
    # ROCm numbers its devices after the CPUs, so the number may name no entry.
    own = [entry for entry in entries if str(entry.get("id")) == number]
    alike = entries if len({str(entry.get("name")) for entry in entries}) == 1 else []
    entry: dict[str, Any] = next(iter(own + alike), {})

    def figure(*keys: str) -> int:
        return max(0, *(whole_number(entry.get(key), limit=1 << 31) for key in keys))

    return Device(
        str(entry.get("name") or f"GPU {number}"),
        api,
        units=figure("numSms", "multiProcessorCount", "maxComputeUnits"),
        subgroup_width=figure("warpSize"),
        max_group_size=figure("maxThreadsPerBlock", "maxWorkGroupSize"),
        local_bytes=figure("sharedMemPerBlock", "localMemSize"),
    )


def _set_earlier_times(draft: Draft) -> None:
    """XPU's times are counted from the file's base in some versions, and from 1970 in others."""
    start = draft.trace.commands.start_ns
    for key, column in (("appended", "queued_ns"), ("submitted", "submitted_ns")):
        if len(draft.events.values(key)):
            stated = draft.events.argument(key, draft.command_rows, 0)
            times = np.full(len(start), NO_TIME)
            for time in (stated, stated - draft.trace.epoch_ns):
                fits = (stated > 0) & (time <= start) & (time > start - _LONGEST_WAIT_NS)
                times[fits] = time[fits]
            draft.change_commands(**{column: times})


def _add_synchronisation(draft: Draft, stream: Ints) -> None:
    """Reads `cuda_sync` slices. Correlation ids rise with each call, so they order a stream."""
    events, trace = draft.events, draft.trace
    rows = np.flatnonzero(events.labelled(lambda label: label.category == "cuda_sync"))
    if not len(rows) or not len(trace.commands):
        return
    queue, order = trace.commands.queue, events.argument("correlation", draft.command_rows)
    own = events.argument("correlation", rows)
    scopes = events.process_of(draft.command_rows), events.process_of(rows)

    def queue_under(key: str) -> Ints:
        return follow(find_ids(stream, events.argument(key, rows), scopes), queue)

    # The last command before the event was recorded, and the first after the wait for it.
    recorded = latest(queue, order, queue_under("wait_on_stream"), events.argument(_RECORD, rows))
    waiter = latest(queue[::-1], -order[::-1], queue_under("stream"), -own)
    waiter = np.where(waiter == NONE, NONE, len(queue) - 1 - waiter)
    edge = events.named_ending("Wait Event")[rows] & (recorded != NONE) & (waiter != NONE)
    first, _ = distinct_rows(waiter[edge], recorded[edge])
    trace.waits = Waits(command=waiter[edge][first], on=recorded[edge][first])

    call = find_ids(events.argument("correlation", draft.call_rows), own)
    kind = follow(call, trace.calls.kind)
    waited = (kind == CallKind.WAIT) & (recorded != NONE)
    trace.syncs = Syncs(call=call[waited], command=recorded[waited])
    finished = events.named_ending("Stream Sync")[rows] & (kind == CallKind.FINISH)
    call_queue = np.full(len(trace.calls), NONE)
    call_queue[call[finished]] = queue_under("stream")[finished]
    trace.calls = trace.calls.replace(queue=call_queue)
