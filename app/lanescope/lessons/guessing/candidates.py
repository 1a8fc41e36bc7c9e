"""What the values that a launch lacks might be, each with the likeliest first."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import TypeVar

from lanescope.devices.model import load_device
from lanescope.lessons.guessing.host_launch import HostLaunch
from lanescope.lessons.guessing.needs import Input, Needs
from lanescope.sim.job import LocalMemory
from lanescope.sim.launch import model
from lanescope.sim.launch.images import describe
from lanescope.sim.launch.model import BufferSpec, DispatchSpec, ImageSpec, Launch
from lanescope.spirv.image_types import declared_image
from lanescope.spirv.types import Type
from lanescope.trace.images import Sampler

Sizes = tuple[int, ...]
Item = TypeVar("Item")

SMALL_DEVICE, LARGE_DEVICE = "classroom", "h100"
SCALE = "scale"
"""The choice of how many elements along each axis a work-item takes."""

_USUAL_SIDES = {1: (16, 32, 64, 256), 2: (8, 16), 3: (4, 8)}  # of a work-group, by dimensions
_LEAST_SIDE = {1: 64, 2: 32, 3: 8}  # of the launch
_LARGEST_GROUP = 1024
_LAYERS = 2  # of an image, along an axis that the launch lacks
_FORMATS = ("rgba8", "rgba32ui", "rgba32i")
_MOST_ELEMENTS = 1 << 21
MOST_TRIED_ITEMS = 1 << 16


class Filling:
    """One launch, with a candidate taken for each value that is missing or is `reopened`.

    Values go by the keys of the launch's fields. `choices` numbers the candidate for some of them,
    and the others take their first. A `roomy` launch has buffers that should be large enough.
    """

    def __init__(
        self,
        launch: Launch,
        index: int,
        needs: Needs,
        reopened: Collection[str] = (),
        choices: Mapping[str, int] | None = None,
        *,
        roomy: bool = False,
    ) -> None:
        self.counts: dict[str, int] = {}  # of the candidates for each choice
        self.keys: set[str] = set()  # that it has filled
        self.allocated: set[str] = set()  # buffers that have the size that the host code gives
        self._needs, self._reopened, self._choices = needs, reopened, choices or {}
        self._integers = 0  # so far
        given = launch.dispatches[index]
        self.spec = spec = replace(given, arguments=dict(given.arguments))
        self.launch = replace(
            launch,
            dispatches=[*launch.dispatches[:index], spec, *launch.dispatches[index + 1 :]],
            buffers={k: v for k, v in launch.buffers.items() if not self._is_all_open(k)},
            images={k: v for k, v in launch.images.items() if not self._is_all_open(k)},
            samplers={k: v for k, v in launch.samplers.items() if f"filter.{k}" not in reopened},
        )
        self._fill_sizes()
        self.work = work_size(spec, needs)
        self._elements = prod(self.work)
        host = needs.host
        self._is_hosts = (
            _is_small(host)
            and (spec.groups, spec.local_size) == (host.groups, host.local)
            and all(
                spec.arguments.get(name, number) == number or f"args.{name}" in reopened
                for name, number in host.numbers.items()
            )
        )
        if roomy:
            self._elements = min(
                max(16 * self._elements, (4 * max(*self.work, 16)) ** 2), _MOST_ELEMENTS
            )
        self._fill_inputs()

    def _is_all_open(self, name: str) -> bool:
        return f"size.{name}" in self._reopened and f"data.{name}" in self._reopened

    def _opens(self, key: str, is_missing: bool = False) -> bool:
        if is_open := is_missing or key in self._reopened:
            self.keys.add(key)
        return is_open

    def _choose(self, key: str, candidates: Sequence[Item]) -> Item:
        self.counts[key] = len(candidates)
        return candidates[min(self._choices.get(key, 0), len(candidates) - 1)]

    def _fill_sizes(self) -> None:
        spec, needs, host = self.spec, self._needs, self._needs.host
        dimensions, demanded = max(needs.dimensions, 1), needs.entry.local_size
        is_free = "global" in self._reopened
        if self._opens("local"):
            candidates = [host.local] if host.local else list(dict.fromkeys(_group_sizes(needs)))
            if not is_free and spec.global_size:
                candidates = [each for each in candidates if _divides(each, spec.global_size)]
            spec.local_size = () if demanded else self._choose("local", candidates or [()])
        local = (*(demanded or spec.local_size), 1, 1, 1)[:dimensions]
        if is_free:
            self.keys |= {"global", "groups"}
            count = max(_LEAST_SIDE[dimensions] // local[0], 2) if needs.has_groups else 1
            spec.global_size, spec.groups = tuple(count * each for each in local), ()
            if spec.program.is_cuda or needs.entry.model != "Kernel":
                spec.global_size, spec.groups = (), (count,) * dimensions
            if spec.local_size == host.local and _is_small(host):
                spec.groups = host.groups
        if self._opens("device"):
            small = load_device(SMALL_DEVICE)
            fits = (
                prod(demanded or spec.local_size) <= small.max_group_size
                and needs.local_bytes <= small.max_local_bytes
            )
            self.launch.device = SMALL_DEVICE if fits and not needs.uses_subgroups else LARGE_DEVICE

    def _fill_inputs(self) -> None:
        spec, needs = self.spec, self._needs
        known = {name for each in needs.inputs for name in each.names}
        if needs.entry.model == "Kernel":
            spec.arguments = {k: v for k, v in spec.arguments.items() if k in known}
        for each in needs.inputs:
            name = each.names[0]
            if each.kind in ("value", "local"):
                if self._opens(f"args.{name}", name not in spec.arguments):
                    spec.arguments[name] = self._argument(f"args.{name}", each)
            elif spec.descriptors is None and (name := self._memory_of(each)):
                self._fill_memory(name, each)
        order = [each.names[0] for each in needs.inputs]
        spec.arguments = {
            k: spec.arguments[k] for k in order if k in spec.arguments
        } | spec.arguments
        if needs.push and self._opens("push", spec.push_constants == b""):
            spec.push_constants = self._value("push", needs.push)
        elif not needs.push and "push" in self._reopened:
            spec.push_constants = b""
        if needs.takes_shared and self._opens("shared", not spec.shared_bytes):
            hosts = needs.host.shared_bytes if spec.local_size == needs.host.local else 0
            spec.shared_bytes = hosts or self._local_bytes("shared", 4)
        elif not spec.program.is_cuda:
            spec.shared_bytes = 0

    def _memory_of(self, of: Input) -> str:
        """Its name in the launch, which may lack it. Empty if it has been given another's."""
        launch, arguments = self.launch, self.spec.arguments
        if any(arguments.get(name, name) != name for name in of.names):
            return ""
        known = launch.buffers.keys() | launch.images.keys() | launch.samplers.keys()
        return next((name for name in of.names if name in known), of.names[0])

    def _fill_memory(self, name: str, of: Input) -> None:
        launch = self.launch
        if of.kind == "sampler":
            self._fill_sampler(name)
        elif of.kind == "image":
            self._fill_image(name, of.type)
        elif name not in launch.images:
            is_new, buffer = name not in launch.buffers, launch.buffers.get(name, BufferSpec())
            if self._opens(f"data.{name}", is_new):
                is_plain = of.kind == "buffer" or of.type.components > 16
                contents = self._data(name, of) if is_plain else model.Fill(self.work[0])
                buffer = replace(buffer, contents=contents)
            if self._opens(f"size.{name}", is_new):
                shape: Sizes | None
                shape, size = (
                    ((self._elements,), None) if of.kind == "buffer" else (None, of.type.size)
                )
                if count := self._count_allocated(of):
                    shape = self.work[::-1] if count == prod(self.work) else (count,)
                    self.allocated.add(name)
                if isinstance(buffer.contents, model.Values | model.FromFile):
                    shape = size = None
                buffer = replace(buffer, shape=shape, size_bytes=size)
            launch.buffers[name] = buffer

    def _data(self, name: str, of: Input) -> model.Contents:
        """Integers may be indices, and a buffer of the host's size does not grow to suit them."""
        counts = [count for each in self._needs.inputs if (count := self._count_allocated(each))]
        if not counts or of.type.kind != "int":
            return model.Series()
        indices = model.Random(0, min(*counts, 1 << of.type.bits - 1))
        candidates: list[model.Contents] = [model.Series(), indices]
        return self._choose(f"data.{name}", candidates)

    def _count_allocated(self, of: Input) -> int:
        size = self._needs.host.buffer_bytes.get(of.names[0], 0) if self._is_hosts else 0
        return size // max(of.type.size, 1)

    def _fill_sampler(self, name: str) -> None:
        if self._opens(f"filter.{name}", name not in self.launch.samplers):
            self.launch.samplers[name] = Sampler(normalised=self._needs.entry.model != "Kernel")

    def _fill_image(self, name: str, of: Type) -> None:
        launch = self.launch
        declared = declared_image(launch.module_of(self.spec), of)
        is_new, image = name not in launch.images, launch.images.get(name, ImageSpec())
        if self._opens(f"size.{name}", is_new):
            axes = declared.kind.dimensions + declared.kind.is_array
            size = (*self.work[: self._needs.dimensions or 1], _LAYERS, _LAYERS)[:axes]
            image = replace(image, size=(size[0], size[0], 6) if declared.is_cube else size)
        if not declared.format and self._opens(f"format.{name}", is_new):
            image = replace(image, format=self._choose(f"format.{name}", _FORMATS))
        if self._opens(f"data.{name}", is_new):
            held = describe(image, declared).format
            image = replace(
                image, contents=model.Random(0, 1 if held.value_dtype.kind == "f" else 4)
            )
        if of.scalar.kind == "sampledimage" and image.sampler in ("", f"{name}_sampler"):
            image = replace(image, sampler=f"{name}_sampler")
            self._fill_sampler(image.sampler)
        launch.images[name] = image

    def _argument(self, key: str, of: Input) -> model.ArgumentSpec:
        if of.kind == "local":
            return LocalMemory(self._local_bytes(key, max(of.type.size, 1)))
        if self._is_hosts and of.names[0] in self._needs.host.numbers:
            return self._needs.host.numbers[of.names[0]]
        return self._value(key, of.type)

    def _local_bytes(self, key: str, element_bytes: int) -> int:
        group = self._needs.entry.local_size or self.spec.local_size or [min(prod(self.work), 256)]
        return element_bytes * prod(group) * self._choose(key, (1, 2, 4, 16))

    def _value(self, key: str, of: Type) -> model.Data:
        numbers = [self._number(f"{key} {n}", leaf) for n, (_, leaf) in enumerate(of.leaves)]
        return numbers[0] if len(numbers) == 1 else tuple(numbers)

    def _number(self, key: str, of: Type) -> int:
        """A wide integer is most likely a count or a side. Or it is a step, or a pitch in bytes."""
        if of.kind != "int" or of.bits < 32:
            return 1
        x = self.work[0] if self._needs.dimensions else _LEAST_SIDE[1]
        side = x if "global" in self.keys else self.work[self._integers % len(self.work)]
        side *= self._choose(SCALE, (1, 2, 4, 8))
        self._integers += 1
        return self._choose(key, [side, 1, prod(self.work), 4 * x, 2 * x, *self.work])


