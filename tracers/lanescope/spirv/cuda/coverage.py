"""The parts of CUDA that our headers leave out, known by the names in clang's errors."""

import re

_LEFT_OUT = {
    r"tex\w*[123]D\w*|texCubemap\w*|texture|surf[123]D\w*|surface": "textures and surfaces",
    r"(cuda|CU)(tex|surf|Tex|Surf)\w*": "textures and surfaces",
    r"nvcuda|wmma": "tensor cores (wmma)",
    r"\w*_fp8\w*": "fp8",
    r"cub|thrust|cutlass|cute|torch|at|c10": "libraries such as CUB, Thrust and PyTorch",
    r"curand\w*": "cuRAND",
    r"cuda|__pipeline\w*|__mbarrier\w*|memcpy_async": "libcu++ (cuda::) and asynchronous copies",
    r"\w*cluster\w*|multi_grid_group": "clusters",
    r"__is(Global|Shared|Constant|Local)|__cvta\w+|__fns|__brkpt|__fmaf_ieee\w+": "rare intrinsics",
    r"malloc|free|operator new(\[\])?": "allocation in a kernel",
    r"clock|clock64|clock_t": "clocks",
    r"cuda[A-Z]\w*": "launches and runtime calls in a kernel",
    r"__(shfl(_up|_down|_xor)?|any|all|ballot)": (
        "the warp functions without _sync, which CUDA has removed too"
    ),
    r"__[fd](add|sub|mul|div|rcp|sqrt|maf?)_r[zud]": "arithmetic that rounds in a direction",
    r"__v(abs|add|avg|cmp|hadd|max|min|neg|sad|set|sub)\w*[24]": "SIMD intrinsics",
    r"(erfc?inv|normcdfinv|erfcx|[jy][01n]|cyl_bessel_i[01])f?": "special functions",
    r"cu(Float|Double|fft|fftDouble)?Complex|make_cu\w*Complex": "complex numbers",
}
_UNKNOWN = re.compile(
    r"(?:undeclared identifier|unknown type name|no (?:member|type|template) named) '(\w+)'"
    r"(?: in namespace '(std|cooperative_groups)')?"
)


def left_out(error: str) -> str:
    """What the error's cause is called, if it is our doing and not the user's."""
    if re.search(r"to (__)?global(__)? function|ConfigureCall|PushCall|kernel launch from", error):
        return "launches in a kernel"
    if "inline assembly" in error or " in asm" in error:
        return "inline PTX"
    if own := re.search(r"does not cover ([^\"]*)", error):
        return own[1]
    if "operator new" in error:
        return "allocation in a kernel"
    if not (unknown := _UNKNOWN.search(error)):
        return ""
    name, library = unknown.groups()
    for names, what in _LEFT_OUT.items():
        if re.fullmatch(names, name):
            return f"{what} ({name})" if name not in what else what
    return f"{library}::{name}" if library else ""
