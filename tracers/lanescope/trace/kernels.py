"""Kernels' parameters, and the arguments that each launch gave them.

An argument is stored once, however many launches it was given to, and so is a list of them. A
launch then costs 4 bytes, and one whose list is new 4 more for each parameter.
"""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lanescope.trace.images import CL_ADDRESSING, Filter, Sampler
from lanescope.trace.table import NONE, Column, Table


@dataclass
class KernelParameter:
    """An empty text is not known."""

    name: str = ""
    type_name: str = ""  # as in the source, such as "float4*"
    space: str = ""  # that a pointer points into: "global", "constant" or "local"; else "private"
    qualifiers: list[str] = field(default_factory=list)  # such as "const" and "read_only"
    dtype: str = ""  # numpy's name for a value, or for each component of a vector


@dataclass
class Kernel:
    """A kernel of one program, on one device."""

    name: str
    parameters: list[KernelParameter] = field(default_factory=list)


class ArgumentKind(IntEnum):
    UNKNOWN = 0
    VALUE = 1  # its bytes; also those of a null pointer, or of a sampler: see `sampler_in`
    MEMORY = 2  # a place in a buffer, an image or a shared allocation
    LOCAL = 3  # `size_bytes` of local memory
    POINTER = 4  # the bytes of an address outside every known allocation


class Arguments(Table):
    """The distinct arguments that launches were given."""

    kind = Column(np.uint8)
    size_bytes = Column(np.int64)  # of a value, of a pointer, or of local memory
    first_byte = Column(np.int32, into="argument_bytes")
    buffer = Column(np.int32, into="buffers")
    offset_bytes = Column(np.int64)  # in `buffer`


class ArgumentLists(Table):
    """From a command's `first_argument` on, a row for each parameter of its kernel."""

    argument = Column(np.int32, into="arguments")


class ArgumentBytes(Table):
    """Values as the host gave them, one after another."""

    byte = Column(np.uint8)


class LaunchArgument(NamedTuple):
    """A row of `Arguments` with its bytes, as `Trace.arguments_of` gives it."""

    kind: ArgumentKind
    size_bytes: int = 0
    value: bytes = b""
    buffer: int = NONE
    offset_bytes: int = 0


def sampler_in(value: bytes) -> Sampler | None:
    """A sampler's value is the 32 bits that OpenCL C's constants would give it."""
    bits, modes = int.from_bytes(value, "little"), list(CL_ADDRESSING.values())
    mode, filtering = bits >> 1 & 7, {1: Filter.NEAREST, 2: Filter.LINEAR}.get(bits >> 4)
    if len(value) != 4 or mode >= len(modes) or filtering is None:
        return None
    return Sampler(bool(bits & 1), modes[mode], filtering)


def registers_in(build_log: str, kernel: str) -> int:
    """NVIDIA's driver tells them nowhere else. 0 if the log does not."""
    pattern = rf"entry function '{re.escape(kernel)}'.*?Used (\d+) registers"
    found = re.search(pattern, build_log, re.S)
    return int(found[1]) if found else 0
