"""Brings the manifest of an earlier format up to date, one version at a time.

A step changes the raw JSON in place, before it is checked against the model. It must not use the
model's classes, which go on changing. A new key or table with a default needs no step.
"""

import re
from collections.abc import Callable
from typing import Any, Protocol

from numpy.typing import NDArray

from lanescope.evidence.saved import Sentence
from lanescope.trace.repeats import shortened


class Members(Protocol):
    def fetch(self, name: str) -> NDArray[Any]: ...

    def add(self, array: NDArray[Any]) -> str:
        """Gives an array that a step has made a name, to put into the manifest."""


Step = Callable[[dict[str, Any], Members], None]


def _share_between_dispatches(trace: dict[str, Any], _: Members) -> None:
    """Version 1 is valid as it stands. This only makes it as quick to open."""
    if isinstance(trace.get("dispatches"), list):
        trace["dispatches"] = shortened(trace["dispatches"])


STEPS: list[Step] = [_share_between_dispatches]
"""The first takes version 1 to 2, the second 2 to 3, and so on."""

VERSION = len(STEPS) + 1


def upgrade(trace: dict[str, Any], version: int, members: Members) -> None:
    for step in STEPS[version - 1 :]:
        step(trace, members)


_RELEASED_SENTENCES = {
    "replay-stopped": r"The replay of .* \(command \d+\): ",
    "never-ended": "Commands were submitted but never seen to end",
    "never-ran": "The outcome of .* never seen to run",
    "nothing-captured": "Nothing was captured: ",
    "launches-not-captured": "Launches of .* were not captured: ",
}
"""How the first release began the problems on which something depends, by their kinds."""


def evidence_of_sentence(message: str, count: int) -> Sentence:
    """For a problem that the first release saved or exported. Only here is a message read."""
    kinds = (kind for kind, start in _RELEASED_SENTENCES.items() if re.match(start, message))
    return Sentence(message, next(kinds, ""), count if f"{count:,}" in message else 1)
