"""Chooses how to study a kernel: by its text where that is enough, else by its SPIR-V."""

import shlex
from collections.abc import Callable
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING

from lanescope.capture.access.source import Parameter, source_parameters
from lanescope.trace.api_trace import Program
from lanescope.trace.errors import InputError

if TYPE_CHECKING:
    from lanescope.spirv.module import Module

# So that threads which study kernels of one program compile it once.
_COMPILING = [Lock() for _ in range(16)]


def kernel_parameters(
    program: Program, kernel: str, note: Callable[[str], None] = lambda _: None
) -> list[Parameter]:
    """Empty if the code does not say. Reading the text takes a millisecond, and needs no tools;
    compiling takes a few tenths of a second. `note` is told why SPIR-V could not be read."""
    from_text = source_parameters(program.source, program.options, kernel)
    if from_text and all(parameter.access is not None for parameter in from_text):
        return from_text
    from lanescope.capture.access.spirv import spirv_parameters

    try:
        module = module_of(spirv_of(program))
        from_code = spirv_parameters(module, kernel) if module else []
    except InputError as error:  # A driver may accept a module that is not valid.
        note(str(error))
        from_code = []
    if len(from_code) != len(from_text):
        return from_code or from_text
    pairs = zip(from_code, from_text, strict=True)
    return [text if code.access is None else code for code, text in pairs]


def spirv_of(program: Program) -> bytes:
    """Empty where there is no compiler, or it refuses the source; a replay says which."""
    if program.spirv or not program.source:
        return program.spirv
    with _COMPILING[hash(program.source) % len(_COMPILING)]:
        return _compile(program.source, program.options)


@lru_cache(maxsize=64)
def _compile(source: str, options: str) -> bytes:
    from lanescope.spirv.build_options import parse_build_options
    from lanescope.spirv.compilers import compile_opencl

    try:
        parsed = parse_build_options(options)
        return compile_opencl(source, "program.cl", shlex.join([*parsed.flags, *parsed.macros]))
    except InputError:
        return b""


def module_of(spirv: bytes) -> "Module | None":
    """None for no bytes. Raises InputError."""
    found = _read(spirv) if spirv else None
    if isinstance(found, str):
        raise InputError(found)
    return found


@lru_cache(maxsize=8)
def _read(spirv: bytes) -> "Module | str":
    """Or why not, so that a module is not read again for each of its kernels."""
    from lanescope.spirv.reader import read_module

    try:
        return read_module(spirv)
    except InputError as error:
        return str(error)
