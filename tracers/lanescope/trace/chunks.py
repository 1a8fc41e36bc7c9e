"""Buffer contents as compressed chunks, which snapshots share, and which are unpacked on use.

A store is a row of chunks: each a 32-bit length, then a zlib stream, or the chunk's own bytes if
that is their length. A chunk's place in its store names it. The tracers write the same layout.
"""

import mmap
import threading
import weakref
import zlib
from abc import ABC
from collections import deque
from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lanescope.trace.errors import InputError

CHUNK_BYTES = 64 << 10
_RECENT_CHUNKS = 16
_LENGTH_BYTES = 4
_CACHE_BYTES = 128 << 20
_LEAST_CACHED = 3  # a snapshot's arrays, however large
_MAPPED_BYTES = 16 << 20

Owner = TypeVar("Owner")


class ChunkStore:
    """If its bytes lie in a `mapping`, the pages that have been read are given back as it goes."""

    def __init__(self, data: bytes | memoryview, mapping: mmap.mmap | None = None) -> None:
        self._data, self._mapping = memoryview(data), mapping
        self._bytes_read = 0
        self._recent: dict[tuple[int, int], bytes] = {}  # One launch's output is the next's input.

    def __len__(self) -> int:
        return len(self._data)

    def record(self, place: int) -> memoryview:
        """A chunk as it is stored, with its length."""
        length = int.from_bytes(self._data[place : place + _LENGTH_BYTES], "little")
        end = place + _LENGTH_BYTES + length
        if not 0 < length <= CHUNK_BYTES or end > len(self._data):
            raise InputError(f"the trace is damaged: it has no chunk of contents at {place:,}")
        self._bytes_read += max(length, mmap.PAGESIZE)
        if self._bytes_read > _MAPPED_BYTES and self._mapping and hasattr(mmap, "MADV_DONTNEED"):
            self._bytes_read = 0
            self._mapping.madvise(mmap.MADV_DONTNEED)
        return self._data[place:end]

    def stored_bytes(self, place: int) -> int:
        return len(self.record(place)) - _LENGTH_BYTES

    def chunk(self, place: int, size: int) -> bytes | memoryview:
        """Takes no more memory than `size`, whatever its data would inflate to."""
        if (data := self._recent.get((place, size))) is not None:
            return data
        stored = self.record(place)[_LENGTH_BYTES:]
        if len(stored) == size:
            return stored
        inflater = zlib.decompressobj()
        try:
            data = inflater.decompress(stored, size + 1)
        except zlib.error as error:
            raise InputError(f"the trace is damaged: its chunk at {place:,}: {error}") from error
        if len(data) != size or not inflater.eof:
            raise InputError(f"the trace is damaged: its chunk at {place:,} has the wrong length")
        if len(self._recent) >= _RECENT_CHUNKS:
            self._recent.clear()
        self._recent[place, size] = data
        return data


