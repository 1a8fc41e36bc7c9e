"""Simulates a launch file into a trace with captures, so that it is rerun as a recording is."""

import hashlib
from dataclasses import replace
from pathlib import Path

from lanescope.evidence import reruns
from lanescope.sim import simulator
from lanescope.sim.job import Buffer, ImageView, Job, LocalMemory, Pointer
from lanescope.sim.launch.binding import Binder
from lanescope.sim.launch.model import DispatchSpec, Launch
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import check_dispatch_count
from lanescope.sim.launch.tracing import TraceBuilder
from lanescope.spirv.build_options import options_for_file, parse_build_options
from lanescope.spirv.compilers import language_of
from lanescope.spirv.includes import inline_includes
from lanescope.trace.api_trace import Program, SpecConstant
from lanescope.trace.captures import Capture, CapturedArgument, Snapshot
from lanescope.trace.chunks import pack, set_stored
from lanescope.trace.errors import InputError
from lanescope.trace.images import Sampler
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of


def captured_launch(launch: Launch | Path, progress: Progress = ignore_progress) -> Trace:
    """Each capture's output is the simulator's."""
    if isinstance(launch, Path):
        launch = read_launch(launch)
    if any(each.program.is_cuda for each in launch.dispatches):
        raise InputError(
            "a CUDA kernel cannot be rerun: only OpenCL and Level Zero drivers are used"
        )
    total = check_dispatch_count(launch)
    binder = Binder(launch)
    jobs = [binder.job(spec) for spec in launch.dispatches]
    builder = TraceBuilder(binder)
    programs: list[Program] = []
    program_rows: list[int] = []
    captures: list[Capture] = []
    for spec, job in zip(launch.dispatches, jobs, strict=True):
        if (program := _program(launch, spec, job)) not in programs:
            programs.append(program)
        for _ in range(spec.repeat):
            capture, buffers = _capture(len(captures), job)
            builder.add(job, simulator.run(job, part_of(progress, len(captures), total)))
            if builder.stopped:
                raise InputError(
                    f"the simulation of {job.kernel} stopped, as {builder.dispatches[-1].stopped}; "
                    "so there is nothing to compare with"
                )
            for snapshot, buffer in zip(capture.snapshots, buffers, strict=True):
                set_stored(snapshot, after=pack(buffer.data))
            captures.append(capture)
            program_rows.append(programs.index(program))
    trace = builder.trace()
    shapes = trace.shapes.replace(program=program_rows)
    return replace(trace, programs=programs, shapes=shapes, captures=captures)


def _program(launch: Launch, spec: DispatchSpec, job: Job) -> Program:
    given = spec.program
    if language_of(given.content, given.name) != "opencl":
        constants = [SpecConstant(*each) for each in job.specialisation.items()]
        program = Program(spirv=job.module.binary, constants=constants)
    else:
        folder = given.path.parent if given.path else given.folder or launch.folder
        source = inline_includes(
            given.content.decode(errors="replace"), launch.build_options, folder
        )
        # Drivers take no -O.
        options = parse_build_options(options_for_file(given.name, launch.build_options))
        macros = "".join(map(_directive, options.macros))
        source = f"{macros}#line 1\n{source}" if macros else source
        program = Program(options=" ".join(options.flags), source=source)
    program.digest = hashlib.sha256(program.spirv or program.source.encode()).hexdigest()
    return program


def _directive(option: str) -> str:
    """For a -D or a -U: drivers do not agree on how an option is quoted."""
    name, has_value, value = option[2:].partition("=")
    if option.startswith("-U"):
        return f"#undef {name}\n"
    return f"#define {name} {value if has_value else 1}\n"


def _capture(command: int, job: Job) -> tuple[Capture, list[Buffer]]:
    """With the buffer of each snapshot."""
    if job.module.entry_point(job.kernel).model != "Kernel":
        return Capture(command, refusal_reason=reruns.Shader()), []
    if job.items_off:
        return Capture(command, refusal_reason=reruns.ItemsOff()), []
    buffers = list(
        dict.fromkeys(
            each.buffer for each in job.arguments if isinstance(each, Pointer | ImageView)
        )
    )
    capture = Capture(command)
    for buffer in buffers:
        capture.snapshots.append(snapshot := Snapshot(buffer.index, 0, buffer.data))
        defined = None if buffer.defined is None else pack(buffer.defined)
        set_stored(snapshot, before=pack(buffer.data), defined=defined)
    for each in job.arguments:
        if isinstance(each, Pointer):
            argument = CapturedArgument(buffers.index(each.buffer), each.offset_bytes)
        elif isinstance(each, ImageView):
            row = buffers.index(each.buffer)
            argument = CapturedArgument(row, each.offset_bytes, image=each.image)
        elif isinstance(each, Sampler):
            argument = CapturedArgument(sampler=each)
        elif isinstance(each, LocalMemory):
            argument = CapturedArgument(local_bytes=each.size_bytes)
        else:
            argument = CapturedArgument(value=each if isinstance(each, bytes) else b"")
        capture.arguments.append(argument)
    return capture, buffers
