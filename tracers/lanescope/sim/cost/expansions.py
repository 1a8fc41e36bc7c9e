"""What an operation becomes on the machine.

The figures of the divisions and functions are those of NVIDIA's OpenCL compiler, as
tests/benchmarks/cost/constants.py measured them on an H200. They stand for every device.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lanescope.sim.cost.values import Value


class Pipe(IntEnum):
    """Where an instruction runs."""

    FLOAT = 0
    DOUBLE = 1
    INTEGER = 2  # sums, products and addresses, which can take the floats' pipe too
    LOGIC = 3  # bits, shifts, comparisons and selects
    SPECIAL = 4
    GLOBAL = 5
    LOCAL = 6
    ATOMIC = 7
    BRANCH = 8
    BARRIER = 9


class Expansion(NamedTuple):
    pipe: Pipe
    size: float = 1  # in instructions
    specials: float = 0  # further instructions, in `Pipe.SPECIAL`
    ticks: float | None = None  # from its inputs to its result, if it is no plain chain
    branches: bool = False  # for rare inputs, so that nothing can be moved past it


FREE = Expansion(Pipe.INTEGER, 0)

# Issue slots and ticks for a float, and then for a double. The first name was measured.
# Where the special pipe hid a count, 4 is that of the machine's code.
_FUNCTIONS = {
    "recip": (8, 40, 28, 123),
    "sqrt": (4, 39, 28, 91),
    "rsqrt inversesqrt": (4, 39, 20, 66),
    "exp expm1 exp10": (10, 43, 38, 150),
    "exp2 ldexp": (4, 39, 39, 161),
    "log log2 log10 log1p logb": (28, 87, 111, 289),
    "sin cos tan sinpi cospi tanpi": (31, 162, 102, 627),
    "tanh sinh cosh": (14, 65, 57, 221),
    "atan atanpi atanh asinh acosh": (33, 121, 59, 228),
    "acos asin acospi asinpi": (20, 90, 77, 345),
    "atan2 atan2pi sincos": (37, 126, 167, 361),
    "erf erfc": (27, 67, 128, 385),
    "cbrt": (25, 89, 63, 313),
    "hypot": (20, 79, 116, 338),
    "fmod frem remainder remquo": (35, 193, 391, 864),
    "pow powr pown rootn tgamma lgamma lgamma_r": (120, 351, 382, 1688),
}
_FUNCTION_OF = {name: row for names, row in _FUNCTIONS.items() for name in names.split()}
_FUNCTION_OF["fdiv"] = _FUNCTION_OF["recip"]
_BRANCHING = ("sin", "cos", "tan", "pow", "fmod", "frem", "rem")
_NATIVE = Expansion(Pipe.FLOAT, 3, 1, 43)

_FOLDED = {  # into a neighbour's operands, or into the choice of registers
    *("literal", "argument", "join", "carried", "part", "displace", "high_word", "descriptor"),
    *("uconvert", "sconvert", "cast", "bitcast", "fnegate", "fabs", "logicalnot", "not"),
    *("logicaland", "logicalor", "fence_of", "array_length", "wait_events"),
}
_ON_SPECIAL_PIPE = {
    *("convertftos", "convertftou", "fconvert", "floor", "ceil", "trunc", "rint", "round"),
    *("roundeven", "fract", "popcount", "bitcount", "clz", "ctz", "bitreverse", "findumsb"),
}
_SUMS = {"iadd", "isub", "imul", "snegate", "advance", "remainder_of", "pointer_difference"}
_ARITHMETIC = {"fadd", "fsub", "fmul", "fma", "mad", "vectortimesscalar", "matrixtimesscalar"}
_PAIRS = ("clamp", "mix", "mul_hi", "mad_hi")  # that take two instructions
_GEOMETRIC = ("dot", "cross", "length", "distance", "normalize", "times")


def expansion_of(value: Value, has_constant_divisor: bool) -> Expansion:
    """For any but an access."""
    name = value.name
    types = [each for each in (value.dtype, *(n.dtype for n in value.inputs)) if each is not None]
    is_double = np.dtype(np.float64) in types
    words = 2 if value.dtype == np.uint64 and name != "advance" else 1
    floats = Pipe.DOUBLE if is_double else Pipe.FLOAT
    if name in _FOLDED:
        return FREE
    if name == "built_in":
        return _built_in(value.detail[0])
    if name in ("inverse", "udiv", "sdiv"):
        return _division(value, has_constant_divisor, words)
    if name.startswith(("native_", "half_")):
        return _NATIVE._replace(specials=2 if name.endswith(("powr", "tan")) else 1)
    if name in _FUNCTION_OF:
        slots, ticks, double_slots, double_ticks = _FUNCTION_OF[name]
        if is_double:  # A double takes two slots.
            return Expansion(Pipe.DOUBLE, double_slots / 2, 1, double_ticks, branches=True)
        return Expansion(Pipe.FLOAT, slots - 1, 1, ticks, branches=name.startswith(_BRANCHING))
    if name in _ON_SPECIAL_PIPE or (is_double and name.startswith("convert")):
        return Expansion(Pipe.SPECIAL)
    if name in _ARITHMETIC:
        return Expansion(floats)
    if any(part in name for part in _GEOMETRIC):
        has_root = name.endswith(("length", "distance", "normalize"))
        return Expansion(floats, len(value.inputs) / (2 if name == "dot" else 1), has_root)
    if name in _SUMS:
        return Expansion(Pipe.INTEGER, words * words if name == "imul" else words)
    if name == "across_lanes":  # A reduction takes a shuffle and a sum for each halving.
        is_shuffle = any(part in value.detail.name for part in ("Shuffle", "Broadcast", "Ballot"))
        return Expansion(Pipe.LOCAL, 1 if is_shuffle else 5)
    return Expansion(Pipe.DOUBLE if is_double else Pipe.LOGIC, words * (1 + name.endswith(_PAIRS)))


def _built_in(name: str) -> Expansion:
    """Sizes are operands. An id is read from a register, and a global one is made of two."""
    if "Id" not in name and "Index" not in name:
        return FREE
    return Expansion(Pipe.INTEGER, 4 if name.startswith("Global") else 1)


def _division(value: Value, by_constant: bool, words: int) -> Expansion:
    """The machine tests a division of 64 bits, and we take it to find that 32 will do."""
    is_signed = value.name == "sdiv"
    if value.name == "inverse":
        return Expansion(Pipe.INTEGER, 13, 2, 68) if words == 1 else FREE
    if not by_constant:
        if words == 2:
            return Expansion(Pipe.INTEGER, 34, 3, 181, branches=True)
        return Expansion(Pipe.INTEGER, 17 if is_signed else 13, 0, 70)
    divisor = value.inputs[1].inputs[0]
    # One that is no literal nearly always comes of doubling or halving, in an unrolled loop.
    if divisor.name != "literal" or int(divisor.detail).bit_count() == 1:
        return Expansion(Pipe.LOGIC, words * (2 if is_signed else 1))
    return Expansion(Pipe.INTEGER, 6, 0, 19) if words == 1 else Expansion(Pipe.INTEGER, 31, 0, 54)
