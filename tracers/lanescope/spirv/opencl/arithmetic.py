"""OpenCL C's mathematics, tests, conversions, and loads and stores of vectors."""

import re

from lanescope.spirv import grammar
from lanescope.spirv.llvm.ir import BOOL, HALF, INT
from lanescope.spirv.opencl.calls import Call, Functions

_STANDARD = grammar.by_name("OpenCL.std")
_ON_FLOATS = {"min": "fmin_common", "max": "fmax_common", "clamp": "fclamp"}
_TESTS = {
    "isequal": "FOrdEqual",
    "isnotequal": "FUnordNotEqual",
    "islessgreater": "FOrdNotEqual",
    "isless": "FOrdLessThan",
    "islessequal": "FOrdLessThanEqual",
    "isgreater": "FOrdGreaterThan",
    "isgreaterequal": "FOrdGreaterThanEqual",
    "isfinite": "IsFinite",
    "isinf": "IsInf",
    "isnan": "IsNan",
    "isnormal": "IsNormal",
    "isordered": "Ordered",
    "isunordered": "Unordered",
    "signbit": "SignBitSet",
}
_BITS = {
    "bitfield_insert": "OpBitFieldInsert",
    "bitfield_extract_signed": "OpBitFieldSExtract",
    "bitfield_extract_unsigned": "OpBitFieldUExtract",
    "bit_reverse": "OpBitReverse",
}


def _standard(call: Call, name: str) -> None:
    if name not in _STANDARD:
        name = _ON_FLOATS[name] if call.family == "F" else f"{call.family.lower()}_{name}"
    call.give(f"OpenCL.std.{name}", *call.ids)


def _with_second_result(call: Call, name: str) -> None:
    second = call.result.of(INT) if name in ("frexp", "lgamma_r", "remquo") else call.result
    call.give(f"OpenCL.std.{name}", *call.ids[:-1], call.pointer(-1, second))


def _any_or_all(call: Call, name: str) -> None:
    of = call.arguments[0].type
    signs = *call.ids, call.number(0, of)
    if of.kind == "vector":
        call.give_truth(f"Op{name.title()}", call.make("OpSLessThan", of.of(BOOL), *signs))
    else:
        call.give_truth("OpSLessThan", *signs)


def _dot(call: Call, saturates: str | None) -> None:
    if call.family == "F":
        call.give("OpDot" if call.element.kind == "vector" else "OpFMul", *call.ids)
        return
    letters = re.findall(r"Dv4_([ch])", call.parameters)  # The second is left out if it is alike.
    signs = "SU" if len(set(letters)) == 2 else call.family
    a, b, *start = call.ids
    factors = (b, a) if signs == "SU" and call.family == "U" else (a, b)
    call.give(f"Op{signs}Dot{'AccSat' if saturates else ''}", *factors, *start)


def _convert(call: Call, unsigned: str, saturates: str | None, rounding: str | None) -> None:
    source, target = call.family, "F" if call.result.scalar.kind == "float" else "SU"[len(unsigned)]
    is_alike = call.arguments[0].type == call.result
    if (source == "F") != (target == "F"):
        op = f"OpConvert{source}To{target}"
    elif saturates and source != target:
        op, saturates = f"OpSatConvert{source}To{target}", None
    else:
        op = "OpCopyObject" if is_alike else f"Op{source}Convert"
    call.give(op, *call.ids)
    writer, result = call.code.writer, call.code.ids[call.instruction.result]
    if saturates:
        writer.decorate(result, "SaturatedConversion")
    if rounding and "F" in (source, target):
        writer.decorate(result, "FPRoundingMode", _mode(rounding))


def _mode(rounding: str) -> int:
    return grammar.number_of("FPRoundingMode", rounding.upper())


def _vector_load(call: Call, half: str | None, count: str) -> None:
    operands = call.ids[0], call.pointer(1, HALF if half else call.result.scalar)
    if count:
        call.give(f"OpenCL.std.vload{half or ''}n", *operands, int(count))
    else:
        call.give("OpenCL.std.vload_half", *operands)


def _vector_store(call: Call, half: str | None, count: str, rounding: str | None) -> None:
    operands = *call.ids[:2], call.pointer(2, HALF if half else call.element.scalar)
    op = f"OpenCL.std.vstore{half or ''}n" if count else "OpenCL.std.vstore_half"
    if rounding:
        call.give(f"{op}_r", *operands, _mode(rounding))
    else:
        call.give(op, *operands)


FUNCTIONS: Functions = {
    "(fract|modf|sincos|frexp|lgamma_r|remquo)": _with_second_result,
    f"({'|'.join(_TESTS)})": lambda call, name: call.give_truth(f"Op{_TESTS[name]}", *call.ids),
    f"({'|'.join(_BITS)})": lambda call, name: call.give(_BITS[name], *call.ids),
    "(any|all)": _any_or_all,
    "dot(_acc_sat)?": _dot,
    r"convert_(u?)[a-z]+\d*(_sat)?(?:_(rt.))?": _convert,
    r"vload(a?_half)?(\d*)": _vector_load,
    r"vstore(a?_half)?(\d*)(?:_(rt.))?": _vector_store,
    f"({'|'.join(name.removeprefix('s_') for name in _STANDARD)})": _standard,
}
