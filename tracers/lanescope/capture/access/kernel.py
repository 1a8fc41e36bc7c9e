"""Chooses how to study a kernel: by its text where that settles it, else by its SPIR-V."""

import shlex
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


def kernel_parameters(program: Program, kernel: str) -> list[Parameter]:
    """Empty if the code does not say. Reading the text takes a millisecond, and needs no tools;
    compiling takes a few tenths of a second."""
    from_text = source_parameters(program.source, program.options, kernel)
    if from_text and all(parameter.access is not None for parameter in from_text):
        return from_text
    from lanescope.capture.access.spirv import spirv_parameters

    module = module_of(spirv_of(program))
    try:
        from_code = spirv_parameters(module, kernel) if module else []
    except LookupError:  # A driver may accept a module that is not valid.
        from_code = []
    if len(from_code) != len(from_text):
        return from_code or from_text
    pairs = zip(from_code, from_text, strict=True)
    return [text if code.access is None else code for code, text in pairs]


def spirv_of(program: Program) -> bytes:
    """Empty where there is no compiler, or it refuses the source."""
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


@lru_cache(maxsize=8)
def module_of(spirv: bytes) -> "Module | None":
    from lanescope.spirv.reader import read_module

    try:
        return read_module(spirv) if spirv else None
    except InputError:
        return None
