"""Compiles a recorded program as its device did: with its options, and its compiler's macros."""

import re
import shlex
from functools import lru_cache
from threading import Lock

from lanescope.spirv.build_options import parse_build_options
from lanescope.spirv.compilers import compile_opencl
from lanescope.spirv.includes import split_sources
from lanescope.spirv.module import Module
from lanescope.spirv.reader import read_module
from lanescope.trace.api_trace import Program, Unit
from lanescope.trace.errors import InputError

SOURCE_NAME = "program.cl"  # A driver is given text, not a file.
_NO_PROBING = ("-D__has_include(file)=0", "-D__has_include_next(file)=0")  # of this machine's files
# So that threads which ask for one program compile it once.
_COMPILING = [Lock() for _ in range(16)]


def module_of(program: Program) -> Module:
    """Raises InputError. Callers share the module, so they must not change it.

    Where `program.unknown_macros` has any, this may not be the code that the device ran.
    """
    constants = tuple((c.spec_id, int.from_bytes(c.value, "little")) for c in program.constants)
    found = _read(bytes(spirv_of(program)), program.source, constants)
    if isinstance(found, str):
        raise InputError(found)
    return found


def spirv_of(program: Program) -> bytes:
    """Raises InputError."""
    if program.spirv:
        return program.spirv
    if not program.source:
        raise InputError("the program has neither source nor SPIR-V")
    units = tuple(map(_as_compiled, program.compiled_units))
    with _COMPILING[hash(units) % len(_COMPILING)]:
        found = _compile(units)
    if isinstance(found, str):
        raise InputError(found)
    return found


def _as_compiled(unit: Unit) -> tuple[str, str]:
    """Its text and its options. Those for the real driver's own compiler are left out."""
    options = parse_build_options(unit.options)
    flags = [flag for flag in options.flags if flag != "-Werror"]
    # clang's own header defines macros after the command line's, so these go into the text.
    lines = []
    for name, value in unit.macros.items():
        if re.fullmatch(r"[A-Za-z_]\w*", name) and re.fullmatch(r"[\w ()+.-]*", value or ""):
            lines += [f"#undef {name}", "" if value is None else f"#define {name} {value}"]
    text = "\n".join([*lines, f'#line 1 "{SOURCE_NAME}"', unit.source])
    return text, shlex.join([*flags, *options.macros, *_NO_PROBING])


@lru_cache(maxsize=64)
def _compile(units: tuple[tuple[str, str], ...]) -> bytes | str:
    """Or why not, so that a failure is not tried again for each kernel."""
    try:
        return compile_opencl(units[0][0], SOURCE_NAME, units[0][1])
    except InputError as error:
        return str(error)


@lru_cache(maxsize=8)
def _read(spirv: bytes, source: str, constants: tuple[tuple[int, int], ...]) -> Module | str:
    sources = split_sources(source, SOURCE_NAME) if source else None
    try:
        return read_module(spirv, SOURCE_NAME if source else "module.spv", sources, dict(constants))
    except InputError as error:
        return str(error)
