"""Makes a trace of one process's log."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.access.recorded import KernelCode
from lanescope.capture.device_compiler import DeviceCompilers
from lanescope.capture.library_caches import cache_behind
from lanescope.capture.reader import metadata
from lanescope.capture.reader.arguments import LoggedArguments
from lanescope.capture.reader.contents import Contents
from lanescope.capture.reader.edges import read_edges
from lanescope.capture.reader.host_memory import read_boxes, read_changed_sources, read_mappings
from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.images import read_images
from lanescope.capture.reader.kernels import read_kernels
from lanescope.capture.reader.log import Log, LoggedFlag, Relation, has
from lanescope.capture.reader.macros import learn_macros
from lanescope.capture.reader.programs import Origins, Programs
from lanescope.capture.reader.shapes import read_shapes
from lanescope.capture.reader.stacks import read_stacks
from lanescope.capture.reader.submissions import Submissions
from lanescope.capture.reader.times import read_times
from lanescope.capture.reader.uses import read_uses
from lanescope.capture.tracers import APIS
from lanescope.evidence.problems import BinariesLoaded, MacrosUnknown, TracerProblem
from lanescope.evidence.saved import kinds_of
from lanescope.trace.api_trace import (
    NO_TIME,
    BufferKind,
    Buffers,
    CallKind,
    Calls,
    CommandFlag,
    CommandKind,
    Commands,
    Device,
    EngineGroup,
    Problem,
    Queue,
    Thread,
)
from lanescope.trace.joins import follow
from lanescope.trace.model import Names, Source, Trace
from lanescope.trace.table import NONE

# In the order of ls_call_kind and ls_command_kind. Appends and migrations count as OTHER.
_CALL_KINDS = "OTHER ENQUEUE SUBMIT FINISH WAIT BUILD ALLOCATE RELEASE OTHER RANGE"
_COMMAND_KINDS = "KERNEL WRITE READ COPY FILL MAP UNMAP MARKER BARRIER OTHER HOST_EVENT OTHER"
_FLAGS = {
    LoggedFlag.BLOCKING: CommandFlag.BLOCKING,
    LoggedFlag.EVENT_INJECTED: CommandFlag.INJECTED_EVENT,
    LoggedFlag.HOST_SCOPE: CommandFlag.HOST_SCOPE_EVENT,
    LoggedFlag.IN_ORDER: CommandFlag.IN_ORDER_LIST,
}
_BUFFER_KINDS = {"buffer": BufferKind.BUFFER, "image": BufferKind.IMAGE}


def read_process(log: Log, origins: Origins, compilers: DeviceCompilers | None) -> Trace:
    """Its times are the host clock's own; `folder.read_logs` moves them."""
    return _Process(log, origins).read(compilers)


def _translate(values: NDArray[Any], names: str, kinds: type[IntEnum]) -> NDArray[np.uint8]:
    return np.array([kinds[name] for name in names.split()], np.uint8).take(values, mode="clip")


def _problem(logged: metadata.Problem) -> Problem:
    kind = kinds_of(TracerProblem).get(logged.kind)
    return Problem.of(kind()) if kind else Problem(logged.message or logged.kind)


