"""Every pure operation, in tables.

A value is one component: a numpy scalar where all lanes agree, or else an array over the active
lanes. Integers are held unsigned. Callers run these under `np.errstate(all="ignore")`.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from lanescope.sim.operations.odd_widths import narrowed
from lanescope.sim.operations.operand_types import check_types
from lanescope.sim.operations.operation import Operation, Signature, Table
from lanescope.spirv.types import Decorations, Type

__all__ = ["Operation", "find"]

# By the instruction's set. A table is imported only when those before it lack the name.
_MODULES = {
    "": ("core", "conversions", "bits", "linear", "dot_products"),
    "OpenCL.std": ("opencl",),
    "GLSL.std.450": ("glsl",),
}


@cache
def _table(module: str) -> Table:
    table: Table = import_module(f"{__name__}.{module}").TABLE
    return table


def find(
    op: str, result: Type, operands: Sequence[Type], decorations: Decorations | None = None
) -> Operation | None:
    """How to compute an instruction, or None if it is not a pure one that we know.

    `decorations` are the result's: they may ask for a rounding mode or for saturation. Raises
    CannotRun for operands of the wrong types.
    """
    set_name, _, name = op.rpartition(".")
    for module in _MODULES.get(set_name, ()):
        if name in (table := _table(module)):
            signature = Signature(result, operands, decorations or {})
            check_types(op, signature)
            if any(each.scalar.is_odd for each in (result, *operands)):
                return narrowed(name, table[name](signature), signature)
            return table[name](signature)
    return None
