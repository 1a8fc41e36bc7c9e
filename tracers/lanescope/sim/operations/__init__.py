"""Every pure operation, in tables.

A value is one component: a numpy scalar where all lanes agree, or else an array over the active
lanes. Integers are held unsigned. Callers run these under `np.errstate(all="ignore")`.
"""

from collections.abc import Sequence
from importlib import import_module

from lanescope.sim.operations.operation import Operation, Signature, Table
from lanescope.spirv.types import Decorations, Type

__all__ = ["Operation", "find"]

# By the instruction's set. A table is imported only when those before it lack the name.
_MODULES = {
    "": ("core", "conversions", "bits", "linear"),
    "OpenCL.std": ("opencl",),
    "GLSL.std.450": ("glsl",),
}


def find(
    op: str, result: Type, operands: Sequence[Type], decorations: Decorations | None = None
) -> Operation | None:
    """How to compute an instruction, or None if it is not a pure one that we know.

    `decorations` are the result's: they may ask for a rounding mode or for saturation.
    """
    if any(each.scalar.kind == "int" and each.scalar.bits % 8 for each in (result, *operands)):
        return None
    set_name, _, name = op.rpartition(".")
    for module in _MODULES.get(set_name, ()):
        table: Table = import_module(f"{__name__}.{module}").TABLE
        if name in table:
            return table[name](Signature(result, operands, decorations or {}))
    return None
