"""Turns the model into JSON and back. msgspec checks the JSON against the model's annotations.

Arrays, bytes and table columns are kept outside the JSON, which holds their members' names.
"""

import re
from collections.abc import Callable
from dataclasses import fields
from enum import Enum
from functools import partial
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
from lanescope.trace.table import StoredBytes, Table
from lanescope.wording.dialects import GENERIC
from lanescope.wording.renderer import words

Store = Callable[[NDArray[Any]], str]
Fetch = Callable[[str], NDArray[Any]]
Record = TypeVar("Record")


class ManifestError(ValueError):
    """A part of the manifest is not what the model declares."""


def encode(value: Any, store: Store) -> Any:
    """`msgspec.to_builtins` has no hook for text, bytes or a Struct, and each needs one here."""
    match value:
        case Enum():
            return value.value
        case str():
            # Names from the file system or a traced program may hold bytes that are not UTF-8.
            return value if value.isascii() else value.encode(errors="replace").decode()
        case None | int() | float():
            return value
        case np.generic():
            return value.item()
        case np.ndarray():
            return store(value)
        case bytes():
            return store(np.frombuffer(value, np.uint8)) if value else ""
        case Table():
            return {name: store(column) for name, column in value.given.items()}
        case list() | tuple():
            return [encode(item, store) for item in value]
        case dict():
            return {str(key): encode(item, store) for key, item in value.items()}
        case msgspec.Struct():
            return encode(_struct_fields(value), store)
    return {part.name: encode(getattr(value, part.name), store) for part in fields(value)}


def _struct_fields(record: msgspec.Struct) -> dict[str, Any]:
    parts = msgspec.structs.asdict(record)
    if isinstance(record, Evidence | Caveat):
        parts = {"kind": kind_of(record), **parts}
    if isinstance(record, SavedEvidence | SavedCaveat):
        parts["message"] = words(record, GENERIC).message
    return parts


def decode(data: Any, kind: type[Record], fetch: Fetch, place: str) -> Record:
    """Keys that this release does not know are passed over. `place` names `data` in errors."""
    try:
        return _convert(data, kind, fetch)
    except msgspec.ValidationError as error:
        # msgspec ends its message with a path. There is one more for each hook on the way.
        cause, *paths = re.split(r" - at (?:`key` in )?`\$(.*?)`", str(error))
        place += "".join(reversed(paths))
        if wrong := re.fullmatch(r"Expected `(.*)`, got `(.*)`", cause):
            raise ManifestError(f"{place} should be of type {wrong[1]}, not {wrong[2]}") from error
        raise ManifestError(f"{place}: {cause}") from error


def _convert(data: Any, kind: type[Record], fetch: Fetch) -> Record:
    hook = partial(_decode_custom, fetch)
    return msgspec.convert(data, kind, str_keys=True, builtin_types=(bytes,), dec_hook=hook)


def _decode_custom(fetch: Fetch, kind: Any, data: Any) -> Any:
    if kind is AnyEvidence:
        return _saved_record(data, SavedEvidence, Sentence, fetch)
    if kind is AnyCaveat:
        return _saved_record(data, SavedCaveat, CaveatSentence, fetch)
    if kind is StoredBytes:
        return StoredBytes(b"" if data == "" else _array(data, np.dtype(np.uint8), fetch).data)
    if arguments := get_args(kind):  # NDArray[...]
        scalar = arguments[0] if len(arguments) == 1 else get_args(arguments[1])[0]
        return _array(data, np.dtype(scalar), fetch)
    return _table(msgspec.convert(data, dict[str, Any]), kind, fetch)


class _Envelope(msgspec.Struct):
    kind: str
    message: str = ""


def _saved_record(
    data: Any, family: type[Evidence | Caveat], sentence: type[Any], fetch: Fetch
) -> Any:
    envelope = msgspec.convert(data, _Envelope)
    kind = kinds_of(family).get(envelope.kind)
    if kind is None or kind.__subclasses__():  # One with subclasses is a family, and no kind.
        return sentence(envelope.message, envelope.kind)
    return _convert(data, kind, fetch)


def _table(names: dict[str, Any], kind: type[Table], fetch: Fetch) -> Table:
    columns = {}
    for name, column in kind.schema.items():
        if name in names:
            try:
                columns[name] = _array(names[name], column.dtype, fetch)
            except ValueError as error:
                raise ValueError(f"{error} - at `$.{name}`") from error
    return kind(**columns)


def _array(name: Any, dtype: np.dtype[Any], fetch: Fetch) -> NDArray[Any]:
    array = fetch(msgspec.convert(name, str))
    if array.dtype != dtype:
        raise ValueError(f"it should hold {dtype}, not {array.dtype}")
    return array
