"""How to read an argument's memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lanescope.sim.comparer.any_order import differs_in_any_order
from lanescope.sim.comparer.byte_kinds import Kind
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.operations.accuracy import USUAL_ULPS
from lanescope.trace.arrays import Bools, Bytes
from lanescope.trace.images import Image
from lanescope.trace.scalars import Scalar, channel_at, scalar_at
from lanescope.trace.structs import Struct


@dataclass(eq=False)
class Layout:
    """How to read one argument's memory."""

    name: str
    dtype: np.dtype[Any]
    ulps: int = USUAL_ULPS  # that its kernel's functions are allowed
    kinds: Bytes | None = None  # by byte, where a replay has shown what is stored
    struct: Struct | None = None
    image: Image | None = None  # that starts it

    @property
    def is_typed(self) -> bool:
        """Whether anything is known of it but its bytes."""
        return self.dtype.itemsize > 1 or self.kinds is not None or bool(self.struct or self.image)

    def scalar_at(self, offset_bytes: int) -> Scalar:
        if self.image:
            return channel_at(self.name, self.image, offset_bytes)
        return scalar_at(self.name, self.dtype, (), self.struct, offset_bytes)

    def in_members(self, size: int) -> Bools:
        """Which bytes are not a struct's padding."""
        if self.struct is None:
            return np.ones(size, np.bool_)
        pattern = np.zeros(self.struct.size_bytes, np.bool_)
        for member in self.struct.members:
            pattern[member.offset_bytes :][: np.dtype(member.dtype).itemsize] = True
        return np.resize(pattern, size)

    def kinds_of(self, size: int) -> Bytes:
        if self.kinds is not None and len(self.kinds) >= size:
            return self.kinds[:size]
        kinds = np.full(size, Kind.EXACT, np.uint8)
        if self.dtype.kind == "f":
            kinds[:: self.dtype.itemsize] = self.dtype.itemsize
        return kinds

    def differs_in_any_order(
        self, a: Bytes, b: Bytes, counted: Bools, tolerance: Tolerance
    ) -> Bools:
        size = self.struct.size_bytes if self.struct else self.dtype.itemsize
        kinds = self.kinds_of(size) * self.in_members(size)
        return differs_in_any_order(a, b, counted, kinds, tolerance, self.ulps)
