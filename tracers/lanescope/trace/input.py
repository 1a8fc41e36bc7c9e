"""Opens what a user names as input, which may be a folder, a device or a pipe."""

import codecs
import io
import os
import re
import select
import stat
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lanescope.trace.errors import InputError
from lanescope.wording.units import size

PIPE_WAIT_S = 3.0
"""For a writer to open a named pipe. One that has may then take as long as it likes."""
MAX_FILE_BYTES = 64 << 20
"""Of a launch, device or lesson file, or a program."""
_BLOCK_BYTES = 1 << 20


@contextmanager
def reading(path: str | Path) -> Iterator[io.BufferedReader]:
    """A file or a pipe. A failure to open or read it becomes an InputError."""
    if "\0" in str(path):
        raise InputError(f"cannot read {path}: a file's name cannot hold a zero byte")
    try:
        with open(path, "rb", opener=_without_waiting) as stream:
            if sys.platform != "win32":
                os.set_blocking(stream.fileno(), True)
            mode = os.fstat(stream.fileno()).st_mode
            if stat.S_ISFIFO(mode):
                if sys.platform != "win32":
                    select.select([stream], [], [], PIPE_WAIT_S)
                if not stream.peek(1):
                    raise InputError(f"cannot read {path}: it is a pipe, and nothing writes to it")
            elif not stat.S_ISREG(mode):
                raise InputError(f"cannot read {path}: it is a device, not a file")
            yield stream
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error


def read_bytes(path: str | Path, most_bytes: int = MAX_FILE_BYTES) -> bytes:
    with reading(path) as stream:
        total = os.fstat(stream.fileno()).st_size  # 0 for a pipe
        blocks = [stream.read(total)] if 0 < total <= most_bytes else []
        while total <= most_bytes and (block := stream.read(_BLOCK_BYTES)):
            blocks.append(block)
            total += len(block)
    if total > most_bytes:
        raise InputError(f"{path} is too large: such a file may have up to {size(most_bytes)}")
    return b"".join(blocks)


def read_text(path: Path) -> str:
    content = read_bytes(path)
    try:
        return decode_text(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text") from None


def decode_text(content: bytes, errors: str = "strict") -> str:
    """With universal newlines. Version 1 of our files may be UTF-16, as PowerShell writes it."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf16 else "utf-8-sig"
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors).read()


def decode_source(content: bytes) -> str:
    """A program's text. Bytes that are not UTF-8 can only be in its comments and strings."""
    return decode_text(content, errors="replace")


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), str(path))


def parse_toml(text: str, where: str) -> dict[str, Any]:
    if not text.strip():
        raise InputError(f"{where} is empty")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # The line's repr shows what an editor does not, such as a no-break space.
        place = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        line = text.split("\n")[int(place[1]) - 1][:80] if place else None
        shown = f": {line!r}" if place else ""
        raise InputError(f"{where} is not valid TOML: {error}{shown}") from None


def _without_waiting(path: str, flags: int) -> int:
    if sys.platform != "win32":  # There, opening a pipe never waits.
        flags |= os.O_NONBLOCK | os.O_NOCTTY
    return os.open(path, flags)
