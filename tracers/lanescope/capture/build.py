"""Compiles the tracers' C on first use, into the user's cache."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import platformdirs

from lanescope.trace.errors import InputError

SOURCES = Path(__file__).parent
# A tracer's thread and exit handler may outlive the loader, so it is never unloaded.
_FLAGS = ["-std=gnu11", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-Wl,-z,nodelete"]
_HEADER_PACKAGES = {"CL/": "opencl-c-headers", "level_zero/": "libze-dev"}
_TIMEOUT_S = 300


def library(name: str) -> Path:
    """The shared library made from one folder here. $LANESCOPE_CFLAGS adds compiler flags."""
    folders = [SOURCES / name]
    flags = [*_FLAGS, *_words("LANESCOPE_CFLAGS")]
    if name == "loader_swap":  # It runs inside the dynamic linker, before any sanitizer.
        flags = [flag for flag in flags if not flag.startswith("-fsanitize")]
    else:
        folders.append(SOURCES / "shared")
    files = sorted(file for folder in folders for file in folder.glob("*.[ch]"))
    key = hashlib.sha256(repr((flags, platform.machine(), platform.libc_ver())).encode())
    for file in files:
        key.update(file.read_bytes())
    target = _cache_folder() / f"liblanescope_{name}-{key.hexdigest()[:16]}.so"
    if not target.exists():
        sources = [str(file) for file in files if file.suffix == ".c"]
        _compile([*flags, f"-I{SOURCES / 'shared'}", *sources, "-pthread", "-ldl"], target)
    return target


def find_compiler() -> list[str] | None:
    """$CC, or the first usual name that exists."""
    choices = [_words("CC"), ["cc"], ["gcc"], ["clang"]]
    return next((words for words in choices if words and shutil.which(words[0])), None)


def _words(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise InputError(f"${variable} cannot be read: {error}") from None


def _cache_folder() -> Path:
    """One that we can write, whose name can stand in the dynamic linker's lists."""
    spare = Path(tempfile.gettempdir()) / f"lanescope-{os.getuid()}"
    for folder in (platformdirs.user_cache_path("lanescope").absolute() / "tracers", spare):
        if re.search(r"[\s:]", str(folder)):
            continue
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                return folder
        except OSError:
            continue
    raise InputError(
        "there is nowhere to keep the compiled tracers: set XDG_CACHE_HOME to a folder that you "
        "can write, with no space or colon in its path"
    )


def _compile(arguments: list[str], target: Path) -> None:
    compiler = find_compiler()
    if compiler is None:
        raise InputError("recording needs a C compiler (on Debian: apt install gcc libc6-dev)")
    partial = target.with_suffix(f".{os.urandom(4).hex()}.partial")
    try:
        done = subprocess.run(
            [*compiler, *arguments, "-o", str(partial)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_S,
        )
        if done.returncode:
            raise _explain(done.stderr)
        partial.replace(target)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"the tracer could not be compiled: {error}") from None
    finally:
        partial.unlink(missing_ok=True)


def _explain(log: str) -> InputError:
    for prefix, package in _HEADER_PACKAGES.items():
        if missing := re.search(rf"fatal error: '?({prefix}[\w/]+\.h)", log):
            return InputError(f"{missing[1]} is missing (on Debian: apt install {package})")
    errors = [line for line in log.splitlines() if "error" in line] or log.splitlines()
    return InputError("the tracer could not be compiled:\n" + "\n".join(errors[:5]))
