"""The mistakes of type that people make in SPIR-V text, where numpy would fail or guess.

It is less strict than the specification: an unsigned sum may have operands of two widths.
"""

import re

import numpy as np

from lanescope.sim.operations.operation import Signature
from lanescope.spirv.blame import CannotRun

_ORDER = r"(Less|Greater)Than(Equal)?"
_TAKES_INTEGERS = re.compile(
    rf"Op(I(Add|Sub|Mul|Equal|NotEqual)|[SU](Div|Mod|Rem|Negate|Convert|{_ORDER})|Not|"
    r"Bitwise\w+|Shift\w+|Convert[SU]ToF)"
)
_TAKES_FLOATS = re.compile(r"Op(F[A-Z]\w+|ConvertFTo[SU])")
_TAKES_ONE_WIDTH = re.compile(rf"OpS(Div|Mod|Rem|{_ORDER})")
_KEEPS_TYPE = re.compile(r"Op([IFSU](Add|Sub|Mul|Div|Mod|Rem|Negate)|Not|Bitwise\w+)")
_GIVES_BOOL = re.compile(r"Op\w+(Than|Equal)")


def check_types(op: str, signature: Signature) -> None:
    """Raises CannotRun. It knows only the core's arithmetic, comparisons and conversions."""
    result, dtypes = signature.result, [each.dtype for each in signature.operands]
    given = " and ".join(map(str, signature.operands))
    if _TAKES_INTEGERS.fullmatch(op) and any(each.kind == "f" for each in dtypes):
        raise CannotRun(f"it takes integers, not {given}")
    if _TAKES_FLOATS.fullmatch(op) and any(each.kind != "f" for each in dtypes):
        raise CannotRun(f"it takes floats, not {given}")
    if _TAKES_ONE_WIDTH.fullmatch(op) and len(set(dtypes)) > 1:
        raise CannotRun(f"it takes integers of one width, not {given}")
    if _KEEPS_TYPE.fullmatch(op) and np.result_type(*dtypes) != result.dtype:
        raise CannotRun(f"it cannot give a {result} from {given}; convert first")
    if _GIVES_BOOL.fullmatch(op) and result.scalar.kind != "bool":
        raise CannotRun(f"it gives a bool, not a {result}")
