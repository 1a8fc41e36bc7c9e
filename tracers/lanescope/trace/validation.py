"""Checks the tables that users write with msgspec, and words what is wrong for a person.

A schema is a `msgspec.Struct` or a dataclass for one table. A table inside it is declared as a
`Table` and converted in its turn, so that `where` can name it: "a.toml: buffer x". A type whose
default wording will not do says what it wants in `Meta(description=...)`.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, Any, NoReturn, TypeVar

import msgspec
from msgspec import Meta, inspect

from lanescope.trace.errors import InputError, did_you_mean

T = TypeVar("T")
_LARGEST = (1 << 63) - 1

Table = dict[str, Any]
Count = Annotated[int, Meta(ge=0, le=_LARGEST)]
PositiveCount = Annotated[int, Meta(ge=1, le=_LARGEST)]
PositiveNumber = Annotated[float, Meta(ge=1e-6, le=2.0**63, description="a number above 0")]


def convert_table(
    values: object,
    schema: type[T],
    where: str,
    also: Sequence[str] = (),
    synonyms: Mapping[str, str] | None = None,
) -> T:
    """`also` are keys that the caller reads itself. `synonyms` lead to a better did-you-mean."""
    table = as_table(values, where)
    fields = _fields(schema)
    known = [*also, *fields]
    for key in table:
        if key not in known:
            hint = did_you_mean((synonyms or {}).get(key, key), known)
            raise InputError(f"{where}: the key {key!r} is not known{hint}")
    for key, field in fields.items():
        if field.required and key not in table:
            raise InputError(f"{where} needs {key!r}")
    given = {k: _with_whole_numbers(v, fields[k].type) for k, v in table.items() if k in fields}
    try:
        return msgspec.convert(given, schema)
    except msgspec.ValidationError as error:
        key = re.findall(r"`\$\.(\w+)", str(error))[-1]
        refuse(table[key], _describe(fields[key].type), key, where)


def convert_value(value: object, wanted: Any, key: str, where: str) -> Any:
    """One value, such as that of a key which the user names."""
    info = _type_info(wanted)
    try:
        return msgspec.convert(_with_whole_numbers(value, info), wanted)
    except msgspec.ValidationError:
        refuse(value, _describe(info), key, where)


def as_table(values: object, where: str) -> Table:
    if not isinstance(values, Mapping):
        raise InputError(f"{where} must be a table of keys and values, not {repr(values)[:80]}")
    return dict(values)


def check_format(table: Table, newest: int, where: str) -> None:
    """Comes before the other checks, since a newer file may have keys that we do not know."""
    if convert_value(table.get("format", newest), PositiveCount, "format", where) > newest:
        raise InputError(f"{where} is of a newer format than this Lanescope reads; upgrade it")


def named_tables(table: Table, newest: int, where: str) -> Table:
    """Of a file whose tables have the user's names, less its version. One may be called format."""
    if isinstance(table.get("format"), Mapping):
        return table
    check_format(table, newest, where)
    return {name: each for name, each in table.items() if name != "format"}


def check_choice(value: str, choices: Sequence[str], key: str, where: str) -> str:
    if value not in choices:
        raise InputError(f"{where}: {value!r} is no {key}{did_you_mean(value, choices)}")
    return value


def refuse(value: object, wanted: str, key: str, where: str) -> NoReturn:
    shown = repr(value)[:80]
    if isinstance(value, str) and re.fullmatch(r"-?[0-9.]+|true|false", value):
        shown += " in quotes"
    raise InputError(f"{where}: {key} must be {wanted}, not {shown}") from None


_type_info = cache(inspect.type_info)


def _fields(schema: type) -> dict[str, inspect.Field]:
    info = _type_info(schema)
    assert isinstance(info, inspect.StructType | inspect.DataclassType)
    return {field.encode_name: field for field in info.fields}


def _alternatives(info: inspect.Type) -> list[inspect.Type]:
    if isinstance(info, inspect.Metadata):
        return _alternatives(info.type)
    if isinstance(info, inspect.UnionType):
        return [each for part in info.types for each in _alternatives(part)]
    return [info]


def _with_whole_numbers(value: object, info: inspect.Type) -> object:
    """People write 1e6 for a count. msgspec's lax mode would take that, but also "1" and true."""
    by_kind = {type(each): each for each in _alternatives(info)}
    if isinstance(value, list) and isinstance(
        of := by_kind.get(inspect.ListType), inspect.ListType
    ):
        return [_with_whole_numbers(each, of.item_type) for each in value]
    only_whole = inspect.IntType in by_kind and inspect.FloatType not in by_kind
    return int(value) if only_whole and isinstance(value, float) and value.is_integer() else value


def _describe(info: inspect.Type) -> str:
    match info:
        case inspect.Metadata(extra_json_schema={"description": description}):
            return str(description)
        case inspect.UnionType(types=types):
            return " or ".join(_describe(t) for t in types if not isinstance(t, inspect.NoneType))
        case inspect.IntType(ge=int(least), le=most):
            limit = "up" if most in (None, _LARGEST) else f"to {most:,}"
            return f"a whole number from {least} {limit}"
        case inspect.FloatType(ge=int() | float() as least, le=most):
            return f"a number from {least:g} {f'to {most:,}' if isinstance(most, int) else 'up'}"
        case inspect.VarTupleType(item_type=item):
            return f"a list of one or more, with each item {_describe(item)}"
        case inspect.ListType(item_type=item) if not isinstance(item, inspect.AnyType):
            return f"a list, with each item {_describe(item)}"
        case inspect.TupleType(item_types=items):
            return f"a list of {len(items)}: {', then '.join(map(_describe, items))}"
    return _WORDS.get(type(info), "something else")


_WORDS: dict[type, str] = {
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "text in quotes",
    inspect.BoolType: "true or false",
    inspect.ListType: "a list",
    inspect.DictType: "a table of keys and values",
}
