"""Intel's unitrace. Devices are processes, and a Level Zero track is a thread on an engine."""

import re

import numpy as np

from lanescope.importers.api_names import Work, pti_work
from lanescope.importers.draft import Draft, merge_tiles
from lanescope.importers.events import Events, Label, Track
from lanescope.importers.numbers import whole_number
from lanescope.trace.api_trace import CallKind, Device, EngineGroup, Queue, Syncs
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import find, follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

ARGUMENTS = ("id",)

_PROCESS = re.compile(
    r"(?:RANK \d+ )?(?:HOST|DEVICE)<(?P<host>[^>]*)>\s*(?:\[(?P<product>.*)\])?\s*(?P<address>.*)"
)
_ENGINE = re.compile(r"Engine<(\d{1,9}),\s*(\d{1,9})>")
_OPENCL = re.compile(r"\bCL\b")
_MAKES_A_QUEUE = ("zeCommandQueueCreate", "zeCommandListCreateImmediate")
_TILE = re.compile(r"Tile #\d+: ")
_FLOW = re.compile(r"(?:CL_)?Flow_(H2D|D2H)_?(-?\d*)")


def recognises(events: Events) -> bool:
    if any(map(_PROCESS.fullmatch, events.process_names.values())):
        return True
    # The oldest version wrote its metadata last, so a killed run has none.
    on_device = any(label.category == "gpu_op" for label in events.labels)
    return on_device and (len(events.values("id")) > 0 or any(map(_FLOW.match, events.families)))


def read(events: Events) -> Trace:
    draft = Draft(events, "unitrace")
    on_device = events.labelled(lambda label: label.category == "gpu_op")
    draft.set_calls(~on_device, lambda name: name.strip('"'))
    ids = events.argument("id", np.arange(len(events.slices)))
    tiled = on_device & events.labelled(lambda label: _TILE.match(label.name))
    on_device[merge_tiles(draft, tiled, ids)] = False
    rows = np.flatnonzero(on_device)
    opencl = events.on_track(lambda track: _OPENCL.search(events.thread_name(track)))
    draft.set_commands_of_two_apis(rows, ~opencl[rows], _work)
    _set_queues(draft)
    _link(draft, ids[rows])
    return draft.finished()


def _work(label: Label, level_zero: bool) -> Work:
    return pti_work(_TILE.sub("", label.name).strip('"'), counts_groups=level_zero)


def _set_queues(draft: Draft) -> None:
    """Overlapping slices spill onto more tracks with the same label, which are one queue."""
    events = draft.events

    def make(key: tuple[str, str]) -> Queue:
        process, name = key
        api = "OpenCL" if _OPENCL.search(name) else "Level Zero"
        queue = Queue(name, _device(draft, process, api), whole_number(process))
        if engine := _ENGINE.search(name):
            queue.engine_ordinal, queue.engine_index = int(engine[1]), int(engine[2])
            _note_engine(draft.trace.devices[queue.device], queue, computes="Copy" not in name)
        return queue

    keys = [(track.process, _queue_name(events, track)) for track in events.tracks]
    draft.set_queues_by_track(keys, make)
    # With more queues than engines, some share one, and the file does not say which.
    queues = draft.trace.queues
    on_engines = [queue for queue in queues if queue.engine_index is not None]
    engines = {(each.device, each.engine_ordinal, each.engine_index) for each in on_engines}
    if events.labelled(lambda label: label.name in _MAKES_A_QUEUE).sum() > len(engines):
        for queue in on_engines:
            queue.is_engine = True


def _device(draft: Draft, process: str, api: str) -> int:
    """Ranks that share a device each have a process for it, with the same host and address."""
    found = _PROCESS.fullmatch(draft.events.process_names.get(process, ""))
    if not found:
        return draft.device(process, Device("Device", api))
    name = found["product"] or f"Device {found['address']}".strip()
    return draft.device((found["host"], found["address"]), Device(name, api))


def _queue_name(events: Events, track: Track) -> str:
    name = events.thread_name(track) or f"Track {track.thread}"
    # Threads that share an OpenCL queue each get a track.
    return name[name.index("CL Queue<") :] if "CL Queue<" in name else name


def _note_engine(device: Device, queue: Queue, computes: bool) -> None:
    """A group's size is not in the file, so it stays 0: not known."""
    if all(group.ordinal != queue.engine_ordinal for group in device.engines):
        device.engines.append(EngineGroup(queue.engine_ordinal or 0, 0, computes))


def _link(draft: Draft, ids: Ints) -> None:
    """H2D flows leave the call that submits, and D2H flows reach the call that saw the end."""
    events, flows = draft.events, draft.events.flows
    found = [_FLOW.match(family) for family in events.families]
    ranks: dict[str, int] = {}
    rank = np.array([ranks.setdefault(f[2] if f else "", len(ranks)) for f in found], np.int64)
    rank = rank[flows.family]
    direction = np.array([f[1] if f else "" for f in found], str)
    to_device, to_host = (direction == "H2D")[flows.family], (direction == "D2H")[flows.family]

    # Ids are counted by rank, which a device's slices do not state, but the flows beside them do.
    rank_of_track = np.zeros(len(events.tracks), np.int64)
    rank_of_track[:] = rank[to_device][0] if to_device.any() else 0
    rank_of_track[flows.track[to_device]] = rank[to_device]
    command_rank = rank_of_track[events.slices.track[draft.command_rows]]

    sent = to_device & flows.is_source
    sender = draft.calls_around(flows.track[sent].astype(np.int64), flows.time_ns[sent])
    draft.link(follow(find(flows.id[sent], ids, (rank[sent], command_rank)), sender))
    listed = events.values("id")  # in the first versions, calls listed ids themselves
    caller = find(draft.call_rows, listed.row)
    listed, caller = listed.take(caller != NONE), caller[caller != NONE]
    draft.link(follow(find(listed.value, np.where(ids > 0, ids, NONE)), caller))

    seen = to_host & ~flows.is_source
    call = draft.calls_around(flows.track[seen].astype(np.int64), flows.time_ns[seen])
    command = find(ids, flows.id[seen], (command_rank, rank[seen]))
    waited = np.isin(follow(call, draft.trace.calls.kind), (CallKind.WAIT, CallKind.FINISH))
    waited &= command != NONE
    draft.trace.syncs = Syncs(call=call[waited], command=command[waited])
