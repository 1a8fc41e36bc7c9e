"""Turns the model into JSON and back. msgspec checks the JSON against the model's annotations.

Arrays, bytes and table columns are kept outside the JSON, which holds their members' names.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from lanescope.evidence import Caveat, Evidence, kind_of
from lanescope.evidence.saved import (
    AnyCaveat,
    AnyEvidence,
    CaveatSentence,
    SavedCaveat,
    SavedEvidence,
    Sentence,
    kinds_of,
)
from lanescope.trace.chunks import ChunkStore, Packed, PackedBytes, PackedFlags, stored_fields
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.repeats import LIKE
from lanescope.trace.table import StoredBytes, Table
from lanescope.wording.dialects import GENERIC
from lanescope.wording.renderer import words

Store = Callable[[Any], Any]
"""Takes an array or a `Packed`, and gives what stands for it in the manifest."""
Fetch = Callable[[str], NDArray[Any]]
Record = TypeVar("Record")

_kinds_of = cache(kinds_of)
_PLAIN = frozenset((int, bool, float, type(None)))
_Changes: Any = msgspec.defstruct(
    "_Changes", [(part.name, part.type, msgspec.UNSET) for part in fields(Dispatch)]
)
"""The keys of a dispatch that is like another."""


class ManifestError(ValueError):
    """A part of the manifest is not what the model declares."""


def encode(value: Any, store: Store) -> Any:
    """`msgspec.to_builtins` has no hook for text, bytes or a Struct, and each needs one here."""
    return _Encoder(store).encode(value)


class _Encoder:
    """Many dispatches may hold one table, list or record, which is then encoded once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[int, tuple[Any, Any]] = {}  # Holding an object keeps its id in use.

    def encode(self, value: Any) -> Any:
        if type(value) in _PLAIN or (type(value) is str and value.isascii()):
            return value
        if (known := self._known.get(id(value))) is None:
            known = self._known[id(value)] = value, self._encode_anew(value)
        return known[1]

    def _encode_anew(self, value: Any) -> Any:
        if names := _field_names(value.__class__):
            held = stored_fields(value)  # A dispatch with a summary lacks some of its fields.
            return {
                name: each if type(each := held[name]) in _PLAIN else self.encode(each)
                for name in names
                if name in held
            }
        match value:
            case list() | tuple():
                return [self.encode(item) for item in value]
            case np.ndarray() | Packed():
                return self._store(value)
            case Enum():
                return value.value
            case str():
                # Names from the file system or a traced program may hold bytes that are not UTF-8.
                return value.encode(errors="replace").decode()
            case np.generic():
                return value.item()
            case bytes():
                return self._store(np.frombuffer(value, np.uint8)) if value else ""
            case Table():
                return {name: self._store(column) for name, column in value.given.items()}
            case dict():
                return self._encode_values({str(key): item for key, item in value.items()})
        return self._encode_values(_struct_fields(value))

    def _encode_values(self, parts: dict[str, Any]) -> dict[str, Any]:
        encode = self.encode
        return {key: each if type(each) in _PLAIN else encode(each) for key, each in parts.items()}


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(part.name for part in fields(kind)) if is_dataclass(kind) else ()


def _struct_fields(record: msgspec.Struct) -> dict[str, Any]:
    parts = msgspec.structs.asdict(record)
    if isinstance(record, Evidence | Caveat):
        parts = {"kind": kind_of(record), **parts}
    if isinstance(record, SavedEvidence | SavedCaveat):
        parts["message"] = words(record, GENERIC).message
    return parts


def decode(
    data: Any, kind: type[Record], fetch: Fetch, place: str, *, strict: bool = True
) -> Record:
    """Keys that this release does not know are passed over.

    `place` names `data` in errors. Unless `strict`, a number may be given as text.
    """
    return _decode(_Decoder(fetch, strict, ChunkStore(b"")), data, kind, place)


