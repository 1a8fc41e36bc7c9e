"""What can be wrong with a trace itself. A `Problem` counts one of these."""

from enum import StrEnum
from typing import ClassVar

from lanescope.evidence.differences.structure import FailedCall
from lanescope.evidence.saved import AnyEvidence, SavedEvidence


class Severity(StrEnum):
    ERROR = "error"  # the program or the recording failed
    WARNING = "warning"  # something is missing, or cannot be trusted
    NOTE = "note"  # something was repaired or assumed, or left out on request


class ProblemEvidence(SavedEvidence, frozen=True):
    severity: ClassVar[Severity] = Severity.WARNING


class Gap(ProblemEvidence, frozen=True):
    """Some of the program's work was not done, or may be missing here. No check passes."""


class Failure(Gap, frozen=True):
    severity: ClassVar[Severity] = Severity.ERROR


class Notice(ProblemEvidence, frozen=True):
    severity: ClassVar[Severity] = Severity.NOTE


class Tally(ProblemEvidence, frozen=True):
    """One whose sentence may need the problem's count, as in "3 lines could not be read"."""

    count: int


# Importing. These are listed in this order.


class ImportDamage(Tally, frozen=True):
    """What an import dropped or repaired."""


class UnreadableLines(ImportDamage, frozen=True, tag="unreadable-lines"): ...


class RepairedEvents(ImportDamage, frozen=True, tag="repaired-events"):
    severity: ClassVar[Severity] = Severity.NOTE


class BadCharacters(ImportDamage, frozen=True, tag="bad-characters"):
    severity: ClassVar[Severity] = Severity.NOTE


class BadCompression(ImportDamage, frozen=True, tag="bad-compression"): ...


class FileCutShort(ImportDamage, frozen=True, tag="file-cut-short"): ...


class NotEvents(ImportDamage, frozen=True, tag="not-events"): ...


class UntimedEvents(ImportDamage, frozen=True, tag="untimed-events"): ...


class UnopenedSlices(ImportDamage, frozen=True, tag="unopened-slices"): ...


class UnclosedSlices(ImportDamage, frozen=True, tag="unclosed-slices"): ...


class NeverRan(ImportDamage, frozen=True, tag="never-ran"): ...


class NoDeviceTimes(ImportDamage, frozen=True, tag="no-device-times"): ...


class QueueUnknown(ImportDamage, frozen=True, tag="queue-unknown"): ...


class QueuesAmbiguous(ImportDamage, frozen=True, tag="queues-ambiguous"): ...


class ImpossibleImportedTimes(ImportDamage, frozen=True, tag="impossible-imported-times"): ...


class ClockOffset(Tally, frozen=True, tag="clock-offset"):
    device: str
    lead_ns: int


# Cropping and merging.


class Cropped(Tally, frozen=True, tag="cropped"):
    severity: ClassVar[Severity] = Severity.NOTE


class NoWallClock(Notice, frozen=True, tag="no-wall-clock"): ...


class SeveralMachines(Notice, frozen=True, tag="several-machines"): ...


# The recorded program.


class EndedBySignal(Failure, frozen=True, tag="ended-by-signal"):
    signal: int
    name: str


class TimedOut(Failure, frozen=True, tag="timed-out"):
    timeout_s: float


class ProcessesOutlived(Gap, frozen=True, tag="processes-outlived"): ...


class NeverLoaded(Failure, frozen=True, tag="never-loaded"):
    untraceable: tuple[tuple[str, str], ...] = ()  # an API, and the error of its tracer's build
    loaders_lack_layers: bool = False
    deleted_folder: str = ""  # of the logs
    disk_full: bool = False


class NoDeviceCommands(ProblemEvidence, frozen=True, tag="no-device-commands"):
    read_as: str


class NothingSubmitted(ProblemEvidence, frozen=True, tag="nothing-submitted"):
    failure: FailedCall | None = None


class KernelsUnseen(Gap, frozen=True, tag="kernels-unseen"):
    cause: AnyEvidence  # `InCommandBuffers` or `InGraphs`


class NoLaunches(ProblemEvidence, frozen=True, tag="no-launches"):
    cause: AnyEvidence  # one of the next six


class SubmissionFailed(SavedEvidence, frozen=True, tag="submission-failed"):
    call: FailedCall


class InCommandBuffers(SavedEvidence, frozen=True, tag="in-command-buffers"): ...


class InGraphs(SavedEvidence, frozen=True, tag="in-graphs"): ...


class UntracedExtension(SavedEvidence, frozen=True, tag="untraced-extension"):
    functions: tuple[str, ...]


