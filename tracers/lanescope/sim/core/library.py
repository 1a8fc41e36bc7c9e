"""Compiles the core for this machine's own vector instructions, and loads it."""

import ctypes
import os
import platform
import sys
from contextlib import suppress
from ctypes import POINTER, c_char_p, c_int, c_uint32, c_uint64, c_void_p
from functools import cache, partial
from itertools import takewhile
from pathlib import Path

from lanescope.native import NoCompiler, NotCompiled, find_compiler, shared_library, words_in
from lanescope.sim.core import layout
from lanescope.system import pip_compiler

SOURCES = Path(__file__).parent / "c"
# Floats must round just as numpy's do. A register's lanes are read as whatever type is wanted.
_FLAGS = [
    "-O3",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-strict-aliasing",
]
_NATIVE = {
    **{name: ["-march=native", "-mprefer-vector-width=512"] for name in ("x86_64", "AMD64")},
    "aarch64": ["-mcpu=native"],
}
_PROCESSOR_KEYS = ("vendor_id", "cpu family", "model", "flags", "Features", "CPU ")

_GIVEN = [POINTER(layout.Program), POINTER(layout.Launch)]
_FUNCTIONS = {
    "core_opcodes": (c_char_p, []),
    "core_validate": (c_char_p, _GIVEN),
    "core_create": (c_void_p, _GIVEN),
    "core_destroy": (None, [c_void_p]),
    "core_run": (c_int, [c_void_p, c_uint64]),
    "core_state": (POINTER(layout.State), [c_void_p]),
    "core_sum_up": (c_int, [c_void_p]),
    "core_table": (c_uint64, [c_void_p, c_char_p, POINTER(c_void_p)]),
    "core_read_register": (None, [c_void_p, c_uint32, c_uint32, c_void_p]),
    "core_read_memory": (None, [c_void_p, c_uint32, c_void_p, c_void_p]),
}


def library_path() -> Path:
    """Raises InputError if it cannot be made. $LANESCOPE_CORE_CFLAGS adds compiler flags."""
    processor = _processor()
    native = _NATIVE.get(platform.machine(), []) if processor else []
    flags = [*_FLAGS, *native, *words_in("LANESCOPE_CORE_CFLAGS")]
    build = partial(shared_library, "core", [SOURCES], flags, ["-lm"], processor=processor)
    zig = pip_compiler()
    if zig is None or "CC" in os.environ:
        return build(find_compiler())
    # Elsewhere a `cc` may be Apple's offer to install one, or make libraries for another C runtime.
    if sys.platform == "linux":
        with suppress(NoCompiler, NotCompiled):  # It may lack C's headers.
            return build(find_compiler())
    return build([zig, "cc", "-s"])


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(library_path()))
    for name, (result, parameters) in _FUNCTIONS.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
    return loaded


@cache
def opcodes() -> dict[str, int]:
    return {name: number for number, name in enumerate(library().core_opcodes().decode().split())}


def _processor() -> str:
    """Its model and features, since machines may share a cache; empty if they are not known."""
    try:
        with Path("/proc/cpuinfo").open() as lines:
            return "".join(x for x in takewhile(str.strip, lines) if x.startswith(_PROCESSOR_KEYS))
    except OSError:
        return platform.processor()
