"""Finds the functions at addresses in a program or a library."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

_SECTION = np.dtype(
    [
        ("name", "u4"),
        ("type", "u4"),
        ("place", "V16"),
        ("offset", "u8"),
        ("size", "u8"),
        ("link", "u4"),
        ("rest", "V20"),
    ]
)
_SYMBOL = np.dtype([("name", "u4"), ("info", "u1"), ("rest", "V3"), ("at", "u8"), ("size", "u8")])
_SYMTAB, _DYNSYM, _FUNCTION = 2, 11, 2


def is_unchanged(path: str, modified_ns: int | None) -> bool:
    """A file that was built again since the run would give wrong lines."""
    try:
        return Path(path).is_file() and Path(path).stat().st_mtime_ns == modified_ns
    except OSError:
        return False


def functions_at(path: str, addresses: Sequence[int]) -> dict[int, str]:
    """From the symbol tables. addr2line would give a stripped function its neighbour's name."""
    try:
        return _functions_at(np.memmap(path, np.uint8, "r").view(np.ndarray), addresses)
    except (OSError, ValueError, IndexError):
        return {}


def _functions_at(file: np.ndarray, addresses: Sequence[int]) -> dict[int, str]:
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
