"""A file as blocks of text, however it was compressed and encoded."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import zlib
from collections import Counter
from collections.abc import Iterator

from lanescope.importers.damage import Damage
from lanescope.trace.errors import InputError
from lanescope.trace.progress import Progress

BLOCK_BYTES = 256 << 10
"""Parsing a block holds the GIL for a few milliseconds, and its objects fit in the cache."""

MAX_INFLATION = 300
"""Traces inflate 10 to 50 times. A file that passes this, beyond `_FREE_BYTES`, is a bomb."""
_FREE_BYTES = 64 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_UNREADABLE = {
    b"PK\x03\x04": "it is a zip file inside a pipe or another archive. Unpack it first",
    b"\x28\xb5\x2f\xfd": "it is compressed with Zstandard. Unpack it first, with unzstd",
    b"SQLite format 3": "it is an SQLite database. Export it as Chrome trace JSON",
    b"\x7fELF": "it is a program. To record it, use lanescope record",
    b"\x03\x02\x23\x07": "it is a SPIR-V module. To simulate it, use lanescope sim",
}


def text_blocks(
    file: io.BufferedReader, progress: Progress, damage: Counter[Damage]
) -> Iterator[str]:
    """Raises `InputError`, with no file name in it, if the contents are not text."""
    decoder = None
    for block in _byte_blocks(file, progress, damage):
        if decoder is None:
            encoding = _encoding(block)
            decoder = codecs.getincrementaldecoder(encoding)("replace")
        text = decoder.decode(block)
        if not text.isascii():
            damage[Damage.BAD_BYTES] += max(
                text.count("\ufffd") - block.count("\ufffd".encode(encoding)), 0
            )
        yield text


def _encoding(start: bytes) -> str:
    for magic, cause in _UNREADABLE.items():
        if start.startswith(magic):
            raise InputError(cause)
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # JSON begins with ASCII, so with no mark the zero bytes give the encoding away.
    by_zeros = {"x000": "utf-32-le", "000x": "utf-32-be", "x0x0": "utf-16-le", "0x0x": "utf-16-be"}
    return by_zeros.get("".join("x" if byte else "0" for byte in start[:4]), "utf-8")


def _byte_blocks(
    file: io.BufferedReader, progress: Progress, damage: Counter[Damage]
) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size if file.seekable() else 0
    stream = _inflating(file)
    total = 0
    block = bytearray()
    try:
        # `read` would lose what it had inflated when it met the damage.
        while part := stream.read1(BLOCK_BYTES - len(block)):
            block += part
            if len(block) < BLOCK_BYTES:
                continue
            total += len(block)
            if size and total > _FREE_BYTES + MAX_INFLATION * file.tell():
                raise InputError(
                    f"it inflates more than {MAX_INFLATION} times, which no trace does"
                )
            progress(min(file.tell() / size, 1) if size else 0)
            yield bytes(block)
            block.clear()
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if stream is file:
            raise
        if not total and not block:
            raise InputError(f"its compressed data is damaged ({error})") from error
        damage[Damage.BAD_COMPRESSION] += 1
    if block:
        yield bytes(block)


def _inflating(file: io.BufferedReader) -> io.BufferedIOBase:
    start = file.peek(6)
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if start.startswith(b"BZh"):
        return bz2.BZ2File(file)
    if start.startswith(b"\xfd7zXZ\x00"):
        return lzma.LZMAFile(file)
    return file
