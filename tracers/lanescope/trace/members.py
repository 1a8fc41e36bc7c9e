"""Arrays as `.npy` members of a zip: aligned when written, and mapped in place when read."""

import hashlib
import io
import mmap
import struct
import zipfile
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

ALIGNMENT = 64
MAX_INFLATED_BYTES = 16 << 30
"""For all the deflated members of a file together: they are read into memory."""

_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field
_ZIP64_EXTRA_BYTES = 20
_PADDING_FIELD = 0xD935  # the extra field that Android's zipalign uses
_CHUNK_BYTES = 8 << 20


def member_info(name: str, compress: bool) -> zipfile.ZipInfo:
    """An entry with a fixed date, so that equal traces give equal files."""
    info = zipfile.ZipInfo(name)
    info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    info.external_attr = 0o644 << 16
    return info


class MemberWriter:
    """Stores arrays, each content once."""

    def __init__(self, archive: zipfile.ZipFile, compress: bool) -> None:
        self._archive = archive
        self._compress = compress
        self._count = 0
        self._alike: dict[tuple[str, int, bytes], list[tuple[NDArray[Any], str]]] = {}

    def store(self, array: NDArray[Any]) -> str:
        array = np.ascontiguousarray(array).reshape(-1)
        sample = array[:: max(len(array) // 1024, 1)].tobytes()
        key = (array.dtype.str, len(array), hashlib.blake2b(sample, digest_size=16).digest())
        alike = self._alike.setdefault(key, [])
        for other, name in alike[-8:]:
            if other is array or np.array_equal(other.view(np.uint8), array.view(np.uint8)):
                return name
        name = f"arrays/{self._count}.npy"
        self._count += 1
        self._write(name, array)
        alike.append((array, name))
        return name

    def _write(self, name: str, array: NDArray[Any]) -> None:
        info = member_info(name, self._compress)
        if not self._compress:
            used = self._archive.start_dir + _LOCAL_HEADER.size + len(name) + _ZIP64_EXTRA_BYTES
            padding = -(used + 4) % ALIGNMENT
            info.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
        with self._archive.open(info, "w", force_zip64=True) as member:
            # numpy pads its header to 64 bytes, so the data is aligned as the member is.
            npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
            data = array.view(np.uint8).data
            for start in range(0, len(data), _CHUNK_BYTES):
                member.write(data[start : start + _CHUNK_BYTES])


class MemberReader:
    """The arrays keep the file's mapping alive, so they outlive the archive."""

    def __init__(self, archive: zipfile.ZipFile, stream: BinaryIO) -> None:
        self._archive = archive
        self._mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self._arrays: dict[str, NDArray[Any]] = {}
        inflated = sum(info.file_size for info in archive.infolist() if info.compress_type)
        if inflated > MAX_INFLATED_BYTES:
            raise ValueError(f"it inflates to more than {MAX_INFLATED_BYTES >> 30} GiB")

    def fetch(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            self._arrays[name] = _parse(name, self._contents(name))
        return self._arrays[name]

    def _contents(self, name: str) -> memoryview:
        try:
            info = self._archive.getinfo(name)
        except KeyError:
            raise ValueError(f"its member {name} is missing") from None
        if info.compress_type != zipfile.ZIP_STORED:
            return memoryview(self._archive.read(info))
        lengths = _LOCAL_HEADER.unpack_from(self._mapping, info.header_offset)
        start = info.header_offset + _LOCAL_HEADER.size + sum(lengths)
        return memoryview(self._mapping)[start : start + info.file_size]


def _parse(name: str, contents: memoryview) -> NDArray[Any]:
    header = io.BytesIO(contents[:4096])
    if npy.read_magic(header) != (1, 0):
        raise ValueError(f"its member {name} is not a version 1.0 .npy file")
    shape, _, dtype = npy.read_array_header_1_0(header)
    if len(shape) != 1 or dtype.kind not in "biuf":
        raise ValueError(f"its member {name} is not a column of numbers")
    if header.tell() + shape[0] * dtype.itemsize != len(contents):
        raise ValueError(f"its member {name} has the wrong length")
    return np.frombuffer(contents, dtype, shape[0], header.tell())
