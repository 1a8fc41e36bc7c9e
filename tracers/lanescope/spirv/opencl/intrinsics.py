"""LLVM's own functions, which its optimiser makes of plain arithmetic."""

from functools import partial, reduce

from lanescope.spirv.llvm.ir import BOOL, Type
from lanescope.spirv.opencl.calls import Call, Functions

_REDUCTIONS = {
    "add": "OpIAdd",
    "mul": "OpIMul",
    "fadd": "OpFAdd",
    "fmul": "OpFMul",
    "and": "OpBitwiseAnd",
    "or": "OpBitwiseOr",
    "xor": "OpBitwiseXor",
    **{f"{sign}{name}": f"OpenCL.std.{sign}_{name}" for sign in "su" for name in ("min", "max")},
    **{name: f"OpenCL.std.{name}" for name in ("fmin", "fmax")},
}
_MANTISSA_BITS = {16: 10, 32: 23, 64: 52}


def _signed_or_not(call: Call, sign: str, name: str) -> None:
    call.give(f"OpenCL.std.{sign}_{name.replace('.', '_')}", *call.ids)


def _funnel_shift(call: Call, way: str) -> None:
    """Two numbers are joined and shifted, and half is kept. No shift is by the whole width."""
    of, (high, low, count) = call.result, call.ids
    last = call.number(of.scalar.length - 1, of)
    count = call.make("OpUMod", of, count, call.number(of.scalar.length, of))
    rest, one = call.make("OpISub", of, last, count), call.number(1, of)
    near, far = ("OpShiftLeftLogical", "OpShiftRightLogical")[:: 1 if way == "l" else -1]
    kept, other = (high, low) if way == "l" else (low, high)
    taken = call.make(far, of, call.make(far, of, other, one), rest)
    call.give("OpBitwiseOr", call.make(near, of, kept, count), taken)


def _swap_bytes(call: Call) -> None:
    of, (given,) = call.result, call.ids
    last, parts = of.scalar.length - 8, []
    for shift in range(0, last + 8, 8):
        byte = call.make("OpShiftRightLogical", of, given, call.number(shift, of))
        byte = call.make("OpBitwiseAnd", of, byte, call.number(255, of))
        parts.append(call.make("OpShiftLeftLogical", of, byte, call.number(last - shift, of)))
    call.give("OpCopyObject", reduce(partial(call.make, "OpBitwiseOr", of), parts))


def _reduce(call: Call, name: str) -> None:
    *start, vector = call.ids
    count = call.arguments[-1].type.length
    parts = [call.make("OpCompositeExtract", call.result, vector, at) for at in range(count)]
    combine = partial(call.make, _REDUCTIONS[name], call.result)
    call.give("OpCopyObject", reduce(combine, [*start, *parts]))


def _with_overflow(call: Call, sign: str, name: str) -> None:
    """A sum has overflowed if saturating differs, and a product if it needs its upper half."""
    of = call.arguments[0].type
    wrapped = plain = call.make(f"OpI{name.title()}", of, *call.ids)
    if name == "mul":
        last = call.number(of.scalar.length - 1, of)
        is_signed = sign == "s"
        plain = (
            call.make("OpShiftRightArithmetic", of, wrapped, last)
            if is_signed
            else call.number(0, of)
        )
    exact = call.make(f"OpenCL.std.{sign}_{name}_{'hi' if name == 'mul' else 'sat'}", of, *call.ids)
    call.give("OpCompositeConstruct", wrapped, call.make("OpINotEqual", of.of(BOOL), plain, exact))


def _three_way(call: Call, sign: str) -> None:
    of, truths = call.result, call.result.of(BOOL)
    less, greater = (
        call.make(f"Op{sign.upper()}{each}Than", truths, *call.ids) for each in ("Less", "Greater")
    )
    above = call.make("OpSelect", of, greater, call.number(1, of), call.number(0, of))
    call.give("OpSelect", less, call.number((1 << of.scalar.length) - 1, of), above)


def _is_of_class(call: Call) -> None:
    """Each bit of the mask stands for a range of a float's bits."""
    given, mask = call.arguments
    bits = given.type.scalar.length
    of, sign, normal = given.type.of(Type("int", bits)), 1 << bits - 1, 1 << _MANTISSA_BITS[bits]
    infinity = sign - normal
    quiet = infinity + normal // 2
    sizes = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)]
    nans = [(infinity + 1, quiet), (quiet, sign)]
    classes = [
        *([each, (each[0] + sign, each[1] + sign)] for each in nans),
        *([(start + sign, end + sign)] for start, end in reversed(sizes)),
        *([each] for each in sizes),
    ]
    word, found = call.make("OpBitcast", of, call.ids[0]), call.number(0, call.result)
    for start, end in (each for n in range(10) if mask.bits >> n & 1 for each in classes[n]):
        past = call.make("OpISub", of, word, call.number(start, of))
        inside = call.make("OpULessThan", call.result, past, call.number(end - start, of))
        found = call.make("OpLogicalOr", call.result, found, inside)
    call.give("OpCopyObject", found)


FUNCTIONS: Functions = {
    r"llvm\.([su])(min|max|add\.sat|sub\.sat)\..*": _signed_or_not,
    r"llvm\.fsh([lr])\..*": _funnel_shift,
    r"llvm\.bswap\..*": _swap_bytes,
    r"llvm\.bitreverse\..*": lambda call: call.give("OpBitReverse", *call.ids),
    r"llvm\.(?:nearbyint|roundeven)\..*": lambda call: call.give("OpenCL.std.rint", *call.ids),
    rf"llvm\.vector\.reduce\.({'|'.join(_REDUCTIONS)})\..*": _reduce,
    r"llvm\.([su])(add|sub|mul)\.with\.overflow\..*": _with_overflow,
    r"llvm\.([su])cmp\..*": _three_way,
    r"llvm\.is\.fpclass\..*": _is_of_class,
}
