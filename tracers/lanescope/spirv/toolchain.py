"""What OpenCL C and CUDA are compiled with: a clang, and a way from LLVM's IR to SPIR-V."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from lanescope.spirv import long_long, mending, tools
from lanescope.trace.errors import InputError

PIPED = ("-", "-o", "-")
_FLAGS = (
    "-c -emit-llvm -fno-discard-value-names -fdebug-compilation-dir=. -fno-color-diagnostics "
    "-ferror-limit=5 -fno-crash-diagnostics"
)
_OPENCL = ("-x", "cl", "-target", "spir64", "-O0")
# Optimisations whose results we have no instructions for.
_PLAIN = ("-fno-vectorize", "-fno-slp-vectorize", "-fno-builtin-memset")
_LONG_DOUBLE = re.compile(r"(?m)^[^!\"\n]* fp128\b")
_FUNCTION = re.compile(rb"(?m)^define (?=(dso_local )?spir_func)")


@dataclass(frozen=True)
class Unit:
    """A source, and how clang is to read it."""

    source: str
    name: str
    arguments: Sequence[str]
    """The language, target, debug information and macros. They reach clang unchecked."""
    folder: Path | None = None
    """Where includes are looked for from. With none, clang can see no file but the headers."""
    headers: Sequence[Path] = ()
    """Folders of our own, for `#include <...>` and `-include`."""
    prelude: str = ""
    """A header of our own, which is read first."""


class Toolchain(ABC):
    clang: Sequence[str]
    """The start of a command."""

    @abstractmethod
    def compile(self, unit: Unit) -> bytes:
        """A SPIR-V binary with the source's lines and variables. Raises InputError."""

    @property
    @abstractmethod
    def own_headers(self) -> Sequence[Path]:
        """The folders of clang's that a source may read."""

    @property
    def opaque_pointers(self) -> Sequence[str]:
        """The flags that make clang write pointers without types."""
        return ()

    def with_opencl_header(self, unit: Unit) -> Unit:
        return unit

    def compile_alone(self, unit: Unit) -> bytes:
        """OpenCL C, with our own translator in place of llvm-spirv."""
        from lanescope.spirv.opencl.translating import translate

        flags = [*self.opaque_pointers, "-S"]
        before = self.front_end(self.with_opencl_header(unit), *flags, *_PLAIN).decode("latin-1")
        if _LONG_DOUBLE.search(before):
            raise InputError(f"{unit.name} has a long double, whose 128 bits cannot be simulated")
        if (text := self.mended(before, *flags)) != before:  # What was added must be inlined.
            text = self.convert(text.encode("latin-1"), "-x", "ir", *flags).decode("latin-1")
        return translate(text)

    def mended(self, text: str, *flags: str) -> str:
        """LLVM's text, without what SPIR-V cannot say."""
        text = mending.mended(text)
        if long_long.TYPE.search(text):
            library = Unit(long_long.LIBRARY.read_text(), long_long.LIBRARY.name, _OPENCL)
            compiled = self.front_end(self.with_opencl_header(library), "-S", *flags)
            text = long_long.without_long_long(text, compiled.decode())
        return text

    def link(self, first: Unit, *others: Unit) -> bytes:
        """Compiles OpenCL C units into one module."""
        if not others:
            return self.compile(first)
        arguments = list(first.arguments)
        with TemporaryDirectory() as scratch:
            for number, unit in enumerate(others):
                # With -fgnu89-inline, every unit defines the inline functions that they share.
                text = _FUNCTION.sub(
                    b"define weak ", self.front_end(self.with_opencl_header(unit), "-S")
                )
                file = Path(scratch, f"{number}.bc")
                file.write_bytes(self.convert(text, "-x", "ir", "-c"))
                arguments += ["-Xclang", "-mlink-bitcode-file", "-Xclang", str(file)]
            headers = [*first.headers, Path(scratch)]
            return self.compile(replace(first, arguments=arguments, headers=headers))

    def front_end(self, unit: Unit, *flags: str) -> bytes:
        """LLVM's bitcode, or with -S its text."""
        compiled = self.run_front_end(unit, *flags)
        if compiled.returncode:
            log = tools.errors_in(compiled.stderr)
            if unit.folder is None and re.search(r"error: '.*' file not found", log):
                raise InputError(
                    f"{unit.name} includes another file, and source from a trace or a submission "
                    f"may not read this machine's files:\n{log}"
                )
            raise InputError(f"{unit.name} does not compile:\n{log}")
        return compiled.stdout

    def run_front_end(self, unit: Unit, *flags: str) -> tools.Finished:
        command = [*self.clang, *_FLAGS.split(), *unit.arguments, *flags]
        command += [word for each in unit.headers for word in ("-isystem", str(each))]
        # Keeps the places of headers on this machine out of the module.
        visible = [*self.own_headers, *unit.headers]
        command += [f"-fdebug-prefix-map={each}={each.name}" for each in visible]
        with TemporaryDirectory() as scratch:
            if unit.prelude:
                prelude = Path(scratch, "headers", "prelude.h")
                prelude.parent.mkdir()
                prelude.write_text(unit.prelude, "utf-8")
                command += ["-include", str(prelude)]
                visible.append(prelude.parent)
            if unit.folder is None:
                overlay = Path(scratch, "files.json")
                overlay.write_bytes(_file_system_of(visible))
                command += ["-ivfsoverlay", str(overlay)]
            text = f'#line 1 "{unit.name}"\n{unit.source}\n'.encode()
            finished = tools.run([*command, *PIPED], text, unit.folder or Path(scratch))
        return _with_plain_newlines(finished)

    def convert(self, given: bytes, *flags: str) -> bytes:
        """Between LLVM's bitcode and its text."""
        command = [*self.clang, "-target", "spir64", "-emit-llvm", "-fno-discard-value-names"]
        converted = _with_plain_newlines(tools.run([*command, "-O0", *flags, *PIPED], given))
        if converted.returncode:
            log = tools.errors_in(converted.stderr)
            raise InputError(f"the compiler's output cannot be made SPIR-V; try -O0:\n{log}")
        return converted.stdout


def _with_plain_newlines(finished: tools.Finished) -> tools.Finished:
    """On Windows, clang ends the lines of text with two characters."""
    finished.stderr = finished.stderr.replace(b"\r\n", b"\n")
    if not finished.stdout.startswith(b"BC"):
        finished.stdout = finished.stdout.replace(b"\r\n", b"\n")
    return finished


def _file_system_of(folders: Sequence[Path]) -> bytes:
    """Describes a virtual file system that holds these folders and nothing else.

    clang opens every file through it, so that no spelling of a directive reaches another.
    """
    roots = [
        {"type": "directory-remap", "name": str(each), "external-contents": str(each)}
        for each in folders
    ]
    return orjson.dumps({"version": 0, "fallthrough": False, "roots": roots})