class _Process:
    def __init__(self, log: Log, origins: Origins) -> None:
        self.log = log
        self.pid = int(log.header["pid"])
        self.api = APIS.get(log.header["api"].decode(errors="replace"), "")
        self.trace = Trace(Source.RECORDED, made_by=self.api, problems=list(log.problems))
        self.programs = Programs(log, origins)
        self.names = Names()
        texts = log.one(metadata.Name)
        self.name_ids = Ids(list(texts))
        self.name_rows = np.array([self.names[each.text] for each in texts.values()])
        self.devices = log.one(metadata.Device)
        self.queue_ids = Ids(list(log.of(metadata.Queue)))
        self.buffer_ids = Ids(list(log.of(metadata.Buffer)))
        self.run = Submissions(log)

    def read(self, compilers: DeviceCompilers | None) -> Trace:
        trace, log = self.trace, self.log
        trace.devices = [self._device(each) for each in self.devices.values()]
        trace.queues = [self._queue(each) for each in log.one(metadata.Queue).values()]
        self._read_calls()
        self._read_buffers()
        self._read_commands()
        trace.commands = read_times(trace, self.run, self.devices)
        read_edges(trace, self.run)
        trace.mappings = read_mappings(self.run, self.buffer_ids)
        trace.boxes = list(read_boxes(self.run))
        images = read_images(log, trace.buffers, self.buffer_ids)
        trace.images = list(images.values())
        trace.changed_sources = read_changed_sources(self.run)
        trace.programs = self.programs.programs
        code = self._read_kernels(compilers)
        contents = Contents(trace, self.run, self.buffer_ids, images)
        contents.add_captures()
        read_uses(trace, log, self.run.commands, self.buffer_ids, self.names, code)
        contents.add_payloads()
        self._report_binaries()
        trace.problems += map(_problem, log.many(metadata.Problem, 0))
        trace.names = list(self.names)
        return trace

    def _names(self, ids: NDArray[np.uint32]) -> NDArray[np.int64]:
        return follow(self.name_ids.rows(ids), self.name_rows)

    def _device(self, logged: metadata.Device) -> Device:
        platform, driver = logged.platform.strip(), logged.driver.strip()
        kernels = self.log.one(metadata.Kernel).values()
        widths = (kernel.subgroup_size for kernel in kernels if kernel.device == logged.id)
        return Device(
            name=logged.name.strip() or "unknown device",
            api=self.api,
            vendor=logged.vendor.strip(),
            driver=driver if platform in driver else f"{platform} {driver}".strip(),
            is_cpu=bool(logged.is_cpu),
            units=logged.units,
            units_per_core=logged.units_per_core,
            subgroup_width=logged.subgroup_size or next(widths, 0),
            max_group_size=logged.max_group_size,
            local_bytes=logged.local_bytes,
            version=logged.version.strip(),
            extensions=logged.extensions.split(),
            features=logged.features.split(),
            engines=[
                EngineGroup(engine.ordinal, engine.count, bool(engine.compute))
                for engine in self.log.many(metadata.Engine, logged.id)
            ],
        )

    def _queue(self, logged: metadata.Queue) -> Queue:
        if logged.device not in self.devices:
            self.devices[logged.device] = metadata.Device(id=logged.device)
            self.trace.devices.append(Device("unknown device", self.api))
        return Queue(
            name="List" if logged.immediate else "Queue",
            device=list(self.devices).index(logged.device),
            process=self.pid,
            in_order=None if logged.in_order is None else bool(logged.in_order),
            synchronous=bool(logged.synchronous),
            immediate=bool(logged.immediate),
            engine_ordinal=logged.ordinal,
            engine_index=logged.index,
            offloads_copies=bool(logged.offloads_copies),
        )

    def _read_calls(self) -> None:
        calls = self.run.calls
        threads, thread_rows = np.unique(calls["thread"], return_inverse=True)
        name = self.log.program_name or "process"
        self.trace.threads = [
            Thread(name if thread == self.pid else f"{name} thread {thread}", self.pid, thread)
            for thread in threads.tolist()
        ]
        kinds = _translate(calls["kind"], _CALL_KINDS, CallKind)
        programs = np.full(len(calls), NONE)
        builds = kinds == CallKind.BUILD
        programs[builds] = [self.programs.row(each) for each in calls["object"][builds].tolist()]
        self.trace.frames, frames = read_stacks(self.log, calls["stack"], self.names)
        self.trace.calls = Calls(
            name=self._names(calls["name"]),
            kind=kinds,
            thread=thread_rows,
            start_ns=calls["start_ns"],
            end_ns=np.where(calls["end_ns"] > 0, calls["end_ns"], NO_TIME),
            queue=self.queue_ids.rows(calls["queue"]),
            program=programs,
            status=calls["status"],
            frame=frames,
        )

    def _read_buffers(self) -> None:
        buffers = self.log.one(metadata.Buffer).values()
        allocations = np.flatnonzero(self.trace.calls.kind == CallKind.ALLOCATE)
        found = Ids(self.run.calls["object"][allocations]).rows([each.id for each in buffers])
        self.trace.buffers = Buffers(
            name=[self.names[each.variable] if each.variable else NONE for each in buffers],
            kind=[_BUFFER_KINDS.get(each.kind, BufferKind.SHARED_POINTER) for each in buffers],
            size_bytes=[each.size for each in buffers],
            call=follow(found, allocations),
            from_host=[bool(each.initialised) for each in buffers],
            host_address=[each.host_address for each in buffers],
            address=[each.address % (1 << 64) for each in buffers],
            on_host=[bool(each.on_host) for each in buffers],
            host_visible=[bool(each.host_visible) for each in buffers],
        )

    def _read_commands(self) -> None:
        commands = self.run.commands
        flags = np.where(has(commands, LoggedFlag.INDIRECT), 0, CommandFlag.USES_KNOWN)
        for logged, flag in _FLAGS.items():
            flags[has(commands, logged)] |= flag
        flags[self.run.calls["blocking"][self.run.call_rows] != 0] |= CommandFlag.BLOCKING
        self.trace.shapes, shapes, self.kernel_ids = read_shapes(self.run, self.programs)
        self.trace.commands = Commands(
            kind=_translate(commands["kind"], _COMMAND_KINDS, CommandKind),
            name=self._names(commands["name"]),
            queue=self.queue_ids.rows(commands["queue"]),
            call=self.run.call_rows,
            size_bytes=commands["bytes"],
            host_address=commands["host_address"],
            shape=shapes,
            flags=flags,
        )
        appended, calls = self.log.links(Relation.COMMAND_APPENDED)
        if len(appended):
            rows = follow(Ids(appended).rows(commands["id"]), self.run.call_ids.rows(calls))
            self.trace.commands = self.trace.commands.replace(append_call=rows)

    def _read_kernels(self, compilers: DeviceCompilers | None) -> list[KernelCode]:
        trace, programs = self.trace, self.programs
        launched = np.setdiff1d(trace.shapes.program, [NONE]).tolist()
        for device in self.devices.values():
            own = [trace.programs[row] for row in launched if programs.device_of(row) == device]
            learn_macros(own, device, compilers)
        if unknown := {name for row in launched for name in trace.programs[row].unknown_macros}:
            trace.problems.append(Problem.of(MacrosUnknown(tuple(sorted(unknown)))))
        arguments = LoggedArguments(self.run)
        kernels = read_kernels(
            trace, self.log, self.kernel_ids, arguments.counts, programs, compilers
        )
        trace.kernels = [kernel for kernel, _ in kernels]
        arguments.add_to(trace, self.buffer_ids)
        return [code for _, code in kernels]

    def _report_binaries(self) -> None:
        """Those that the user wanted to replay."""
        trace = self.trace
        shapes = trace.commands.shape[[capture.command for capture in trace.captures]]
        for row in np.setdiff1d(follow(shapes, trace.shapes.program), [NONE]).tolist():
            if trace.programs[row].is_vendor_binary:
                cache = cache_behind(self.programs.loaded_by(row))
                found = BinariesLoaded(cache.library, cache.folder) if cache else BinariesLoaded()
                trace.problems.append(Problem.of(found))
