"""Differences in what kernels wrote, and which outputs were compared at all."""

from typing import Literal

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.differences import Cited, Note


class DifferingElement(Evidence, frozen=True, tag="differing-element"):
    """The first element of a buffer that differs. Values are text, since JSON has no NaN."""

    kernel: str
    buffer: str
    element: str  # as the source would name it
    a: str | None  # None: it was never written
    b: str | None
    any_order: bool  # then no element of A matches B's
    same_inputs: bool  # all that the kernel read was written, and is equal bit for bit
    differing: int
    total: int
    unit: Literal["element", "byte"]  # what those two count
    work_item: tuple[int, int, int] | None  # that wrote it in the simulator
    line: int | None


class CommandFacts(Evidence, frozen=True, tag="command-facts"):
    side: str
    command: int
    name: str
    occurrence: int  # among those of its name, from 1
    global_size: tuple[int, ...]  # empty for a transfer
    local_size: tuple[int, ...]  # empty if the driver chose
    arguments: tuple[tuple[str, str], ...]
    options: str
    host: tuple[str | None, int | None, str | None, str | None] | None  # as a `HostLine`


class FaultyTransfer(Evidence, frozen=True, tag="faulty-transfer"):
    command: CommandFacts
    operation: str  # read, write, copy or fill; or an image's creation, which `command` shows
    buffer: str
    offset_bytes: int  # of the first wrong byte
    wrong_bytes: int
    expected: int  # that byte
    found: int
    others: tuple[tuple[int, str], ...]  # commands that moved the same bytes, and may be at fault
    channel: str = ""  # of an image, that holds that byte


class OtherOutput(Evidence, frozen=True, tag="other-output"):
    first: DifferingElement
    causes: tuple[Evidence, ...]  # from `causes`, the likeliest first


class Uncaptured(Evidence, frozen=True, tag="uncaptured"):
    side: str


class CaptureRefused(Evidence, frozen=True, tag="capture-refused"):
    side: str
    refusal: Evidence  # one of `evidence.refusals`


class EndNotSeen(Evidence, frozen=True, tag="end-not-seen"):
    side: str


class SimulationStopped(Evidence, frozen=True, tag="simulation-stopped"):
    side: str


class Unbounded(Evidence, frozen=True, tag="unbounded"):
    """Floats differ, and the bound on their error allows any value."""


UnknownOutput = Uncaptured | CaptureRefused | EndNotSeen | SimulationStopped | Unbounded
"""Why one launch's output cannot be judged."""


class NoCaptures(Evidence, frozen=True, tag="no-captures"):
    sides: tuple[str, ...]
    problems: tuple[Cited, ...]  # that say why, where a recording was asked to capture


class NoCommonKernel(Evidence, frozen=True, tag="no-common-kernel"):
    """Each side holds some outputs, but not of matched launches."""


NoOutputs = NoCaptures | SimulationStopped | CaptureRefused | NoCommonKernel
"""Why no output at all was compared."""


class RequiredOutputsMissing(Evidence, frozen=True, tag="required-outputs-missing"):
    reason: NoOutputs


class OutputsNotCompared(Caveat, frozen=True, tag="outputs-not-compared"):
    reason: NoOutputs


class KernelNotCompared(Caveat, frozen=True, tag="kernel-not-compared"):
    kernel: str
    reason: UnknownOutput


class MoreKernelsNotCompared(Caveat, frozen=True, tag="more-kernels-not-compared"):
    kernels: tuple[str, ...]  # too many to have a note each


class RequiredKernelsMissing(Evidence, frozen=True, tag="required-kernels-missing"):
    count: int
    kernels: tuple[KernelNotCompared | MoreKernelsNotCompared, ...]


class OutputsCompared(Note, frozen=True, tag="outputs-compared"):
    """Counts of dispatches."""

    compared: int
    launched: int
    differing: int


class WithinTolerance(Note, frozen=True, tag="within-tolerance"):
    dispatches: int
    tolerance_given: bool  # or else it is what OpenCL allows
    most_ulps: int


class LaunchesNotCompared(Evidence, frozen=True, tag="launches-not-compared"):
    kernel: str
    count: int
    first: int  # B's command
    reason: UnknownOutput


class Ignored(Note, frozen=True, tag="ignored"):
    names: tuple[str, ...]  # kernels; and as KERNEL:PARAMETER, parameters that differ


class NotCaptured(Note, frozen=True, tag="left-out-of-capture"):
    kernels: tuple[str, ...]  # the first few
    count: int


class JudgedAlone(Note, frozen=True, tag="judged-alone"):
    """Counts of launches whose inputs differed, after a difference that is allowed."""

    rerun: int  # B's were run on A's driver
    simulated: int  # each side's were run in the simulator


class TransfersOverBudget(Evidence, frozen=True, tag="transfers-over-budget"):
    side: str
    count: int


class TransfersChecked(Note, frozen=True, tag="transfers-checked"):
    """On both sides together. The rest fail nothing."""

    checked: int
    total: int


class CaseNotRun(Evidence, frozen=True, tag="case-not-run"):
    error: str


class LaunchFailed(Evidence, frozen=True, tag="launch-failed"):
    """In a suite, the first launch of a kernel whose rerun ended in this way."""

    command: CommandFacts
    outcome: str
    message: str


class LaunchesRerun(Evidence, frozen=True, tag="launches-rerun"):
    launched: int
    outcomes: tuple[tuple[str, int], ...]
    transfers: int  # none of which is rerun


class OtherPrinted(Evidence, frozen=True, tag="other-printed"):
    line: int  # the first that differs, and that is the same in every run of each side
    a: str | None  # None: it printed no more
    b: str | None


class Repeatability(Note, frozen=True, tag="repeatability"):
    driver: str
    same_outputs: bool  # in its two captured runs
