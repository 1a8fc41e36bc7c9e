"""OpenCL C's types and macros, for a clang that comes without its header of them.

clang knows the standard's functions itself. The names and values here are the specification's.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

_INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
# The start of each type's macros, the suffix of its literals, and its bytes.
_FLOATS = {"half": ("HALF", "h", 2), "float": ("FLT", "f", 4), "double": ("DBL", "", 8)}
_WIDTHS = ("2", "3", "4", "8", "16")
_ADDRESS_SIZED = ("size", "ptrdiff", "intptr", "uintptr")

_MATHEMATICAL = {
    "E": math.e,
    "LOG2E": math.log2(math.e),
    "LOG10E": math.log10(math.e),
    "LN2": math.log(2),
    "LN10": math.log(10),
    "PI": math.pi,
    "PI_2": math.pi / 2,
    "PI_4": math.pi / 4,
    "1_PI": 1 / math.pi,
    "2_PI": 2 / math.pi,
    "2_SQRTPI": 2 / math.sqrt(math.pi),
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
}
# A prefix, the first value, the step to each next one, and the names.
_SERIES = (
    ("CLK_", 1, 1, "LOCAL_MEM_FENCE GLOBAL_MEM_FENCE - IMAGE_MEM_FENCE"),
    ("CLK_NORMALIZED_COORDS_", 0, 1, "FALSE TRUE"),
    ("CLK_ADDRESS_", 0, 2, "NONE CLAMP_TO_EDGE CLAMP REPEAT MIRRORED_REPEAT"),
    ("CLK_FILTER_", 16, 16, "NEAREST LINEAR"),
    ("CLK_", 0x10B0, 1, "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH"),
    ("CLK_", 0x10BE, 1, "DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR"),
    ("CLK_", 0x10D0, 1, "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565"),
    ("CLK_", 0x10D5, 1, "UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32"),
    ("CLK_", 0x10DA, 1, "UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT"),
    ("CLK_", 0x10DF, 1, "UNORM_INT24 UNORM_INT_101010_2"),
    ("CLK_ENQUEUE_FLAGS_", 0, 1, "NO_WAIT WAIT_KERNEL WAIT_WORK_GROUP"),
)
# What clang's functions depend on, from OpenCL C 2.0 on.
_OFFERED = {
    "cl_khr_": "extended_bit_ops integer_dot_product",
    "cl_khr_subgroup_": "extended_types non_uniform_vote ballot non_uniform_arithmetic shuffle "
    "shuffle_relative clustered_reduce rotate",
    "cl_ext_": "float_atomics",
    "__opencl_c_": "work_group_collective_functions read_write_images",
    "__opencl_c_atomic_": "order_seq_cst scope_device scope_all_devices",
    "__opencl_c_integer_dot_product_input_": "4x8bit 4x8bit_packed",
    **{
        f"__opencl_c_ext_fp{bits}_{space}_atomic_": "add min_max" + " load_store" * (bits == 16)
        for bits, space in product((16, 32, 64), ("global", "local"))
    },
}
# Optional in 3.0, where clang says whether the target has them.
_REQUIRED_IN_2 = (
    "generic_address_space program_scope_global_variables atomic_order_acq_rel images pipes "
    "device_enqueue"
)

_ALL_VERSIONS = """
#define NULL ((void *)0)
#define MAXFLOAT FLT_MAX
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VAL __builtin_huge_val()
#define INFINITY __builtin_inff()
#define NAN as_float(0x7fffffff)
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX
#define CHAR_BIT 8
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define kernel_exec __kernel_exec
#define __kernel_exec(size, type) \\
    __kernel __attribute__((work_group_size_hint(size, 1, 1), vec_type_hint(type)))
