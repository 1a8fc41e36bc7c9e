"""Arrays as `.npy` members of a zip: aligned when written, and mapped in place when read."""

import hashlib
import io
import mmap
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from lanescope.trace.chunks import ChunkStore, Packed
from lanescope.wording.units import size

MANIFEST = "manifest.json"
CHUNKS = "chunks.npy"
ALIGNMENT = 64
MAX_INFLATION = 200
"""Deflated members are read into memory. Together they may have this many times the file's size,
beyond `FREE_BYTES`. The writer leaves a member as it is rather than go past that."""
FREE_BYTES = 512 << 20
MAX_SUMMED_BYTES = 16 << 20
"""In a larger file the checksums of stored members are not tested: that would read all of it."""

_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field
_ZIP64_EXTRA_BYTES = 20
_PADDING_FIELD = 0xD935  # the extra field that Android's zipalign uses
_HEADER_BYTES = 128  # of a .npy file
_PREAMBLE_BYTES = 10  # of those: the magic, the version, and the length of the rest
_WRITE_BYTES = 8 << 20


def member_info(name: str, compress: bool) -> zipfile.ZipInfo:
    """An entry with a fixed date, so that equal traces give equal files."""
    info = zipfile.ZipInfo(name)
    info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    info.external_attr = 0o644 << 16
    return info


def inflate(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """Takes no more memory than the entry declares, whatever its data would inflate to."""
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"its member {info.filename} is neither stored nor deflated")
    with archive.open(info) as member:
        return member.read(info.file_size)


