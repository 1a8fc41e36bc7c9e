"""Compiles the kernels of a CUDA file. docs/cuda.md says what is covered."""

import re
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from lanescope.spirv.build_options import parse_build_options
from lanescope.spirv.cuda.coverage import left_out
from lanescope.spirv.cuda.host_code import File, Piece
from lanescope.spirv.cuda.translating import NAMED_KERNEL, translate
from lanescope.spirv.includes import inline_includes, split_sources
from lanescope.spirv.llvm.debug import Place
from lanescope.spirv.module import Module, bare_name
from lanescope.spirv.reader import read_module
from lanescope.spirv.toolchain import Toolchain, Unit
from lanescope.trace.errors import InputError

_INCLUDE = Path(__file__).parent / "include"
_FLAGS = (
    "--target=x86_64-linux-gnu "  # The host decides the sizes of types, and their names.
    "-x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -nostdinc -std=c++20 "
    "-O0 -g -fstandalone-debug -ffp-contract=on -fno-builtin -fno-threadsafe-statics -w "
    "-fno-caret-diagnostics -ferror-limit=0 "
    # nvcc only warns of these.
    "-Wno-c++11-narrowing -Wno-register -Wno-reserved-user-defined-literal"
)
# Each of these headers is read only if the source has the words, as they take a while.
_HEADERS = {
    "cuda.cuh": "",
    "math.cuh": "",
    "std.cuh": "",
    "half.cuh": r"fp16|cublas|\bmma\.h|__half|2half|half2",
    "cooperative_groups.cuh": "cooperative_groups",
}
_MARKER = re.compile(r'# (\d+) "((?:[^"\\]|\\.)*)"')
_DIAGNOSTIC = re.compile(r"(?m)^(.*?):(\d+):(\d+): (?:fatal )?(error|note): (.*)")
# No declaration can make a plain name a call. A source that has a variable so named keeps it.
_WARP_SIZE = re.compile(r"(?<![\w.])(?<!->)(::)?warpSize\b")
_OWN_WARP_SIZE = re.compile(r"\b(int|unsigned|size_t|auto|u?int32_t)\s+warpSize\b")
_LAUNCH_FILE = "the launch's kernel"  # in place of a file's name
_ERRORS_SHOWN = 5


class _Error(NamedTuple):
    line: int  # in the preprocessed text
    column: int
    message: str


def compile_cuda(
    toolchain: Toolchain, source: str, name: str, options: str, folder: Path | None, instance: str
) -> Module:
    """`instance` names a template with its arguments, to compile that kernel alone.

    Only we read the included files, and only from `folder`. clang can see our headers and no more.
    """
    missing: list[str] = []

    def leave_out(header: str, is_quoted: bool) -> str:
        missing.extend([header] * is_quoted)
        return f"// {header}"

    whole = inline_includes(source, options, folder, name, leave_out)
    sources = split_sources(whole, name) | ({} if "#line" in source else {name: source})
    if instance:
        whole += f'\n#line 1 "{_LAUNCH_FILE}"\n__device__ auto *{NAMED_KERNEL} = &{instance};'
    text, places = _preprocessed(toolchain, whole, name, options)
    headers = [each for each, words in _HEADERS.items() if re.search(words, whole)]
    build = _Build(toolchain, File(text, keep_launches=not instance), places, sources, headers)
    try:
        ir = build.device_code()
    except InputError as error:
        note = f"\nThese headers were not found, and were left out: {', '.join(missing)}"
        raise InputError(f"{name} does not compile:\n{error}{note if missing else ''}") from None
    spirv = translate(ir, places, text, instance)
    module = read_module(spirv, name, sources)
    module.refused_kernels = build.kernels_left_out(
        {bare_name(e.name) for e in module.entry_points}
    )
    shown = {name, *(each.file for each in module.instructions)}
    module.sources = {file: text for file, text in sources.items() if file in shown}
    return module


def _preprocessed(
    toolchain: Toolchain, source: str, name: str, options: str
) -> tuple[str, list[Place]]:
    """The text, a character to a byte as clang counts columns, and where each line is from."""
    parsed = parse_build_options(options)
    if others := [*parsed.flags, *parsed.refused, *{parsed.optimisation} - {"-O0"}]:
        raise InputError(
            f"the build option {others[0]!r} is not for CUDA, which takes -D, -U and -I, and is "
            "compiled without optimisation"
        )
    arguments = [*_FLAGS.split(), "-include", str(_INCLUDE / "macros.cuh"), *parsed.macros]
    output = toolchain.front_end(Unit(source, name, arguments, None, [_INCLUDE]), "-E")
    lines, places, file, number = [], [], name, 1
    for line in output.decode("latin-1").split("\n"):
        if marker := _MARKER.match(line):
            octal = marker[2].encode("latin-1").decode("unicode_escape")
            number, file = int(marker[1]), octal.encode("latin-1").decode(errors="replace")
            continue
        if not line.lstrip().startswith("#") or line.lstrip().startswith("#pragma pack"):
            lines.append(line)
            places.append((file.removeprefix("./"), number))
        number += 1
    text = "\n".join(lines)
    if not _OWN_WARP_SIZE.search(text):
        text = _WARP_SIZE.sub("__lanes()", text)
    return text, places


