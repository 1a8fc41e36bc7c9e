"""The element type of a buffer that no simulated kernel used, from its kernels' signatures."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from lanescope.replay.derived import derived
from lanescope.sim.launch.elements import SCALARS
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE

C_TYPES = SCALARS
_POINTER = re.compile(
    rf"\b(unsigned\s+)?(?:atomic_)?({'|'.join(C_TYPES)})\d*\b[\w\s]*\*(?:[\w\s]*\s)?(\w+)\s*[,)]"
)


def element_type_of(trace: Trace, buffer: int) -> np.dtype[Any]:
    """Bytes, if no kernel's code names it, nor a buffer that it was copied from or to."""
    return np.dtype(_declared_types(trace).get(buffer, "uint8"))


@derived()
def _declared_types(trace: Trace) -> dict[int, str]:
    uses, commands = trace.uses, trace.commands
    named = uses.take((uses.parameter != NONE) & (commands.shape[uses.command] != NONE))
    program = trace.shapes.program[commands.shape[named.command]]
    columns = (named.buffer, program, commands.name[named.command], named.parameter)
    found: dict[int, str] = {}
    for buffer, row, kernel, name in dict.fromkeys(zip(*map(list, columns), strict=True)):
        if row != NONE:
            types = _parameter_types(trace, int(row), trace.name(kernel))
            if dtype := types.get(trace.name(name)):
                found[int(buffer)] = dtype

    copies = uses.take(commands.kind[uses.command] == CommandKind.COPY)
    pairs = np.flatnonzero(copies.command[1:] == copies.command[:-1])
    links = set(zip(copies.buffer[pairs].tolist(), copies.buffer[pairs + 1].tolist(), strict=True))
    while news := {
        other: found[one]
        for link in sorted(links)
        for one, other in (link, link[::-1])
        if one in found and other not in found
    }:
        found |= news
    return found


@derived()
def _parameter_types(trace: Trace, program: int, kernel: str) -> dict[str, str]:
    if module := trace.programs[program].spirv:
        with suppress(InputError):
            return _types_in_module(module, kernel)
    signature = re.search(rf"\b{re.escape(kernel)}\s*\([^{{;]*", trace.programs[program].source)
    return {
        name: C_TYPES.get("u" + base if unsigned else base, "uint8")
        for unsigned, base, name in _POINTER.findall(signature[0] if signature else "")
    }


def _types_in_module(spirv: bytes, kernel: str) -> dict[str, str]:
    from lanescope.sim.launch.binding import parameter_element
    from lanescope.spirv.reader import read_module

    module = read_module(spirv)
    pointers = [each for each in module.entry_point(kernel).parameters if each.type.pointee]
    return {each.name: parameter_element(module, each).dtype.name for each in pointers}
