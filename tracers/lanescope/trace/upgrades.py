"""Brings the manifest of an earlier format up to date, one version at a time.

A step changes the raw JSON in place, before it is checked against the model. It must not use the
model's classes, which go on changing. A new key or table with a default needs no step.
"""

from collections.abc import Callable
from typing import Any, Protocol

from numpy.typing import NDArray


class Members(Protocol):
    def fetch(self, name: str) -> NDArray[Any]: ...

    def add(self, array: NDArray[Any]) -> str:
        """Gives an array that a step has made a name, to put into the manifest."""


Step = Callable[[dict[str, Any], Members], None]

STEPS: list[Step] = []
"""The first takes version 1 to 2, the second 2 to 3, and so on."""

VERSION = len(STEPS) + 1


def upgrade(trace: dict[str, Any], version: int, members: Members) -> None:
    for step in STEPS[version - 1 :]:
        step(trace, members)
