"""The element type of a buffer that no simulated kernel used, from its kernels' signatures."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from lanescope.trace.api_trace import CommandKind
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.scalars import SCALARS
from lanescope.trace.structs import Struct
from lanescope.trace.table import NONE

_POINTER = re.compile(
    rf"\b(unsigned\s+)?(?:atomic_)?({'|'.join(SCALARS)})\d*\b[\w\s]*\*(?:[\w\s]*\s)?(\w+)\s*[,)]"
)


class _Declared(NamedTuple):
    dtype: str = "uint8"
    struct: Struct | None = None


def element_type_of(trace: Trace, buffer: int) -> np.dtype[Any]:
    """Bytes, if no kernel's code names it, nor a buffer that it was copied from or to."""
    return np.dtype(_declared_types(trace).get(buffer, _Declared()).dtype)


def struct_in(trace: Trace, buffer: int) -> Struct | None:
    """Known only where the trace holds the kernel's SPIR-V."""
    return _declared_types(trace).get(buffer, _Declared()).struct


@derived()
def _declared_types(trace: Trace) -> dict[int, _Declared]:
    uses, commands = trace.uses, trace.commands
    named = uses.take((uses.parameter != NONE) & (commands.shape[uses.command] != NONE))
    programs = trace.shapes.program[commands.shape[named.command]]
    columns = (named.buffer, programs, commands.name[named.command], named.parameter)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    found: dict[int, _Declared] = {}
    for buffer, program, kernel, parameter in dict.fromkeys(rows):
        if program != NONE:
            types = _parameter_types(trace, program, trace.name(kernel))
            if declared := types.get(trace.name(parameter)):
                found[buffer] = declared
    _spread_through_copies(trace, found)
    return found


def _spread_through_copies(trace: Trace, found: dict[int, _Declared]) -> None:
    copies = trace.uses.take(trace.commands.kind[trace.uses.command] == CommandKind.COPY)
    pairs = np.flatnonzero(copies.command[1:] == copies.command[:-1])
    links = set(zip(copies.buffer[pairs].tolist(), copies.buffer[pairs + 1].tolist(), strict=True))
    while learnt := {
        other: found[one]
        for link in sorted(links)
        for one, other in (link, link[::-1])
        if one in found and other not in found
    }:
        found |= learnt


@derived()
def _parameter_types(trace: Trace, program: int, kernel: str) -> dict[str, _Declared]:
    if module := trace.programs[program].spirv:
        with suppress(InputError):  # A replay gives the reason, and the source may do here.
            return _types_in_module(module, kernel)
    signature = re.search(rf"\b{re.escape(kernel)}\s*\([^{{;]*", trace.programs[program].source)
    return {
        name: _Declared(SCALARS.get("u" + base if unsigned else base, "uint8"))
        for unsigned, base, name in _POINTER.findall(signature[0] if signature else "")
    }


def _types_in_module(spirv: bytes, kernel: str) -> dict[str, _Declared]:
    from lanescope.sim.launch.binding import parameter_element
    from lanescope.spirv.element_types import is_signed, struct_of
    from lanescope.spirv.reader import read_module

    module, found = read_module(spirv), {}
    for parameter in module.entry_point(kernel).parameters:
        if pointee := parameter.type.pointee:
            dtype = parameter_element(module, parameter).dtype
            struct = struct_of(module, pointee, is_signed(module, parameter))
            found[parameter.name] = _Declared(dtype.name, struct)
    return found
