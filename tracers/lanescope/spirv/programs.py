"""Compiles a recorded program as its device did: with its options, and its compiler's macros."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

from lanescope.spirv.build_options import parse_build_options
from lanescope.spirv.compilers import opencl_unit, toolchain_for
from lanescope.spirv.includes import named_units, split_sources
from lanescope.spirv.module import Module
from lanescope.spirv.reader import read_module
from lanescope.trace.api_trace import Program
from lanescope.trace.errors import InputError

SOURCE_NAME = "program.cl"  # A driver is given text, not a file.
_INTEGER = re.compile(r"([ ()+\-|<]|\b(0x[0-9a-f]+|[0-9]+)[ul]*\b)*", re.IGNORECASE)
# clang chooses its built-ins' overloads by this macro, so the language must lose the feature too.
_GENERIC = "__opencl_c_generic_address_space"
_NO_GENERIC = ("-Xclang", f"-cl-ext=-{_GENERIC},-__opencl_c_pipes,-__opencl_c_device_enqueue")
# The driver took the source, though clang makes errors of some warnings.
_LENIENT = "-Wno-everything"
# So that threads which ask for one program compile it once.
_COMPILING = [Lock() for _ in range(16)]


class _Unit(NamedTuple):
    text: str
    options: str
    flags: tuple[str, ...]  # for clang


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
    units = tuple(_as_compiled(program))
    with _COMPILING[hash(units) % len(_COMPILING)]:
        found = _compile(units)
    if isinstance(found, str):
        raise InputError(found)
    return found


def _as_compiled(program: Program) -> Iterator[_Unit]:
    """Options for the real driver's own compiler are left out."""
    units = program.compiled_units
    for unit, source in zip(units, named_units([each.source for each in units]), strict=True):
        options = parse_build_options(unit.options)
        words = [flag for flag in options.flags if flag != "-Werror"]
        macros = {**dict.fromkeys(program.unknown_macros), **unit.macros}
        yield _Unit(
            "".join(_directives(*each) for each in macros.items()) + source,
            shlex.join([*words, *options.macros]),
            (_LENIENT, *(_NO_GENERIC if macros.get(_GENERIC, "") is None else ())),
        )


def _directives(name: str, value: str | None) -> str:
    """Makes a macro as the device had it. A -D would come before clang's own header."""
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        return ""
    if value is None:
        return f"#undef {name}\n"
    if _INTEGER.fullmatch(value) and not name.startswith("CLK_"):  # Those flags are each driver's.
        return f"#undef {name}\n#define {name} {value}\n"
    # Any other value is in the driver's own terms, so only its being defined carries over.
    return f"#ifndef {name}\n#define {name} {name}\n#endif\n"


@lru_cache(maxsize=1024)
def _compile(units: tuple[_Unit, ...]) -> bytes | str:
    """Or why not, so that a failure is not tried again for each kernel."""
    try:
        return _link(units)
    except InputError as error:
        reason = str(error)
    # Without a -cl-std the standard asks for OpenCL C 1.2, but some drivers take their newest.
    if not all("-cl-std=" in each.options for each in units):
        with suppress(InputError):
            return _link([each._replace(options=f"-cl-std=CL3.0 {each.options}") for each in units])
    return reason


def _link(units: Sequence[_Unit]) -> bytes:
    made = [opencl_unit(text, SOURCE_NAME, options, None, flags) for text, options, flags in units]
    return toolchain_for(SOURCE_NAME).link(*made)


@lru_cache(maxsize=32)
def _read(spirv: bytes, source: str, constants: tuple[tuple[int, int], ...]) -> Module | str:
    sources = split_sources(source, SOURCE_NAME) if source else None
    try:
        return read_module(spirv, SOURCE_NAME if source else "module.spv", sources, dict(constants))
    except InputError as error:
        return str(error)
