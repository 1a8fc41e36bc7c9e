"""Prints a buffer exactly as oclgrind-kernel and talvos-cmd do."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.job import Buffer
from lanescope.sim.launch.elements import Element, named_element
from lanescope.sim.launch.model import Dump

STYLES = ("oclgrind", "talvos", "raw")


def format_dump(dump: Dump, buffer: Buffer) -> str:
    name, data = buffer.name, buffer.data
    heading = f"\nBuffer '{name}' ({len(data)} bytes):\n"
    if dump.style == "raw":
        rows = range(0, len(data), 4)
        return heading + "".join(
            f"{at:16X}: {data[at : at + 4].tobytes().hex(' ').upper()}\n" for at in rows
        )
    element = named_element(dump.type) if dump.type else Element(np.dtype(buffer.dtype or "uint8"))
    whole = len(data) - len(data) % element.dtype.itemsize
    texts = _format_values(data[:whole].view(element.dtype), dump.hexadecimal)
    if dump.style == "talvos" and (width := element.scalars) > 1:
        texts = [_vector(texts[at : at + width], width) for at in range(0, len(texts), width)]
    lines = "".join([f"  {name}[{index}] = {text}\n" for index, text in enumerate(texts)])
    if dump.style == "talvos":
        return heading + lines
    return f"\nArgument '{name}': {len(data)} bytes\n{lines}\n"


def _vector(parts: list[str], width: int) -> str:
    """Talvos leaves a comma after the last part of one that is cut short."""
    return f"({', '.join(parts)}{', ' if len(parts) < width else ''})"


def _format_values(values: NDArray[Any], hexadecimal: bool) -> list[str]:
    if values.dtype.kind == "f":  # C++ shows a NaN's sign, and Python does not.
        texts = [f"{x:g}" if x == x or math.copysign(1, x) > 0 else "-nan" for x in values.tolist()]
    elif hexadecimal:
        texts = [f"{x:x}" for x in values.view(f"u{values.itemsize}").tolist()]
    else:
        texts = [str(x) for x in values.tolist()]
    return [f"0x{text:0>{2 * values.itemsize}}" for text in texts] if hexadecimal else texts
