"""The API trace of a simulation: one queue, on which dispatches follow one another."""

import numpy as np

from lanescope.evidence.problems import ConstantNotSet, DispatchesNotRun, SimulationStopped
from lanescope.sim.cost.model import cost_of
from lanescope.sim.job import Buffer, Job
from lanescope.sim.launch.binding import Binder
from lanescope.trace import api_trace
from lanescope.trace.lanes import AccessKind, Dispatch, Space
from lanescope.trace.model import Names, Source, Trace
from lanescope.trace.record import kinds_of_access
from lanescope.trace.table import NONE

_ACCESS = dict.fromkeys(AccessKind, api_trace.Access.READ) | {
    AccessKind.WRITE: api_trace.Access.WRITE,
    AccessKind.ATOMIC_WRITE: api_trace.Access.WRITE,
    AccessKind.ASYNC_WRITE: api_trace.Access.WRITE,
    AccessKind.ATOMIC_UPDATE: api_trace.Access.READ | api_trace.Access.WRITE,
}


class TraceBuilder:
    def __init__(self, binder: Binder) -> None:
        """Once it has made the jobs."""
        self.launch = binder.launch
        self.device = binder.device
        self.names = Names()
        kinds = dict.fromkeys(self.launch.images, api_trace.BufferKind.IMAGE)
        self.buffers = [
            self._buffer_row(each, kinds.get(each.name, api_trace.BufferKind.BUFFER))
            for each in binder.every_buffer()
        ]
        self.images = [
            api_trace.PlacedImage(each.buffer.index, each.offset_bytes, each.image)
            for each in binder.images.values()
        ]
        self.dispatches: list[Dispatch] = []
        self.commands: list[dict[str, int]] = []
        self.shapes: list[dict[str, int]] = []
        self.uses: list[dict[str, int]] = []
        self.now_ns = 0
        self.skipped = 0
        self.unset_constants: set[str] = set()

    @property
    def stopped(self) -> bool:
        return bool(self.dispatches and self.dispatches[-1].stopped)

    def skip(self) -> None:
        self.skipped += 1

    def _buffer_row(self, buffer: Buffer, kind: api_trace.BufferKind) -> dict[str, int]:
        return {
            "name": self.names[buffer.name],
            "kind": kind,
            "size_bytes": len(buffer.data),
            "from_host": buffer.defined is None,
        }

    def add(self, job: Job, dispatch: Dispatch) -> None:
        dispatch.command = len(self.dispatches)
        self.dispatches.append(dispatch)
        start_ns = self.now_ns
        self.now_ns += cost_of(dispatch).time_ns
        self.commands.append(
            {
                "kind": api_trace.CommandKind.KERNEL,
                "name": self.names[dispatch.kernel],
                "queue": 0,
                "start_ns": start_ns,
                "end_ns": self.now_ns,
                "flags": api_trace.CommandFlag.USES_KNOWN,
                "shape": dispatch.command,
            }
        )
        shape = {"dimensions": job.dimensions, "local_bytes": dispatch.local_bytes}
        shape["registers"] = 0 if dispatch.registers_estimated else dispatch.registers
        sizes = {"global": job.global_size, "local": job.local_size, "offset": job.offset}
        for name, triple in sizes.items():
            shape |= {f"{name}_{axis}": size for axis, size in zip("xyz", triple, strict=True)}
        self.shapes.append(shape)
        self._add_program_variables(job, dispatch)
        self._add_uses(dispatch)
        if job.module.is_cuda:
            self._note_unset_constants(dispatch)

    def _note_unset_constants(self, dispatch: Dispatch) -> None:
        """The file's host code would have filled these."""
        for row in set(kinds_of_access(dispatch).allocation.tolist()):
            read = dispatch.allocations[row]
            is_given = (
                read.name in self.launch.buffers or read.initial is None or read.initial.any()
            )
            if read.space is Space.CONSTANT and not is_given:
                self.unset_constants.add(read.name)

    def _add_program_variables(self, job: Job, dispatch: Dispatch) -> None:
        """The engine makes these as it meets them, so their rows come after the run."""
        for variable in job.program_variables.values():
            if variable.index == NONE:
                variable.index = len(self.buffers)
                self.buffers.append(
                    self._buffer_row(variable, api_trace.BufferKind.PROGRAM_VARIABLE)
                )
                for each in dispatch.allocations:
                    if (each.name, each.buffer, each.space) == (variable.name, NONE, Space.GLOBAL):
                        each.buffer = variable.index

    def _add_uses(self, dispatch: Dispatch) -> None:
        sites = kinds_of_access(dispatch)
        seen = np.zeros((len(dispatch.allocations), len(AccessKind)), np.bool_)
        seen[sites.allocation, sites.kind] = True
        for argument in dispatch.arguments:
            if argument.allocation == NONE:
                continue
            allocation = dispatch.allocations[argument.allocation]
            if allocation.buffer == NONE:
                continue
            access = 0
            for kind in np.flatnonzero(seen[argument.allocation]):
                access |= _ACCESS[AccessKind(int(kind))]
            self.uses.append(
                {
                    "command": dispatch.command,
                    "buffer": allocation.buffer,
                    "size_bytes": allocation.size_bytes,
                    "access": access,
                    "certain": True,
                    "parameter": self.names[argument.name],
                }
            )

    def trace(self) -> Trace:
        model = self.device
        problems = [
            api_trace.Problem.of(SimulationStopped(each.kernel, each.stop_reason))
            for each in self.dispatches
            if each.stop_reason
        ]
        problems += [api_trace.Problem.of(ConstantNotSet(n)) for n in sorted(self.unset_constants)]
        if self.skipped:
            problems.append(api_trace.Problem.of(DispatchesNotRun(), self.skipped))
        device = api_trace.Device(
            model.name,
            "simulator",
            model.vendor,
            units=model.units,
            subgroup_width=model.subgroup_width,
            max_group_size=model.max_group_size,
            local_bytes=model.max_local_bytes,
        )
        schedules = dict.fromkeys(each.schedule for each in self.dispatches)
        return Trace(
            Source.SIMULATED,
            title=self.launch.title,
            made_by="Lanescope's simulator",
            details={
                "device": model.name,
                "schedule": ", ".join(schedules) or str(self.launch.schedule),
            },
            problems=problems,
            names=list(self.names),
            devices=[device],
            queues=[api_trace.Queue("Simulator", in_order=True)],
            commands=api_trace.Commands.from_rows(self.commands),
            shapes=api_trace.Shapes.from_rows(self.shapes),
            buffers=api_trace.Buffers.from_rows(self.buffers),
            images=self.images,
            uses=api_trace.Uses.from_rows(self.uses),
            dispatches=self.dispatches,
        )
