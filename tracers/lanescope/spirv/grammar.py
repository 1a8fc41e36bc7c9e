"""Names, numbers and operand kinds of SPIR-V, from the table that scripts/spirv_grammar.py writes.

A table is "core", an extended set such as "OpenCL.std", or an enumeration such as "BuiltIn".
Each row is a name, a number and a signature: operand kinds, where `?` marks an optional one,
`*` a repeated one, and a comma joins a pair.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import orjson

MAGIC = 0x07230203

_TABLES = orjson.loads(Path(__file__).with_name("grammar.json").read_bytes())
MASKS = frozenset(_TABLES["masks"])


def by_name(table: str) -> dict[str, tuple[int, str]]:
    """Name to number and signature; empty for a table that we do not know."""
    rows: dict[str, tuple[int, str]] = _TABLES.get(table, {}) if table != "masks" else {}
    return rows


@cache
def by_number(table: str) -> dict[int, tuple[str, str]]:
    """Number to name and signature. Of several names for one number, the first is kept."""
    return {row[0]: (name, row[1]) for name, row in reversed(by_name(table).items())}


def name_of(table: str, number: int) -> str:
    """`name_of("BuiltIn", 28)` is "GlobalInvocationId"."""
    row = by_number(table).get(number)
    return row[0] if row else str(number)


def number_of(table: str, name: str) -> int:
    return by_name(table)[name][0]


@lru_cache(1024)
def parameters_of(kind: str, value: int) -> Sequence[str]:
    """The kinds of the operands that follow an enumerant, such as the 4 of `Aligned 4`."""
    rows = by_number(kind)
    if kind in MASKS:
        set_bits = (1 << bit for bit in range(value.bit_length()) if value >> bit & 1)
        return [each for bit in set_bits if bit in rows for each in rows[bit][1].split()]
    return rows[value][1].split() if value in rows else []


def stacked(signature: str) -> list[str]:
    """The kinds of the operands that are still to come, as a stack with the next on top."""
    return signature.split()[::-1]


def stacked_without_result(signature: str) -> list[str]:
    """For the instruction inside an OpSpecConstantOp, which has the type and the result itself."""
    return stacked(signature)[:-2]


def next_kind(pending: list[str]) -> str:
    """Takes the next operand's kind from the stack."""
    kind = pending.pop()
    if kind[-1] == "*":
        pending.append(kind)
    kind = kind.rstrip("*?")
    if "," in kind:
        kind, second = kind.split(",")
        pending.append(second)
    return kind


def lacks_operand(pending: list[str]) -> bool:
    """Whether the stack still holds an operand that is not optional."""
    return bool(pending) and pending[-1][-1] not in "*?"
