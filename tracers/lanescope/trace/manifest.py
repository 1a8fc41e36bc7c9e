"""Turns the model into JSON and back. msgspec checks the JSON against the model's annotations.

Arrays, bytes and table columns are kept outside the JSON, which holds their members' names.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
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
from lanescope.trace.table import StoredBytes, Table
from lanescope.wording.dialects import GENERIC
from lanescope.wording.renderer import words

Store = Callable[[NDArray[Any]], str]
Fetch = Callable[[str], NDArray[Any]]
Record = TypeVar("Record")

_kinds_of = cache(kinds_of)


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
    held = vars(value)  # A dispatch with a summary lacks some of its fields.
    return {p.name: encode(held[p.name], store) for p in fields(value) if p.name in held}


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
    try:
        return _Decoder(fetch, strict).convert(data, kind)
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


@dataclass
class _Decoder:
    fetch: Fetch
    strict: bool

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
        if arguments := get_args(kind):  # NDArray[...]
            scalar = arguments[0] if len(arguments) == 1 else get_args(arguments[1])[0]
            return self._array(data, np.dtype(scalar))
        return self._table(msgspec.convert(data, dict[str, Any]), kind)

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

    def _array(self, name: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
        array = self.fetch(msgspec.convert(name, str))
        if array.dtype != dtype:
            raise ValueError(f"it should hold {dtype}, not {array.dtype}")
        return array
