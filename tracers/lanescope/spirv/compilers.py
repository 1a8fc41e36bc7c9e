"""Turns a program in any language that we take into a Module."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from lanescope.spirv import tools
from lanescope.spirv.binary import is_binary
from lanescope.spirv.build_options import BuildOptions, checked_build_options
from lanescope.spirv.includes import includes_a_file, split_sources
from lanescope.spirv.installed_llvm import find_installed
from lanescope.spirv.module import Module
from lanescope.spirv.reader import read_module
from lanescope.spirv.toolchain import Toolchain, Unit
from lanescope.trace.errors import InputError
from lanescope.trace.input import decode_source

_LANGUAGES = {".cl": "opencl", ".comp": "glsl", ".glsl": "glsl", ".spvasm": "spirv"}
_OPENCL_FLAGS = (
    "-x cl -target spir64 -g -fgnu89-inline -cl-kernel-arg-info "
    "-Wno-error=implicit-int"  # An error from LLVM 16 on.
)
# clang's quick table of built-ins lacks Intel's subgroup functions.
_WHOLE_HEADER = ("-cl-no-stdinc", "-Xclang", "-finclude-default-header")


def language_of(content: bytes, name: str) -> str:
    """One of spirv, opencl and glsl: by the file's extension, or else by its content."""
    if is_binary(content):
        return "spirv"
    if content[:4] == b"BC\xc0\xde":
        raise InputError(f"{name} is LLVM bitcode; give its OpenCL C source or SPIR-V instead")
    if language := _LANGUAGES.get(Path(name).suffix.lower()):
        return language
    if name.endswith(".spv") or re.search(rb"^\s*Op(Capability|MemoryModel)\b", content, re.M):
        return "spirv"
    return "glsl" if re.search(rb"^\s*#\s*version\b", content, re.M) else "opencl"


def compile_program(
    content: bytes | str, name: str, options: str = "", folder: Path | None = None
) -> Module:
    """Includes are looked for from `folder`. With none, source that includes a file is refused."""
    if isinstance(content, str):
        content = content.encode()
    language = language_of(content, name)
    if language == "spirv":
        return read_module(content, name)
    source = decode_source(content)
    name = re.sub(r'["\\\x00-\x1f]', "_", name)  # It goes into a #line directive.
    compiler = compile_opencl if language == "opencl" else _compile_glsl
    spirv = compiler(source, name, options, folder)
    module = read_module(spirv, name, split_sources(source, name))
    if folder is not None:
        for file in {each.file for each in module.instructions} - module.sources.keys():
            if (folder / file).is_file():
                module.sources[file] = decode_source((folder / file).read_bytes())
    return module


def find_opencl_compiler() -> Toolchain | None:
    """LANESCOPE_LLVM chooses a release by its number, or names the folder that holds it."""
    return find_installed(os.environ.get("LANESCOPE_LLVM", ""), os.environ.get("PATH"))


def toolchain_for(name: str) -> Toolchain:
    """Raises InputError, which says how to get one to compile this file."""
    if toolchain := find_opencl_compiler():
        return toolchain
    if chosen := os.environ.get("LANESCOPE_LLVM"):
        raise InputError(
            f"LANESCOPE_LLVM is {chosen!r}, which is neither an installed release of clang and "
            "llvm-spirv, such as 19, nor a folder that holds both"
        )
    raise InputError(
        f"compiling {name} needs clang and llvm-spirv of the same release "
        "(on Debian: apt install clang-15 llvm-spirv-15); SPIR-V needs neither"
    )


def find_glsl_compiler() -> str | None:
    return shutil.which("glslangValidator") or shutil.which("glslang")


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
    parsed = checked_build_options(options)
    standards = ["1.2", *(flag[-3:] for flag in parsed.flags if flag.startswith("-cl-std"))]
    arguments = [
        *_OPENCL_FLAGS.split(),
        "-cl-std=CL1.2",
        parsed.optimisation,
        f"-D__OPENCL_VERSION__={max(standards).replace('.', '')}0",  # A driver's to set.
        *(_WHOLE_HEADER if "intel_sub_group" in source else ()),
        *parsed.flags,
        *parsed.macros,
        *(f"-I{each}" for each in parsed.include_folders),
        *flags,
    ]
    return Unit(source, name, arguments, folder)


def _options_for(source: str, name: str, options: str, folder: Path | None) -> BuildOptions:
    parsed = checked_build_options(options)
    if folder is None and includes_a_file(source):
        raise InputError(
            f"{name} includes another file, and stored source may not read this machine's files"
        )
    return parsed


def _compile_glsl(source: str, name: str, options: str = "", folder: Path | None = None) -> bytes:
    import tempfile

    parsed = _options_for(source, name, options, folder)
    compiler = find_glsl_compiler()
    if compiler is None:
        raise InputError(f"compiling {name} needs glslang (on Debian: apt install glslang-tools)")
    with tempfile.TemporaryDirectory() as scratch:
        # The module names its source as the command line does, so give it no folder.
        file = Path(name).name.lstrip("-")
        Path(scratch, file).write_text(source, "utf-8")
        command = [compiler, "-V", "--target-env", "vulkan1.1", "-g", "-S", "comp", *parsed.macros]
        if folder is not None:
            folders = (folder / each for each in (os.curdir, *parsed.include_folders))
            command += [f"-I{each.resolve()}" for each in folders]
        compiled = tools.run([*command, file, "-o", f"{file}.spv"], b"", Path(scratch))
        if compiled.returncode:
            log = re.sub(rb"(?m)^ERROR: (\S+:\d+): ", rb"\1: error: ", compiled.stdout)
            log = log.removeprefix(f"{file}\n".encode())
            raise InputError(f"{name} does not compile:\n{tools.errors_in(log + compiled.stderr)}")
        return Path(scratch, f"{file}.spv").read_bytes()
