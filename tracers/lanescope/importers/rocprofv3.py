"""The JSON of AMD's rocprofv3, which is not Chrome's: tables of records, for each process.

Only the fields declared here are read. The file's `metadata` also holds the machine's name and
the command line, which stay out of the trace.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from lanescope.importers import chrome
from lanescope.importers.api_names import LARGEST_GROUP
from lanescope.importers.draft import RANGE, Draft
from lanescope.importers.events import Events
from lanescope.importers.scan import AnyEvent, Event
from lanescope.trace.api_trace import Device, Queue
from lanescope.trace.errors import InputError
from lanescope.trace.joins import distinct_rows
from lanescope.trace.model import Trace

ARGUMENTS = (*chrome.ARGUMENTS, "agent")

OPENING = re.compile(r'[\s\ufeff]*\{\s*"rocprofiler-sdk-tool"')
_CPU = 1  # an agent's type
_BATCH = 10_000

Size = Annotated[int, Meta(ge=0, le=LARGEST_GROUP)]
Item = TypeVar("Item")


class _Handle(Struct, frozen=True):
    handle: int = 0


class _Triple(Struct):
    x: Annotated[int, Meta(ge=0)] = 0
    y: Annotated[int, Meta(ge=0)] = 0
    z: Annotated[int, Meta(ge=0)] = 0


class _Correlation(Struct, frozen=True):
    internal: int = 0


class _Record(Struct, kw_only=True, gc=False):
    start_timestamp: int
    end_timestamp: int
    kind: int = 0
    operation: int = 0
    thread_id: int = 0
    correlation_id: _Correlation = _Correlation()
    stream_id: _Handle | None = None  # from ROCm 7 on


class _Launch(Struct):
    agent_id: _Handle = _Handle()
    queue_id: _Handle = _Handle()
    kernel_id: int = 0
    group_segment_size: Size = 0
    workgroup_size: _Triple = field(default_factory=_Triple)
    grid_size: _Triple = field(default_factory=_Triple)  # in work-items


class _Dispatch(_Record, kw_only=True):
    dispatch_info: _Launch


class _Copy(_Record, kw_only=True):
    src_agent_id: _Handle = _Handle()
    dst_agent_id: _Handle = _Handle()
    bytes: int = 0


class _Records(Struct):
    kernel_dispatch: list[_Dispatch] = []
    memory_copy: list[_Copy] = []
    hip_api: list[_Record] = []
    hsa_api: list[_Record] = []
    marker_api: list[_Record] = []


class _Agent(Struct):
    id: _Handle
    type: int = 0
    name: str = ""
    product_name: str = ""
    cu_count: Size = 0
    wave_front_size: Size = 0
    workgroup_max_size: Size = 0
    lds_size_in_kb: Size = 0


class _Symbol(Struct):
    kernel_id: int
    kernel_name: str = ""
    formatted_kernel_name: str = ""


class _Kind(Struct):
    operations: list[str] = []


class _Marker(Struct):
    key: int
    value: str


class _Strings(Struct):
    buffer_records: list[_Kind] = []
    marker_api: list[_Marker] = []


class _Metadata(Struct):
    pid: Size = 0


class _Process(Struct):
    metadata: _Metadata = field(default_factory=_Metadata)
    agents: list[_Agent] = []
    kernel_symbols: list[_Symbol] = []
    strings: _Strings = field(default_factory=_Strings)
    buffer_records: _Records = field(default_factory=_Records)


class _File(Struct):
    processes: list[_Process] = field(name="rocprofiler-sdk-tool")


class Reader:
    """Gives the file's records as Chrome's events, as a `Scanner` does."""

    def __init__(self, blocks: Iterator[str]) -> None:
        try:
            self._file = msgspec.json.decode("".join(blocks).lstrip("\ufeff"), type=_File)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"it is rocprofv3's JSON, but damaged: {error}") from error

    def header(self, key: str) -> Any:
        agents = [agent for process in self._file.processes for agent in process.agents]
        return agents if key == "rocprofv3 agents" else None

    def batches(self) -> Iterator[list[AnyEvent]]:
        first_agent = 0
        for process in self._file.processes:
            events, records = _EventsOf(process, first_agent), process.buffer_records
            for calls in (records.hip_api, records.hsa_api):
                yield from (list(map(events.call, each)) for each in _parts(calls))
            yield from (list(map(events.marker, each)) for each in _parts(records.marker_api))
            yield from (list(map(events.kernel, each)) for each in _parts(records.kernel_dispatch))
            yield from (list(map(events.copy, each)) for each in _parts(records.memory_copy))
            first_agent += len(process.agents)


def _parts(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


class _EventsOf:
    """A command's thread is the name of its queue."""

    def __init__(self, process: _Process, first_agent: int) -> None:
        self._pid = process.metadata.pid
        self._agents = {each.id: row for row, each in enumerate(process.agents, first_agent)}
        self._cpus = {each.id for each in process.agents if each.type == _CPU}
        self._markers = {each.key: each.value for each in process.strings.marker_api}
        self._kernels = {
            each.kernel_id: each.formatted_kernel_name or each.kernel_name.removesuffix(".kd")
            for each in process.kernel_symbols
        }
        self._operations = {
            (kind, operation): name
            for kind, each in enumerate(process.strings.buffer_records)
            for operation, name in enumerate(each.operations)
        }

    def call(self, record: _Record) -> AnyEvent:
        name = self._operations.get((record.kind, record.operation), "call")
        return self._event(record, "api", name, record.thread_id, {})

    def marker(self, record: _Record) -> AnyEvent:
        name = self._markers.get(record.correlation_id.internal, "marker")
        return self._event(record, RANGE, name, record.thread_id, {})

    def kernel(self, record: _Dispatch) -> AnyEvent:
        launch, astuple = record.dispatch_info, msgspec.structs.astuple
        block = [max(size, 1) for size in astuple(launch.workgroup_size)]
        arguments = {
            "agent": self._agents.get(launch.agent_id),
            "block": block,
            "grid": [
                -(-n // size) for n, size in zip(astuple(launch.grid_size), block, strict=True)
            ],
            "shared memory": launch.group_segment_size,
        }
        name = self._kernels.get(launch.kernel_id, f"kernel {launch.kernel_id}")
        queue = _stream(record) or f"Queue {launch.queue_id.handle}"
        return self._event(record, "kernel", name, queue, arguments)

    def copy(self, record: _Copy) -> AnyEvent:
        source, target = record.src_agent_id, record.dst_agent_id
        way = "to".join("H" if each in self._cpus else "D" for each in (source, target))
        device = self._agents.get(target if source in self._cpus else source)
        queue, arguments = (
            _stream(record) or f"Copies {way}",
            {"agent": device, "bytes": record.bytes},
        )
        return self._event(record, "gpu_memcpy", f"Memcpy {way}", queue, arguments)

    def _event(
        self, record: _Record, category: str, name: str, thread: object, arguments: dict[str, Any]
    ) -> AnyEvent:
        start_us, start_ns = divmod(record.start_timestamp, 1000)
        arguments |= {"correlation": record.correlation_id.internal}
        length_us = (record.end_timestamp - record.start_timestamp) / 1000
        time = f"{start_us}.{start_ns:03}"
        return Event("X", category, name, self._pid, thread, time, length_us, args=arguments)


def _stream(record: _Record) -> str:
    return f"Stream {record.stream_id.handle}" if record.stream_id else ""


def recognises(events: Events) -> bool:
    return events.header("rocprofv3 agents") is not None


def read(events: Events) -> Trace:
    draft, agents = Draft(events, "rocprofv3"), events.header("rocprofv3 agents")
    is_command = events.labelled(chrome.kind_of)
    draft.set_calls(~is_command)
    chrome.set_commands(draft, is_command)
    rows = draft.command_rows

    def make(row: int) -> Queue:
        number, track = int(events.argument("agent", np.array([row]))[0]), draft.track_of(row)
        agent = agents[number] if number >= 0 else _Agent(_Handle())
        device = Device(
            agent.product_name or agent.name or "GPU",
            "HIP",
            "AMD",
            units=agent.cu_count,
            subgroup_width=agent.wave_front_size,
            max_group_size=agent.workgroup_max_size,
            local_bytes=agent.lds_size_in_kb << 10,
        )
        in_order = track.thread.startswith("Stream") or None
        return Queue(track.thread, draft.device(agent.id, device), int(track.process), in_order)

    draft.set_queues(
        distinct_rows(events.slices.track[rows], events.argument("agent", rows))[1], make
    )
    scopes = events.process_of(draft.call_rows), events.process_of(rows)
    chrome.link(draft, lambda label: label.category == "api", scopes=scopes)
    chrome.flag_blocking_copies(draft)
    return draft.finished()