class _Build:
    """Compiles again and again, each time without the host code that clang found fault with."""

    def __init__(
        self,
        toolchain: Toolchain,
        file: File,
        places: list[Place],
        sources: dict[str, str],
        headers: list[str],
    ) -> None:
        self._toolchain, self._file, self._places, self._sources = toolchain, file, places, sources
        included = [word for each in headers for word in ("-include", str(_INCLUDE / each))]
        self._arguments = [*_FLAGS.split(), *included]
        self._causes: dict[Piece, _Error] = {}  # of each declaration that was taken out

    def device_code(self) -> str:
        """LLVM's text. Raises InputError with the errors in the device code."""
        while True:
            text = self._file.text()
            given = text.encode("latin-1").decode(errors="replace")
            unit = Unit(given, "source", self._arguments, None, [_INCLUDE])
            finished = self._toolchain.run_front_end(unit, "-S")
            if not finished.returncode:
                return finished.stdout.decode("latin-1")
            log = finished.stderr.decode(errors="replace")
            if not (errors := _errors_in(log)):
                raise InputError(log[:1000])
            starts = [0, 0, *accumulate(len(line) + 1 for line in text.split("\n"))]
            around = [self._file.pieces_at(starts[e.line] + e.column - 1) for e in errors]
            self._take_out(list(zip(errors, around, strict=True)))

    def _take_out(self, errors: list[tuple[_Error, list[Piece]]]) -> None:
        """The host's errors come first, for the device's may follow from them."""
        hosts: dict[Piece, _Error] = {}
        unread: set[Piece] = set()  # functions that clang could not make out, for a parameter
        for error, around in errors:
            open_to_change = [each for each in around if each.instead]
            if open_to_change and not any(each.is_device or each in unread for each in around):
                hosts.setdefault(open_to_change[0], error)
                unread.update(around[1:2] if around[0].is_parameter else ())
        hosts = {piece: error for piece, error in hosts.items() if piece not in unread}
        # A launch may be at fault only because something before it is.
        hosts = {piece: error for piece, error in hosts.items() if not piece.launches} or hosts
        for piece, error in hosts.items():
            piece.replaced = piece.instead.pop(0)
            if not piece.replaced:
                self._causes[piece] = self._cause_of(error)
        if hosts:
            return
        not_covered: dict[Piece, _Error] = {}
        for error, around in errors:
            cause = self._cause_of(error)
            if around and around[0].instead and left_out(cause.message):
                not_covered.setdefault(around[0], cause)
        for piece, cause in not_covered.items():
            piece.replaced, self._causes[piece] = piece.instead.pop(0), cause
        if not not_covered:
            every = (each for error, _ in errors for each in (self._cause_of(error), error))
            shown = list(dict.fromkeys(map(self._describe, every)))[:_ERRORS_SHOWN]
            raise InputError("\n".join(shown))

    def _cause_of(self, error: _Error) -> _Error:
        """An error about a name that we took out stems from that declaration's."""
        names = {
            w
            for quoted in re.findall(r"'(.*?)'", error.message)
            for w in re.findall(r"\w+", quoted)
        }
        if left_out(error.message) or not re.match(
            r"use of undecl|unknown|no |out-of-line", error.message
        ):
            return error
        causes = (why for piece, why in self._causes.items() if names & self._file.names_in(piece))
        return next(causes, error)

    def _describe(self, error: _Error) -> str:
        file, line = self._places[min(error.line, len(self._places)) - 1]
        if file == _LAUNCH_FILE:
            return f"{file}: error: {error.message}"
        text = "".join(self._sources.get(file, "").split("\n")[line - 1 : line]).rstrip()
        return f"{file}:{line}:{error.column}: error: {error.message[:300]}\n{text[:200]}".rstrip()

    def kernels_left_out(self, compiled: set[str]) -> dict[str, str]:
        """Each one's name, and why."""
        found = {}
        for piece in self._file.declarations:
            if not piece.is_kernel or piece.name in compiled:
                continue
            if cause := self._causes.get(piece):
                file, line = self._places[cause.line - 1]
                why = f"{file}:{line}: Lanescope's CUDA does not cover {left_out(cause.message)}"
                found[piece.name] = why
            elif piece.is_template:
                found.setdefault(
                    piece.name,
                    f"{piece.name} is a template, and no launch in the file says with what "
                    f'arguments; name them, as in kernel = "{piece.name}<float, 256>"',
                )
        return found


def _errors_in(log: str) -> list[_Error]:
    """One that is in our headers is put at the first note that is in the source."""
    errors, pending = [], ""
    for file, line, column, kind, message in _DIAGNOSTIC.findall(log):
        pending = message if kind == "error" else pending
        if pending and file == "source":
            errors.append(_Error(int(line), int(column), pending))
            pending = ""
    return errors
