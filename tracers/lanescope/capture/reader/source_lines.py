"""Finds the source lines at addresses, with binutils, which come with a C compiler."""

import mmap
import os
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from lanescope.trace.stacks import HostLine

_TIMEOUT_S = 120
_ANSWER = re.compile(rb"^0x([0-9a-f]+)\n((?:(?!0x).*\n)*)", re.MULTILINE)
_FRAME = re.compile(r"(.*)\n(.*):(\d+|\?).*\n")
_TABLES = re.compile(
    rb"The Directory Table \(.*\n.*\n((?:  \d.*\n)+)\n The File Name Table.*\n.*\n"
    rb"  0\t.*\n  1\t(?:\(\w+\)\t)?(\d+)\s(.*)\n(?:.+\n)*\n Line Number Statements:\n"
)
_UNTIL_ANOTHER_FILE = re.compile(rb"Set File Name(?s:.*?)(?:Copy|Special opcode).*")
_ADDRESS = re.compile(rb"(?:Address|PC)(?: by [a-z ]*\d+)? to (0x[0-9a-f]+|0)\b")


def lines_at(path: str, addresses: Sequence[int]) -> dict[int, list[HostLine]]:
    """Where there is debug information: the frames at each address, from the innermost inlined."""
    found = defaultdict(list)
    asked = "".join(f"{address:#x}\n" for address in addresses)
    llvm = shutil.which("llvm-addr2line")  # GNU's misses some of what clang has inlined.
    with _output([llvm or "addr2line", "-a", "-f", "-i", "-e", path], asked) as text:
        for address, frames in _ANSWER.findall(text):
            for function, file, line in _FRAME.findall(frames.decode(errors="replace")):
                number = int(line.replace("?", "0")) or None
                if file != "??" and (number or Path(file).is_absolute()):
                    name = None if function == "??" else function
                    place = HostLine(os.path.normpath(file), number, name, path)
                    found[int(address, 16)].append(place)
    for span, file in _spans_of_first_files(path) if found and not llvm else ():
        for address in filter(span.__contains__, found):
            found[address][0] = found[address][0]._replace(file=file)
    return found


def _spans_of_first_files(path: str) -> Iterator[tuple[range, str]]:
    """A sequence of DWARF 5's line table begins in file 1. addr2line 2.40 takes that for file 0,
    and so would put a header's line in the user's source. readelf shows the table as it is."""
    with _output(["readelf", "--wide", "--debug-dump=rawline", path]) as text:
        for unit in _TABLES.finditer(text):
            folders = [_name(row) for row in unit[1].splitlines()]
            file = os.path.normpath(Path(folders[0], folders[int(unit[2])], _name(unit[3])))
            end = text.find(b"  Offset: ", unit.end())
            for sequence in text[unit.end() : end].split(b"End of Sequence"):
                change = _UNTIL_ANOTHER_FILE.search(sequence)
                reached = _ADDRESS.findall(sequence[: change.end() if change else None])
                if reached and int(reached[0], 16):  # Code that the linker dropped is at 0.
                    yield range(int(reached[0], 16), int(reached[-1], 16)), file


def _name(row: bytes) -> str:
    return row.decode(errors="replace").rpartition("\t")[2].rpartition("): ")[2]


@contextmanager
def _output(command: list[str], given: str = "") -> Iterator[bytes | mmap.mmap]:
    """Through a file, as a large program's is larger still. Empty if the tool is missing."""
    environment = os.environ | {"LC_ALL": "C", "DEBUGINFOD_URLS": ""}  # no translation, no network
    with tempfile.TemporaryFile() as file:
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                command,
                input=given.encode(),
                stdout=file,
                stderr=subprocess.DEVNULL,
                timeout=_TIMEOUT_S,
                env=environment,
            )
        yield mmap.mmap(file.fileno(), 0) if file.tell() else b""