def decode_trace(data: dict[str, Any], fetch: Fetch, chunks: ChunkStore) -> Trace:
    decoder = _Decoder(fetch, strict=True, chunks=chunks)
    trace = _decode(decoder, data | {"dispatches": []}, Trace, "trace")
    records = _decode(decoder, data.get("dispatches", []), list[Any], "trace.dispatches")
    for row, record in enumerate(records):
        place = f"trace.dispatches[{row}]"
        if not isinstance(record, dict) or LIKE not in record:
            trace.dispatches.append(_decode(decoder, record, Dispatch, place))
            continue
        if type(like := record[LIKE]) is not int or not 0 <= like < row:
            raise ManifestError(f"{place}.{LIKE} names no earlier dispatch")
        changes = _decode(decoder, record, _Changes, place)
        parts = {key: getattr(changes, key) for key in record if key in _Changes.__struct_fields__}
        trace.dispatches.append(trace.dispatches[like].changed(**parts))
    return trace


def _decode(decoder: "_Decoder", data: Any, kind: type[Record], place: str) -> Record:
    try:
        return decoder.convert(data, kind)
    except msgspec.ValidationError as error:
        # msgspec ends its message with a path. There is one more for each hook on the way.
        cause, *paths = re.split(r" - at (?:`key` in )?`\$(.*?)`", str(error))
        place += "".join(reversed(paths))
        if wrong := re.fullmatch(r"Expected `(.*)`, got `(.*)`", cause):
            raise ManifestError(f"{place} should be of type {wrong[1]}, not {wrong[2]}") from error
        raise ManifestError(f"{place}: {cause}") from error


class _Envelope(msgspec.Struct):
    kind: str
    message: str = ""


class _Chunks(msgspec.Struct):
    size_bytes: int
    chunks: list[int]


@dataclass
class _Decoder:
    fetch: Fetch
    strict: bool
    chunks: ChunkStore
    _tables: dict[tuple[Any, ...], Table] = field(default_factory=dict)  # by kind and members

    def convert(self, data: Any, kind: type[Record]) -> Record:
        return msgspec.convert(
            data,
            kind,
            strict=self.strict,
            str_keys=True,
            builtin_types=(bytes,),
            dec_hook=self._hook,
        )

    def _hook(self, kind: Any, data: Any) -> Any:
        try:
            return self._custom(kind, data)
        except msgspec.ValidationError as error:  # msgspec adds its path only to other errors.
            raise ValueError(error) from error

    def _custom(self, kind: Any, data: Any) -> Any:
        if kind is AnyEvidence:
            return self._saved_record(data, SavedEvidence, Sentence)
        if kind is AnyCaveat:
            return self._saved_record(data, SavedCaveat, CaveatSentence)
        if kind is StoredBytes:
            return StoredBytes(b"" if data == "" else self._array(data, np.dtype(np.uint8)).data)
        if kind is PackedBytes or kind is PackedFlags:
            return self._contents(data, np.dtype(np.uint8 if kind is PackedBytes else np.bool_))
        if not isinstance(kind, type):
            return self._array(data, _dtype_of(kind))
        names = msgspec.convert(data, dict[str, Any])
        if (key := (kind, str(names))) not in self._tables:
            self._tables[key] = self._table(names, kind)
        return self._tables[key]

    def _saved_record(self, data: Any, family: type, sentence: type[Any]) -> Any:
        envelope = msgspec.convert(data, _Envelope)
        kind = _kinds_of(family).get(envelope.kind)
        return self.convert(data, kind) if kind else sentence(envelope.message, envelope.kind)

    def _table(self, names: dict[str, Any], kind: type[Table]) -> Table:
        columns = {}
        for name, column in kind.schema.items():
            if name in names:
                try:
                    columns[name] = self._array(names[name], column.dtype)
                except ValueError as error:
                    raise ValueError(f"{error} - at `$.{name}`") from error
        return kind(**columns)

    def _contents(self, data: Any, dtype: np.dtype[Any]) -> NDArray[Any] | Packed:
        if not isinstance(data, dict):
            return self._array(data, dtype)
        listed = msgspec.convert(data, _Chunks)
        return Packed(self.chunks, listed.chunks, listed.size_bytes, dtype)

    def _array(self, name: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
        array = self.fetch(name if type(name) is str else msgspec.convert(name, str))
        if array.dtype != dtype:
            raise ValueError(f"it should hold {dtype}, not {array.dtype}")
        return array


@cache
def _dtype_of(annotation: Any) -> np.dtype[Any]:
    """Of `NDArray[...]`."""
    arguments = get_args(annotation)
    scalar: type[np.generic] = arguments[0] if len(arguments) == 1 else get_args(arguments[1])[0]
    return np.dtype(scalar)
