"""Names for memory regions and addresses, which mean the same throughout a trace."""

from dataclasses import dataclass

from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.table import NONE


@dataclass(frozen=True)
class Region:
    """A buffer of the trace, or else memory that only one dispatch has.

    The second kind names its `command` and `allocation`, and for local memory, whose copy it is.
    """

    buffer: int = NONE
    command: int = NONE
    allocation: int = NONE
    group: int = NONE


@dataclass(frozen=True)
class Address:
    """Some bytes of a region: as a rule, one element."""

    region: Region
    offset_bytes: int
    size_bytes: int

    @property
    def span(self) -> range:
        return range(self.offset_bytes, self.offset_bytes + self.size_bytes)


def region_of(dispatch: Dispatch, allocation: int, group: int = 0) -> Region:
    """The region that holds an allocation, as a work-group sees it."""
    memory = dispatch.allocations[allocation]
    if memory.buffer != NONE:
        return Region(memory.buffer)
    return Region(
        NONE, dispatch.command, allocation, group if memory.space == Space.LOCAL else NONE
    )


def address_of(
    dispatch: Dispatch, allocation: int, lane: int, offset_bytes: int, size_bytes: int
) -> Address:
    """The address that a lane means by an offset into an allocation."""
    region = region_of(dispatch, allocation, lane // dispatch.geometry.lanes_per_group)
    return Address(region, dispatch.allocations[allocation].start_bytes + offset_bytes, size_bytes)
