"""The types that each pure instruction takes and gives. Without them numpy would fail, or guess.

It is less strict than the specification: an unsigned sum may have operands of two widths.
"""

import re
from collections.abc import Callable
from functools import cache

import numpy as np

from lanescope.sim.operations.operation import Signature
from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.types import Type
from lanescope.wording.units import counted

# A rule is a letter for the result, a colon, and one for each operand; the last may repeat.
# Small letters are the kinds of `_KINDS`. `=` has the result's components' type, and `^` the first
# operand's. `*` points to numbers, as many as the result has, and `&` to the result's own type.
_ORDER = r"(Less|Greater)Than(Equal)?"
_RULES = {
    r"Op(IAdd|IMul|Not|Bitwise\w+|Logical(And|Or|Not))": "j:j",
    r"Op(ISub|SNegate|UDiv|UMod)": "i:i",
    r"OpS(Div|Mod|Rem)": "i:i^",
    r"OpF(Add|Sub|Mul|Div|Rem|Mod|Negate|Convert)|OpQuantizeToF16": "f:f",
    r"OpShift\w+Logical": "i:ij",
    r"OpShiftRightArithmetic": "i:=j",
    rf"Op((I|Logical)(Not)?Equal|U{_ORDER})": "b:j",
    rf"OpS{_ORDER}": "b:j^",
    r"Op(F(Ord|Unord)\w+|LessOrGreater|Ordered|Unordered|Is\w+|SignBitSet)": "b:f",
    r"OpAny|OpAll": "b:j",
    r"OpUConvert": "i:j",
    r"OpSConvert|OpSatConvert\w+|OpBitCount|Find\w+": "i:i",
    r"OpConvertFTo[SU]|ilogb|Pack[SUH]\w+|UnpackDouble2x32": "i:f",
    r"OpConvertSToF|nan|Unpack\w+|PackDouble2x32": "f:i",
    r"OpConvertUToF": "f:j",
    r"OpBitcast": "n:n",
    r"Op(S|U|SU)Dot(AccSat)?": "i:i^=",
    r"OpBitFieldInsert": "i:==i",
    r"OpBit(Field[SU]Extract|Reverse)": "i:=i",
    r"OpVectorExtractDynamic|shuffle": "n:=i",
    r"OpVectorInsertDynamic|shuffle2": "n:==i",
    r"OpDot|Op\w+Times\w+|OpOuterProduct|OpTranspose|bitselect": "n:=",
    r"select": "n:==j",
    r"[su]_upsample": "i:i^",
    r"[su]_\w+|clz|ctz|popcount|rotate|[SU](Abs|Sign|Min|Max|Clamp)": "i:=",
    r"[lL]dexp|pown|rootn": "f:=i",
    r"fract": "f:=&",
    r"[fF]rexp|[mM]odf|sincos|lgamma_r": "f:=*",
    r"remquo": "f:==*",
    r"Refract": "f:==f",
    r".*": "f:=",  # the rest of OpenCL.std and GLSL.std.450
}
_KINDS = {  # numpy's kinds, and what to call them
    "f": ("f", "floats"),
    "i": ("u", "integers"),
    "j": ("ub", "integers"),
    "b": ("b", "a bool"),
    "n": ("fub", "numbers"),
}
_KEEPS_TYPE = re.compile(
    r"Op([IFSU](Add|Sub|Mul|Div|Mod|Rem|Negate)|Not|Bitwise\w+|Logical(And|Or|Not))"
)
_GIVES_PAIR = re.compile(r"OpIAddCarry|OpISubBorrow|Op[SU]MulExtended|\w+Struct")

# For those that work on whole values: whether these numbers of components go together, the
# result's first.
_COMPONENTS: dict[str, Callable[..., bool]] = {
    r"OpAny|OpAll|(fast_)?[lL]ength": lambda r, a: r == 1,
    r"OpDot|(fast_)?[dD]istance": lambda r, a, b: r == 1 and a == b,
    r"Op(S|U|SU)Dot(AccSat)?": lambda r, a, b, start=1: r == start == 1 and a == b,
    r"(fast_)?[nN]ormalize|Reflect|FaceForward": lambda r, *all: set(all) == {r},
    r"Refract": lambda r, a, b, eta: r == a == b and eta == 1,
    r"[cC]ross": lambda r, a, b: r == a == b and r in (3, 4),
    r"OpVectorExtractDynamic": lambda r, a, index: r == index == 1,
    r"OpVectorInsertDynamic": lambda r, a, part, index: r == a and part == index == 1,
    r"shuffle2?": lambda r, *all: r == all[-1],
    r"OpOuterProduct": lambda r, a, b: r == a * b,
    r"Determinant": lambda r, a: r == 1 and a in (4, 9, 16),
    r"MatrixInverse": lambda r, a: r == a and a in (4, 9, 16),
    r"Pack\w+4x8": lambda r, a: (r, a) == (1, 4),
    r"Pack\w+": lambda r, a: (r, a) == (1, 2),
    r"Unpack\w+4x8": lambda r, a: (r, a) == (4, 1),
    r"Unpack\w+": lambda r, a: (r, a) == (2, 1),
}


