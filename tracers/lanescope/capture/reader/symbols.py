"""Finds the functions and lines of addresses in a program or a library."""

import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from lanescope.trace.stacks import HostLine

_SECTION = np.dtype(
    [("name", "u4"), ("type", "u4"), ("flags", "u8"), ("address", "u8"), ("offset", "u8")]
    + [("size", "u8"), ("link", "u4"), ("rest", "V20")]
)
_SYMBOL = np.dtype([("name", "u4"), ("info", "u1"), ("rest", "V3"), ("at", "u8"), ("size", "u8")])
_SYMTAB, _DYNSYM, _FUNCTION = 2, 11, 2
_PLACE = re.compile(r"(.*):(\d+|\?)(?: \(discriminator \d+\))?")
_TIMEOUT_S = 120


def is_unchanged(path: str, modified_ns: int | None) -> bool:
    """A file that was built again since the run would give wrong lines."""
    return os.path.isabs(path) and os.path.isfile(path) and os.stat(path).st_mtime_ns == modified_ns


def functions_at(path: str, addresses: list[int]) -> dict[int, str]:
    """From the symbol tables. addr2line would give a stripped function its neighbour's name."""
    try:
        return _functions_at(np.memmap(path, np.uint8, "r").view(np.ndarray), addresses)
    except (OSError, ValueError, IndexError):
        return {}


def _functions_at(file: np.ndarray, addresses: list[int]) -> dict[int, str]:
    if file[:5].tobytes() != b"\x7fELF\2":
        return {}
    first, count = int(file[40:48].view("u8")[0]), int(file[60:62].view("u2")[0])
    sections = file[first:][: count * _SECTION.itemsize].view(_SECTION)
    found: dict[int, str] = {}
    for table in sections[np.isin(sections["type"], (_SYMTAB, _DYNSYM))]:
        symbols = file[table["offset"] :][: table["size"]].view(_SYMBOL)
        symbols = symbols[symbols["info"] & 15 == _FUNCTION]
        starts, sizes = symbols["at"].copy(), symbols["size"].copy()
        names = file[sections[table["link"]]["offset"] :]
        for address in addresses:
            for name in symbols["name"][np.uint64(address) - starts < sizes][:1]:
                text = names[name:][:4096].tobytes().partition(b"\0")[0]
                found[address] = text.decode(errors="replace")
    return found


def lines_at(path: str, addresses: list[int]) -> dict[int, list[HostLine]]:
    """Where there is debug information: the frames at each address, from the innermost inlined."""
    try:
        output = subprocess.run(
            ["addr2line", "--addresses", "--functions", "--inlines", "--exe", path],
            input="".join(f"{address:#x}\n" for address in addresses),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_S,
            env=os.environ | {"DEBUGINFOD_URLS": ""},  # It must not go to the network.
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return {}
    found = defaultdict(list)
    for answer in re.split(r"^0x(?=[0-9a-f]+$)", output, flags=re.MULTILINE)[1:]:
        address, *rows = answer.splitlines()
        for function, place in zip(rows[::2], map(_PLACE.fullmatch, rows[1::2]), strict=False):
            if place and place[1] != "??" and (place[2] != "?" or Path(place[1]).is_absolute()):
                line = int(place[2].replace("?", "0")) or None
                name = None if function == "??" else function
                found[int(address, 16)].append(
                    HostLine(os.path.normpath(place[1]), line, name, path)
                )
    return found
