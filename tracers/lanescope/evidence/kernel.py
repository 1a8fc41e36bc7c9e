"""Findings inside a kernel: what they all hold, their caveats, and the kinds that are waste.

A field's name is its key under `details` in the JSON, so it must stay.
"""

from typing import Literal

from msgspec import Struct

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.cost import Limit

GlobalId = tuple[int, int, int]
SharedBy = Literal["launch", "work-group", "subgroup"]


class Line(Struct, frozen=True):
    number: int
    in_listing: bool = False  # a line of the SPIR-V listing, for code that has no source line


class KernelEvidence(Evidence, frozen=True, kw_only=True, omit_defaults=True):
    """Where a finding is. `KernelContext.finding` fills these in; a rule gives its own fields."""

    kernel: str = ""
    lines: tuple[Line, ...] = ()  # the first is the one to show
    work_items: tuple[GlobalId, ...] = ()
    lane: int | None = None  # of the first work-item

    allocation: int | None = None  # a row of `Dispatch.allocations`
    memory: str = ""  # its name
    space: str = ""
    offset_bytes: int | None = None
    element_name: str = ""  # such as "out[7]" or "particles[3].mass"


class Divergence(KernelEvidence, frozen=True, kw_only=True, tag="divergence"):
    """Its two work-items go different ways."""

    lost_share: float  # of the dispatch's lane cycles
    simt_efficiency: float
    subgroup_width: int


class Uncoalesced(KernelEvidence, frozen=True, kw_only=True, tag="uncoalesced"):
    requests: int
    sectors: int
    wasted_sectors: int
    sector_bytes: int
    stride_bytes: int | None  # between most neighbouring lanes, if they have one
    lanes_in_row: int | None = None  # where neighbours are adjacent, but only so many at a time


class BankConflict(KernelEvidence, frozen=True, kw_only=True, tag="bank-conflict"):
    requests: int
    conflicts: int  # extra passes
    banks: int
    stride_bytes: int | None


class AtomicContention(KernelEvidence, frozen=True, kw_only=True, tag="atomic-contention"):
    """Its element is the busiest."""

    updates: int  # on the line
    addresses: int  # in local memory, of each work-group
    busiest_share: float  # of the updates, in a sample of the work-groups


class RedundantStore(KernelEvidence, frozen=True, kw_only=True, tag="redundant-store"):
    stores: int  # on the line
    repeats: int
    shared_by: SharedBy | None = None  # all of which store to the same elements


class UnreadStore(KernelEvidence, frozen=True, kw_only=True, tag="unread-store"):
    stores: int  # on the line
    unread: int
    overwritten_on: Line | None  # None where the value dies with its local memory


class BarrierTooStrong(KernelEvidence, frozen=True, kw_only=True, tag="barrier-too-strong"):
    passes: int


class LowParallelism(KernelEvidence, frozen=True, kw_only=True, tag="low-parallelism"):
    """Of a simulated launch. Its line is in the loop that runs most."""

    device: str
    instructions: int  # for each subgroup
    item_count: int
    group_count: int
    compute_units: int


class LocalMemoryLimit(Struct, frozen=True, kw_only=True):
    used_bytes: int  # by a work-group
    allowed_bytes: int  # the most at which one more work-group fits
    compute_unit_bytes: int


class RegisterLimit(Struct, frozen=True, kw_only=True):
    used: int  # by a work-item
    allowed: int  # the most at which one more work-group fits
    estimated: bool


class SmallGroups(Struct, frozen=True, kw_only=True):
    size: int
    enough: int  # the smallest size that fills a compute unit
    subgroup_width: int
    unused_share: float  # of the lanes of their subgroups


class LowOccupancy(KernelEvidence, frozen=True, kw_only=True, tag="low-occupancy"):
    """The cause is one or both of the limits, or else `small_groups`."""

    device: str
    occupancy: float
    groups_per_unit: int
    limited_by: list[str]
    costs_time: bool  # otherwise the whole launch fits at once
    leaves_lanes_unused: bool  # half of them, or more
    local_memory: LocalMemoryLimit | None = None
    registers: RegisterLimit | None = None
    small_groups: SmallGroups | None = None


class AssumedGroupSize(Caveat, frozen=True, kw_only=True, tag="assumed-group-size"):
    """The program left the size to the driver, whose choice cannot be seen."""

    local_size: tuple[int, ...]


class GuessedLaunch(Caveat, frozen=True, kw_only=True, tag="guessed-launch"):
    """Nobody gave some of the launch's sizes or values."""


class EstimatedRegisters(Caveat, frozen=True, kw_only=True, tag="estimated-registers"):
    """The finding rests on our estimate, and not on a compiler's count."""


class OneInput(Caveat, frozen=True, kw_only=True, tag="one-input"):
    """What this input never needed, another may."""


class CountedAtLeast(Caveat, frozen=True, kw_only=True, tag="counted-at-least"):
    """The count comes from a summary's screening, which does not compare every pair."""

    is_doubt = False


class KernelSaving(Caveat, frozen=True, kw_only=True, tag="kernel-saving"):
    """What the cost model gives without the waste."""

    is_doubt = False
    share: float  # of the kernel's time; 0 if it would save nothing
    device: str
    bound_by: Limit  # as the kernel is now


class SeveralDispatches(Caveat, frozen=True, kw_only=True, tag="several-dispatches"):
    """The evidence is that of the first."""

    is_doubt = False
    dispatches: int
