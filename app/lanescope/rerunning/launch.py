"""A launch as plain data: all that a driver needs, with no trace behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Protocol

import numpy as np

from lanescope.trace.arrays import Bytes, Ints
from lanescope.trace.images import Image, Sampler
from lanescope.trace.measured import MeasuredGroups, MeasuredLines

OPENCL, LEVEL_ZERO = "OpenCL", "Level Zero"
ALIGNMENT = 128  # that of long16, the most that a type can ask for


class Code(NamedTuple):
    """Units of source, each with its options; or else SPIR-V."""

    units: tuple[tuple[str, str], ...] = ()
    spirv: bytes = b""
    options: str = ""  # for SPIR-V, or for linking several units
    constants: tuple[tuple[int, bytes], ...] = ()  # by SpecId
    has_variables: bool = False  # at program scope


class Pointer(NamedTuple):
    """One that lies in memory or in a value, and has to follow what it points into."""

    at: int
    memory: int
    offset_bytes: int


@dataclass
class Memory:
    """A snapshot."""

    data: Bytes
    address: int = 0  # where it was, if it was SVM or USM
    pointers: list[Pointer] = field(default_factory=list)
    variable: str = ""  # its exported name, if it is a program-scope variable


class Place(NamedTuple):
    memory: int
    offset_bytes: int
    image: Image | None = None  # that starts there, for an image's parameter


class Local(NamedTuple):
    """Both APIs take this as a size with no value, which is also how a null pointer is given."""

    size_bytes: int


class Value(NamedTuple):
    data: bytes
    pointers: Sequence[Pointer] = ()


class Probe(Enum):
    """Each has runs of its own: counting is slow enough to distort the times."""

    TIMING = "timing"
    COUNTING = "counting"


@dataclass
class Launch:
    code: Code
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]  # empty: the driver chooses
    offset: tuple[int, ...]
    arguments: list[Place | Local | Value | Sampler]
    memories: list[Memory]
    uses_addresses: bool = False  # it loads, stores or compares them, so buffers will not do
    probe: Probe | None = None

    @property
    def pointer_count(self) -> int:
        values = (each for each in self.arguments if isinstance(each, Value))
        return sum(len(each.pointers) for each in values) + sum(
            len(each.pointers) for each in self.memories
        )

    def offsets_into(self, memory: int) -> list[int]:
        places = (each for each in self.arguments if isinstance(each, Place))
        return [each.offset_bytes for each in places if each.memory == memory]

    def image_in(self, memory: int) -> Image | None:
        """The first, if the launch has this memory only as images that start with it and have one
        shape. It then needs no buffer, whether or not it was recorded over one."""
        own = [each for each in self.arguments if isinstance(each, Place) and each.memory == memory]
        images = [each.image for each in own if each.image and not each.offset_bytes]
        shapes = {(each.kind, each.extent, each.strides) for each in images}
        return images[0] if len(images) == len(own) and len(shapes) == 1 else None


class Queued(NamedTuple):
    """One of several launches that are run together, each in memory of its own."""

    launch: Launch
    queue: int
    in_order: bool
    after: tuple[int, ...]  # the earlier ones that it must wait for


class Times(NamedTuple):
    """What timing probes found."""

    groups: MeasuredGroups
    group_count: int
    local_size: tuple[int, ...]
    local_bytes: int


class Counts(NamedTuple):
    """What counting probes found, as a `Measurement` holds it."""

    lines: MeasuredLines
    lanes: Ints


class Readings(NamedTuple):
    registers: int  # without probes; 0 if the driver did not say
    probed_registers: int
    files: list[str]
    found: Times | Counts


class Run(NamedTuple):
    outputs: list[Bytes]  # for each of the launch's memories
    duration_ns: int | None  # None if the driver gives none
    start_ns: int = 0  # by the device's clock
    readings: Readings | None = None


class DeviceFacts(NamedTuple):
    name: str
    vendor: str = ""
    driver: str = ""
    is_cpu: bool = False
    units: int = 0
    subgroup_width: int = 0
    has_probes: bool = False


class DriverError(Exception):
    """The driver failed a call, or lacks something that the launch needs."""


class BuildError(DriverError):
    """With the driver's log."""


class DeviceFault(DriverError):
    """The driver took a launch, and then failed the wait for it."""


class ProbeError(DriverError):
    """A clause that says why a kernel cannot be probed."""


class Kernel(Protocol):
    """A launch that has been built."""

    keeps_state: bool  # in program-scope variables, so that a second run would not start alike

    def run(self) -> Run:
        """From the launch's inputs, in new memory."""


class Device(Protocol):
    facts: DeviceFacts

    def build(self, launch: Launch) -> Kernel: ...


def chosen_device(names: Sequence[str], wanted: str) -> int:
    """By its number, or by a part of its name. Of several, and by default, the first."""
    if not names:
        raise DriverError("it has no device")
    for row, name in enumerate(names):
        if wanted == str(row) if wanted.isdecimal() else wanted.lower() in name.lower():
            return row
    listed = "; ".join(f"{row}, {name}" for row, name in enumerate(names))
    raise DriverError(f"it has no device '{wanted}', but these: {listed}")


def relocated(data: Bytes | bytes, pointers: Sequence[Pointer], addresses: Sequence[int]) -> Bytes:
    """With its pointers moved to memories that are now at these addresses."""
    moved = np.frombuffer(data, np.uint8)
    if pointers:
        at, memory, offset = np.array(pointers, np.int64).T
        words = np.array(addresses, np.uint64)[memory] + offset.astype(np.uint64)
        moved = moved.copy()
        moved[at[:, None] + np.arange(8)] = words.view(np.uint8).reshape(-1, 8)
    return moved


def restore_addresses(launch: Launch, outputs: list[Bytes], addresses: Sequence[int]) -> None:
    """Makes the pointers in a run's outputs those of the recording again, to be compared."""
    moved = sorted(
        (new, each.address, len(each.data))
        for new, each in zip(addresses, launch.memories, strict=True)
        if each.address
    )
    if not (launch.uses_addresses and moved):
        return
    starts, old, sizes = np.array(moved, np.uint64).T
    for output, memory in zip(outputs, launch.memories, strict=True):
        words = output[: len(output) // 8 * 8].view(np.uint64)
        row = starts.searchsorted(words, "right") - 1
        inside = (row >= 0) & (words - starts[row] <= sizes[row])
        inside &= words != memory.data[: len(words) * 8].view(np.uint64)
        words[inside] += (old - starts)[row[inside]]
