"""Why a command started when it did, and what is said of a trace as a whole."""

from typing import Literal

from msgspec import Struct

from lanescope.evidence import Evidence
from lanescope.evidence.queues import Command

Delay = Literal["slow-enqueue", "unflushed", "launch", "first-use"]
"""What may lie behind a long delay that no other command explains."""


class NotExplained(Evidence, frozen=True, tag="not-explained"):
    why: Literal["simulated", "unfinished", "untimed", "only-orders", "enqueue-unknown"]


class AfterCommand(Evidence, frozen=True, tag="after-command"):
    command: Command
    waited_for: Command
    reason: str  # a `Stall`, in lower case
    gap_ns: int  # from the end of `waited_for`
    ready_for_ns: int | None
    delay: Delay | None
    has_wait_lists: bool


class HostCall(Struct, frozen=True, kw_only=True):
    """A call that kept the host from an enqueue."""

    function: str
    duration_ns: int
    awaited: Command | None
    gap_ns: int  # from its return to the enqueue


class AfterEnqueue(Evidence, frozen=True, tag="after-enqueue"):
    function: str | None
    gap_ns: int
    delay: Delay | None
    held_by: HostCall | None


class PathTimes(Evidence, frozen=True, tag="critical-path"):
    commands: int = 0
    running_ns: int = 0
    host_ns: int = 0
    driver_ns: int = 0
    lead_ns: int = 0  # from the trace's first command to the path's; 0 if that is slight


class NoOverlapAdvised(Evidence, frozen=True, tag="no-overlap-advised"):
    """One reason, or both of "dependent" and "no-room"."""

    reasons: tuple[str, ...]


class ModelledSaving(Evidence, frozen=True, tag="modelled-saving"):
    saving_ns: int
    commands: int | None  # how many were scheduled, unless all were


class LaunchOccupancy(Evidence, frozen=True, tag="launch-occupancy"):
    """Theoretical, from a launch's sizes alone."""

    model: str
    occupancy: float
    groups_per_unit: int
    limited_by: str  # in words
    on_cpu: bool
    assumed_group_size: int  # 0 where the real one is known
    registers_known: bool


class KernelCoverage(Evidence, frozen=True, tag="kernel-coverage"):
    """How many launches were checked inside, and why the others were not."""

    checked: int
    in_part: int  # the simulation stopped, or left out work-groups
    not_captured: int
    not_simulated: int  # though captured
    not_simulated_kernels: tuple[str, ...]
    replay_would_help: bool
    too_long_to_screen: int = 0  # of `in_part`: numpy did not seek races within some work-groups
    locks_not_judged: int = 0  # of `in_part`: atomics may order the pairs that were looked at
