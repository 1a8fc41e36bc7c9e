"""Finds shared libraries where the dynamic linker would, without loading any."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

# Drivers are often put in these, which the linker may not search.
_OTHER_FOLDERS = ("/usr/lib/oclgrind", "/usr/lib64/oclgrind", "/usr/local/lib", f"{sys.prefix}/lib")
_TIMEOUT_S = 30


def find_libraries(file_name: str) -> list[Path]:
    """Each library of that name, in the order that the linker tries them."""
    chosen_folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    # The linker's cache lists libraries by their sonames alone, so its folders are searched too.
    system_folders = dict.fromkeys(path.parent for path in _linker_cache())
    paths = [
        *(Path(folder, file_name) for folder in chosen_folders),
        *(path for path in _linker_cache() if path.name == file_name),
        *(folder / file_name for folder in system_folders),
        *(Path(folder, file_name) for folder in _OTHER_FOLDERS),
    ]
    return [path.absolute() for path in paths if is_native(path)]


def locate(library: str) -> Path:
    """The file that a library's name or path stands for; the name itself if there is none."""
    paths = [Path(library)] if "/" in library else find_libraries(library)
    return next((path.resolve() for path in paths if is_native(path)), Path(library))


def linked_libraries(program: str, prefix: str) -> list[Path]:
    """Those with a prefix that a program would get, which may be by a search path of its own."""
    if not is_native(Path(program)):
        return []
    listed = re.findall(rf"{prefix}\S* => (/.+) \(", _output_of("ldd", program))
    return [Path(path) for path in listed]


def is_native(path: Path) -> bool:
    """Whether it is an ELF file of this process's word size."""
    try:
        with path.open("rb") as file:
            return file.read(5) == (b"\x7fELF\x02" if sys.maxsize > 2**32 else b"\x7fELF\x01")
    except OSError:
        return False


@cache
def _linker_cache() -> list[Path]:
    listing = _output_of(shutil.which("ldconfig") or "/sbin/ldconfig", "-p")
    return [Path(path) for path in re.findall(r" => (.+)", listing)]


def _output_of(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)
