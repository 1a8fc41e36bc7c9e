"""A launch's kernel as text that can be edited, and launches made to fit a kernel."""

from bisect import bisect
from dataclasses import replace
from itertools import accumulate
from math import prod
from pathlib import Path

from lanescope.lessons.fields import with_dispatch
from lanescope.sim.job import LocalMemory
from lanescope.sim.launch.model import (
    ArgumentSpec,
    BufferSpec,
    DispatchSpec,
    ImageSpec,
    KernelSource,
    Launch,
    Random,
    Series,
)
from lanescope.spirv.binary import is_binary
from lanescope.spirv.image_types import declared_image
from lanescope.spirv.module import Parameter
from lanescope.trace.errors import InputError
from lanescope.trace.images import Sampler
from lanescope.trace.input import decode_source, read_bytes

MAX_ITEMS = 1 << 22
"""In the editor, where a run starts with every change."""

_USUAL_ITEMS = 64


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
    dispatches = [replace(d, program=new) if d.program == old else d for d in launch.dispatches]
    return replace(launch, dispatches=dispatches)


def spec_index(launch: Launch, command: int) -> int:
    """Which of the launch's dispatches made a command of its trace: each may be repeated."""
    return bisect(list(accumulate(spec.repeat for spec in launch.dispatches)), command)


def with_item_switched(launch: Launch, index: int, item: tuple[int, ...]) -> Launch:
    """Switches a work-item off, or on again. An id may leave out the zeros at its end."""
    off = launch.dispatches[index].items_off
    others = [each for each in off if (*each, 0, 0)[:3] != (*item, 0, 0)[:3]]
    return with_dispatch(launch, index, items_off=[*off, item] if others == off else others)


def launch_of_program(path: Path) -> Launch:
    """A first launch for a kernel that comes without one."""
    spec = DispatchSpec(
        KernelSource(path.name, read_bytes(path), path), global_size=(_USUAL_ITEMS,)
    )
    launch = Launch([spec], title=path.name, folder=path.parent, device="classroom")
    if kernels := launch.module_of(spec).entry_points:
        spec.kernel = kernels[0].name if len(kernels) > 1 else ""
    return fitted(launch)


def fitted(launch: Launch) -> Launch:
    """Gives a value to each parameter that has none, and drops those of parameters that are gone.

    It compiles the kernels, and so raises InputError with the compiler's words.
    """
    for index, spec in enumerate(launch.dispatches):
        entry = launch.module_of(spec).entry_point(spec.kernel)
        items = prod(spec.groups + spec.local_size if spec.groups else spec.global_size)
        if items > MAX_ITEMS:
            raise InputError(
                f"{items:,} work-items are a great many to watch: each leaves a record of all that "
                f"it does. The editor runs up to {MAX_ITEMS:,}, and `lanescope sim` more."
            )
        if entry.model != "Kernel":
            continue
        arguments, buffers = {}, dict(launch.buffers)
        images, samplers = dict(launch.images), dict(launch.samplers)
        for parameter in entry.parameters:
            name = parameter.name
            arguments[name] = (
                spec.arguments[name] if name in spec.arguments else _usual(parameter, items)
            )
            if arguments[name] != name:
                continue
            if parameter.type.kind == "sampler":
                samplers.setdefault(name, Sampler())
            elif parameter.type.kind == "image":
                kind = declared_image(launch.module_of(spec), parameter.type).kind
                size = (*spec.global_size, 1, 1, 1)[: kind.dimensions + kind.is_array]
                images.setdefault(name, ImageSpec(size, "rgba8", contents=Random(0, 1)))
            elif name not in buffers and name not in images:
                buffers[name] = BufferSpec(shape=(items,), contents=Series())
        launch = with_dispatch(launch, index, arguments=arguments)
        launch = replace(launch, buffers=buffers, images=images, samplers=samplers)
    return launch


def _usual(parameter: Parameter, items: int) -> ArgumentSpec:
    """A value to start with. A pointer to global memory names a buffer after itself."""
    kind = parameter.type
    if kind.is_image:
        return parameter.name
    if kind.pointee is None or parameter.by_value:
        held = kind.pointee or kind
        if held.kind == "int" and held.bits >= 32:
            return items  # most likely a count
        return 1 if held.components == 1 else (1,) * held.components
    if kind.storage == "Workgroup":
        return LocalMemory(max(kind.pointee.size, 1) * min(items, 256))
    return parameter.name
