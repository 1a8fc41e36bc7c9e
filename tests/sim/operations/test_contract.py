"""What the engine relies on, for every row. Real drivers check the values elsewhere."""

import ctypes
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from lanescope.sim.operations import (
    bits,
    conversions,
    core,
    dot_products,
    find,
    floats,
    glsl,
    linear,
    opencl,
)
from lanescope.sim.operations.printf import format_printf
from lanescope.sim.operations.rounding import DOWNWARD, TO_ZERO, UPWARD, to_float
from lanescope.spirv import grammar
from lanescope.spirv.types import Type, array_type, scalar_type, struct_type, vector_type

LANES = 12
BOOL, INT, FLOAT = scalar_type("bool"), scalar_type("int", 32), scalar_type("float", 32)

# Result and operands. f, i: a float and an integer of each width. F, I: of 32 bits. D, L: of 64.
SIGNATURES = {
    "i i": "OpSNegate OpNot OpBitReverse OpBitCount s_abs u_abs clz ctz popcount SAbs SSign",
    "I i": "OpUConvert OpSConvert OpSatConvertSToU OpSatConvertUToS FindILsb FindSMsb FindUMsb",
    "i I": "OpUConvert OpSConvert",
    "i i i": "OpIAdd OpISub OpIMul OpUDiv OpUMod OpSDiv OpSRem OpSMod OpBitwiseAnd OpBitwiseOr "
    "OpBitwiseXor OpShiftRightArithmetic rotate SMin SMax UMin UMax "
    + " ".join(
        f"{sign}_{name}"
        for sign in "su"
        for name in (
            "abs_diff",
            "add_sat",
            "sub_sat",
            "hadd",
            "rhadd",
            "max",
            "min",
            "mul_hi",
            "mul24",
        )
    ),
    "i i I": "OpShiftLeftLogical OpShiftRightLogical OpShiftRightArithmetic",
    "i i i i": "s_clamp u_clamp s_mad_hi u_mad_hi s_mad_sat u_mad_sat s_mad24 u_mad24 bitselect "
    "select SClamp UClamp",
    "L I I": "s_upsample u_upsample",
    "i i I I": "OpBitFieldUExtract OpBitFieldSExtract",
    "i i i I I": "OpBitFieldInsert",
    "ii i i": "OpIAddCarry OpISubBorrow OpUMulExtended OpSMulExtended",
    **dict.fromkeys(("I I I", "L i4 i4"), "OpSDot OpUDot OpSUDot"),
    **dict.fromkeys(("I I I I", "L i4 i4 L"), "OpSDotAccSat OpUDotAccSat OpSUDotAccSat"),
    "b b": "OpLogicalNot",
    "b b4": "OpAny OpAll",
    "b b b": "OpLogicalAnd OpLogicalOr OpLogicalEqual OpLogicalNotEqual",
    "b i i": " ".join(n for n in core.TABLE if n[2] in "ISU" and ("Equal" in n or "Than" in n)),
    "b f f": " ".join(n for n in core.TABLE if "rder" in n or n[2:5] in ("FOr", "FUn", "Les")),
    "b f": "OpIsNan OpIsInf OpIsFinite OpIsNormal OpSignBitSet",
    "f b f f": "OpSelect",
    "i f": "OpConvertFToS OpConvertFToU",
    "f i": "OpConvertSToF OpConvertUToF nan",
    "F f": "OpFConvert",
    "I f": "ilogb",
    "F I": "OpBitcast",
    "I2 D": "OpBitcast UnpackDouble2x32",
    "D I2": "OpBitcast PackDouble2x32",
    "I F4": "PackSnorm4x8 PackUnorm4x8",
    "I F2": "PackSnorm2x16 PackUnorm2x16 PackHalf2x16",
    "F4 I": "UnpackSnorm4x8 UnpackUnorm4x8",
    "F2 I": "UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16",
    "f f f": "OpFAdd OpFSub OpFMul OpFDiv OpFRem OpFMod OpVectorTimesScalar OpMatrixTimesScalar "
    "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder "
    "half_divide half_powr native_divide native_powr fmax_common fmin_common step "
    "Atan2 Pow FMin FMax NMin NMax Step",
    "f f f f": "fma mad fclamp mix smoothstep bitselect FClamp NClamp FMix SmoothStep Fma",
    "f f I": "ldexp pown rootn Ldexp",
    "f f f*": "fract modf sincos Modf",
    "f f I*": "frexp lgamma_r Frexp",
    "f f f I*": "remquo",
    "ff f": "ModfStruct",
    "fI f": "FrexpStruct",
    "f f4": "length fast_length Length",
    "f f4 f4": "OpDot distance fast_distance Distance",
    "f4 f4": "normalize fast_normalize Normalize",
    "f4 f4 f4": "cross Cross Reflect",
    "f4 f4 f4 f4": "FaceForward",
    "f4 f4 f4 f": "Refract",
    "f f4 I": "OpVectorExtractDynamic",
    "f4 f4 f I": "OpVectorInsertDynamic",
    "f2 f4 I2": "shuffle",
    "f2 f4 f4 I2": "shuffle2",
    "f m": "Determinant",
    "m m": "MatrixInverse OpTranspose",
    "m m m": "OpMatrixTimesMatrix",
    "m f4 f4": "OpOuterProduct",
    "f4 m f4": "OpMatrixTimesVector",
    "f4 f4 m": "OpVectorTimesMatrix",
}
PREFIXES = {
    **dict.fromkeys([*core.TABLE, *conversions.TABLE, *bits.TABLE, *linear.TABLE], ""),
    **dict.fromkeys(dot_products.TABLE, ""),
    **dict.fromkeys(opencl.TABLE, "OpenCL.std."),
    **dict.fromkeys(glsl.TABLE, "GLSL.std.450."),
}
CASES = [(name, shape) for shape, names in SIGNATURES.items() for name in names.split()]
CASES += [(name, "f f") for name in sorted(PREFIXES.keys() - dict(CASES).keys())]


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def type_of(word, width):
    if word == "m":
        return array_type("matrix", type_of("f4", width), 4)
    first = {
        "b": BOOL,
        "i": scalar_type("int", width),
        "f": scalar_type("float", max(width, 16)),
        "I": INT,
        "F": FLOAT,
        "L": scalar_type("int", 64),
        "D": scalar_type("float", 64),
    }[word[0]]
    if word[1:] == "*":
        return Type("pointer", pointee=first)
    if word[1:].isdigit():
        return vector_type(first, int(word[1:]))
    return struct_type([first, type_of(word[1], width)], [{}, {}], False) if word[1:] else first