class MemberWriter:
    """Stores arrays and chunks, each content once."""

    def __init__(self, archive: zipfile.ZipFile, compress: bool) -> None:
        self._archive = archive
        self._compress = compress
        self._count = 0
        self._inflated_bytes = 0
        self._alike: dict[tuple[str, int, bytes], list[tuple[NDArray[Any], str]]] = {}
        self._chunks: list[tuple[ChunkStore, int]] = []  # to copy, in order
        self._chunk_bytes = 0
        self._places: dict[tuple[ChunkStore, int] | bytes, int] = {}  # by source, and by digest

    def store(self, array: NDArray[Any] | Packed) -> str | dict[str, Any]:
        if isinstance(array, Packed):
            places = [self._place(array.store, place) for place in array.places]
            return {"size_bytes": array.size, "chunks": places}
        array = np.ascontiguousarray(array).reshape(-1)
        stride = max(len(array) // 1024, 1)
        key = (array.dtype.str, len(array), array[::stride].tobytes())
        alike = self._alike.setdefault(key, [])
        for other, name in alike[-8:]:
            if (
                stride == 1
                or other is array
                or np.array_equal(other.view(np.uint8), array.view(np.uint8))
            ):
                return name
        name = f"arrays/{self._count}.npy"
        self._count += 1
        self._write(name, array)
        alike.append((array, name))
        return name

    def write_chunks(self, unpacked_bytes: int) -> None:
        """Copies them one at a time. The file is padded, if need be, so that a reader will agree
        to unpack `unpacked_bytes` at once."""
        if not self._chunks:
            return
        least = -((FREE_BYTES - unpacked_bytes) // MAX_INFLATION) - self._archive.start_dir
        length = max(self._chunk_bytes, least)
        with self._member(CHUNKS, np.broadcast_to(np.uint8(0), length), deflate=False) as member:
            for store, place in self._chunks:
                member.write(store.record(place))
            member.write(bytes(length - self._chunk_bytes))

    def _place(self, store: ChunkStore, place: int) -> int:
        if (store, place) not in self._places:
            record = store.record(place)
            digest = hashlib.sha256(record).digest()
            if digest not in self._places:
                self._places[digest] = self._chunk_bytes
                self._chunks.append((store, place))
                self._chunk_bytes += len(record)
            self._places[store, place] = self._places[digest]
        return self._places[store, place]

    def _write(self, name: str, array: NDArray[Any]) -> None:
        inflated = self._inflated_bytes + array.nbytes + _HEADER_BYTES
        deflate = self._compress and inflated <= may_inflate(self._archive.start_dir)
        if deflate:
            self._inflated_bytes = inflated
        with self._member(name, array, deflate) as member:
            data = array.view(np.uint8).data
            for start in range(0, len(data), _WRITE_BYTES):
                member.write(data[start : start + _WRITE_BYTES])

    @contextmanager
    def _member(self, name: str, like: NDArray[Any], deflate: bool) -> Iterator[IO[bytes]]:
        """Ready for the data of an array like this one."""
        info = member_info(name, deflate)
        if not deflate:
            used = self._archive.start_dir + _LOCAL_HEADER.size + len(name) + _ZIP64_EXTRA_BYTES
            padding = -(used + 4) % ALIGNMENT
            info.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
        with self._archive.open(info, "w", force_zip64=True) as member:
            member.write(_header_of(like.dtype.str, len(like)))
            yield member


class MemberReader:
    """The arrays keep the file's mapping alive, so they outlive the archive."""

    def __init__(self, archive: zipfile.ZipFile, stream: BinaryIO) -> None:
        self._archive = archive
        self._mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self._arrays: dict[str, NDArray[Any]] = {}
        arrays = (info for info in archive.infolist() if info.filename != MANIFEST)
        inflated = sum(info.file_size for info in arrays if info.compress_type)
        self.check_inflation(inflated)

    def check_inflation(self, inflated_bytes: int) -> None:
        if inflated_bytes > may_inflate(len(self._mapping)):
            raise ValueError(too_inflated(len(self._mapping), inflated_bytes))

    def chunks(self) -> ChunkStore:
        if CHUNKS not in self._archive.namelist():
            return ChunkStore(b"")
        return ChunkStore(self.fetch(CHUNKS).view(np.uint8).data, self._mapping)

    def fetch(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            self._arrays[name] = _parse(name, self._contents(name))
        return self._arrays[name]

    def add(self, array: NDArray[Any]) -> str:
        """For an array that an upgrade has made. No member's name can hold a null."""
        name = f"\0{len(self._arrays)}"
        self._arrays[name] = array
        return name

    def _contents(self, name: str) -> memoryview:
        try:
            info = self._archive.getinfo(name)
        except KeyError:
            raise ValueError(f"its member {name} is missing") from None
        if info.compress_type != zipfile.ZIP_STORED:
            return memoryview(inflate(self._archive, info))
        lengths = _LOCAL_HEADER.unpack_from(self._mapping, info.header_offset)
        start = info.header_offset + _LOCAL_HEADER.size + sum(lengths)
        contents = memoryview(self._mapping)[start : start + info.file_size]
        if len(self._mapping) <= MAX_SUMMED_BYTES and zlib.crc32(contents) != info.CRC:
            raise ValueError(f"its member {name} fails its checksum")
        return contents


def may_inflate(file_bytes: int) -> int:
    return FREE_BYTES + MAX_INFLATION * file_bytes


def too_inflated(file_bytes: int, inflated_bytes: int) -> str:
    return f"its {size(file_bytes)} would inflate to {size(inflated_bytes)}, which no trace does"


def _parse(name: str, contents: memoryview) -> NDArray[Any]:
    start = _PREAMBLE_BYTES + int.from_bytes(contents[8:_PREAMBLE_BYTES], "little")
    try:
        dtype, length = _read_header(bytes(contents[: min(start, 4096)]))
    except _NotAColumn as error:
        raise ValueError(f"its member {name} is not {error}") from None
    if start + length * dtype.itemsize != len(contents):
        raise ValueError(f"its member {name} has the wrong length")
    return np.frombuffer(contents, dtype, length, start)


class _NotAColumn(Exception):
    """Holds what a member should have been."""


@lru_cache(1024)  # numpy takes far longer over a header than over a small array.
def _read_header(text: bytes) -> tuple[np.dtype[Any], int]:
    header = io.BytesIO(text)
    if npy.read_magic(header) != (1, 0):
        raise _NotAColumn("a version 1.0 .npy file")
    shape, _, dtype = npy.read_array_header_1_0(header)
    if len(shape) != 1 or dtype.kind not in "biuf":
        raise _NotAColumn("a column of numbers")
    return dtype, shape[0]


@lru_cache(1024)
def _header_of(dtype: str, length: int) -> bytes:
    """numpy pads it to 64 bytes, so the data is aligned as the member is."""
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": (length,)})
    return header.getvalue()