#define __opencl_subgroup_builtins 1
#ifndef __opencl_c_generic_address_space
#define __opencl_c_named_address_space_builtins 1
#endif
typedef uint cl_mem_fence_flags;
#if __OPENCL_C_VERSION__ >= 120 || __OPENCL_CPP_VERSION__
int printf(__constant const char *, ...) __attribute__((format(printf, 1, 2)));
#endif
"""
_FROM_VERSION_2 = """
#define ATOMIC_FLAG_INIT 0
#define ATOMIC_VAR_INIT(value) (value)
typedef enum memory_order {
    memory_order_relaxed, memory_order_acquire = 2, memory_order_release, memory_order_acq_rel,
    memory_order_seq_cst
} memory_order;
typedef enum memory_scope {
    memory_scope_work_item, memory_scope_work_group, memory_scope_device, memory_scope_all_devices,
    memory_scope_all_svm_devices = memory_scope_all_devices, memory_scope_sub_group
} memory_scope;
// Enough of device-side enqueue for a kernel that uses it to be refused by name.
#define CLK_SUCCESS 0
#define CLK_NULL_QUEUE 0
typedef int kernel_enqueue_flags_t, clk_profiling_info;
typedef struct { uint dimensions; size_t offset[3], global_size[3], local_size[3]; } ndrange_t;
"""
_CPP = """
#undef NULL
#define NULL nullptr
template <class T> struct __remove_address_space { typedef T type; };
#define __PLAIN_IN(S) template <class T> struct __remove_address_space<S T> { typedef T type; };
__PLAIN_IN(__private) __PLAIN_IN(__local) __PLAIN_IN(__global) __PLAIN_IN(__constant)
#ifdef __opencl_c_generic_address_space
__PLAIN_IN(__generic)
#endif
"""


@cache
def header() -> str:
    is_2 = "__OPENCL_C_VERSION__ == 200 || __OPENCL_CPP_VERSION__ == 100"
    from_2 = "__OPENCL_C_VERSION__ >= 200 || __OPENCL_CPP_VERSION__"
    lines = [
        "#pragma clang system_header",
        '#line 1 "opencl.h"',
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable",
        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable",
        *_types(),
        *(f"#define {name} {value}" for name, value in _constants()),
        *_where(is_2, *_flags("__opencl_c_", _REQUIRED_IN_2)),
        *_where(from_2, _FROM_VERSION_2, *(x for each in _OFFERED.items() for x in _flags(*each))),
        _ALL_VERSIONS,
        *_where("__OPENCL_CPP_VERSION__", _CPP),
        *_intel_subgroups(),
        "#pragma OPENCL EXTENSION cl_khr_fp16 : disable",
    ]
    return "\n".join(lines) + "\n"


def _where(condition: str, *lines: str) -> list[str]:
    return [f"#if {condition}", *lines, "#endif"]


def _flags(prefix: str, names: str) -> list[str]:
    return [f"#define {prefix}{name} 1" for name in names.split()]


def _types() -> Iterator[str]:
    names = [f"{each}_t" for each in _ADDRESS_SIZED]
    yield from (f"typedef __{each.upper()}_TYPE__ {each}_t;" for each in _ADDRESS_SIZED)
    yield from (f"typedef unsigned {each} u{each};" for each in _INTEGERS[::2])
    for scalar in (*_INTEGERS, *_FLOATS):
        names += [scalar + width for width in ("", *_WIDTHS)]
        for width in _WIDTHS:
            yield f"typedef {scalar} {scalar}{width} __attribute__((ext_vector_type({width})));"
    yield from (f"#define as_{name}(x) __builtin_astype((x), {name})" for name in names)


def _constants() -> Iterator[tuple[str, object]]:
    for prefix, first, step, names in _SERIES:
        numbered = enumerate(names.split())
        yield from ((prefix + name, first + step * n) for n, name in numbered if name != "-")
    for name, bits in (("CHAR", 8), ("SHRT", 16), ("INT", 32), ("LONG", 64)):
        signed, suffix = "S" * (bits == 8) + name, "L" * (bits == 64)
        yield f"{signed}_MAX", f"{2 ** (bits - 1) - 1}{suffix}"
        yield f"{signed}_MIN", f"(-{signed}_MAX - 1)"
        yield f"U{name}_MAX", f"{2**bits - 1:#x}{suffix}"  # In hexadecimal it may be unsigned.
    for name, suffix, size in _FLOATS.values():
        limits = np.finfo(f"f{size}")
        for key, real in (("MAX", limits.max), ("MIN", limits.tiny), ("EPSILON", limits.eps)):
            yield f"{name}_{key}", float(real).hex() + suffix
        integers = {
            "RADIX": 2,
            "DIG": limits.precision,
            "MANT_DIG": limits.nmant + 1,
            "MAX_EXP": limits.maxexp,
            "MIN_EXP": limits.minexp + 1,
            "MAX_10_EXP": math.floor(math.log10(limits.max)),
            "MIN_10_EXP": math.ceil(math.log10(limits.tiny)),
        }
        yield from ((f"{name}_{key}", f"({value})") for key, value in integers.items())
        ending = suffix and f"_{suffix.upper()}"
        yield from ((f"M_{key}{ending}", x.hex() + suffix) for key, x in _MATHEMATICAL.items())


def _intel_subgroups() -> Iterator[str]:
    """cl_intel_subgroups with its char, short and long kin, which clang's own table lacks."""
    declare = "{} __attribute__((overloadable, convergent)) intel_sub_group_{}({});".format
    vectors = [each + width for each in ("float", *_INTEGERS) for width in ("", *_WIDTHS)]
    for kind in (*vectors, "half", "double"):
        yield from (declare(kind, each, f"{kind}, uint") for each in ("shuffle", "shuffle_xor"))
        for each in ("shuffle_up", "shuffle_down"):
            yield declare(kind, each, f"{kind}, {kind}, uint")
    blocks = {"": "uint", "_ui": "uint", "_us": "ushort", "_uc": "uchar", "_ul": "ulong"}
    for (ending, scalar), width in product(blocks.items(), ("", "2", "4", "8", "16")):
        kind, pointer = scalar + width, f"__global {scalar} *"
        yield declare(kind, f"block_read{ending}{width}", f"const {pointer}")
        yield declare("void", f"block_write{ending}{width}", f"{pointer}, {kind}")
        yield declare(kind, f"block_read{ending}{width}", "read_only image2d_t, int2")
        yield declare("void", f"block_write{ending}{width}", f"write_only image2d_t, int2, {kind}")
    operations = product(("reduce", "scan_inclusive", "scan_exclusive"), ("add", "min", "max"))
    for (how, name), kind in product(operations, _INTEGERS[:4]):
        yield declare(kind, f"{how}_{name}", kind)
    yield from (declare(kind, "broadcast", f"{kind}, uint") for kind in vectors[6:30])
