"""Compiles C on first use, into the user's cache: the tracers, and the simulator's core."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from lanescope.trace.errors import InputError

_FLAGS = ["-std=gnu11", "-fPIC", "-shared", "-fvisibility=hidden"]
_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
_TIMEOUT_S = 300


class NoCompiler(InputError):
    pass


class NotCompiled(InputError):
    """Its text is the compiler's."""


def shared_library(
    name: str,
    folders: list[Path],
    flags: list[str],
    libraries: list[str],
    compiler: list[str] | None,
    processor: str = "",
) -> Path:
    """Made of the C in some folders. Code for one `processor` is kept apart from another's."""
    files = sorted(file for folder in folders for file in folder.glob("*.[ch]"))
    key = hashlib.sha256(repr((flags, platform.machine(), platform.libc_ver(), processor)).encode())
    for file in files:
        key.update(file.read_bytes())
    target = _cache_folder() / f"liblanescope_{name}-{key.hexdigest()[:16]}{_SUFFIX}"
    if not target.exists():
        if compiler is None:
            raise NoCompiler("a C compiler")
        sources = [str(file) for file in files if file.suffix == ".c"]
        includes = [f"-iquote{folder}" for folder in folders]
        _compile([*compiler, *_FLAGS, *flags, *includes, *sources, *libraries], target)
    return target


def find_compiler() -> list[str] | None:
    """$CC, or the first usual name that exists."""
    choices = [words_in("CC"), ["cc"], ["gcc"], ["clang"]]
    return next((words for words in choices if words and shutil.which(words[0])), None)


def words_in(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise InputError(f"${variable} cannot be read: {error}") from None


def _cache_folder() -> Path:
    """One that we can write, whose name can stand in Linux's lists of libraries."""
    own = platformdirs.user_cache_path("lanescope").absolute() / "tracers"
    if sys.platform != "linux":
        own.mkdir(parents=True, exist_ok=True)
        return own
    spare = Path(tempfile.gettempdir()) / f"lanescope-{os.getuid()}"
    for folder in (own, spare):
        if re.search(r"[\s:]", str(folder)):
            continue
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                return folder
        except OSError:
            continue
    raise InputError(
        "there is nowhere to keep compiled code: set XDG_CACHE_HOME to a folder that you "
        "can write, with no space or colon in its path"
    )


def _compile(command: list[str], target: Path) -> None:
    try:
        with tempfile.TemporaryDirectory(".partial", dir=target.parent) as scratch:
            made = Path(scratch, target.name)
            done = subprocess.run(
                [*command, "-o", str(made)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TIMEOUT_S,
                # The compiler from pip would keep 45 MB of its own.
                env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch},
            )
            if done.returncode:
                raise NotCompiled(done.stderr)
            if not target.exists():  # Windows cannot replace one that another process has loaded.
                made.replace(target)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NotCompiled(str(error)) from None
