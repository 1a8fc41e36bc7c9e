"""What a side's stored kernels can tell: their parameters, and their lanes on a replay."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from lanescope.compare.layouts import Layout
from lanescope.compare.output_model import Lanes
from lanescope.evidence.refusals import Unseen
from lanescope.replay.element_types import element_type_of
from lanescope.sim.captured.jobs import JobMaker, Refused, refusal
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.reasons import rests_on_the_drivers_groups
from lanescope.sim.captured.unseen import run_captured
from lanescope.sim.comparer.byte_kinds import (
    FLOAT_KINDS,
    Kind,
    byte_kinds,
    casts_floats_away,
    makes_floats_of_bits,
    written_bytes,
)
from lanescope.sim.comparer.reference import Reference
from lanescope.sim.comparer.values import usual_ulps
from lanescope.sim.job import ImageView, Job, Pointer
from lanescope.spirv.element_types import element_dtype, is_signed, struct_of
from lanescope.spirv.module import Module, Parameter
from lanescope.spirv.reader import read_module
from lanescope.trace.api_trace import Access, Program
from lanescope.trace.arrays import Bools, Bytes
from lanescope.trace.chunks import replace_stored
from lanescope.trace.errors import InputError
from lanescope.trace.images import Image
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE, search


class Kernels:
    """Those of one side, "A" or "B"."""

    def __init__(self, trace: Trace, side: str) -> None:
        self.trace, self.side = trace, side
        self._maker = JobMaker(trace, ReplayOptions())
        self._layouts: dict[tuple[int, str, int, int | Image], Layout] = {}
        self.reached: dict[int, list[int]] = {}
        """By command: the snapshots that count as its further arguments, on both sides alike."""

    def program(self, command: int) -> Program:
        row = self._program_row(command)
        return Program() if row == NONE else self.trace.programs[row]

    def code(self, command: int) -> object:
        """Equal for two launches of the same code, built in the same way."""
        if not self.trace.capture_of(command) and (dispatch := self.trace.dispatch_of(command)):
            return dispatch.module
        program = replace(self.program(command), log="")
        # Source has SPIR-V beside it only if it was recorded on a machine with a compiler.
        return replace(program, spirv=b"") if program.source else program

    def _program_row(self, command: int) -> int:
        shape = self.trace.commands.shape[command]
        return NONE if shape == NONE else int(self.trace.shapes.program[shape])

    def _module(self, command: int) -> Module | None:
        if refusal(self.trace, command):
            return None
        try:
            module = self._maker.module(self._program_row(command))
            module.entry_point(self.trace.command_name(command))
        except InputError:  # `lanes` raises it again, and the comparison shows it.
            return None
        return module

    def rests_on_the_drivers_groups(self, command: int) -> bool:
        module = self._module(command)
        return module is not None and rests_on_the_drivers_groups(self.trace, command, module)

    def may_hide_integers(self, command: int) -> bool:
        """Whether what the parameters declare as floats may be stored as integers."""
        module = self._module(command)
        tests = (casts_floats_away, makes_floats_of_bits)
        return module is not None and any(
            t(module, self.trace.command_name(command)) for t in tests
        )

    def reference(self, lanes: Lanes) -> Reference:
        return Reference(self.module_of(lanes), lanes.dispatch, self.program(lanes.command).options)

    def module_of(self, lanes: Lanes) -> Module:
        dispatch = lanes.dispatch
        return self._module(lanes.command) or read_module(dispatch.module, dispatch.module_name)

    def simulated_outputs(self, command: int, progress: Progress) -> list[Bytes]:
        """For each snapshot. Raises `InputError`."""
        job, buffers = self._maker.job(command)
        if reason := run_captured(self.trace, command, job, progress).stop_reason:
            raise Refused(reason)
        return [each.data for each in buffers]

    def with_outputs(self, command: int, outputs: list[Bytes]) -> "Kernels":
        """As the other side, whose launch had this one's code and inputs."""
        capture = self.trace.capture_of(command)
        assert capture is not None
        pairs = zip(capture.snapshots, outputs, strict=True)
        own = replace(capture, snapshots=[replace_stored(each, after=data) for each, data in pairs])
        other = copy(self)
        other.trace = replace(self.trace, captures=[own])
        other.side = "A" if self.side == "B" else "B"
        return other

    def _parameter(self, command: int, argument: int) -> Parameter | None:
        module = self._module(command)
        listed = module.entry_point(self.trace.command_name(command)).parameters if module else []
        return listed[argument] if argument < len(listed) else None

    def layout(self, command: int, argument: int, buffer: int) -> Layout:
        """Kept for the kernel's later launches, with what a replay has added to it."""
        image = self._image(command, argument)
        own = image or (buffer if self._is_reached(command, argument) else NONE)
        key = (self._program_row(command), self.trace.command_name(command), argument, own)
        if key not in self._layouts:
            self._layouts[key] = layout = self._find_layout(command, argument, buffer)
            if image:
                layout.dtype, layout.struct, layout.image = image.format.dtype, None, image
        return self._layouts[key]

    def _image(self, command: int, argument: int) -> Image | None:
        launch = self.trace.capture_of(command) or self.trace.dispatch_of(command)
        given = launch.arguments if launch else []
        return given[argument].image if argument < len(given) else None

    def _is_reached(self, command: int, argument: int) -> bool:
        capture = self.trace.capture_of(command)
        return capture is not None and argument >= len(capture.arguments)

    def _find_layout(self, command: int, argument: int, buffer: int) -> Layout:
        """From the kernel's parameter, or else a simulation's allocation, or else the uses."""
        trace = self.trace
        if (module := self._module(command)) and (own := self._parameter(command, argument)):
            ulps = usual_ulps(module, self.program(command).options, trace.command_name(command))
            dtype, pointee = _declared_dtype(module, own), own.type.pointee
            struct = struct_of(module, pointee, is_signed(module, own)) if pointee else None
            return Layout(own.name or trace.buffer_name(buffer), dtype, ulps, struct=struct)
        if self._is_reached(command, argument):
            return self._reached_layout(command, argument, buffer)
        if (dispatch := trace.dispatch_of(command)) and argument < len(dispatch.arguments):
            given = dispatch.arguments[argument]
            memory = dispatch.allocations[given.allocation]
            return Layout(given.name, np.dtype(memory.dtype), struct=memory.struct)
        named = [int(trace.uses.parameter[row]) for row in self._uses(command, buffer)]
        name = trace.name(named[0] if named else NONE) or trace.buffer_name(buffer)
        return Layout(name, element_type_of(trace, buffer))

    def _reached_layout(self, command: int, argument: int, buffer: int) -> Layout:
        try:
            job = self._job(command, {}, {})
        except InputError:  # `lanes` raises it again, and the comparison shows it.
            return Layout(self.trace.buffer_name(buffer), element_type_of(self.trace, buffer))
        memory = job.reached[argument - len(job.arguments)]
        ulps = usual_ulps(job.module, self.program(command).options, job.kernel)
        return Layout(memory.name, np.dtype(memory.dtype or np.uint8), ulps)

    def may_read(self, command: int, buffer: int) -> bool:
        access = [self.trace.uses.access[row] for row in self._uses(command, buffer)]
        return not access or any(each & Access.READ for each in access)

    def _uses(self, command: int, buffer: int) -> list[int]:
        uses = self.trace.uses
        rows = range(search(uses.command, command), search(uses.command, command, after=True))
        return [row for row in rows if uses.buffer[row] == buffer]

    def lanes(
        self,
        command: int,
        uninitialised: dict[int, Bools],
        progress: Progress,
        inputs: dict[int, Bytes] | None = None,
    ) -> Lanes:
        """Replays a dispatch, or raises `InputError`.

        `uninitialised` marks more of the arguments' bytes as never written; `inputs` replaces them.
        """
        trace = self.trace
        if not trace.capture_of(command) and trace.dispatch_of(command):
            return Lanes(self.side, trace, command)
        job = self._job(command, uninitialised, inputs or {})
        dispatch = run_captured(trace, command, job, progress)
        if (reason := dispatch.stop_reason) and (isinstance(reason, Unseen) or not dispatch.faults):
            raise Refused(reason)
        others = [each for each in trace.dispatches if each.command != command]
        dispatches = sorted([*others, dispatch], key=lambda each: each.command)
        return Lanes(self.side, replace(trace, dispatches=dispatches), command)

    def _job(self, command: int, uninitialised: dict[int, Bools], inputs: dict[int, Bytes]) -> Job:
        """With buffers of its own, since running a job changes them."""
        job, buffers = self._maker.job(command)
        first = [buffers[row] for row in self.reached.get(command, [])]
        job.reached = list(dict.fromkeys([*first, *job.reached]))
        given = [*job.arguments, *map(Pointer, job.reached)]
        for argument, data in inputs.items():
            if isinstance(pointer := given[argument], Pointer | ImageView):
                pointer.buffer.data[pointer.offset_bytes :][: len(data)] = data
        for argument, mask in uninitialised.items():
            if isinstance(pointer := given[argument], Pointer | ImageView):
                buffer = pointer.buffer
                if buffer.defined is None:
                    buffer.defined = np.ones(len(buffer.data), bool)
                buffer.defined[pointer.offset_bytes :][: len(mask)] &= ~mask
        return job

    def learn(self, lanes: Lanes, argument: int, buffer: int) -> None:
        """Libraries pass `uchar *` and cast it, so only the stores show what is a float."""
        if not (module := self._module(lanes.command)):
            return
        own, layout = (
            lanes.dispatch.arguments[argument],
            self.layout(lanes.command, argument, buffer),
        )
        layout.kinds = byte_kinds(module, lanes.dispatch, own.allocation)[own.offset_bytes :]
        written = written_bytes(lanes.dispatch, own.allocation, atomically=False)
        stored = layout.kinds[written[own.offset_bytes :]]
        if layout.dtype.kind == "f" and len(stored) and (stored == Kind.EXACT).all():
            layout.dtype, layout.struct = np.dtype(f"i{layout.dtype.itemsize}"), None
        float_sizes = [size for size in FLOAT_KINDS if (layout.kinds == size).any()]
        declared = self._parameter(lanes.command, argument)
        pointee = declared and declared.type.pointee
        if pointee and pointee.size == 1 and len(float_sizes) == 1:
            layout.dtype = np.dtype(f"f{float_sizes[0]:d}")


def _declared_dtype(module: Module, parameter: Parameter) -> np.dtype[Any]:
    pointee = parameter.type.pointee
    return element_dtype(pointee, is_signed(module, parameter)) if pointee else np.dtype(np.uint8)
