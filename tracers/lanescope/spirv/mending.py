"""Rewrites LLVM's text to do the same without what llvm-spirv fails on, or gets silently wrong."""

import itertools
import re

import numpy as np

_FREEZE = re.compile(r"= freeze (.+?) (%[\w.]+|undef|poison)(?=,|$)", re.MULTILINE)
_ONE_ELEMENT_CAST = re.compile(
    r"bitcast \(<1 x (\w+)> (?:<\w+ ([^>]+)>|splat \(\w+ ([^)]+)\)) to <(\d+) x (\w+)>\)"
)
_DTYPES = {"half": "f2", "float": "f4", "double": "f8"} | {
    f"i{8 * size}": f"i{size}" for size in (1, 2, 4, 8)
}

# The values that each argument of a barrier or a fence can have.
_FLAGS, _ORDERS, _SCOPES = tuple(range(8)), (0, 2, 3, 4, 5), (0, 1, 2, 3, 4)
_FENCES: dict[str, list[tuple[int, ...]]] = {
    "_Z7barrierj": [_FLAGS],
    "_Z9mem_fencej": [_FLAGS],
    "_Z14read_mem_fencej": [_FLAGS],
    "_Z15write_mem_fencej": [_FLAGS],
    "_Z17sub_group_barrierj": [_FLAGS],
    "_Z18work_group_barrierj": [_FLAGS],
    "_Z17sub_group_barrierj12memory_scope": [_FLAGS, _SCOPES],
    "_Z18work_group_barrierj12memory_scope": [_FLAGS, _SCOPES],
    "_Z22atomic_work_item_fencej12memory_order12memory_scope": [_FLAGS, _ORDERS, _SCOPES],
}
_FENCE_CALL = re.compile(rf"call spir_func void @({'|'.join(_FENCES)})\((.*?)\)(?: #\d+)?")


def has_fences(bitcode: bytes) -> bool:
    """Bitcode holds the names of its functions as plain bytes."""
    return any(name.encode() in bitcode for name in _FENCES)


def mended(text: str) -> str:
    # llvm-spirv 15 gives a kernel's sampler its own type, but not the variable that holds it.
    # It knows one by this name alone.
    text = text.replace('!"sampler_t"', '!"sampler_t "')
    text = _FREEZE.sub(r"= bitcast \1 \2 to \1", text)
    return _with_constant_fences(_ONE_ELEMENT_CAST.sub(_folded, text))


def _folded(cast: re.Match[str]) -> str:
    """LLVM leaves `as_uchar4(1u)` as a cast from a vector of one, which SPIR-V does not have."""
    source, value, count, target = cast[1], cast[2] or cast[3], int(cast[4]), cast[5]
    if source not in _DTYPES or target not in _DTYPES:
        return cast[0]
    parts = _parse_number(value, source).view(_DTYPES[target])
    return f"<{', '.join(f'{target} {_format_number(parts[at])}' for at in range(count))}>"


def _parse_number(text: str, kind: str) -> np.ndarray:
    """A float in hexadecimal has the bits of a double, unless it is a half."""
    if text.startswith("0xH"):
        return np.array([int(text[3:], 16)], np.uint16)
    if text.startswith("0x"):
        return np.array([int(text, 16)], np.uint64).view(np.float64).astype(_DTYPES[kind])
    return np.array([int(text) if kind[0] == "i" else float(text)], _DTYPES[kind])


def _format_number(number: np.generic) -> str:
    if isinstance(number, np.float16):
        return f"0xH{number.view(np.uint16):04X}"
    if isinstance(number, np.floating):
        return f"0x{np.float64(number).view(np.uint64):016X}"
    return str(number)


def _with_constant_fences(text: str) -> str:
    """llvm-spirv takes a fence's arguments for constants, and a release build does not check.

    A call with others goes to a function that chooses among constants. It is inlined, and so has
    the call's line.
    """
    choosers: dict[tuple[str, tuple[str | None, ...]], str] = {}

    def redirect(call: re.Match[str]) -> str:
        values = [each.split()[-1] for each in call[2].split(",")]
        constants = tuple(value if value.isdecimal() else None for value in values)
        if None not in constants:
            return call[0]
        name = choosers.setdefault((call[1], constants), f"lanescope.fence.{len(choosers)}")
        return f"call spir_func void @{name}({call[2]})"

    text = _FENCE_CALL.sub(redirect, text)
    return text + "".join(_chooser(name, *key) for key, name in choosers.items())


def _chooser(name: str, fence: str, constants: tuple[str | None, ...]) -> str:
    """It switches on the arguments that vary, packed three bits apiece."""
    parameters = ", ".join(f"i32 %a{at}" for at in range(len(constants)))
    varying = [at for at, constant in enumerate(constants) if constant is None]
    lines, key = [], "0"
    for at in varying:
        lines += [
            f"%masked{at} = and i32 %a{at}, 7",
            f"%moved{at} = shl i32 %masked{at}, {3 * at}",
            f"%key{at} = or i32 {key}, %moved{at}",
        ]
        key = f"%key{at}"
    choices = [
        (int(constant),) if constant else values
        for constant, values in zip(constants, _FENCES[fence], strict=True)
    ]
    cases = {
        sum(values[at] << 3 * at for at in varying): ", ".join(f"i32 {each}" for each in values)
        for values in itertools.product(*choices)
    }
    targets = " ".join(f"i32 {case}, label %case{case}" for case in cases)
    lines.append(f"switch i32 {key}, label %undefined [{targets}]")
    for case, arguments in cases.items():
        lines += [f"case{case}:", f"call spir_func void @{fence}({arguments})", "ret void"]
    body = "\n".join([*lines, "undefined:", "unreachable"])
    head = f"define internal spir_func void @{name}({parameters}) alwaysinline convergent"
    return f"\n{head} {{\n{body}\n}}\n"
