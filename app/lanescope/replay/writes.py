"""One write to an address, as it is told to the user."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from lanescope.replay.address import Address
from lanescope.replay.deferred import defer
from lanescope.trace.geometry import Triple
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.table import NONE


class Writer(StrEnum):
    KERNEL = "kernel"
    HOST = "host"  # uploads, maps and initial data
    COPY = "copy"
    FILL = "fill"

    def as_subject(self, kernel: str) -> str:
        """As the subject of a sentence; `kernel` is the command's name."""
        return {Writer.KERNEL: kernel, Writer.HOST: "the host"}.get(self, f"a {self}")


@dataclass(frozen=True)
class Write:
    by: Writer
    command: int  # NONE for the data that the memory began with
    step: int  # go here to see it done; 0 for initial data
    data: bytes | None  # the whole address just afterwards; None if the trace does not hold it
    certain: bool = True  # False: the command may have written it
    source: Address | None = None  # what a copy read, as it was at `step - 1`

    # Only for a write by a simulated lane.
    lane: int = NONE
    item: Triple | None = None
    access: int = NONE  # its row in the dispatch's accesses
    code: int = NONE
    line: int | None = None
    kind: AccessKind | None = None
    own_step: int = NONE  # as its dispatch counts them
    locate: Callable[[], tuple[Dispatch, int]] | None = field(
        default=None, compare=False, repr=False
    )
    """Gives the detail that holds it, and its row in that."""


defer(Write, "access")