class NoneOrUnknownCall(SavedEvidence, frozen=True, tag="none-or-unknown-call"): ...


class OnlyTransfers(SavedEvidence, frozen=True, tag="only-transfers"): ...


# Its logs.


class LogUnreadable(Failure, frozen=True, tag="log-unreadable"):
    error: str


class LogDamaged(Failure, frozen=True, tag="log-damaged"):
    log: str
    error: str


class UnreadableRecords(Gap, frozen=True, tag="unreadable-records"): ...


class LogFull(Failure, frozen=True, tag="log-full"):
    error: str


# Its commands.


class NeverEnded(ProblemEvidence, frozen=True, tag="never-ended"): ...


class NeverSignalled(Failure, frozen=True, tag="never-signalled"): ...


class CommandsFailed(Failure, frozen=True, tag="commands-failed"): ...


class NoTimestamps(ProblemEvidence, frozen=True, tag="no-timestamps"): ...


class ImpossibleTimes(ProblemEvidence, frozen=True, tag="impossible-times"): ...


class TimerStuck(ProblemEvidence, frozen=True, tag="timer-stuck"):
    device: str


# Capturing.


class NothingCaptured(ProblemEvidence, frozen=True, tag="nothing-captured"):
    globs: tuple[str, ...]
    occurrences: str
    kernels: tuple[str, ...]  # the first few that ran
    more_kernels: bool


class LaunchesNotCaptured(ProblemEvidence, frozen=True, tag="launches-not-captured"):
    kernel: str
    reason: AnyEvidence


class TransfersNotKept(ProblemEvidence, frozen=True, tag="transfers-not-kept"): ...


class UploadsNotKept(ProblemEvidence, frozen=True, tag="uploads-not-kept"): ...


class BinariesLoaded(ProblemEvidence, frozen=True, tag="binaries-loaded"):
    """Captured kernels came from binaries that were not built during the recording."""

    library: str = ""  # that loaded them, if it is known
    cache: str = ""


class MacrosUnknown(ProblemEvidence, frozen=True, tag="macros-unknown"):
    names: tuple[str, ...]


class SpirvUnreadable(Notice, frozen=True, tag="spirv-unreadable"):
    kernel: str
    error: str


# What a tracer could not do. It logs the tag, with `ls_problem`.


class TracerProblem(ProblemEvidence, frozen=True): ...


class NoTracingLayer(TracerProblem, Gap, frozen=True, tag="no-tracing-layer"):
    severity: ClassVar[Severity] = Severity.ERROR


class TracerRefused(TracerProblem, Gap, frozen=True, tag="tracer-refused"):
    severity: ClassVar[Severity] = Severity.ERROR


class SecondLoader(TracerProblem, Gap, frozen=True, tag="second-loader"): ...


class PythonUnreadable(TracerProblem, frozen=True, tag="python-unreadable"):
    severity: ClassVar[Severity] = Severity.NOTE


class SecondExtension(TracerProblem, Gap, frozen=True, tag="second-extension"): ...


class TracerOutOfMemory(TracerProblem, Gap, frozen=True, tag="tracer-out-of-memory"): ...


class ListChanged(TracerProblem, frozen=True, tag="list-changed"): ...


class UnknownList(TracerProblem, Gap, frozen=True, tag="unknown-list"): ...


class OutOfEvents(TracerProblem, frozen=True, tag="out-of-events"): ...


class InjectedCallRefused(TracerProblem, frozen=True, tag="injected-call-refused"): ...


class EventWithoutTimestamps(TracerProblem, frozen=True, tag="event-without-timestamps"): ...


class OrderAdded(TracerProblem, frozen=True, tag="order-added"): ...


class QueueOrderChanged(TracerProblem, frozen=True, tag="queue-order-changed"): ...


class LoaderFoundLate(TracerProblem, Gap, frozen=True, tag="loader-found-late"): ...


class BlobNotWritten(TracerProblem, frozen=True, tag="blob-not-written"): ...


# Simulating.


class SimulationStopped(ProblemEvidence, frozen=True, tag="simulation-stopped"):
    kernel: str
    reason: AnyEvidence


class ConstantNotSet(Notice, frozen=True, tag="constant-not-set"):
    name: str  # of a `__constant__` variable that a kernel read


class LaunchGuessed(Notice, frozen=True, tag="launch-guessed"): ...


class DispatchesNotRun(ProblemEvidence, frozen=True, tag="dispatches-not-run"): ...


class ReplayStopped(ProblemEvidence, frozen=True, tag="replay-stopped"):
    kernel: str
    command: int
    reason: AnyEvidence
