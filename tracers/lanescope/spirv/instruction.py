"""One decoded SPIR-V instruction, and the error that says what is wrong with one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from lanescope.trace.errors import InputError


@dataclass(slots=True, eq=False)
class Instruction:
    op: str
    """Such as OpLoad; for an extended instruction its set and name, such as "OpenCL.std.fmax"."""
    type: int = 0
    result: int = 0
    operands: list[Any] = field(default_factory=list)
    """Ids, literals and enumerants as int (constants as raw bits), strings as str."""
    kinds: list[str] = field(default_factory=list)
    """For each operand "id", "int", "string", "number", "case", or its enumeration's name."""
    listing_line: int = 0
    file: str = ""
    line: int = 0
    """In `file`; 0 if unknown."""

    @property
    def used(self) -> list[int]:
        """The operands that are ids."""
        return [each for each, kind in zip(self.operands, self.kinds, strict=True) if kind == "id"]

    @property
    def place(self) -> str:
        """Where it stands, for messages."""
        if self.line:
            return f"{self.file}:{self.line}"
        return f"line {self.listing_line} of the SPIR-V listing"


class CannotRun(InputError):
    """A mistake that was checked for in the instruction at hand, or something not supported.

    Whoever knows the instruction adds its place. Any other exception is a bug of ours.
    """


@contextmanager
def errors_at(instruction: Instruction) -> Iterator[None]:
    try:
        yield
    except CannotRun as error:
        raise InputError(f"{instruction.place}: {instruction.op}: {error}") from None
