"""Turns a program in any language that we take into a Module."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from lanescope.spirv.binary import is_binary
from lanescope.spirv.build_options import checked_build_options, options_for_file
from lanescope.spirv.glsl import compile_glsl
from lanescope.spirv.includes import inline_includes, split_sources
from lanescope.spirv.installed_llvm import find_installed
from lanescope.spirv.module import Module
from lanescope.spirv.pip_clang import PipClang
from lanescope.spirv.reader import read_module
from lanescope.spirv.toolchain import Toolchain, Unit
from lanescope.system import how_to_install_compiler, pip_compiler
from lanescope.trace.errors import InputError
from lanescope.trace.input import decode_source

_LANGUAGES = {
    ".cl": "opencl",
    ".clcpp": "opencl",
    ".cu": "cuda",
    ".cuh": "cuda",
    ".comp": "glsl",
    ".glsl": "glsl",
    ".spvasm": "spirv",
}
_OTHER_LANGUAGES = {
    ".hip": "HIP",
    ".metal": "Metal",
    ".wgsl": "WGSL",
    ".hlsl": "HLSL",
    ".slang": "Slang",
    ".ptx": "PTX",
    ".cubin": "a CUDA binary",
    ".ll": "LLVM's text",
    ".py": "Python",
    ".ipynb": "a notebook",
    ".rs": "Rust",
    ".jl": "Julia",
    ".f90": "Fortran",
    ".cuf": "Fortran",
    ".vert": "a vertex shader",
    ".frag": "a fragment shader",
}
_TAKEN = (
    "Lanescope takes CUDA (.cu), OpenCL C (.cl), GLSL compute shaders (.comp) and "
    "SPIR-V (.spv, .spvasm)"
)
_OPENCL_FLAGS = (
    "-x cl -target spir64 -g -cl-kernel-arg-info "
    # Drivers take these, which are errors from LLVM 16 and 22 on.
    "-Wno-error=implicit-int -Wno-error=incompatible-pointer-types"
)


def language_of(content: bytes, name: str) -> str:
    """One of spirv, opencl, cuda and glsl: by the file's extension, or else by its content."""
    if is_binary(content):
        return "spirv"
    if content[:4] == b"BC\xc0\xde":
        raise InputError(f"{name} is LLVM bitcode; give its OpenCL C source or SPIR-V instead")
    if language := _LANGUAGES.get(Path(name).suffix.lower()):
        return language
    if name.endswith(".spv") or re.search(rb"^\s*Op(Capability|MemoryModel)\b", content, re.M):
        return "spirv"
    if other := _OTHER_LANGUAGES.get(Path(name).suffix.lower()):
        raise InputError(f"{name} is {other}. {_TAKEN}")
    if re.search(rb"\b__global__\b", content):
        return "cuda"
    return "glsl" if re.search(rb"^\s*#\s*version\b", content, re.M) else "opencl"


def compile_program(
    content: bytes | str,
    name: str,
    options: str = "",
    folder: Path | None = None,
    instance: str = "",
) -> Module:
    """Includes are looked for from `folder`. With none, no file is read.

    `instance` is a CUDA template with its arguments, which is then the module's only kernel.
    """
    if isinstance(content, str):
        content = content.encode()
    language = language_of(content, name)
    if language == "spirv":
        return read_module(content, name)
    source = decode_source(content)
    name = re.sub(r'["\\\x00-\x1f]', "_", name)  # It goes into a #line directive.
    if language == "cuda":
        from lanescope.spirv.cuda.compiling import compile_cuda

        return compile_cuda(toolchain_for(name), source, name, options, folder, instance)
    if language == "glsl":
        if folder is not None:
            source = inline_includes(source, options, folder, name)
        spirv = compile_glsl(source, name, options)
    else:
        spirv = compile_opencl(source, name, options, folder)
    module = read_module(spirv, name, split_sources(source, name))
    if any(each.name.startswith("_GLOBAL__sub_I") for each in module.entry_points):
        raise InputError(
            f"{name} has a program-scope object whose constructor must run before the kernel, "
            "which is not simulated; make it constexpr"
        )
    if folder is not None:
        for file in {each.file for each in module.instructions} - module.sources.keys():
            if (folder / file).is_file():
                module.sources[file] = decode_source((folder / file).read_bytes())
    return module


def find_opencl_compiler() -> Toolchain | None:
    """The system's, or else the one from pip. LANESCOPE_LLVM chooses: a release's number, the
    folder that holds one, or `pip`."""
    chosen = os.environ.get("LANESCOPE_LLVM", "")
    if chosen != "pip" and ((found := find_installed(chosen, os.environ.get("PATH"))) or chosen):
        return found
    return PipClang(zig) if (zig := pip_compiler()) else None


def toolchain_for(name: str) -> Toolchain:
    """Raises InputError, which says how to get one to compile this file."""
    if toolchain := find_opencl_compiler():
        return toolchain
    if (chosen := os.environ.get("LANESCOPE_LLVM", "")) not in ("", "pip"):
        raise InputError(
            f"LANESCOPE_LLVM is {chosen!r}, which is neither pip, nor an installed release of "
            "clang and llvm-spirv, such as 19, nor a folder that holds both"
        )
    raise InputError(f"compiling {name} needs clang; to get it: {how_to_install_compiler()}")


def compile_opencl(
    source: str, name: str, options: str = "", folder: Path | None = None, flags: Sequence[str] = ()
) -> bytes:
    """A SPIR-V binary with line information, at -O0 unless the options say otherwise.

    `flags` reach clang unchecked, so they must be our own.
    """
    return toolchain_for(name).compile(opencl_unit(source, name, options, folder, flags))


def opencl_unit(
    source: str, name: str, options: str = "", folder: Path | None = None, flags: Sequence[str] = ()
) -> Unit:
    parsed = checked_build_options(f"-cl-std=CL1.2 {options_for_file(name, options)}")
    version = max(parsed.version, "1.2").replace(".", "")
    arguments = [
        *_OPENCL_FLAGS.split(),
        parsed.optimisation,
        # In C99 an `inline` function that is not inlined has no body.
        *(() if "++" in parsed.standard else ("-fgnu89-inline",)),
        f"-D__OPENCL_VERSION__={version}0",  # A driver's to set.
        *parsed.flags,
        *parsed.macros,
        *(f"-I{each}" for each in parsed.include_folders),
        *flags,
    ]
    return Unit(source, name, arguments, folder)
