"""The parts of a struct or a vector, so that memory can be named as the source names it."""

from dataclasses import dataclass

MAX_MEMBERS = 4096
"""A struct with more numbers than this is left as bytes."""


@dataclass(frozen=True)
class Member:
    """One number within a struct or a vector."""

    name: str  # what follows the index, such as ".x" or ".position[2]"
    offset_bytes: int
    dtype: str  # numpy's name for it


@dataclass(frozen=True)
class Struct:
    """What repeats through an array of structs or vectors. Bytes in no member are padding."""

    size_bytes: int
    members: tuple[Member, ...]
    is_vector: bool = False
