"""What the interpreter is asked to run: one dispatch, with its memory."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import DeviceModel
from lanescope.spirv.module import Module
from lanescope.trace.geometry import Triple
from lanescope.trace.images import Image, Sampler
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP
from lanescope.trace.structs import Struct
from lanescope.trace.table import NONE

SCHEDULES = (LOCKSTEP, "round-robin", "oldest-first", "random", BY_GROUP)


class DefaultSchedule(str):
    """A schedule that nobody asked for: a dispatch that is large runs `by-group` instead."""


class DefaultBytes(int):
    """A size budget that nobody gave: each dispatch has the whole of it."""


DEFAULT_SCHEDULE = DefaultSchedule(LOCKSTEP)
DEFAULT_MAX_BYTES = DefaultBytes(2 << 30)

Element = TypeVar("Element", bound=np.generic)
Binding = tuple[int, int, int]
"""A descriptor's set, binding and array element."""


def sparing_copy(array: NDArray[Element]) -> NDArray[Element]:
    """A buffer for results starts as zeros, which take no memory until they are written."""
    return array.copy() if np.count_nonzero(array) else np.zeros(len(array), array.dtype)


@dataclass(eq=False)
class Buffer:
    """Global memory. A run changes `data` and `defined` in place, ready for the next dispatch."""

    name: str
    data: NDArray[np.uint8]
    defined: NDArray[np.bool_] | None = None  # which bytes were ever written; None: all
    dtype: str = ""  # numpy's name for an element; by default the parameter's
    shape: tuple[int, ...] = ()
    readable: bool = True
    writable: bool = True
    index: int = NONE  # its row in `Trace.buffers`
    offset_bytes: int = 0  # where `data` starts in that row's buffer
    address: int = 0  # where a real device had `data`, if pointers to it are to hold that
    struct: Struct | None = None  # what repeats through it, if no parameter's type says
    _copy: NDArray[np.uint8] | None = field(default=None, init=False, repr=False)

    def frozen(self) -> NDArray[np.uint8]:
        """A copy of `data` that nobody changes. Dispatches that find the same bytes share one."""
        if self._copy is None or not np.array_equal(self._copy, self.data):
            self._copy = sparing_copy(self.data)
        return self._copy


@dataclass(frozen=True)
class Pointer:
    buffer: Buffer
    offset_bytes: int = 0


@dataclass(frozen=True)
class LocalMemory:
    size_bytes: int


@dataclass(frozen=True)
class RealAddress:
    """A pointer that a real device was given, and that is into no buffer."""

    address: int


@dataclass(frozen=True)
class ImageView:
    """Some of a buffer's bytes, seen as an image. Several may see one buffer."""

    buffer: Buffer
    image: Image
    offset_bytes: int = 0
    sampler: Sampler | None = None  # for a shader's combined image and sampler


Descriptor = Buffer | Pointer | ImageView | Sampler
ArgumentValue = Pointer | RealAddress | LocalMemory | ImageView | Sampler | bytes | None
"""The bytes of a parameter passed by value; None is a null pointer."""


@dataclass(eq=False)
class Job:
    module: Module  # not yet specialised
    kernel: str
    global_size: Triple
    local_size: Triple
    device: DeviceModel
    offset: Triple = (0, 0, 0)
    dimensions: int = 3

    arguments: Sequence[ArgumentValue] = ()  # for a kernel, one for each parameter
    reached: Sequence[Buffer] = ()  # only through pointers in memory, by their addresses
    descriptors: dict[Binding, Descriptor] = field(default_factory=dict)
    push_constants: bytes = b""
    specialisation: dict[int, bytes] = field(default_factory=dict)  # by SpecId
    program_variables: dict[str, Buffer] = field(default_factory=dict)
    """Program-scope variables in global memory. A run adds those that are missing, so give every
    dispatch of one module the same dictionary."""

    shown_as: dict[str, str] = field(default_factory=dict)
    """Names to show for source files, in place of the module's own."""

    schedule: str = "lockstep"
    seed: int = 0
    registers: int | None = None  # for a work-item; None to have them estimated
    max_steps: int | None = None  # None: as many as take about a minute
    max_bytes: int = DEFAULT_MAX_BYTES  # of the record
    steps_spent: int = 0  # of those two budgets, by the launch's earlier dispatches
    bytes_spent: int = 0
    halt_on_fault: bool = False
    items_off: Sequence[Triple] = ()  # global ids of work-items that run nothing
    only_groups: Sequence[int] | None = None  # the work-groups to run; None for all
    precedents: dict[Hashable, Any] | None = None
    """For `sim.precedents`: give the same dictionary to launches that may repeat each other."""
