"""What `record --capture` keeps, so that a real dispatch can be run again in the simulator."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from lanescope.evidence.saved import AnyEvidence
from lanescope.trace.arrays import Bytes, Ints
from lanescope.trace.bounds import MAX_BUFFER_BYTES
from lanescope.trace.chunks import PackedBytes, PackedFlags, hide_packed, stored, unpacking
from lanescope.trace.images import Image, Sampler
from lanescope.trace.table import NONE, StoredBytes
from lanescope.wording.saved import both_forms


@unpacking("before", "after", "defined")
@dataclass(eq=False)
class Snapshot:
    """A range of a buffer, just before and just after a kernel."""

    buffer: int
    offset_bytes: int
    before: PackedBytes
    after: PackedBytes | None = None  # None if the kernel was never seen to end
    defined: PackedFlags | None = None  # which bytes of `before` were ever written; None: all
    lead_ns: int | None = None  # from the start of the first copy to the kernel's; None: not known
    lag_ns: int | None = None  # from the kernel's end to that of the second copy
    variable: str = ""  # its exported name, if it is one of the kernel's program-scope variables

    def __post_init__(self) -> None:
        hide_packed(self)

    @property
    def size_bytes(self) -> int:
        return len(stored(self, "before"))

    @property
    def has_after(self) -> bool:
        return stored(self, "after") is not None


@dataclass
class CapturedArgument:
    """A pointer into a snapshot, local memory, a value's bytes, a sampler, or else null."""

    snapshot: int = NONE
    offset_bytes: int = 0  # within the snapshot
    local_bytes: int = 0
    value: StoredBytes = b""
    image: Image | None = None  # that starts there
    sampler: Sampler | None = None
    readable: bool = True  # by kernels, as the flags that its memory was made with say
    writable: bool = True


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

    @property
    def reached(self) -> list[int]:
        """The snapshots that are no variable and no argument's: only pointers lead to them."""
        given = {argument.snapshot for argument in self.arguments}
        rows = enumerate(self.snapshots)
        return [row for row, each in rows if row not in given and not each.variable]


@unpacking("data")
@dataclass(eq=False)
class Payload:
    """Bytes that the host put into a buffer, or that a fill repeats through `size_bytes`."""

    command: int  # NONE for the data that a buffer was made with
    buffer: int
    offset_bytes: int
    size_bytes: int
    data: PackedBytes

    def __post_init__(self) -> None:
        hide_packed(self)

    def part(self, offset_bytes: int, size_bytes: int) -> Bytes | None:
        """A range of the buffer, if it holds all of that."""
        start = offset_bytes - self.offset_bytes
        holds = 0 <= start <= len(stored(self, "data")) - size_bytes
        return np.asarray(self.data)[start : start + size_bytes] if holds else None


@dataclass
class Box:
    """Which bytes a transfer moves, at an end that has gaps. It starts where the end's use does."""

    command: int
    written: bool  # the target, or else the source
    width_bytes: int
    rows: int
    slices: int
    row_pitch: int
    slice_pitch: int

    @property
    def span_bytes(self) -> int:
        last_row = (self.slices - 1) * self.slice_pitch + (self.rows - 1) * self.row_pitch
        return last_row + self.width_bytes

    @classmethod
    def row(cls, command: int, written: bool, size_bytes: int) -> Self:
        """An end that has no gaps."""
        return cls(command, written, size_bytes, 1, 1, size_bytes, size_bytes)

    @property
    def size_bytes(self) -> int:
        """Without the gaps."""
        return self.width_bytes * self.rows * self.slices

    @property
    def is_possible(self) -> bool:
        """It has bytes, and its rows follow each other."""
        slice_span = (self.rows - 1) * self.row_pitch + self.width_bytes
        return (
            min(self.width_bytes, self.rows, self.slices) > 0
            and self.row_pitch >= self.width_bytes * (self.rows > 1)
            and self.slice_pitch >= slice_span * (self.slices > 1)
            and self.span_bytes <= MAX_BUFFER_BYTES
        )

    def places(self, offsets: Ints) -> Ints:
        """For bytes counted from its first, their places among those that move; NONE in a gap."""
        slice_pitch = self.slice_pitch if self.slices > 1 else self.span_bytes
        row_pitch = self.row_pitch if self.rows > 1 else slice_pitch
        z, rest = np.divmod(offsets, max(slice_pitch, 1))
        y, x = np.divmod(rest, max(row_pitch, 1))
        inside = (offsets >= 0) & (z < self.slices) & (y < self.rows) & (x < self.width_bytes)
        return np.where(inside, (z * self.rows + y) * self.width_bytes + x, NONE)

    def offsets(self, places: Ints) -> Ints:
        """The inverse of `places`."""
        row, x = np.divmod(places, self.width_bytes)
        z, y = np.divmod(row, self.rows)
        found: Ints = z * self.slice_pitch + y * self.row_pitch + x
        return found

    def within(self, span: NDArray[Any]) -> NDArray[Any]:
        """A view of the bytes that move, or of their flags, by slice and row."""
        if span.shape != (self.span_bytes,):
            raise ValueError("an end's span is not its box's")
        shape, strides = (
            (self.slices, self.rows, self.width_bytes),
            (self.slice_pitch, self.row_pitch, 1),
        )
        return as_strided(np.ascontiguousarray(span), shape, strides)

    def row_starts(self) -> Ints:
        return self.offsets(np.arange(self.rows * self.slices) * self.width_bytes)
