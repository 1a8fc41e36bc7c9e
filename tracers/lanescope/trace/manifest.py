"""Turns the model into JSON and back, led by its type annotations.

Arrays, bytes and table columns are kept outside the JSON, which holds their members' names.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.table import Table

Store = Callable[[NDArray[Any]], str]
Fetch = Callable[[str], NDArray[Any]]


class ManifestError(ValueError):
    """A part of the manifest is not what the model declares."""


def encode(value: Any, store: Store) -> Any:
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
    return {part.name: encode(getattr(value, part.name), store) for part in fields(value)}


def decode(data: Any, hint: Any, fetch: Fetch, place: str) -> Any:
    """Builds a value of type `hint`. `place` is its path in the manifest, for errors."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return data
    if origin in (Union, UnionType):  # always `X | None`
        return None if data is None else decode(data, arguments[0], fetch, place)
    if origin in (list, tuple):
        items = _expect(data, list, place)
        fixed = origin is tuple and arguments[-1] is not ...
        if fixed and len(items) != len(arguments):
            raise ManifestError(f"{place} should have {len(arguments)} items")
        return origin(
            decode(item, arguments[index if fixed else 0], fetch, f"{place}[{index}]")
            for index, item in enumerate(items)
        )
    if origin is dict:
        return {
            arguments[0](key): decode(item, arguments[1], fetch, f"{place}.{key}")
            for key, item in _expect(data, dict, place).items()
        }
    if origin is not None:  # NDArray[...]
        scalar = arguments[0] if len(arguments) == 1 else get_args(arguments[1])[0]
        return _array(data, np.dtype(scalar), fetch, place)
    if hint is bytes:
        return b"" if data == "" else _array(data, np.dtype(np.uint8), fetch, place).tobytes()
    if issubclass(hint, Enum):
        if data not in [member.value for member in hint]:
            raise ManifestError(f"{place} should be one of: {', '.join(hint)}")
        return hint(data)
    if issubclass(hint, Table) or is_dataclass(hint):
        return _record(_expect(data, dict, place), hint, fetch, place)
    if hint in (int, float) and isinstance(data, int):  # to Python, `true` is an int as well
        return hint(data)
    return _expect(data, hint, place)


def _record(data: dict[str, Any], kind: Any, fetch: Fetch, place: str) -> Any:
    """A table or a dataclass. Keys that this version does not know are passed over."""
    if issubclass(kind, Table):
        parts = {
            name: _array(data[name], column.dtype, fetch, f"{place}.{name}")
            for name, column in kind.schema.items()
            if name in data
        }
    else:
        parts = {
            name: decode(data[name], hint, fetch, f"{place}.{name}")
            for name, hint in _hints(kind).items()
            if name in data
        }
    try:
        return kind(**parts)
    except (TypeError, ValueError) as error:
        raise ManifestError(f"{place}: {error}") from error


def _array(name: Any, dtype: np.dtype[Any], fetch: Fetch, place: str) -> NDArray[Any]:
    array = fetch(_expect(name, str, place))
    if array.dtype != dtype:
        raise ManifestError(f"{place} should hold {dtype}, not {array.dtype}")
    return array


def _expect(data: Any, kind: type, place: str) -> Any:
    if not isinstance(data, kind):
        raise ManifestError(f"{place} should be of type {kind.__name__}")
    return data


_hints = cache(get_type_hints)
