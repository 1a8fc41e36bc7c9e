"""The core computes in 32 or 64 bits. This fits its operations to a register's own type."""

from typing import Any

import numpy as np

from lanescope.sim.core.emitter import Emitter, Value

Dtype = np.dtype[Any]


class Numbers:
    """Operations on values of one type. A half is computed as a float, as numpy does it."""

    def __init__(self, emit: Emitter, dtype: Dtype) -> None:
        self.emit, self.dtype = emit, dtype
        self.bits = 8 * dtype.itemsize
        self.ones, self.sign = (1 << self.bits) - 1, 1 << self.bits - 1
        self._word = "u64" if self.bits == 64 else "u32"
        self.float = "f64" if self.bits == 64 else "f32"

    def __call__(self, name: str, *operands: Value | int) -> Value:
        """On their bits. A narrow result may need to be `wrapped`."""
        return self.emit(f"{name}_{self._word}", *operands)

    def wrapped(self, value: Value) -> Value:
        return self("both", value, self.ones) if self.bits < 32 else value

    def signed(self, value: Value) -> Value:
        """With its sign in all the bits of its register."""
        return self("extend_sign", value, self.sign) if self.bits < 32 else value

    def widened(self, value: Value) -> Value:
        return self.emit("f32_from_f16", value) if self.bits == 16 else value

    def narrowed(self, value: Value) -> Value:
        return self.emit("f16_from_f32", value) if self.bits == 16 else value

    def compared(self, name: str, a: Value, b: Value) -> Value:
        return self.emit(f"{name}_{self.float}", self.widened(a), self.widened(b))

    def computed(self, name: str, *operands: Value) -> Value:
        return self.narrowed(self.emit(f"{name}_{self.float}", *map(self.widened, operands)))

    def number(self, value: float) -> Value:
        return self.emit.literal(int.from_bytes(self.dtype.type(value).tobytes(), "little"))

    def converted(self, value: Value, source: "Numbers", *, signed: bool = False) -> Value:
        """From another integer."""
        if signed and source.bits < self.bits:
            value = source.signed(value)
        if self.bits == 64 and source.bits < 64:
            return self.emit("u64_from_i32" if signed else "u64_from_u32", value)
        if source.bits == 64 and self.bits < 64:
            value = self.emit("u32_from_u64", value)
        return self.wrapped(value) if signed or source.bits > self.bits else value

    def clamped(self, value: Value, least: Value | int, most: Value | int) -> Value:
        """All three have their signs in all the bits of their registers."""
        return self("min_signed", self("max_signed", value, least), most)
