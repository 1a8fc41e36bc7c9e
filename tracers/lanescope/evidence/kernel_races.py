"""A data race inside a kernel."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from lanescope.evidence import Caveat
from lanescope.evidence.kernel import GlobalId, KernelEvidence, Line


class RacingAccess(Struct, frozen=True, kw_only=True):
    work_item: GlobalId
    work_group: int
    subgroup: int
    line: Line
    writes: bool
    is_atomic: bool
    is_async_copy: bool  # made by the whole work-group


class WhyUnordered(StrEnum):
    DIFFERENT_GROUPS = "different-groups"
    COPY_IN_FLIGHT = "copy-in-flight"  # the first is an async copy that was not yet waited for
    COPY_AFTER_ACCESS = "copy-after-access"  # the second is an async copy
    NO_BARRIER = "no-barrier"
    # A barrier lies between the two, and falls short.
    SUBGROUP_BARRIER = "subgroup-barrier"
    PARTIAL_BARRIER = "partial-barrier"  # of some lanes of their subgroup
    OTHER_FENCE = "other-fence"
    NARROW_SCOPE = "narrow-scope"
    # Atomics, or the fences of a lock or a flag, have a scope that does not take in both.
    NARROW_ATOMIC = "narrow-atomic"
    NARROW_FENCE = "narrow-fence"


class TooNarrow(Struct, frozen=True, kw_only=True):
    lines: tuple[Line, ...]
    needs_device: bool  # or else a work-group's scope would do


class WeakBarrier(Struct, frozen=True, kw_only=True):
    line: Line
    spaces: tuple[str, ...]  # that it does order


class RacePattern(StrEnum):
    """How two accesses with no barrier between them stand to each other. It decides the fix."""

    ONE_STORE = "one-store"  # both are the same store instruction
    LATER_PASS = "later-pass"  # of one loop
    SHARED_UPDATE = "shared-update"  # both work-items update the element, on one line
    ONE_LINE = "one-line"
    IN_SEQUENCE = "in-sequence"  # the second's line comes after the first's
    COMES_ROUND = "comes-round"  # it comes before, and is reached by a loop or a second call


class Atomics(StrEnum):
    """What atomics lie between two accesses that they do not plainly order."""

    NONE = "none"
    BETWEEN = "between"  # an atomic write, and then an atomic read whose result is used
    TESTED = "tested"  # and a branch follows, as when waiting for a lock


class DataRace(KernelEvidence, frozen=True, kw_only=True, tag="data-race"):
    """All the races between two lines in one allocation, shown by one pair of accesses."""

    race: Literal["read-write", "write-write"]
    first: RacingAccess
    second: RacingAccess
    other_step: int  # the first's, trace-wide
    accesses: int
    same_value: bool  # with this input, every order gives the same result
    crosses_groups: bool  # some of the pairs do
    atomics: Atomics
    why: WhyUnordered
    barrier: WeakBarrier | None = None
    pattern: RacePattern | None = None
    too_narrow: TooNarrow | None = None
    within_subgroups: bool = False  # each pair is, though a work-group has several
    seeds_exchange: bool = False  # each plain read comes before its own compare-exchange there


class AtomicsMayOrder(Caveat, frozen=True, kw_only=True, tag="atomics-may-order"):
    """Whether they do depends on what the program makes of their results."""


class MayBeFirstGuess(Caveat, frozen=True, kw_only=True, tag="may-be-first-guess"):
    """What the kernel does with the value of a plain read is not followed."""
