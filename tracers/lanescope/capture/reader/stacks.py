"""Gives the stacks in a log their names and lines."""

import csv
import os
from collections import defaultdict
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader import metadata, source_lines, symbols
from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.log import Log
from lanescope.trace import ownership
from lanescope.trace.joins import follow
from lanescope.trace.model import Names
from lanescope.trace.stacks import Frame, Frames, FrameTree, HostLine, python_stack

# What shows that a folder is a prefix that things were installed into, and what lies in one.
_PREFIX_MARKS = ("conda-meta", "pyvenv.cfg", "lib/pkgconfig", "lib64/pkgconfig", "lib/cmake")
_PREFIX_FOLDERS = ("lib", "lib64", "include")
_TRACING = ("liblanescope_", "libze_tracing_layer.")


def read_stacks(
    log: Log, ids: NDArray[np.uint32], names: Names
) -> tuple[Frames, NDArray[np.int64]]:
    """The frames, and the innermost of each of the stacks that `ids` name."""
    logged = log.one(metadata.Frame)
    stacks = {
        key: [each for each in _numbers(stack.frames) if each in logged]
        for key, stack in log.one(metadata.Stack).items()
    }
    native = _native_frames(log, [each for each in logged.values() if each.module])
    python = {key: _python_line(each) for key, each in logged.items() if each.line >= 0}
    is_installed = cache(_is_installed)
    tree = FrameTree(names)
    innermost = [
        tree.add(
            _joined(
                [frame for each in stack for frame in native.get(each, [])],
                python_stack([python[each] for each in stack if each in python], is_installed),
            )
        )
        for stack in stacks.values()
    ]
    return tree.table(), follow(Ids(list(stacks)).rows(ids), np.array(innermost))


def _numbers(digits: str) -> list[int]:
    return [int(each) for each in np.frombuffer(bytes.fromhex(digits), np.uint32)]


def _python_line(frame: metadata.Frame) -> HostLine:
    file, function = (
        bytes.fromhex(digits).decode("utf-32-le", "replace")
        for digits in (frame.file, frame.function)
    )
    return HostLine(file, frame.line, function, None)


def _joined(native: list[Frame], python: list[Frame]) -> list[Frame]:
    """Python's frames take the place of the interpreter's, and of any between those."""
    inside = [n for n, each in enumerate(native) if ownership.is_interpreter(each[0].module or "")]
    if not python or not inside:
        return native + python
    return native[: inside[0]] + python + native[inside[-1] + 1 :]


def _is_installed(path: str) -> bool:
    if ownership.is_installed(path):
        return True
    return any(Path(path) in _files_of_wheels(each) for each in Path(path).parents) or any(
        os.access(folder.parent / mark, os.F_OK)
        for folder in Path(path).parents
        if folder.name in _PREFIX_FOLDERS
        and not os.access(folder.parent / "CMakeCache.txt", os.F_OK)  # a build, which looks alike
        for mark in _PREFIX_MARKS
    )


@lru_cache(256)
def _files_of_wheels(folder: Path) -> set[Path]:
    """Those that an installer has put in a folder, as `pip install --target` may in any."""
    files: set[Path] = set()
    with suppress(OSError, csv.Error):
        for record in folder.glob("*.dist-info/RECORD"):
            lines = record.read_text(errors="replace").splitlines()
            files.update(folder / row[0] for row in csv.reader(lines) if row)
    return files


def _native_frames(log: Log, logged: list[metadata.Frame]) -> dict[int, list[Frame]]:
    """By id. An address stands for several frames where functions were inlined."""
    modules = log.one(metadata.Module)
    by_file = defaultdict(list)
    for frame in logged:
        module = modules.get(frame.module, metadata.Module())
        if module.path.startswith("/") and not Path(module.path).name.startswith(_TRACING):
            by_file[module.path, module.modified_ns].append(frame)
    executable = log.one(metadata.Tracer).get(0, metadata.Tracer()).executable
    found = {}
    for (path, modified_ns), frames in by_file.items():
        is_own = not ownership.is_interpreter(path) and (
            path == executable or not _is_installed(path)
        )
        addresses = tuple(sorted({frame.address for frame in frames}))
        functions, lines = {}, {}
        if symbols.is_unchanged(path, modified_ns):
            functions = symbols.functions_at(path, addresses)
            if is_own:  # A library's lines are not the user's to change, and take long to read.
                lines = _lines_at(path, modified_ns, addresses)
        is_own &= bool(lines) or path == executable  # The line that called it says more.
        for frame in frames:
            bare = HostLine(None, None, functions.get(frame.address), path)
            found[frame.id] = [
                (each, is_own and not _is_inlined_library(each))
                for each in lines.get(frame.address) or [bare]
            ]
    return found


@lru_cache(64)
def _lines_at(
    path: str, modified_ns: int | None, addresses: tuple[int, ...]
) -> dict[int, list[HostLine]]:
    """The ranks of a job all ask the same."""
    return source_lines.lines_at(path, addresses)


def _is_inlined_library(line: HostLine) -> bool:
    if line.file and _is_installed(line.file):
        return True
    return ownership.is_library_symbol(line.function or "")