class Packed:
    """An array of bytes or flags, as the places of its chunks."""

    def __init__(
        self, store: ChunkStore, places: Sequence[int], size: int, dtype: DTypeLike = np.uint8
    ) -> None:
        if size < 0 or len(places) != -(-size // CHUNK_BYTES):
            raise ValueError(f"{len(places):,} chunks cannot hold {size:,} bytes")
        if places and not 0 <= min(places) <= max(places) < len(store):
            raise ValueError("it names a chunk that does not exist")
        self.store, self.places, self.size, self.dtype = store, places, size, dtype
        self.cached: NDArray[Any] | None = None

    def __len__(self) -> int:
        return self.size

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(_CACHE.array(self), dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        return _CACHE.array(self)[key]

    def __deepcopy__(self, memo: dict[int, Any]) -> "Packed":
        return self  # It never changes.

    def unpack(self) -> NDArray[Any]:
        """A new array, which the caller may change."""
        array = np.empty(self.size, np.uint8)
        for start, place in zip(range(0, self.size, CHUNK_BYTES), self.places, strict=True):
            part = array.data[start : start + CHUNK_BYTES]
            part[:] = self.store.chunk(place, len(part))
        return array.view(self.dtype)


def pack(array: NDArray[Any]) -> Packed:
    data, store, places = np.ascontiguousarray(array).view(np.uint8), bytearray(), []
    known: dict[bytes, int] = {}
    for start in range(0, len(data), CHUNK_BYTES):
        record = _record_of(data[start : start + CHUNK_BYTES].tobytes())
        if record not in known:
            known[record] = len(store)
            store += record
        places.append(known[record])
    return Packed(ChunkStore(bytes(store)), places, len(data), array.dtype)


@lru_cache(8)  # Masks of flags repeat a few chunks.
def _record_of(chunk: bytes) -> bytes:
    stored = min(chunk, zlib.compress(chunk, 1), key=len)
    return len(stored).to_bytes(_LENGTH_BYTES, "little") + stored


class _Cache:
    """Keeps the arrays that were unpacked last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: deque[tuple[weakref.ref[Packed], int]] = deque()
        self._bytes = 0

    def array(self, packed: Packed) -> NDArray[Any]:
        if (array := packed.cached) is not None:
            return array
        array = packed.cached = packed.unpack()
        array.flags.writeable = False
        with self._lock:
            self._kept.append((weakref.ref(packed), packed.size))
            self._bytes += packed.size
            while self._bytes > _CACHE_BYTES and len(self._kept) > _LEAST_CACHED:
                reference, size = self._kept.popleft()
                self._bytes -= size
                if (oldest := reference()) is not None:
                    oldest.cached = None
        return array


_CACHE = _Cache()

# Annotate a field that may be packed with these. msgspec calls a hook only for a class new to it.
if TYPE_CHECKING:
    PackedBytes = NDArray[np.uint8]
    PackedFlags = NDArray[np.bool_]
else:

    class PackedBytes(ABC): ...  # noqa: B024

    class PackedFlags(ABC): ...  # noqa: B024

    for _annotation in (PackedBytes, PackedFlags):
        _annotation.register(Packed)
        _annotation.register(np.ndarray)


class _Unpacking:
    """Reached only for a field that is packed: any other is an instance attribute."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, owner: object, kind: type) -> Any:
        if owner is None or f"_{self._name}" not in vars(owner):
            raise AttributeError(self._name)
        return _CACHE.array(vars(owner)[f"_{self._name}"])


def unpacking(*names: str) -> Callable[[type[Owner]], type[Owner]]:
    """For a dataclass whose fields of these names may be given a `Packed`, and still give arrays.

    Its `__post_init__` must call `hide_packed`. `dataclasses.replace` would unpack them all: use
    `replace_stored`.
    """

    def decorate(kind: type[Owner]) -> type[Owner]:
        for name in names:
            setattr(kind, name, _Unpacking(name))
        return kind

    return decorate


def hide_packed(owner: object) -> None:
    values = vars(owner)
    for name in [name for name, each in values.items() if type(each) is Packed and name[0] != "_"]:
        values[f"_{name}"] = values.pop(name)


def stored_fields(owner: object) -> dict[str, Any]:
    """Its attributes as they are kept, which may be packed."""
    values = vars(owner)
    return {name[1:]: each for name, each in values.items() if type(each) is Packed} | values


def stored(owner: object, name: str) -> Any:
    values = vars(owner)
    return values[name] if name in values else values[f"_{name}"]


def set_stored(owner: object, **fields: Any) -> None:
    for name, value in fields.items():
        vars(owner).pop(f"_{name}", None)
        vars(owner)[name] = value
    hide_packed(owner)


def replace_stored(owner: Owner, **fields: Any) -> Owner:
    set_stored(changed := copy(owner), **fields)
    return changed


def writable_copy(owner: object, name: str) -> Any:
    """Of a field's array; None if it has none."""
    value = stored(owner, name)
    return value.unpack() if isinstance(value, Packed) else copy(value)


def packed_fields(owner: object) -> list[Packed]:
    return [each for each in vars(owner).values() if isinstance(each, Packed)]
