"""Opens what a user names as input, which may be a folder, a device or a pipe."""

import codecs
import io
import os
import select
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
            os.set_blocking(stream.fileno(), True)
            mode = os.fstat(stream.fileno()).st_mode
            if stat.S_ISFIFO(mode):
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
    """UTF-8, or the UTF-16 that Windows PowerShell writes, with its byte order mark."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_utf16 else "utf-8-sig", errors)


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)
