"""A launch as plain data: all that a driver needs, with no trace behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from lanescope.trace.arrays import Bytes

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


class Local(NamedTuple):
    """Both APIs take this as a size with no value, which is also how a null pointer is given."""

    size_bytes: int


class Value(NamedTuple):
    data: bytes
    pointers: Sequence[Pointer] = ()


@dataclass
class Launch:
    code: Code
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]  # empty: the driver chooses
    offset: tuple[int, ...]
    arguments: list[Place | Local | Value]
    memories: list[Memory]
    uses_addresses: bool = False  # it loads, stores or compares them, so buffers will not do

    @property
    def pointer_count(self) -> int:
        values = (each for each in self.arguments if isinstance(each, Value))
        return sum(len(each.pointers) for each in values) + sum(
            len(each.pointers) for each in self.memories
        )

    def offsets_into(self, memory: int) -> list[int]:
        places = (each for each in self.arguments if isinstance(each, Place))
        return [each.offset_bytes for each in places if each.memory == memory]


class Run(NamedTuple):
    outputs: list[Bytes]  # for each of the launch's memories
    duration_ns: int | None  # None if the driver gives none


class DeviceFacts(NamedTuple):
    name: str
    vendor: str = ""
    driver: str = ""
    is_cpu: bool = False
    units: int = 0


class DriverError(Exception):
    """The driver failed a call, or lacks something that the launch needs."""


class BuildError(DriverError):
    """With the driver's log."""


class Kernel(Protocol):
    """A launch that has been built."""

    keeps_state: bool  # in program-scope variables, so that a second run would not start alike

    def run(self) -> Run:
        """From the launch's inputs, in new memory."""


class Device(Protocol):
    facts: DeviceFacts

    def build(self, launch: Launch) -> Kernel: ...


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
