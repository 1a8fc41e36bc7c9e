"""Differences in what the programs asked for, in how they ended, and in their findings."""

from typing import Literal

from msgspec import Struct

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.differences import Cited, Note

Extent = Literal["global", "local", "offset", "bytes"]
"""One of a launch's three shapes, or a transfer's size."""


class Operation(Struct, frozen=True):
    """What a command does, whatever its size."""

    name: str  # a kernel's name, or a transfer's kind
    is_kernel: bool


class NothingToCompare(Evidence, frozen=True, tag="nothing-to-compare"):
    """Neither trace has a device command."""


class Unmatched(Evidence, frozen=True, tag="unmatched"):
    """Commands of one operation that only `side` has."""

    side: str
    operation: Operation
    count: int
    total_in_a: int
    total_in_b: int
    first_command: int


class EndsEarly(Evidence, frozen=True, tag="ends-early"):
    """B failed, and lacks only the commands that A had yet to submit."""

    count: int
    first_command: int  # of A
    operation: Operation
    refused: "FailedCall | None"  # the last work that B's driver refused


class MoreUnmatched(Evidence, frozen=True, tag="more-unmatched"):
    """All those whose operations are too many to list."""

    side: str
    count: int


class OtherSize(Evidence, frozen=True, tag="other-size"):
    extent: Extent
    operation: Operation
    count: int
    first_command: int  # of A; the sizes are of this one and its match
    a: tuple[int, ...]
    b: tuple[int, ...]


class MoreOtherSizes(Evidence, frozen=True, tag="more-other-sizes"):
    extent: Extent
    count: int


class MayFitTheDevice(Note, frozen=True, tag="may-fit-the-device"):
    """The devices differ, and many programs size their launches by the device."""


class OtherOutcome(Evidence, frozen=True, tag="other-outcome"):
    """Matched commands that ended badly on one side alone."""

    side: str
    outcome: Literal["failed", "never ended"]
    count: int
    operations: tuple[str, ...]  # of the first few


class OtherOrder(Evidence, frozen=True, tag="other-order"):
    count: int
    operation: str  # of the first that moved
    command_a: int
    command_b: int


class SeveralThreads(Caveat, frozen=True, tag="several-threads"):
    """They submit in an order that changes from run to run."""


class Queues(Struct, frozen=True):
    """How many ran anything."""

    in_order: int = 0
    out_of_order: int = 0
    unknown: int = 0


class OtherQueues(Evidence, frozen=True, tag="other-queues"):
    a: Queues
    b: Queues


class FailedCall(Evidence, frozen=True, tag="failed-call"):
    function: str
    status: int
    error: str  # such as INVALID_VALUE, without the API's prefix; empty if it is not known


class NewFailedCalls(Evidence, frozen=True, tag="new-failed-calls"):
    calls: tuple[FailedCall, ...]  # each function, with each error code that it never gives in A
    in_a: tuple[FailedCall, ...] = ()  # how those functions fail there


class RefusedOnBoth(Caveat, frozen=True, tag="refused-on-both"):
    calls: tuple[FailedCall, ...]


class OtherExitStatus(Evidence, frozen=True, tag="other-exit-status"):
    a: int
    b: int


class ChildCutShort(Evidence, frozen=True, tag="child-cut-short"):
    sides: tuple[str, ...]
    children: str  # their names


class FindingOnOneSide(Evidence, frozen=True, tag="finding-on-one-side"):
    side: str
    finding: Cited
    is_error: bool
    cited_elsewhere: bool  # another difference has it as its cause


# What became of a program on one driver, whatever happened on the other.


class TimedOut(Evidence, frozen=True, tag="timed-out"):
    timeout_s: float
    unfinished_kernel: str | None


class Crashed(Evidence, frozen=True, tag="crashed"):
    signal: int
    description: str  # the C library's


class ExitedAfterRefusal(Evidence, frozen=True, tag="exited-after-refusal"):
    status: int
    call: FailedCall


class SubmittedNothing(Evidence, frozen=True, tag="submitted-nothing"):
    status: int
    problem: Cited | None


class UnsteadyStatus(Evidence, frozen=True, tag="unsteady-status"):
    statuses: tuple[int, ...]  # one for each run


class UnsteadyChildren(Evidence, frozen=True, tag="unsteady-children"):
    children: str  # cut short in some runs, and not in others


class ErrorStatus(Evidence, frozen=True, tag="error-status"):
    status: int  # of every run


RunFailure = TimedOut | Crashed | ExitedAfterRefusal | SubmittedNothing
"""Why a run is of no use for comparing."""
RunFault = RunFailure | UnsteadyStatus | UnsteadyChildren | ErrorStatus


class OnOneDriver(Evidence, frozen=True, tag="on-one-driver"):
    driver: str
    fault: RunFault


class LastPrinted(Note, frozen=True, tag="last-printed"):
    lines: tuple[str, ...]
