"""Turns a program in any language that we take into a Module."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from lanescope.spirv import llvm_ir, long_long
from lanescope.spirv.binary import is_binary
from lanescope.spirv.build_options import BuildOptions, checked_build_options
from lanescope.spirv.includes import includes_a_file, split_sources
from lanescope.spirv.module import Module
from lanescope.spirv.reader import read_module
from lanescope.trace.errors import InputError
from lanescope.trace.input import decode_source

Finished = subprocess.CompletedProcess[bytes]

TIMEOUT_S = 120
_LANGUAGES = {".cl": "opencl", ".comp": "glsl", ".glsl": "glsl", ".spvasm": "spirv"}
_CLANG_FLAGS = (
    "-c -x cl -target spir64 -emit-llvm -g -fgnu89-inline -fno-discard-value-names "
    "-cl-kernel-arg-info -fdebug-compilation-dir=. -fno-color-diagnostics -ferror-limit=5 "
    "-Wno-error=implicit-int"  # An error from LLVM 16 on.
)
_TRANSLATOR_FLAGS = (
    "--preserve-ocl-kernel-arg-type-metadata-through-string --spirv-ext=+SPV_KHR_bit_instructions,"
    "+SPV_INTEL_arbitrary_precision_integers,+SPV_INTEL_subgroups,"
    "+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max"
)
# Without some variables' debug information and vectorised reductions, which llvm-spirv fails on.
_PLAINER_FLAGS = ("-gline-tables-only", "-fno-vectorize", "-fno-slp-vectorize")
# The words of an OpTypeVector of one component, or of an OpTypeInt of 128 bits.
_UNREADABLE_TYPE = re.compile(rb"(?s)\x17\0\x04\0.{8}\x01\0\0\0|\x15\0\x04\0.{4}\x80\0\0\0")
# clang's quick table of built-ins lacks Intel's subgroup functions.
_WHOLE_HEADER = ("-cl-no-stdinc", "-Xclang", "-finclude-default-header")
_PIPED = ("-", "-o", "-")
_INLINE_ASSEMBLY = re.compile(r"\b(__)?asm(__)?\s*((__)?volatile(__)?\s*)?\(")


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


def find_opencl_compiler() -> tuple[str, str] | None:
    """A clang and an llvm-spirv of one LLVM release: each reads only its own release's bitcode.

    LANESCOPE_LLVM chooses a release by its number, or names the folder that holds the two.
    """
    return _find_pair(os.environ.get("LANESCOPE_LLVM", ""), os.environ.get("PATH"))


@cache
def _find_pair(chosen: str, path: str | None) -> tuple[str, str] | None:
    wanted = chosen if chosen.isdecimal() else ""
    which = partial(shutil.which, path=path if wanted else chosen or path)
    for version in [wanted] if wanted else range(30, 10, -1):
        if (translator := which(f"llvm-spirv-{version}")) and (clang := which(f"clang-{version}")):
            return clang, translator
    if translator := which("llvm-spirv"):
        release = _release_of(translator)
        for clang in filter(None, map(which, (f"clang-{release}", "clang"))):
            if _release_of(clang) == release and wanted in ("", release):
                return clang, translator
    return None


def _release_of(program: str) -> str:
    found = re.search(rb"version (\d+)", _run([program, "--version"], b"", None).stdout)
    return found[1].decode() if found else ""


def find_glsl_compiler() -> str | None:
    return shutil.which("glslangValidator") or shutil.which("glslang")


@contextmanager
def _started(command: list[str], folder: Path | None) -> Iterator[Callable[[bytes], Finished]]:
    """Starts a tool, and gives the function that hands it its input and waits for it."""
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder)
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None

    def finish(given: bytes) -> Finished:
        try:
            output, log = process.communicate(given, TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise InputError(f"{Path(command[0]).name} did not finish in {TIMEOUT_S} s") from None
        return subprocess.CompletedProcess(command, process.returncode, output, log)

    with process:
        try:
            yield finish
        finally:
            process.kill()


def _run(command: list[str], given: bytes, folder: Path | None) -> Finished:
    with _started(command, folder) as finish:
        return finish(given)


def _options_for(source: str, name: str, options: str, folder: Path | None) -> BuildOptions:
    parsed = checked_build_options(options)
    if folder is None:
        if includes_a_file(source):
            raise InputError(
                f"{name} includes another file, and stored source may not read this machine's files"
            )
        parsed.include_folders.clear()
    return parsed


def compile_opencl(
    source: str, name: str, options: str = "", folder: Path | None = None, flags: Sequence[str] = ()
) -> bytes:
    """A SPIR-V binary with line information, at -O0 unless the options say otherwise.

    `flags` reach clang unchecked, so they must be our own.
    """
    parsed = _options_for(source, name, options, folder)
    tools = find_opencl_compiler()
    if tools is None and (chosen := os.environ.get("LANESCOPE_LLVM")):
        raise InputError(
            f"LANESCOPE_LLVM is {chosen!r}, which is neither an installed release of clang and "
            "llvm-spirv, such as 19, nor a folder that holds both"
        )
    if tools is None:
        raise InputError(
            f"compiling {name} needs clang and llvm-spirv of the same release "
            "(on Debian: apt install clang-15 llvm-spirv-15); SPIR-V needs neither"
        )
    clang, translator = tools
    command = [*_clang_command(clang, source, parsed), *flags]
    text = f'#line 1 "{name}"\n{source}\n'.encode()
    translate = [translator, *_TRANSLATOR_FLAGS.split(), *_PIPED]
    # Most of llvm-spirv's time goes on loading LLVM, which it can do while clang works.
    with _started(translate, None) as finish:
        compiled = _run([*command, *_PIPED], text, folder)
        if compiled.returncode:
            raise InputError(f"{name} does not compile:\n{_errors(compiled.stderr)}")
        bitcode = compiled.stdout
        translated = finish(_mended(clang, bitcode) if llvm_ir.has_fences(bitcode) else bitcode)
    if translated.returncode or _UNREADABLE_TYPE.search(translated.stdout):
        translated = _run(translate, _mended(clang, bitcode), None)
    if translated.returncode:
        plainer = _run([*command, *_PLAINER_FLAGS, *_PIPED], text, folder).stdout
        translated = _run(translate, _mended(clang, plainer), None)
    if translated.returncode or not translated.stdout:
        raise InputError(_why_untranslated(translated, source, name, parsed.optimisation))
    return translated.stdout


def _why_untranslated(translated: Finished, source: str, name: str, optimisation: str) -> str:
    log = translated.stderr.partition(b"PLEASE submit")[0]
    crashed = translated.returncode < 0 or not log.strip()
    if _INLINE_ASSEMBLY.search(source) and (crashed or b"asm" in log.lower()):
        return f"{name} has inline assembly, which cannot be simulated"
    translator = Path(translated.args[0]).name
    hint = "" if optimisation == "-O0" else f" at {optimisation}; try -O0"
    if not crashed:
        return f"{translator} cannot translate {name}{hint}:\n{_errors(log)}"
    return (
        f"{name} compiles, but {translator} crashes when it translates it to SPIR-V{hint}. "
        "Another release of LLVM may not: LANESCOPE_LLVM chooses one"
    )


def flags_to_link(
    source: str, name: str, options: str, flags: Sequence[str], file: Path
) -> list[str]:
    """Compiles a unit into `file`, and gives the flags with which `compile_opencl` links it."""
    if (tools := find_opencl_compiler()) is None:
        return []  # which `compile_opencl` reports
    command = [*_clang_command(tools[0], source, _options_for(source, name, options, None)), *flags]
    compiled = _run([*command, "-S", *_PIPED], source.encode(), None)
    if compiled.returncode:
        raise InputError(f"{name} does not compile:\n{_errors(compiled.stderr)}")
    # With -fgnu89-inline, every unit defines the inline functions of the headers that they share.
    text = re.sub(rb"(?m)^define (?=(dso_local )?spir_func)", b"define weak ", compiled.stdout)
    assemble = [tools[0], "-c", "-x", "ir", "-target", "spir64", "-emit-llvm"]
    file.write_bytes(_run([*assemble, "-fno-discard-value-names", *_PIPED], text, None).stdout)
    return ["-Xclang", "-mlink-bitcode-file", "-Xclang", str(file)]


def _clang_command(clang: str, source: str, options: BuildOptions) -> list[str]:
    standards = ["1.2", *(flag[-3:] for flag in options.flags if flag.startswith("-cl-std"))]
    return [
        clang,
        *_CLANG_FLAGS.split(),
        "-cl-std=CL1.2",
        options.optimisation,
        # Keeps the place of clang's own headers on this machine out of the module.
        f"-fdebug-prefix-map={Path(clang).resolve().parent.parent}=clang",
        f"-D__OPENCL_VERSION__={max(standards).replace('.', '')}0",  # A driver's to set.
        *(_WHOLE_HEADER if "intel_sub_group" in source else ()),
        *options.flags,
        *options.macros,
        *(f"-I{each}" for each in options.include_folders),
    ]


def _mended(clang: str, bitcode: bytes) -> bytes:
    def convert(given: bytes, *flags: str) -> bytes:
        command = [clang, "-target", "spir64", "-emit-llvm", "-fno-discard-value-names", "-O0"]
        return _run([*command, *flags, *_PIPED], given, None).stdout

    before = convert(bitcode, "-x", "ir", "-S", "-Xclang", "-disable-llvm-passes").decode("latin-1")
    after = llvm_ir.mended(before)
    if long_long.TYPE.search(after):
        library = convert(long_long.LIBRARY.read_bytes(), "-x", "cl", "-S")
        after = long_long.without_long_long(after, library.decode())
    return bitcode if after == before else convert(after.encode("latin-1"), "-x", "ir", "-c")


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
        compiled = _run([*command, file, "-o", f"{file}.spv"], b"", Path(scratch))
        if compiled.returncode:
            log = re.sub(rb"(?m)^ERROR: (\S+:\d+): ", rb"\1: error: ", compiled.stdout)
            log = log.removeprefix(f"{file}\n".encode())
            raise InputError(f"{name} does not compile:\n{_errors(log + compiled.stderr)}")
        return Path(scratch, f"{file}.spv").read_bytes()


def _errors(log: bytes) -> str:
    """The start of a compiler's log, from its first error."""
    lines = log.decode(errors="replace").strip().splitlines()
    first = next((at for at, line in enumerate(lines) if "error" in line.lower()), 0)
    return "\n".join(line[:200] for line in lines[first : first + 16])
