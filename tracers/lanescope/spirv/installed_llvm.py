"""The toolchain that a system's packages give: clang, and llvm-spirv of the same release."""

import re
import shutil
from functools import cache, cached_property, partial
from pathlib import Path

from lanescope.spirv import llvm_ir, long_long, tools
from lanescope.spirv.toolchain import PIPED, Toolchain, Unit
from lanescope.trace.errors import InputError

_TRANSLATOR_FLAGS = (
    "--preserve-ocl-kernel-arg-type-metadata-through-string --spirv-ext=+SPV_KHR_bit_instructions,"
    "+SPV_INTEL_arbitrary_precision_integers,+SPV_INTEL_subgroups,+SPV_KHR_integer_dot_product,"
    "+SPV_KHR_subgroup_rotate,+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max"
)
# Without some variables' debug information and vectorised reductions, which llvm-spirv fails on.
_PLAINER_FLAGS = ("-gline-tables-only", "-fno-vectorize", "-fno-slp-vectorize")
# The words of an OpTypeVector of one component, or of an OpTypeInt of 128 bits.
_UNREADABLE_TYPE = re.compile(rb"(?s)\x17\0\x04\0.{8}\x01\0\0\0|\x15\0\x04\0.{4}\x80\0\0\0")
_INLINE_ASSEMBLY = re.compile(r"\b(__)?asm(__)?\s*((__)?volatile(__)?\s*)?\(")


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


class InstalledLlvm(Toolchain):
    def __init__(self, clang: str, translator: str) -> None:
        self.clang = [clang]
        self.translator = translator

    def __str__(self) -> str:
        return f"{self.clang[0]} and {self.translator}"

    @cached_property
    def own_headers(self) -> Path:
        told = tools.run([*self.clang, "-print-resource-dir"]).stdout
        return Path(told.decode().strip(), "include")

    def compile(self, unit: Unit) -> bytes:
        translate = [self.translator, *_TRANSLATOR_FLAGS.split(), *PIPED]
        # Most of llvm-spirv's time goes on loading LLVM, which it can do while clang works.
        with tools.started(translate, None) as finish:
            bitcode = self.front_end(unit)
            mend = unit.rewrite or llvm_ir.has_fences(bitcode)
            translated = finish(self._mended(bitcode, unit) if mend else bitcode)
        if translated.returncode or _UNREADABLE_TYPE.search(translated.stdout):
            translated = tools.run(translate, self._mended(bitcode, unit))
        if translated.returncode:
            plainer = self.front_end(unit, *_PLAINER_FLAGS)
            translated = tools.run(translate, self._mended(plainer, unit))
        if translated.returncode or not translated.stdout:
            raise InputError(_why_untranslated(translated, unit))
        return translated.stdout

    def _mended(self, bitcode: bytes, unit: Unit) -> bytes:
        as_text = ("-x", "ir", "-S", "-Xclang", "-disable-llvm-passes")
        before = self.convert(bitcode, *as_text).decode("latin-1")
        after = llvm_ir.mended(unit.rewrite(before) if unit.rewrite else before)
        if long_long.TYPE.search(after):
            library = self.convert(long_long.LIBRARY.read_bytes(), "-x", "cl", "-S")
            after = long_long.without_long_long(after, library.decode())
        if after == before:
            return bitcode
        return self.convert(after.encode("latin-1"), "-x", "ir", "-c")


def _why_untranslated(translated: tools.Finished, unit: Unit) -> str:
    log = translated.stderr.partition(b"PLEASE submit")[0]
    crashed = translated.returncode < 0 or not log.strip()
    if _INLINE_ASSEMBLY.search(unit.source) and (crashed or b"asm" in log.lower()):
        return f"{unit.name} has inline assembly, which cannot be simulated"
    translator = Path(translated.args[0]).name
    levels = [each for each in unit.arguments if re.fullmatch(r"-O[1-3sz]", each)]
    hint = f" at {levels[-1]}; try -O0" if levels else ""
    if not crashed:
        return f"{translator} cannot translate {unit.name}{hint}:\n{tools.errors_in(log)}"
    return (
        f"{unit.name} compiles, but {translator} crashes when it translates it to SPIR-V{hint}. "
        "Another release of LLVM may not: LANESCOPE_LLVM chooses one"
    )
