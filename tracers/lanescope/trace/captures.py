"""What `record --capture` keeps, so that a real dispatch can be run again in the simulator."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.saved import AnyEvidence
from lanescope.trace.table import NONE, StoredBytes
from lanescope.wording.saved import both_forms


@dataclass(eq=False)
class Snapshot:
    """A range of a buffer, just before and just after a kernel."""

    buffer: int
    offset_bytes: int
    before: NDArray[np.uint8]
    after: NDArray[np.uint8] | None = None  # None if the kernel was never seen to end
    defined: NDArray[np.bool_] | None = None  # which bytes of `before` were ever written; None: all


@dataclass
class CapturedArgument:
    """A pointer into a snapshot, local memory, a value's bytes, or with none of them, null."""

    snapshot: int = NONE
    offset_bytes: int = 0  # within the snapshot
    local_bytes: int = 0
    value: StoredBytes = b""


@dataclass(eq=False)
class Capture:
    """One kernel command. Its geometry and program are in its row of `Shapes`."""

    command: int
    arguments: list[CapturedArgument] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    refusal: str = ""  # why it cannot be replayed, in words
    refusal_reason: AnyEvidence | None = None  # the same as a record

    def __post_init__(self) -> None:
        self.refusal, self.refusal_reason = both_forms(self.refusal, self.refusal_reason)


@dataclass(eq=False)
class Payload:
    """Bytes that the host put into a buffer, or that a fill repeats through `size_bytes`."""

    command: int  # NONE for the data that a buffer was made with
    buffer: int
    offset_bytes: int
    size_bytes: int
    data: NDArray[np.uint8]
