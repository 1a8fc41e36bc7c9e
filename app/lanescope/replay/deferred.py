"""Fields of a result that are costly to fill in, and seldom read."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

Found = TypeVar("Found")


def defer(result: type, *names: str) -> None:
    """Lets these fields of a dataclass take a value from `later`.

    A row of a summary's full tables is such a field: to count the rows before it takes more detail.
    """
    for name in names:
        setattr(result, name, _Deferred(name))


def later(find: Callable[..., Found], *args: object) -> Found:
    """For a deferred field: `find` is called when that is first read."""
    return cast(Found, partial(find, *args))


class _Deferred:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, result: object, owner: type) -> Any:
        if result is None:
            return self
        held = vars(result)
        if callable(held[self._name]):
            held[self._name] = held[self._name]()
        return held[self._name]

    def __set__(self, result: object, value: object) -> None:
        vars(result)[self._name] = value
