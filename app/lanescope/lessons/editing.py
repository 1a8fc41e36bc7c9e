"""A launch's kernel as text that can be edited, and launches made to fit a kernel."""

from bisect import bisect
from dataclasses import replace
from itertools import accumulate
from math import prod
from pathlib import Path

from lanescope.evidence.problems import LaunchGuessed
from lanescope.lessons.fields import with_dispatch
from lanescope.lessons.guessing.candidates import SMALL_DEVICE, Filling
from lanescope.lessons.guessing.guess import Guess, guessed
from lanescope.lessons.guessing.needs import needs_of
from lanescope.sim.launch.model import (
    DispatchSpec,
    KernelSource,
    Launch,
)
from lanescope.spirv.binary import is_binary
from lanescope.spirv.compilers import language_of
from lanescope.trace.api_trace import Problem
from lanescope.trace.errors import InputError
from lanescope.trace.input import decode_source, read_bytes
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

MAX_ITEMS = 1 << 22
"""In the editor, where a run starts with every change."""

LANGUAGES = {
    "OpenCL C": ".cl",
    "C++ for OpenCL": ".clcpp",
    "CUDA": ".cu",
    "GLSL": ".comp",
    "SPIR-V": ".spvasm",
}


def source_of(launch: Launch, index: int = 0) -> str:
    """A binary is shown as its listing."""
    spec = launch.dispatches[index]
    content = spec.program.content
    return launch.module_of(spec).listing if is_binary(content) else decode_source(content)


def with_source(launch: Launch, text: str, index: int = 0) -> Launch:
    """Every dispatch of that program gets the new text."""
    old = launch.dispatches[index].program
    new = old.edited(text)
    if is_binary(old.content):
        new = replace(new, name=str(Path(old.name).with_suffix(".spvasm")))
    return with_program(launch, old, new)


def spec_index(launch: Launch, command: int) -> int:
    """Which of the launch's dispatches made a command of its trace: each may be repeated."""
    return bisect(list(accumulate(spec.repeat for spec in launch.dispatches)), command)


def with_item_switched(launch: Launch, index: int, item: tuple[int, ...]) -> Launch:
    """Switches a work-item off, or on again. An id may leave out the zeros at its end."""
    off = launch.dispatches[index].items_off
    others = [each for each in off if (*each, 0, 0)[:3] != (*item, 0, 0)[:3]]
    return with_dispatch(launch, index, items_off=[*off, item] if others == off else others)


def language_name(program: KernelSource) -> str:
    """A key of `LANGUAGES`."""
    if program.name.lower().endswith(".clcpp"):
        return "C++ for OpenCL"
    names = {"opencl": "OpenCL C", "cuda": "CUDA", "glsl": "GLSL", "spirv": "SPIR-V"}
    return names[language_of(program.content, program.name)]


def with_language(launch: Launch, language: str, index: int = 0) -> Launch:
    """The same text, under a name that ends as that language's do."""
    old = launch.dispatches[index].program
    name = str(Path(old.name).with_suffix(LANGUAGES[language]))
    return with_program(launch, old, replace(old.edited(source_of(launch, index)), name=name))


def with_program(launch: Launch, old: KernelSource, new: KernelSource) -> Launch:
    dispatches = [replace(d, program=new) if d.program == old else d for d in launch.dispatches]
    return replace(launch, dispatches=dispatches)


def kernels_of(launch: Launch, index: int = 0) -> list[str]:
    """Those of the program, whether or not they can run. It compiles, and may raise InputError."""
    module = launch.module_of(replace(launch.dispatches[index], kernel=""))
    return [*(each.name for each in module.entry_points), *module.refused_kernels]


def bare_launch(path: Path) -> Launch:
    """For a program that comes without one. All of `SIZES` have yet to be guessed."""
    spec = DispatchSpec(KernelSource(path.name, read_bytes(path), path), global_size=(64,))
    return Launch([spec], title=path.name, folder=path.parent, device=SMALL_DEVICE)


def fitted(launch: Launch) -> Launch:
    """Gives a value to each parameter that has none, and drops those of parameters that are gone.

    It compiles the kernels, and so raises InputError with the compiler's words.
    """
    for index, spec in enumerate(launch.dispatches):
        _check_size(spec)
        module = launch.module_of(spec)
        launch = Filling(launch, index, needs_of(module, module.entry_point(spec.kernel))).launch
    return launch


def completed(
    launch: Launch, guess: Guess | None, progress: Progress
) -> tuple[Launch, Guess | None]:
    """As `fitted`. With a guess, values are tried out on the kernel."""
    if guess is None or len(launch.dispatches) != 1:
        return fitted(launch), guess
    _check_size(launch.dispatches[0])
    return guessed(launch, guess, progress)


def simulated(launch: Launch, guess: Guess | None, progress: Progress) -> Trace:
    """The trace says so if its launch is a guess."""
    from lanescope.sim.launch.simulate import simulate

    trace = simulate(launch, progress)
    if guess and guess.matters:
        trace.problems = [Problem.of(LaunchGuessed()), *trace.problems]
    return trace


def _check_size(spec: DispatchSpec) -> None:
    items = prod(spec.groups + spec.local_size if spec.groups else spec.global_size)
    if items > MAX_ITEMS:
        raise InputError(
            f"{items:,} work-items are a great many to watch: each leaves a record of all that "
            f"it does. The editor runs up to {MAX_ITEMS:,}, and `lanescope sim` more."
        )