def work_size(spec: DispatchSpec, needs: Needs) -> Sizes:
    local = (*(needs.entry.local_size or spec.local_size), 1, 1, 1)
    return (
        spec.global_size or tuple(n * m for n, m in zip(spec.groups, local, strict=False)) or (1,)
    )


def _is_small(host: HostLaunch) -> bool:
    """Whether all of it can be tried. Of a larger one, only the block's size is taken."""
    amounts = [*(size // 4 for size in host.buffer_bytes.values()), *host.numbers.values()]
    is_whole = bool(host.groups and host.local)
    return (
        is_whole
        and prod(host.groups + host.local) <= MOST_TRIED_ITEMS
        and max(amounts, default=0) <= _MOST_ELEMENTS
    )


def _group_sizes(needs: Needs) -> Iterator[Sizes]:
    """A local array most often has an element for each work-item, and perhaps a margin."""
    if not (dimensions := needs.dimensions):
        yield (1,)
        return
    sides: list[int] = []
    for shape in sorted(needs.local_arrays, key=prod, reverse=True):
        for side in (
            sorted(shape[-dimensions:])
            if len(shape) >= dimensions
            else [round(prod(shape) ** (1 / dimensions))]
        ):
            if side >= 4:
                power = 1 << side.bit_length() - 1
                sides += [power, side, power // 2]
    for side in [*sides, *_USUAL_SIDES[dimensions][needs.uses_subgroups :]]:
        tall = [(side,) * dimensions]
        if dimensions == 2 and side in sides and side % 4 == 0:  # each may take several rows
            tall += [(side, side // 4), (side, side // 2)]
        yield from (each for each in tall if 4 <= prod(each) <= _LARGEST_GROUP)
    if dimensions == 2:
        yield 32, 8


def _divides(local: Sizes, whole: Sizes) -> bool:
    return len(local) == len(whole) and not any(n % m for n, m in zip(whole, local, strict=True))
