"""Tables of numpy columns. A subclass declares its schema once, as class attributes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

NONE = -1
"""In an index column: no row."""

Scalar = TypeVar("Scalar", bound=np.generic)

if TYPE_CHECKING:
    StoredBytes = bytes
else:

    class StoredBytes(bytes):
        """Annotates a trace's bytes, which are kept as members. msgspec has no hook for `bytes`."""


class Column(Generic[Scalar]):
    """One column. `into` names the list or table whose rows its values index."""

    def __init__(self, dtype: type[Scalar], default: int = 0, into: str = "") -> None:
        self.dtype = np.dtype(dtype)
        self.default = NONE if into else default
        self.into = into

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, table: None, owner: type) -> Self: ...
    @overload
    def __get__(self, table: "Table", owner: type) -> NDArray[Scalar]: ...
    def __get__(self, table: "Table | None", owner: type) -> "Self | NDArray[Scalar]":
        if table is None:
            return self
        # Reached only for a column that was not given: given ones are instance attributes.
        filled = np.broadcast_to(np.array(self.default, self.dtype), len(table))
        table.__dict__[self.name] = filled
        return filled


class Table:
    """Columns of one length. One that is not given holds its default and takes no memory.

    Treat columns as read-only: those of an opened file are mapped from it. Use `replace`.
    """

    schema: ClassVar[dict[str, Column[Any]]]

    def __init_subclass__(cls) -> None:
        cls.schema = {name: value for name, value in vars(cls).items() if isinstance(value, Column)}

    def __init__(self, **columns: ArrayLike) -> None:
        self.given: dict[str, NDArray[Any]] = {
            name: np.asarray(values, self.schema[name].dtype) for name, values in columns.items()
        }
        shapes = {array.shape for array in self.given.values()} or {(0,)}
        shape = shapes.pop()
        if shapes or len(shape) != 1:
            raise ValueError(f"the columns of {type(self).__name__} differ in length")
        self._length: int = shape[0]
        self.__dict__.update(self.given)

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} rows of {', '.join(self.schema)}>"

    @cached_property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.given.values())

    @classmethod
    @cache
    def empty(cls) -> Self:
        return cls()

    def columns(self) -> dict[str, NDArray[Any]]:
        """Every column by name, as `pandas.DataFrame` takes them."""
        return {name: getattr(self, name) for name in self.schema}

    def replace(self, **columns: ArrayLike) -> Self:
        return type(self)(**{**self.given, **columns})

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """The rows that an index array, a mask or a slice picks."""
        return type(self)(**{name: array[rows] for name, array in self.given.items()})

    @classmethod
    def row_bytes(cls) -> int:
        return sum(column.dtype.itemsize for column in cls.schema.values())

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, int]]) -> Self:
        """A small table, from a dictionary a row."""
        names = dict.fromkeys(name for row in rows for name in row)
        return cls(
            **{name: [row.get(name, cls.schema[name].default) for row in rows] for name in names}
        )

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        tables = [part for part in parts if len(part)]
        names = dict.fromkeys(name for table in tables for name in table.given)
        return cls(
            **{name: np.concatenate([getattr(table, name) for table in tables]) for name in names}
        )


def search(column: NDArray[Any], key: int, *, after: bool = False) -> int:
    """Where `key` belongs in a sorted column: before its equals, or `after` them.

    A key of another dtype would make numpy convert the whole column first.
    """
    limits = np.iinfo(column.dtype)
    if not limits.min <= key <= limits.max:
        return 0 if key < limits.min else len(column)
    return int(column.searchsorted(column.dtype.type(key), "right" if after else "left"))


def spans(first: NDArray[Any], count: NDArray[Any]) -> NDArray[np.int64]:
    """The ranges `first[i] : first[i] + count[i]`, one after another."""
    ends = np.cumsum(count, dtype=np.int64)
    total = int(ends[-1]) if len(ends) else 0
    rows: NDArray[np.int64] = np.repeat(first.astype(np.int64) - ends + count, count)
    rows += np.arange(total)
    return rows
