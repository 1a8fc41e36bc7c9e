"""One model for every tracer, so that no view knows where a trace came from."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.api_trace import (
    Buffers,
    Calls,
    ChangedSources,
    CommandKind,
    Commands,
    Device,
    Mappings,
    PlacedImage,
    Problem,
    Program,
    Queue,
    Shapes,
    Syncs,
    Thread,
    Uses,
    Waits,
)
from lanescope.trace.captures import Box, Capture, Payload
from lanescope.trace.joins import follow
from lanescope.trace.kernels import (
    ArgumentBytes,
    ArgumentKind,
    ArgumentLists,
    Arguments,
    Kernel,
    LaunchArgument,
)
from lanescope.trace.lanes import Dispatch
from lanescope.trace.measured import Measurement
from lanescope.trace.ranges import Ranges
from lanescope.trace.scalars import channel_at
from lanescope.trace.stacks import Frames, HostLine
from lanescope.trace.steps import Steps
from lanescope.trace.table import NONE
from lanescope.wording.html import table
from lanescope.wording.phrases import first_of
from lanescope.wording.units import counted

_KERNELS_LISTED = 8


class Source(StrEnum):
    RECORDED = "recorded"  # measured, with wait lists and buffer uses
    IMPORTED = "imported"  # measured by another profiler, which keeps neither
    SIMULATED = "simulated"  # its times are modelled
    RERUN = "rerun"  # another trace's commands, of which only launches ran, each from its capture


@dataclass(eq=False)
class Trace:
    """Do not change one that is in use: `dataclasses.replace` makes a new one, sharing columns."""

    source: Source
    title: str = ""
    made_by: str = ""  # the tracer, or the dialect that was imported
    epoch_ns: int = 0  # the wall clock at time 0, if known
    timing_disturbed: bool = False  # by capturing
    details: dict[str, Any] = field(default_factory=dict)  # to show and compare, never to obey
    problems: list[Problem] = field(default_factory=list)

    names: list[str] = field(default_factory=list)
    devices: list[Device] = field(default_factory=list)
    queues: list[Queue] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    programs: list[Program] = field(default_factory=list)
    calls: Calls = field(default_factory=Calls)
    commands: Commands = field(default_factory=Commands)
    shapes: Shapes = field(default_factory=Shapes)
    waits: Waits = field(default_factory=Waits)
    syncs: Syncs = field(default_factory=Syncs)
    buffers: Buffers = field(default_factory=Buffers)
    uses: Uses = field(default_factory=Uses)

    captures: list[Capture] = field(default_factory=list)
    payloads: list[Payload] = field(default_factory=list)
    dispatches: list[Dispatch] = field(default_factory=list)

    kernels: list[Kernel] = field(default_factory=list)
    arguments: Arguments = field(default_factory=Arguments)
    argument_lists: ArgumentLists = field(default_factory=ArgumentLists)
    argument_bytes: ArgumentBytes = field(default_factory=ArgumentBytes)
    ranges: Ranges = field(default_factory=Ranges)
    frames: Frames = field(default_factory=Frames)
    images: list[PlacedImage] = field(default_factory=list)
    mappings: Mappings = field(default_factory=Mappings)
    changed_sources: ChangedSources = field(default_factory=ChangedSources)
    host_data: list[Payload] = field(default_factory=list)  # the host's side of reads and writes
    # What a transfer's range of a host-visible buffer held as it ended.
    transfer_ends: list[Payload] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)  # by the probes of a rerun

    def __repr__(self) -> str:
        return f"<Trace {self.title!r}: {self.source}, {counted(len(self.commands), 'command')}>"

    def _repr_html_(self) -> str:
        kernels = self.commands.name[self.commands.kind == CommandKind.KERNEL]
        names = [self.name(index) for index in np.unique(kernels)]
        rows = [
            ("Source", self.source + (f" ({self.made_by})" if self.made_by else "")),
            ("Devices", ", ".join(dict.fromkeys(device.name for device in self.devices))),
            ("Commands", f"{len(self.commands):,}, on {counted(len(self.queues), 'queue')}"),
            ("Kernels", first_of(names[:_KERNELS_LISTED], len(names))),
            ("Captured", counted(len(self.captures), "launch", "launches")),
            ("With lanes", counted(len(self.dispatches), "launch", "launches")),
            ("Steps", f"{self.steps.count:,}"),
            *(("Problem", problem.message) for problem in self.problems),
        ]
        return table(self.title or "A trace", rows)

    @property
    def has_measured_times(self) -> bool:
        """Otherwise they are modelled."""
        return self.source != Source.SIMULATED

    @property
    def has_program_times(self) -> bool:
        """Whether it shows when a program's own commands ran, and so what they waited for."""
        return self.source in (Source.RECORDED, Source.IMPORTED)

    @property
    def has_every_call(self) -> bool:
        """Whether it holds every call and command, in the order in which they were made."""
        return self.source == Source.RECORDED

    @property
    def has_wait_lists(self) -> bool:
        """Whether `waits` and `syncs` are complete, so that a missing row means no wait."""
        return self.source == Source.RECORDED

    @property
    def has_uses(self) -> bool:
        """Whether `uses` says which buffers its commands were given."""
        return self.source == Source.RECORDED

    @cached_property
    def steps(self) -> Steps:
        return Steps(self.commands, self.dispatches)

    @cached_property
    def code_numbers(self) -> NDArray[np.int64]:
        """For each command, a number that tells apart kernels of one name: it is the same for
        programs of equal code and options. NONE where no program is known."""
        numbers: dict[tuple[str, str], int] = {}
        own = [numbers.setdefault((p.digest, p.options), len(numbers)) for p in self.programs]
        return follow(self.commands.shape, follow(self.shapes.program, np.array(own)))

    @cached_property
    def empty_launches(self) -> NDArray[np.bool_]:
        """For each command, whether it is a launch of no work-items."""
        found: NDArray[np.bool_] = np.append(self.shapes.is_empty, False)[self.commands.shape]
        return found

    @property
    def last_simulated_step(self) -> int:
        """The end of the last dispatch that has lanes; 0 if none has."""
        return max((self.steps.last(each.command) for each in self.dispatches), default=0)

    def dispatch_of(self, command: int) -> Dispatch | None:
        return self._dispatches_by_command.get(command)

    def capture_of(self, command: int) -> Capture | None:
        return self._captures_by_command.get(command)

    def measurement_of(self, command: int) -> Measurement | None:
        return self._measurements_by_command.get(command)

    def device_of(self, command: int) -> Device:
        queue = self.commands.queue[command]
        index = NONE if queue == NONE else self.queues[queue].device
        return self.devices[index] if 0 <= index < len(self.devices) else Device("")

    def box_of(self, command: int, written: bool) -> Box | None:
        """Of a transfer's target, or else its source. None if that has no gaps."""
        return self._boxes_by_end.get((command, written))

    def channel_name(self, buffer: int, offset_bytes: int) -> str:
        """Such as `frame(3, 5).g`, by the first image that has a texel there; else empty."""
        for each in self.images:
            offset = offset_bytes - each.offset_bytes
            if each.buffer == buffer and each.image.texel_at(offset):
                return channel_at(self.buffer_name(buffer), each.image, offset).name
        return ""

    def program_of(self, command: int) -> Program | None:
        shape = self.commands.shape[command]
        row = NONE if shape == NONE else self.shapes.program[shape]
        return None if row == NONE else self.programs[row]

    def kernel_of(self, command: int) -> Kernel | None:
        shape = self.commands.shape[command]
        row = NONE if shape == NONE else self.shapes.kernel[shape]
        return None if row == NONE else self.kernels[row]

    def arguments_of(self, command: int) -> list[LaunchArgument] | None:
        """One for each parameter of a launch's kernel; None if they were not recorded."""
        first, kernel = int(self.commands.first_argument[command]), self.kernel_of(command)
        if kernel is None or (first == NONE and kernel.parameters):
            return None
        rows = self.argument_lists.argument[first : first + len(kernel.parameters)]
        return [self._argument(row) for row in rows.tolist()]

    def _argument(self, row: int) -> LaunchArgument:
        given = self.arguments
        first, size = int(given.first_byte[row]), int(given.size_bytes[row])
        return LaunchArgument(
            ArgumentKind(given.kind[row]),
            size,
            b"" if first == NONE else self.argument_bytes.byte[first : first + size].tobytes(),
            int(given.buffer[row]),
            int(given.offset_bytes[row]),
        )

    @cached_property
    def own_frames(self) -> NDArray[np.int64]:
        return self.frames.own()

    def host_line(self, frame: int) -> HostLine:
        frames = self.frames
        file, function, module = (
            self.name(column[frame]) or None
            for column in (frames.file, frames.function, frames.module)
        )
        return HostLine(file, int(frames.line[frame]) or None, function, module)

    def callers_of(self, call: int) -> list[HostLine]:
        """The user's own source lines that led to `host_of` a call, the innermost first."""
        frames, frame = self.frames, NONE if call == NONE else self.calls.frame[call]
        rows = [] if frame == NONE else frames.stack(int(self.own_frames[frame]))[1:]
        return [self.host_line(row) for row in rows if frames.is_own[row] and frames.line[row]]

    def host_of(self, call: int) -> HostLine | None:
        """The innermost frame of the user's own code in a call's stack."""
        frame = NONE if call == NONE else self.calls.frame[call]
        if frame == NONE or self.own_frames[frame] == NONE:
            return None
        return self.host_line(self.own_frames[frame])

    @cached_property
    def origin_calls(self) -> NDArray[np.int32]:
        """For each command, the call that asked for it: its append, or else its enqueue."""
        commands = self.commands
        return np.where(commands.append_call != NONE, commands.append_call, commands.call)

    def host_of_command(self, command: int) -> HostLine | None:
        return self.host_of(self.origin_calls[command])

    def host_of_buffer(self, buffer: int) -> HostLine | None:
        return self.host_of(self.buffers.call[buffer])

    def name(self, index: int) -> str:
        """A value of a `name` column, as text."""
        return "" if index == NONE else self.names[index]

    def command_name(self, command: int) -> str:
        return self.name(self.commands.name[command])

    def buffer_name(self, buffer: int) -> str:
        return self.name(self.buffers.name[buffer]) or f"buffer{buffer}"

    @cached_property
    def _dispatches_by_command(self) -> dict[int, Dispatch]:
        return {dispatch.command: dispatch for dispatch in self.dispatches}

    @cached_property
    def _boxes_by_end(self) -> dict[tuple[int, bool], Box]:
        return {(box.command, box.written): box for box in self.boxes}

    @cached_property
    def _captures_by_command(self) -> dict[int, Capture]:
        return {capture.command: capture for capture in self.captures}

    @cached_property
    def _measurements_by_command(self) -> dict[int, Measurement]:
        return {each.command: each for each in self.measurements}


class Names(dict[str, int]):
    """Builds `Trace.names`: `names[text]` is the text's index, and `list(names)` the result."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]
