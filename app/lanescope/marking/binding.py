"""Gives a submitted kernel the reference's launch, whatever names it uses."""

from dataclasses import dataclass, replace
from pathlib import Path

from lanescope.lessons.guessing.needs import needs_of
from lanescope.sim.job import Buffer, ImageView, Job
from lanescope.sim.launch.binding import Binder
from lanescope.sim.launch.model import DispatchSpec, KernelSource, Launch
from lanescope.sim.suffixes import LAUNCH_FILES
from lanescope.spirv.module import EntryPoint, Module
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_bytes
from lanescope.wording.units import counted

MOST_SOURCE_BYTES = 1 << 20


@dataclass(frozen=True)
class Submitted(KernelSource):
    """It is compiled where no file can be seen."""

    def edited(self, text: str) -> "Submitted":
        return Submitted(self.name, text.encode())

    def includes_from(self, folder: Path) -> None:
        return None


def check_is_plain_file(path: Path) -> None:
    if path.is_symlink():
        raise InputError(f"{path.name} is a link, which could name one of the marker's files")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file")


def read_submission(path: Path) -> Submitted:
    if path.suffix.lower() in (*LAUNCH_FILES, ".lanescope"):
        raise InputError(f"{path.name} is not a kernel's source")
    return Submitted(path.name, read_bytes(path, MOST_SOURCE_BYTES))


def with_submission(
    reference: Launch, source: Submitted, *, by_name: bool
) -> tuple[Launch, dict[str, Buffer]]:
    """It replaces the first dispatch's program. The buffers have the reference's types.

    With `by_name`, parameters that have the reference's names get those arguments, and the others
    the rest in order. Without, all go by their place, as the reference's host would give them.
    """
    binder, program = Binder(reference), reference.dispatches[0].program
    dispatches = []
    for spec in reference.dispatches:
        job = binder.job(spec)
        if spec.program == program:
            module = source.module(reference.build_options, reference.folder, spec.kernel)
            spec = _rebound(spec, job, source, module, by_name)
        dispatches.append(spec)
    return replace(reference, dispatches=dispatches, dumps=[]), binder.buffers


def _rebound(
    spec: DispatchSpec, job: Job, source: Submitted, module: Module, by_name: bool
) -> DispatchSpec:
    ours = job.module.entry_point(job.kernel)
    theirs = _counterpart(ours, job.module, module)
    if ours.model != theirs.model:
        raise InputError("one of it and the reference is a shader, and the other a kernel")
    spec = replace(spec, program=source, kernel=theirs.name)
    if not spec.shared_bytes:  # Whether its shared memory is `extern` is the student's choice.
        spec.shared_bytes = needs_of(module, theirs).host.shared_bytes
    if ours.model != "Kernel":
        bound = {at: _buffer_of(each) for at, each in job.descriptors.items()}
        return replace(spec, arguments={}, descriptors={at: n for at, n in bound.items() if n})
    names, their_names = ([each.name for each in entry.parameters] for entry in (ours, theirs))
    if len(names) != len(their_names):
        raise InputError(
            f"{theirs.name} has {counted(len(their_names), 'parameter')}, and should have "
            f"{len(names)}: {', '.join(names)}"
        )
    alike = set(names) & set(their_names) if by_name else set()
    rest = (each for each in their_names if each not in alike)
    renamed = {name: name if name in alike else next(rest) for name in names}
    others = {name: value for name, value in spec.arguments.items() if name not in names}
    arguments = {renamed[name]: spec.arguments.get(name, name) for name in names}
    return replace(spec, arguments=others | arguments)


def _buffer_of(descriptor: object) -> str:
    buffer = descriptor.buffer if isinstance(descriptor, ImageView) else descriptor
    return buffer.name if isinstance(buffer, Buffer) else ""


def _counterpart(ours: EntryPoint, reference: Module, module: Module) -> EntryPoint:
    """The kernel of that name, or the only one with parameters alike, or that in the same place."""
    kernels = module.entry_points
    alike = [each for each in kernels if _kinds(each) == _kinds(ours)]
    in_place = dict(zip((each.name for each in reference.entry_points), kernels, strict=False))
    same_count = len(kernels) == len(reference.entry_points)
    for found in (
        [each for each in kernels if each.name == ours.name],
        alike,
        [in_place[ours.name]] if same_count else kernels,
    ):
        if len(found) == 1:
            return found[0]
    names = ", ".join(each.name for each in kernels)
    raise InputError(
        f"any of {names} could stand for {ours.name}; give one that name"
        if kernels
        else "it has no kernel"
    )


def _kinds(entry: EntryPoint) -> list[str]:
    return [each.type.kind for each in entry.parameters]
