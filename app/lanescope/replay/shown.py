"""Values as users see them: numpy numbers, in lists for arrays and dictionaries for structs.

None stands for a value, or a part of one, that was never written or is not known.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from lanescope.replay.history import history
from lanescope.replay.regions import Element
from lanescope.trace.model import Trace

_MOST_PARTS_IN_TEXT = 16


class ElementReader:
    """Reads an element's bytes. A struct's member has no value until something writes it."""

    def __init__(self, trace: Trace, element: Element) -> None:
        self._trace, self._dtype = trace, element.dtype
        self._first_steps = {
            name: writes[0].step if (writes := history(trace, member.address)) else None
            for name, member in element.members.items()
        }

    def value(self, data: bytes | None, step: int | None) -> Any:
        """`data` is what it held after a trace-wide step, or at the end."""
        if data is None:
            return None
        value = np.frombuffer(data, self._dtype)[0]
        if not self._first_steps:
            return value
        step = self._trace.steps.count if step is None else step
        return {
            name: value[name] if first is not None and first <= step else None
            for name, first in self._first_steps.items()
        }


def plain(shown: Any) -> Any:
    """The same value in Python's own types."""
    if isinstance(shown, dict):
        return {name: plain(each) for name, each in shown.items()}
    if isinstance(shown, list):
        return [plain(each) for each in shown]
    return shown.item() if isinstance(shown, np.generic) else shown


def text_of(shown: Any) -> str:
    if isinstance(shown, dict):
        members = (f"{name}: {text_of(each)}" for name, each in shown.items())
        return f"{{{_first_few(members, len(shown))}}}"
    if isinstance(shown, list):
        return f"({_first_few(map(text_of, shown), len(shown))})"
    if isinstance(shown, np.bool_):
        return str(shown).lower()
    return "?" if shown is None else str(shown)


def _first_few(texts: Iterator[str], count: int) -> str:
    more = ", …" if count > _MOST_PARTS_IN_TEXT else ""
    return ", ".join(islice(texts, _MOST_PARTS_IN_TEXT)) + more
