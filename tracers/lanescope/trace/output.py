"""Writes a file so that a kill or a full disk leaves the old one whole."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lanescope.trace.errors import InputError

MAX_SYNCED_BYTES = 1 << 20
"""A small file, such as one that was typed, reaches the disk before it replaces the old one, and
so survives a power cut too. Waiting for a large trace could take longer than making it."""


class _Unseekable(io.FileIO):
    """A pipe or a device. /dev/null claims that it can seek, and is then always at 0."""

    def seekable(self) -> bool:
        return False

    def tell(self) -> int:
        raise io.UnsupportedOperation("tell")


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """A stream whose contents take the place of `path` when the block ends without an error."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            with io.BufferedWriter(_Unseekable(path, "w")) as stream:  # it cannot be renamed over
                yield stream
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.partial")
        try:
            with partial.open("xb") as stream:
                yield stream
                if stream.tell() <= MAX_SYNCED_BYTES and target.exists():
                    stream.flush()
                    os.fsync(stream.fileno())
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            with suppress(OSError):
                partial.unlink()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
