"""Compiles the tracers' C on first use."""

import re
from pathlib import Path

from lanescope.native import NoCompiler, NotCompiled, find_compiler, shared_library, words_in
from lanescope.system import how_to_install
from lanescope.trace.errors import InputError

SOURCES = Path(__file__).parent
# A tracer's thread and exit handler may outlive the loader, so it is never unloaded.
# Its unwinder is its own: a preloaded libgcc_s would take the place of a program's newer one.
_FLAGS = ["-O2", "-Wl,-z,nodelete", "-static-libgcc"]
_HEADER_PACKAGES = {"CL/": "OpenCL's headers", "level_zero/": "Level Zero's headers"}


def library(name: str) -> Path:
    """The shared library made from one folder here. $LANESCOPE_CFLAGS adds compiler flags."""
    folders = [SOURCES / name, SOURCES / "shared"]
    flags = [*_FLAGS, *words_in("LANESCOPE_CFLAGS")]
    if name == "loader_swap":  # It runs inside the dynamic linker, before any sanitizer.
        flags = [flag for flag in flags if not flag.startswith("-fsanitize")]
        folders.pop()
    try:
        return shared_library(name, folders, flags, ["-pthread", "-ldl"], find_compiler())
    except NoCompiler as missing:
        raise InputError(f"recording needs {missing} ({how_to_install('a C compiler')})") from None
    except NotCompiled as error:
        raise _explain(str(error)) from None


def _explain(log: str) -> InputError:
    for prefix, package in _HEADER_PACKAGES.items():
        if missing := re.search(rf"fatal error: '?({prefix}[\w/]+\.h)", log):
            return InputError(f"{missing[1]} is missing ({how_to_install(package)})")
    errors = [line for line in log.splitlines() if "error" in line] or log.splitlines()
    return InputError("the tracer could not be compiled:\n" + "\n".join(errors[:5]))
