"""The toolchain that a system's packages give: clang, and llvm-spirv of the same release."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from lanescope.spirv import mending, tools
from lanescope.spirv.toolchain import PIPED, Toolchain, Unit

_TRANSLATOR_FLAGS = (
    "--preserve-ocl-kernel-arg-type-metadata-through-string --spirv-ext=+SPV_KHR_bit_instructions,"
    "+SPV_INTEL_arbitrary_precision_integers,+SPV_INTEL_subgroups,+SPV_KHR_integer_dot_product,"
    "+SPV_KHR_subgroup_rotate,+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max"
)
# Without some variables' debug information and vectorised reductions, which llvm-spirv fails on.
_PLAINER_FLAGS = ("-gline-tables-only", "-fno-vectorize", "-fno-slp-vectorize")
# clang's quick table of built-ins lacks Intel's subgroup functions.
_WHOLE_HEADER = ("-cl-no-stdinc", "-Xclang", "-finclude-default-header")
# The words of an OpTypeVector of one component, or of an OpTypeInt of 128 bits.
_UNREADABLE_TYPE = re.compile(rb"(?s)\x17\0\x04\0.{8}\x01\0\0\0|\x15\0\x04\0.{4}\x80\0\0\0")


@cache
def find_installed(chosen: str, path: str | None) -> "InstalledLlvm | None":
    """`chosen` is a release's number, a folder, or empty for the newest pair on the `path`.

    The two must be of one release, for each reads only its own release's bitcode.
    """
    wanted = chosen if chosen.isdecimal() else ""
    which = partial(shutil.which, path=path if wanted else chosen or path)
    for version in [wanted] if wanted else range(30, 10, -1):
        if (translator := which(f"llvm-spirv-{version}")) and (clang := which(f"clang-{version}")):
            return InstalledLlvm(clang, translator)
    if translator := which("llvm-spirv"):
        release = _release_of(translator)
        for clang in filter(None, map(which, (f"clang-{release}", "clang"))):
            if _release_of(clang) == release and wanted in ("", release):
                return InstalledLlvm(clang, translator)
    return None


def _release_of(program: str) -> str:
    found = re.search(rb"version (\d+)", tools.run([program, "--version"]).stdout)
    return found[1].decode() if found else ""


def _resources_of(clang: str) -> Path:
    """The folder that has its headers. Asking takes half as long as compiling a kernel."""
    real = Path(clang).resolve()
    beside = {each.resolve().parent for each in real.parent.parent.glob("lib/clang/*/include")}
    if real.name.startswith("clang") and len(beside) == 1:
        return beside.pop()
    return Path(tools.run([clang, "-print-resource-dir"]).stdout.decode().strip())


class InstalledLlvm(Toolchain):
    def __init__(self, clang: str, translator: str) -> None:
        self._resources = _resources_of(clang)
        self.clang = [clang, "-resource-dir", str(self._resources)]
        self.translator = translator

    def __str__(self) -> str:
        return f"{self.clang[0]} and {self.translator}"

    @property
    def own_headers(self) -> Sequence[Path]:
        return [self._resources / "include"]

    @cached_property
    def opaque_pointers(self) -> Sequence[str]:
        is_choice = _release_of(self.clang[0]) in ("15", "16")
        return ("-Xclang", "-opaque-pointers") if is_choice else ()

    def with_opencl_header(self, unit: Unit) -> Unit:
        if "intel_sub_group" not in unit.source:
            return unit
        return replace(unit, arguments=[*unit.arguments, *_WHOLE_HEADER])

    def compile(self, unit: Unit) -> bytes:
        """llvm-spirv is tried first, for real drivers take its modules too."""
        translate = [self.translator, *_TRANSLATOR_FLAGS.split(), *PIPED]
        # Most of llvm-spirv's time goes on loading LLVM, which it can do while clang works.
        with tools.started(translate, None) as finish:
            bitcode = self.front_end(whole := self.with_opencl_header(unit))
            translated = finish(self._mended(bitcode) if mending.has_fences(bitcode) else bitcode)
        if translated.returncode or _UNREADABLE_TYPE.search(translated.stdout):
            translated = tools.run(translate, self._mended(bitcode))
        if translated.returncode:
            translated = tools.run(translate, self._mended(self.front_end(whole, *_PLAINER_FLAGS)))
        if translated.returncode or not translated.stdout:
            return self.compile_alone(unit)
        return translated.stdout

    def _mended(self, bitcode: bytes) -> bytes:
        as_text = ("-x", "ir", "-S", "-Xclang", "-disable-llvm-passes")
        before = self.convert(bitcode, *as_text).decode("latin-1")
        if (after := self.mended(before)) == before:
            return bitcode
        return self.convert(after.encode("latin-1"), "-x", "ir", "-c")
