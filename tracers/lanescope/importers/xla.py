"""The profiler of XLA, which JAX and TensorFlow use."""

import re

import numpy as np

from lanescope.importers import chrome
from lanescope.importers.api_names import Work, copy_kind
from lanescope.importers.draft import Draft
from lanescope.importers.events import Events, Label, Track
from lanescope.importers.python_stacks import add_stacks
from lanescope.trace.api_trace import CommandKind, Device, Queue
from lanescope.trace.model import Trace

ARGUMENTS = (*chrome.ARGUMENTS, "correlation_id")

_DEVICE = re.compile(r"/device:(GPU:\d+)")
_STREAM = re.compile(r"Stream #\d+")
_FIGURE = re.compile(r"(\w+):(\d{1,18}(?:,\d{1,18})*)\b")


def _details(text: str) -> dict[str, object]:
    """Reads such as `regs:32 static_shared:0 grid:16,1,1 block:512,1,1`."""
    found = {key: list(map(int, value.split(","))) for key, value in _FIGURE.findall(text)}
    return {
        "grid": found.get("grid"),
        "block": found.get("block"),
        "registers per thread": found.get("regs"),
        "shared memory": [sum(found.get("static_shared", []) + found.get("dynamic_shared", []))],
        "bytes": found.get("size") or found.get("num_bytes"),
    }


PACKED_ARGUMENTS = dict.fromkeys(("kernel_details", "memcpy_details", "memset_details"), _details)


def recognises(events: Events) -> bool:
    return any(re.search("/device:|/host:", name) for name in events.process_names.values())


def read(events: Events) -> Trace:
    draft = Draft(events, "XLA's profiler")
    api = "HIP" if any(re.match("hip[A-Z]", label.name) for label in events.labels) else "CUDA"

    def stream_of(track: Track) -> tuple[str, str, str]:
        device = _DEVICE.search(events.process_names.get(track.process, ""))
        stream = _STREAM.match(events.thread_name(track))
        return track.process, device[1] if device else "", stream[0] if stream else ""

    def make(key: tuple[str, str, str]) -> Queue:
        process, device, stream = key
        return Queue(stream, draft.device(process, Device(device, api)), in_order=True)

    on_device = events.on_track(lambda track: stream_of(track)[1])
    is_command = on_device & events.on_track(lambda track: stream_of(track)[2])
    # A device's other threads name the same time again, by module, operation or source line.
    events.not_drawn["repeated"] += int((on_device & ~is_command).sum())
    draft.set_calls(~on_device)
    draft.set_commands(np.flatnonzero(is_command), _work)
    chrome.set_sizes(draft, draft.command_rows)
    draft.set_queues_by_track([stream_of(track) for track in events.tracks], make)
    chrome.link(draft, lambda label: True, "correlation_id")
    add_stacks(draft)
    return draft.finished()


def _work(label: Label) -> Work:
    if label.name.startswith("Memcpy"):
        return Work(label.name, copy_kind(label.name.removeprefix("Memcpy")))
    return Work(label.name, CommandKind.FILL if label.name == "Memset" else CommandKind.KERNEL)
