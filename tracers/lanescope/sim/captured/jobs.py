"""Makes the simulator's job from a capture, or says why there can be none."""

from collections.abc import Hashable
from dataclasses import replace
from math import prod
from typing import Any

from lanescope.devices.model import DeviceModel
from lanescope.devices.nearest import nearest_model, stretched
from lanescope.evidence import refusals
from lanescope.evidence.saved import SavedEvidence
from lanescope.sim.captured.buffers import argument_value, captured_buffers
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.program_variables import ProgramVariables
from lanescope.sim.job import ArgumentValue, Buffer, Job, LocalMemory
from lanescope.sim.launch.sizes import choose_local_size, triple
from lanescope.spirv.includes import includes_a_file
from lanescope.spirv.module import EntryPoint, Module
from lanescope.spirv.programs import SOURCE_NAME, module_of
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.errors import InputError
from lanescope.trace.geometry import Triple
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording import render

_ASSUMED_GROUP_SIZE = 256


class Refused(InputError):
    """A command cannot be replayed."""

    def __init__(self, reason: SavedEvidence) -> None:
        super().__init__(render(reason).message)
        self.reason = reason


def refusal(trace: Trace, command: int) -> SavedEvidence | None:
    """Why a command cannot be replayed, as far as can be told without compiling."""
    if not 0 <= command < len(trace.commands) or trace.commands.kind[command] != CommandKind.KERNEL:
        return refusals.NotAKernel()
    if trace.empty_launches[command]:
        return refusals.NothingRan()
    capture = trace.capture_of(command)
    if capture is None:
        return refusals.NotCaptured(trace.command_name(command))
    if capture.refusal_reason:
        return capture.refusal_reason
    shape = trace.commands.shape[command]
    if shape == NONE or trace.shapes.program[shape] == NONE:
        return refusals.NoProgram()
    program = trace.programs[trace.shapes.program[shape]]
    if not (program.source or program.spirv):
        return refusals.VendorBinary() if program.is_vendor_binary else refusals.NoCode()
    if includes_a_file(program.source):
        return refusals.IncludesFile()
    return None


def sizes_of(trace: Trace, command: int, name: str) -> Triple:
    """A kernel's "global", "local" or "offset"; 0 where it is not known."""
    shape = trace.commands.shape[command]
    return triple([int(getattr(trace.shapes, f"{name}_{axis}")[shape]) for axis in "xyz"], 0)


def shown_names(kernel: str) -> dict[str, str]:
    """What a replay calls the files of a kernel's program, where that is not their name."""
    return {SOURCE_NAME: f"source of {kernel}"}


class JobMaker:
    """Reads each program once, and keeps its program-scope variables from job to job."""

    def __init__(self, trace: Trace, options: ReplayOptions) -> None:
        self.trace = trace
        self.options = options
        self.modules: dict[int, Module | InputError] = {}
        self._variables: dict[int, ProgramVariables] = {}
        self._precedents: dict[Hashable, Any] = {}

    def module(self, program: int) -> Module:
        if program not in self.modules:
            try:
                self.modules[program] = module_of(self.trace.programs[program])
            except InputError as error:
                self.modules[program] = error
        if isinstance(found := self.modules[program], InputError):
            raise found
        return found

    def variables(self, command: int) -> ProgramVariables:
        program = int(self.trace.shapes.program[self.trace.commands.shape[command]])
        if program not in self._variables:
            self._variables[program] = ProgramVariables(self.trace, program, self.module(program))
        return self._variables[program]

    def job(self, command: int) -> tuple[Job, list[Buffer]]:
        """The buffers are fresh copies, one for each of the capture's snapshots."""
        trace, options = self.trace, self.options
        if reason := refusal(trace, command):
            raise Refused(reason)
        capture = trace.capture_of(command)
        assert capture is not None
        shape = trace.commands.shape[command]
        program = int(trace.shapes.program[shape])
        module = self.module(program)
        entry = module.entry_point(trace.command_name(command))
        if len(capture.arguments) != len(entry.parameters):
            raise Refused(
                refusals.WrongArgumentCount(len(entry.parameters), len(capture.arguments))
            )
        for index, (parameter, given) in enumerate(
            zip(entry.parameters, capture.arguments, strict=True)
        ):
            if parameter.type.kind == "image" and not given.image:
                raise Refused(refusals.UnsupportedArgument(index, "image that was made unseen"))
        variables = self.variables(command)
        buffers = captured_buffers(trace, capture, module, entry, keeps_pointers=bool(variables))
        arguments = [
            argument_value(parameter, captured, buffers)
            for parameter, captured in zip(entry.parameters, capture.arguments, strict=True)
        ]
        global_size = triple([max(size, 1) for size in sizes_of(trace, command, "global")], 1)
        local_size = self.local_size(command, entry, global_size)
        # The driver's count holds only for a model of the driver's own device.
        drivers_count = 0 if options.device else int(trace.shapes.registers[shape])
        own = variables.captured(capture, buffers)
        # Any other variable, such as a constant or a linked module's, is known only by its address.
        others = [
            buffer
            for row, (snapshot, buffer) in enumerate(zip(capture.snapshots, buffers, strict=True))
            if snapshot.variable and buffer not in own.values() and row not in capture.reached
        ]
        job = Job(
            module,
            entry.name,
            global_size,
            local_size,
            options.device or self.model(command, module, entry, local_size, arguments),
            sizes_of(trace, command, "offset"),
            int(trace.shapes.dimensions[shape]) or 3,
            arguments,
            reached=[buffers[row] for row in capture.reached] + others,
            program_variables=variables.before(command) | own,
            shown_as=shown_names(entry.name),
            schedule=options.schedule,
            seed=options.seed,
            registers=options.registers or drivers_count or None,
            max_steps=options.max_steps,
            max_bytes=options.max_bytes,
            only_groups=options.groups,
            precedents=self._precedents,
        )
        return job, buffers

    def local_size(self, command: int, entry: EntryPoint, global_size: Triple) -> Triple:
        recorded = sizes_of(self.trace, command, "local")
        if recorded[0] > 0:
            return triple([max(size, 1) for size in recorded], 1)
        if self.options.local_size and not entry.local_size:
            return triple(self.options.local_size, 1)
        return entry.local_size or choose_local_size(global_size, _ASSUMED_GROUP_SIZE)

    def model(
        self,
        command: int,
        module: Module,
        entry: EntryPoint,
        local_size: Triple,
        arguments: list[ArgumentValue],
    ) -> DeviceModel:
        """The nearest to the real device, changed where need be to fit what really ran."""
        local_bytes = sum(each.size_bytes for each in arguments if isinstance(each, LocalMemory))
        recorded = int(self.trace.shapes.local_bytes[self.trace.commands.shape[command]])
        pointers = [module.types[each.type] for each in module.variables]
        declared = sum(t.pointee.size for t in pointers if t.storage == "Workgroup" and t.pointee)
        model = nearest_model(self.trace.device_of(command))
        if 1 <= (demanded := entry.modes.get("SubgroupSize", [0])[0]) <= 64:
            model = replace(model, subgroup_width=demanded)
        # A driver's own count may leave out the arguments; ours takes in other kernels' arrays.
        return stretched(model, prod(local_size), max(recorded, local_bytes + declared))
