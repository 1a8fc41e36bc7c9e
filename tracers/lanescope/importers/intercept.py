"""Intel's Intercept Layer for OpenCL Applications: clintercept_trace.json."""

import re

import numpy as np

from lanescope.evidence import problems
from lanescope.importers.api_names import LARGEST_GROUP, Work, command_kind, transfer, triple
from lanescope.importers.draft import Draft, find_ids
from lanescope.importers.events import Events, Label, Track
from lanescope.importers.numbers import whole_number
from lanescope.trace.api_trace import CommandFlag, CommandKind, Device, Queue
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

ARGUMENTS = ("id",)

_QUEUE = re.compile(
    r"(?P<order>IOQ|OOQ) \w+(?P<indices>(?:\.\d+)*) ?(?P<device>.*?)"
    r"(?: \((?P<type>CL_DEVICE_TYPE[^)]*)\))?"
    r"(?: \(?F:(?P<family>\d{1,9})(?: I:(?P<index>\d{1,9}))?\)?)?"
)
_STAGE = re.compile(r" \((Queued|Submitted|Execution)\)$")
_DECORATION = re.compile(r" (?:SIMD\d+|SLM=|TPM=|SPILL=|GWO\[|GWS\[|S?LWS\[)")
_TAGGED = re.compile(r"(cl\w+)\( (.*) \)")

QueueKey = tuple[str, int]
"""A process, and the layer's number for a queue in it, or NONE."""


def recognises(events: Events) -> bool:
    return "clintercept_start_time" in events.notes or any(
        _QUEUE.fullmatch(events.thread_name(track)) for track in events.thread_names
    )


def read(events: Events) -> Trace:
    draft = Draft(events, "Intel's intercept layer")
    on_device = events.on_track(lambda track: not track.thread.isdecimal())
    queued, submitted, executed = (
        on_device & events.named_ending(f" ({stage})")
        for stage in ("Queued", "Submitted", "Execution")
    )
    draft.set_calls(~on_device, _call_name)
    draft.set_commands(np.flatnonzero(on_device & ~queued & ~submitted), _work)
    draft.set_stages(queued, submitted)
    _set_queues(draft, staged=bool(executed.any()))

    calls, commands = draft.call_rows, draft.command_rows
    call_ids, ids = events.argument("id", calls), events.argument("id", commands)
    call = find_ids(call_ids, ids, (events.process_of(calls), events.process_of(commands)))
    draft.link(call)
    blocking = events.labelled(_is_blocking)[calls]
    draft.flag(follow(call, blocking, False).astype(bool), CommandFlag.BLOCKING)

    unanswered = call_ids != NONE
    unanswered[call[call != NONE]] = False
    draft.add_unknown_outcomes(np.flatnonzero(unanswered), _enqueued_work)
    return draft.finished()


def _call_name(label: str) -> str:
    tagged = _TAGGED.fullmatch(label)
    return tagged[1] if tagged else label


def _is_blocking(label: Label) -> bool:
    tagged = _TAGGED.fullmatch(label.name)
    return bool(tagged and "Kernel" not in tagged[1] and re.search(r"\bblocking\b", tagged[2]))


def _enqueued_work(label: Label) -> Work:
    tagged = _TAGGED.fullmatch(label.name)
    kind = command_kind(name := _call_name(label.name))
    return Work(tagged[2] if tagged and kind == CommandKind.KERNEL else name, kind)


def _work(label: Label) -> Work:
    text = _STAGE.sub("", label.name)
    if work := transfer(text):
        return work
    if not (first := _DECORATION.search(text)):
        return Work(text)

    def part(pattern: str) -> str:
        found = re.search(pattern, text[first.start() :])
        return found[1] if found else ""

    size = part(r" GWS\[([^\]]*)\]")
    return Work(
        text[: first.start()],
        dimensions=min(size.count("x") + 1, 3),
        global_size=triple(size),
        local_size=triple(part(r" S?LWS\[([^\]]*)\]"), most=LARGEST_GROUP),
        offset=triple(part(r" GWO\[([^\]]*)\]"), rest=0),
        local_bytes=whole_number(part(r" SLM=(\d+)")),
        private_bytes=whole_number(part(r" TPM=(\d+)")),
    )


def _queue_key(track: Track, staged: bool) -> QueueKey:
    """A track is QUEUE.1, -QUEUE in old versions, COUNT.QUEUE if staged, or a kernel's name."""
    before, dot, after = track.thread.partition(".")
    number = after if staged and dot else before.removeprefix("-")
    return track.process, whole_number(number, NONE)


def _set_queues(draft: Draft, staged: bool) -> None:
    events = draft.events
    labels = {
        _queue_key(track, staged=False): found
        for track in events.thread_names
        if (found := _QUEUE.fullmatch(events.thread_name(track)))
    }
    keys = [_queue_key(track, staged) for track in events.tracks]
    if len(labels) == 1:
        keys = [next(iter(labels)) if key[1] == NONE else key for key in keys]
    first_label = next(iter(labels.values()), None)

    def make(key: QueueKey) -> Queue:
        process, number = key
        label = labels.get(key)
        queue = Queue(
            "Unknown queue" if number == NONE else f"Queue {number}",
            _device(draft, label or first_label),  # with no label, it is taken to be the first
            whole_number(process),
            in_order=label["order"] == "IOQ" if label else None,
        )
        if label and label["family"]:
            queue.engine_ordinal = int(label["family"])
            queue.engine_index = int(label["index"] or 0)
        return queue

    draft.set_queues_by_track(keys, make, sort=True)
    lost = events.by_track((number == NONE for _, number in keys), draft.command_rows)
    events.damage[problems.QueueUnknown] += int(lost.sum())
    if staged and not any(t.thread.endswith("0") for t in events.tracks if "." in t.thread):
        events.damage[problems.QueuesAmbiguous] += sum(n % 10 == 0 for _, n in labels if n > 0)


def _device(draft: Draft, label: re.Match[str] | None) -> int:
    if label is None:
        return draft.device(None, Device("Device", "OpenCL"))
    device = Device(label["device"] or "Device", "OpenCL", is_cpu="CPU" in (label["type"] or ""))
    return draft.device((label["indices"], label["device"]), device)
