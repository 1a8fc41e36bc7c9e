"""OpenCL C's printf. The lanes of one step print by rising lane."""

from typing import TYPE_CHECKING

import numpy as np

from lanescope.sim.interpreter.program import Op
from lanescope.sim.operations.operation import Function, Value
from lanescope.trace.lanes import Space

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine

_LONGEST_TEXT = 1 << 16


def bind(machine: "Machine", op: Op) -> Function:
    from lanescope.sim.operations.printf import format_printf

    def printf(*values: Value) -> None:
        lanes = machine.now.lanes
        for components in zip(*(lanes.array(each).tolist() for each in values), strict=True):
            remaining = iter(components)
            template, *arguments = (
                _text_at(machine, next(remaining))
                if kind.pointee
                else [next(remaining) for _ in range(kind.components)]
                for kind in op.detail
            )
            if isinstance(template, str):
                machine.printed += format_printf(template, arguments).encode()

    return printf


def _text_at(machine: "Machine", pointer: int) -> str | list[int]:
    """The string in constant memory there. Any other pointer is printed as a number."""
    region = machine.memory.region_of(np.uint64(pointer))
    if region is None or region.allocation.space is not Space.CONSTANT or pointer < region.base:
        return [pointer]
    data = region.data[pointer - region.base :][:_LONGEST_TEXT].tobytes()
    return data.partition(b"\0")[0].decode(errors="replace")
