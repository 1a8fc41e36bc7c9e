"""A file as blocks of text, however it was compressed and encoded."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import zlib
from collections.abc import Iterator
from itertools import chain

from lanescope.evidence import problems
from lanescope.importers.events import Damage
from lanescope.importers.unreadable import refuse_known_formats
from lanescope.trace.errors import InputError
from lanescope.trace.progress import Progress

BLOCK_BYTES = 256 << 10
"""Parsing a block holds the GIL for a few milliseconds, and its objects fit in the cache."""

MAX_INFLATION = 300
"""Traces inflate 10 to 50 times. A file that passes this, beyond `_FREE_BYTES`, is a bomb."""
_FREE_BYTES = 64 << 20


def text_blocks(file: io.BufferedReader, progress: Progress, damage: Damage) -> Iterator[str]:
    """Raises `InputError`, with no file name in it, if the contents are not text."""
    with _Counted(file) as source:
        yield from _decoded(_byte_blocks(source, progress, damage), damage)


def _decoded(blocks: Iterator[bytes], damage: Damage) -> Iterator[str]:
    first = next(blocks, b"")
    refuse_known_formats(first)
    encoding = json.detect_encoding(first)
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    # The file may have replacement characters of its own. Encoding nothing gives any mark.
    own = "\ufffd".encode(encoding).removeprefix("".encode(encoding))
    for block in chain([first], blocks):
        text = decoder.decode(block)
        if replaced := text.count("\ufffd"):
            damage[problems.BadCharacters] += max(replaced - block.count(own), 0)
        yield text


class _Counted(io.BufferedReader):
    """Counts the bytes that are read, which a pipe cannot tell."""

    count = 0

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.count += len(data)
        return data

    read1 = read


def _byte_blocks(source: _Counted, progress: Progress, damage: Damage) -> Iterator[bytes]:
    size = os.fstat(source.fileno()).st_size if source.seekable() else 0
    stream = _inflating(source)
    total = 0
    block = bytearray()
    try:
        # `read` would lose what it had inflated when it met the damage.
        while part := stream.read1(BLOCK_BYTES - len(block)):
            block += part
            if len(block) < BLOCK_BYTES:
                continue
            total += len(block)
            if total > _FREE_BYTES + MAX_INFLATION * source.count:
                raise InputError(
                    f"it inflates more than {MAX_INFLATION} times, which no trace does"
                )
            progress(min(source.count / size, 1) if size else 0)
            yield bytes(block)
            block.clear()
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if stream is source:
            raise
        if not total and not block:
            raise InputError(f"its compressed data is damaged ({error})") from error
        damage[problems.BadCompression] += 1
    if block:
        yield bytes(block)


def _inflating(source: io.BufferedReader) -> io.BufferedIOBase:
    start = source.peek(6)
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=source)
    if start.startswith(b"BZh"):
        return bz2.BZ2File(source)
    if start.startswith(b"\xfd7zXZ\x00"):
        return lzma.LZMAFile(source)
    return source