def lanes_of(dtype, random):
    if dtype.kind == "f":
        pool = [0.0, -0.0, 0.5, -1.0, 2.5, -3.25, 7.0, 1e4, np.inf, -np.inf, np.nan, 0.125]
    elif dtype.kind == "b":
        pool = [True, False]
    else:
        top = np.iinfo(dtype).max
        pool = [0, 1, 2, 3, 7, 100, top, top - 4, top // 2, top // 2 + 1]
    return random.choice(np.array(pool, dtype), LANES)


def call(operation, operands):
    if not operation.componentwise:
        return operation.function(*operands)
    result = operation.function(*(operand[0] for operand in operands))
    return result if operation.stores else (result,)


def check_row(name, shape, width):
    result, *types = (type_of(word, width) for word in shape.split())
    operation = find(PREFIXES[name] + name, result, types)
    dtypes = [leaf.dtype for _, leaf in result.leaves]
    if operation.stores:
        dtypes.append(types.pop().pointee.dtype)
    random = np.random.default_rng(width)
    arrays = [tuple(lanes_of(leaf.dtype, random) for _, leaf in each.leaves) for each in types]
    for array in itertools.chain(*arrays):
        array.flags.writeable = False
    for uniform in [None, *range(len(types))]:
        given = [tuple(x[0] for x in v) if at == uniform else v for at, v in enumerate(arrays)]
        together = call(operation, given)
        assert [each.dtype for each in together] == dtypes
        for lane in range(0, LANES, 1 if uniform is None else 5):
            alone = call(operation, [tuple(x[lane] if x.ndim else x for x in v) for v in given])
            assert [type(each) for each in alone] == [each.type for each in dtypes]
            expected = [each[lane] if each.ndim else each for each in together]
            assert all(a == b or (a != a and b != b) for a, b in zip(alone, expected, strict=True))


def test_every_row_gives_one_type_and_one_value_for_scalars_and_arrays():
    for (name, shape), width in itertools.product(CASES, (8, 32, 64)):
        try:
            check_row(name, shape, width)
        except Exception as error:
            error.add_note(f"{name}: {shape}, {width} bits")
            raise


def test_the_tables_hold_all_of_both_standard_libraries():
    engines = ("vload", "vstore", "printf", "prefetch")
    assert set(opencl.TABLE) == {
        n for n in grammar.by_name("OpenCL.std") if not n.startswith(engines)
    }
    elsewhere = ("Interpolate", "IMix")
    assert set(glsl.TABLE) == {
        n for n in grammar.by_name("GLSL.std.450") if not n.startswith(elsewhere)
    }


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fma_rounds_once(dtype):
    random = np.random.default_rng(1)
    a, b = random.uniform(-4, 4, (2, 300)).astype(dtype)
    c = (-a * b * random.choice([1, 1 + 1e-6, 1e-7, 3], 300)).astype(dtype)
    of = scalar_type("float", 8 * a.itemsize)
    for x, y, z, got in zip(
        a, b, c, find("OpenCL.std.fma", of, [of] * 3).function(a, b, c), strict=True
    ):
        exact = Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        assert abs(Fraction(float(got)) - exact) <= Fraction(float(np.spacing(abs(got)))) / 2


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_directed_rounding_brackets_the_exact_value(dtype):
    values = [np.int64(2**63 - 1), np.int64(-(2**62) - 1), np.uint64(2**64 - 1), np.int32(-70000)]
    for value in [*values, np.int32(2049), np.int32(8), np.float64(0.1), np.float64(-1e-30)]:
        down, up, zero = (to_float(value, np.dtype(dtype), m) for m in (DOWNWARD, UPWARD, TO_ZERO))
        assert float(down) <= value.item() <= float(up)
        assert up == (down if float(down) == value.item() else np.nextafter(down, dtype(np.inf)))
        assert zero == (down if value > 0 else up)


def test_printf_equals_the_c_librarys():
    snprintf, text = ctypes.CDLL(None).snprintf, ctypes.create_string_buffer(500)
    styles = itertools.product(["", "-", "+0", " ", "#", "#0"], ["", "12"], ["", ".0", ".3"])
    for style in map("".join, styles):
        for letter, value in itertools.product("diouxX", [0, 7, -300]):
            snprintf(text, 500, f"%{style}{letter}".encode(), value)
            assert format_printf(f"%{style}{letter}", [value % 2**32]) == text.value.decode()
        letters = "feEgG" if "#" in style else "feEgGaA"
        for letter, value in itertools.product(letters, [0.0, -1.75, 1e20, 0.1, -math.inf]):
            snprintf(text, 500, f"%{style}{letter}".encode(), ctypes.c_double(value))
            assert format_printf(f"%{style}{letter}", [value]) == text.value.decode()


def test_printf_of_vectors_and_text():
    arguments = [(255, 2), (1.0, 2.5), "lane", (65,)]
    assert (
        format_printf("%v2hhd %.1v2hlf %-5.3s|%c 9%% %d", arguments) == "-1,2 1.0,2.5 lan  |A 9% %d"
    )


def test_the_sign_of_gamma_is_zero_at_its_poles():
    _, signs = floats.log_gamma_and_sign(np.array([0.0, -0.0, -1.0, -2.0, -0.5, -1.5, 3.0]))
    assert signs.tolist() == [0, 0, 0, 0, -1, 1, 1]
