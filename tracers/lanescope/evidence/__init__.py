"""What results are made of: typed records of plain values, with no sentences in them.

A finding, a problem, a verdict or a difference holds one `Evidence` and any number of `Caveat`s.
Logic reads these records; `lanescope.wording` alone turns them into words.
"""

from typing import ClassVar

from msgspec import Struct


class Evidence(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """The facts behind one sort of result. Its tag is the `kind` in JSON and in files."""


class Caveat(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """Something that limits a result, or that its reader should know as well."""

    is_doubt: ClassVar[bool] = True
    """Whether the result rests on something that was not recorded, and so is not proven."""


def kind_of(record: Evidence | Caveat) -> str:
    return str(record.__struct_config__.tag)
