"""Why a kernel's output may differ, and what a replay ruled out."""

from typing import Literal

from msgspec import Struct

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.differences import Cited, Note


class InputDiffers(Evidence, frozen=True, tag="input-differs"):
    """The kernel only passes on an earlier difference."""

    input: str


class ErrorSite(Struct, frozen=True):
    kind: str  # the finding's
    lines: tuple[int, ...]


class KernelError(Evidence, frozen=True, tag="kernel-error"):
    """A race, an uninitialised read or the like, which can reach the element."""

    finding: Cited
    site: ErrorSite
    side: str | None  # None if both sides run the same code
    alternatives: tuple[ErrorSite, ...]  # errors of other kinds that can reach it too


class OtherSource(Evidence, frozen=True, tag="other-source"):
    a: str  # the first line that differs
    b: str


class OtherBuildOptions(Evidence, frozen=True, tag="other-build-options"):
    a: str
    b: str


class NeverWritten(Evidence, frozen=True, tag="never-written"):
    """In the simulator, no work-item of that side's kernel writes the element."""

    side: str


class NoErrorReaches(Evidence, frozen=True, tag="no-error-reaches"): ...


class OtherLaunchSize(Evidence, frozen=True, tag="other-launch-size"):
    extent: Literal["global", "local"]
    a: tuple[int, ...]
    b: tuple[int, ...]


class DriverChoosesGroups(Evidence, frozen=True, tag="driver-chooses-groups"):
    """The launch leaves the work-group size open, and the kernel can tell what it is."""


class InputReordered(Evidence, frozen=True, tag="input-reordered"):
    input: str


class AtomicOrder(Evidence, frozen=True, tag="atomic-order"):
    buffer: str
    same_values: bool  # both sides hold them, in another order


class UsesSubgroups(Evidence, frozen=True, tag="uses-subgroups"): ...


class OtherWriter(Evidence, frozen=True, tag="other-writer"):
    """A command that could write the element, or an input, while the kernel ran."""

    side: str
    command: int
    name: str
    buffer: str


class UnknownVariables(Evidence, frozen=True, tag="unknown-variables"): ...


class InputRounding(Evidence, frozen=True, tag="input-rounding"):
    """An input differs within the tolerance, and the kernel may magnify that."""

    input: str


class InputRoundingRuledOut(Evidence, frozen=True, tag="input-rounding-ruled-out"):
    input: str
    effect: float  # how far it moves the element, in the simulator


class Rounding(Evidence, frozen=True, tag="rounding"):
    share: float  # the difference, over the value


class SimulatorValue(Evidence, frozen=True, tag="simulator-value"):
    side: str  # whose kernel it ran
    value: str
    is_float: bool
    agrees_with: str | None  # a side
    at_fault: str | None = None  # the other, where nothing else can account for it


class ErrorsElsewhere(Evidence, frozen=True, tag="errors-elsewhere"):
    """Errors of the kernel that cannot reach the element."""

    sites: tuple[ErrorSite, ...]


class ConcurrentWriter(Caveat, frozen=True, tag="concurrent-writer"):
    """A command that is not ordered with the kernel could write the element while it ran."""


class GivenSameInputs(Note, frozen=True, tag="given-same-inputs"):
    """The recorded inputs differed, so the other side's value was made from this side's."""

    side: str
    simulated: bool  # or else on the other's driver


class ReplayOff(Caveat, frozen=True, tag="replay-off"):
    """The user asked for none."""


class ReplaysSpent(Caveat, frozen=True, tag="replays-spent"):
    replays: int


class ReplayRefused(Caveat, frozen=True, tag="replay-refused"):
    refusal: Evidence  # one of `evidence.refusals`


NotReplayed = ReplayOff | ReplaysSpent | ReplayRefused
