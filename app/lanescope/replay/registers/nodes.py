"""The nodes of an origin tree."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from lanescope.replay.address import Address
from lanescope.replay.history import Writer
from lanescope.replay.shown import plain, text_of
from lanescope.trace.geometry import Triple
from lanescope.trace.table import NONE


class OriginKind(StrEnum):
    ELEMENT = "element"
    VARIABLE = "variable"
    COMPUTED = "computed"
    ID = "id"
    CONSTANT = "constant"
    ARGUMENT = "argument"
    UNDEFINED = "undefined"  # never written, or loaded by an access that faulted


@dataclass(frozen=True, eq=False)
class Origin:
    """A value, and the write or the instruction that gave it."""

    what: str
    kind: OriginKind
    shown: Any  # as `Naming.shown` gives it
    note: str = ""  # what its other fields do not say, such as "initial data"
    by: Writer | None = None
    command: int = NONE
    step: int | None = None  # go here to see it made
    lane: int = NONE
    item: Triple | None = None
    line: int | None = None
    address: Address | None = None
    certain: bool = True  # False: the command may have written it
    explain: Callable[[], "Explanation"] | None = None
    find_indexes: Callable[[], list["Origin"]] = list
    own_step: int = NONE  # as its dispatch counts them

    @property
    def value(self) -> Any:
        return plain(self.shown)

    @property
    def text(self) -> str:
        return text_of(self.shown)

    @property
    def is_leaf(self) -> bool:
        """Cheap. One that is not may still turn out to have no sources."""
        return self.explain is None

    @property
    def sources(self) -> list["Origin"]:
        """What it was computed or copied from."""
        return self._explanation[1]

    @property
    def how(self) -> str:
        """From its sources, such as `a[7] + b[7]`; empty if it is a plain copy."""
        return self._explanation[0]

    @cached_property
    def indexes(self) -> list["Origin"]:
        """For an element, what chose it: the indexes of the load or store that led here."""
        return self.find_indexes()

    @cached_property
    def _explanation(self) -> "Explanation":
        return self.explain() if self.explain else ("", [])


Explanation = tuple[str, list[Origin]]
"""`Origin.how` and `Origin.sources`."""