def check_types(op: str, signature: Signature) -> None:
    """Raises CannotRun. `op` is in one of the tables of operations."""
    set_name, _, name = op.rpartition(".")
    result, operands = signature.result, signature.operands
    wanted = grammar.by_name(set_name or "core")[name][1].split().count("id")
    if len(operands) != wanted:
        raise CannotRun(f"it takes {counted(wanted, 'operand')}, not {len(operands)}")
    if name == "OpSelect":
        fits = _is_of(operands[0], "j") and all(_is_alike(each, result) for each in operands[1:])
    elif _GIVES_PAIR.fullmatch(name):
        fits = _makes_pair(name, signature)
    else:
        _check_kinds(name, signature)
        fits = _has_right_sizes(name, signature)
    if not fits:
        raise CannotRun(f"it cannot give a {result} from {_listed(signature)}")


@cache
def _rule(name: str) -> str:
    return next(rule for pattern, rule in _RULES.items() if re.fullmatch(pattern, name))


@cache
def _components_rule(name: str) -> Callable[..., bool] | None:
    return next((rule for each, rule in _COMPONENTS.items() if re.fullmatch(each, name)), None)


def _check_kinds(name: str, signature: Signature) -> None:
    result, operands = signature.result, signature.operands
    gives, takes = _rule(name).split(":")
    letters = takes.ljust(len(operands), takes[-1])
    converts = False
    for letter, each in zip(letters, operands, strict=False):
        kind = {"=": gives, "^": takes[0]}.get(letter, letter)
        if letter in "*&":
            held = each.pointee
            if not held or not _is_of(held, "n") or held.components != result.components:
                raise CannotRun(f"its last operand should point to a second result, not be {each}")
            converts |= letter == "&" and held.dtype != result.dtype
        elif not _is_of(each, kind):
            raise CannotRun(f"it takes {_KINDS[kind][1]}, not {_listed(signature)}")
        elif letter == "^" and each.dtype != operands[0].dtype:
            raise CannotRun(f"it takes integers of one width, not {_listed(signature)}")
        converts |= letter == "=" and each.dtype != result.dtype
    if not _is_of(result, gives):
        raise CannotRun(f"it gives {_KINDS[gives][1]}, not a {result}")
    if _KEEPS_TYPE.fullmatch(name):
        converts |= np.result_type(*(each.dtype for each in operands)) != result.dtype
    if converts:
        raise CannotRun(f"it cannot give a {result} from {_listed(signature)}; convert first")


def _has_right_sizes(name: str, signature: Signature) -> bool:
    result, operands = signature.result, signature.operands
    first, counts = operands[0], [each.components for each in operands]
    if "Pack" in name or "Unpack" in name:
        packed, parts = (first, result) if "Unpack" in name else (result, first)
        if (packed.size, parts.scalar.size) != (8 if "Double" in name else 4, 4):
            return False
    if rule := _components_rule(name):
        return rule(result.components, *counts)
    match name:
        case "OpBitcast":
            return counts[0] * first.dtype.itemsize == result.components * result.dtype.itemsize
        case "OpShiftLeftLogical" | "OpShiftRightLogical":
            return first.dtype.itemsize <= result.dtype.itemsize
        case "OpUConvert":
            return _is_of(first, "i") or "SaturatedConversion" not in signature.decorations
        case "OpTranspose":
            return result.kind == "matrix" and result.components == counts[0]
        case "OpVectorTimesMatrix" | "OpMatrixTimesVector" | "OpMatrixTimesMatrix":
            inner = first.count
            whole = inner > 0 and counts[1] % inner == 0
            return whole and result.components * inner * inner == counts[0] * counts[1]
    return True


def _makes_pair(name: str, signature: Signature) -> bool:
    members, operands = signature.result.members, signature.operands
    kind = "f" if name.endswith("Struct") else "i"
    return (
        signature.result.kind == "struct"
        and len(members) == 2
        and all(_is_of(each, kind) and _is_alike(each, members[0]) for each in operands)
        and all(_is_of(each, "n") and each.components == operands[0].components for each in members)
    )


def _is_of(of: Type, letter: str) -> bool:
    """A pointer counts as an integer."""
    return of.is_numbers and of.dtype.kind in _KINDS[letter][0]


def _is_alike(one: Type, other: Type) -> bool:
    if one.is_numbers and other.is_numbers:
        return one.dtype == other.dtype
    return [leaf.dtype for _, leaf in one.leaves] == [leaf.dtype for _, leaf in other.leaves]


def _listed(signature: Signature) -> str:
    return " and ".join(map(str, signature.operands))
