"""The element type of a buffer that no simulated kernel used, from its kernels' signatures."""

import re
from typing import Any

import numpy as np

from lanescope.replay.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE

C_TYPES = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
}
_POINTER = re.compile(
    rf"\b(unsigned\s+)?(?:atomic_)?({'|'.join(C_TYPES)})\d*\b[\w\s]*\*(?:[\w\s]*\s)?(\w+)\s*[,)]"
)


def element_type_of(trace: Trace, buffer: int) -> np.dtype[Any]:
    """Bytes, if no kernel's source names it, nor a buffer that it was copied from or to."""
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
    signature = re.search(rf"\b{re.escape(kernel)}\s*\([^{{;]*", trace.programs[program].source)
    return {
        name: C_TYPES.get("u" + base if unsigned else base, "uint8")
        for unsigned, base, name in _POINTER.findall(signature[0] if signature else "")
    }
