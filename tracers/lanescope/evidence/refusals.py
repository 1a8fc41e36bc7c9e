"""Why a launch was not captured, was not replayed, or was not simulated to its end."""

from lanescope.evidence.saved import AnyEvidence, SavedEvidence

# Why a launch was not captured.


class TracerRefusal(SavedEvidence, frozen=True):
    """A tracer logs the tag, with `ls_log_capture`."""


class OverCaptureBudget(TracerRefusal, frozen=True, tag="over-capture-budget"): ...


class NotWritten(TracerRefusal, frozen=True, tag="not-written"): ...


class SizeUnknown(TracerRefusal, frozen=True, tag="size-unknown"): ...


class MutableList(TracerRefusal, frozen=True, tag="mutable-list"): ...


class NoStagingMemory(TracerRefusal, frozen=True, tag="no-staging-memory"): ...


class CopyRefused(TracerRefusal, frozen=True, tag="copy-refused"): ...


class UnsupportedArgument(SavedEvidence, frozen=True, tag="unsupported-argument"):
    index: int
    argument_type: str  # as the tracer names it, such as "pipe"


class UnsupportedImage(SavedEvidence, frozen=True, tag="unsupported-image"):
    index: int


class NeverReadBack(SavedEvidence, frozen=True, tag="never-read-back"): ...


class ProgramUnseen(SavedEvidence, frozen=True, tag="program-unseen"): ...


class LoadedAsBinary(SavedEvidence, frozen=True, tag="loaded-as-binary"): ...


class CodeNotKept(SavedEvidence, frozen=True, tag="code-not-kept"): ...


# Why a command was not replayed.


class NotAKernel(SavedEvidence, frozen=True, tag="not-a-kernel"): ...


class NothingRan(SavedEvidence, frozen=True, tag="nothing-ran"): ...


class NotCaptured(SavedEvidence, frozen=True, tag="not-captured"):
    kernel: str


class NoProgram(SavedEvidence, frozen=True, tag="no-program"): ...


class VendorBinary(SavedEvidence, frozen=True, tag="vendor-binary"): ...


class NoCode(SavedEvidence, frozen=True, tag="no-code"): ...


class IncludesFile(SavedEvidence, frozen=True, tag="includes-file"): ...


class WrongArgumentCount(SavedEvidence, frozen=True, tag="wrong-argument-count"):
    parameters: int
    arguments: int


class BudgetSpent(SavedEvidence, frozen=True, tag="budget-spent"): ...


class NoSuchBuffer(SavedEvidence, frozen=True, tag="no-such-buffer"):
    name: str
    buffers: tuple[str, ...]


class ElementOutside(SavedEvidence, frozen=True, tag="element-outside"):
    buffer: str
    index: int


class ElementNotWritten(SavedEvidence, frozen=True, tag="element-not-written"):
    buffer: str
    index: int


class NoSuchTexel(SavedEvidence, frozen=True, tag="no-such-texel"):
    name: str


class TexelNotWritten(SavedEvidence, frozen=True, tag="texel-not-written"):
    name: str


class GroupStopped(SavedEvidence, frozen=True, tag="group-stopped"):
    group: int
    reason: AnyEvidence


class CannotSimulate(SavedEvidence, frozen=True, tag="cannot-simulate"):
    error: str  # the compiler's or the simulator's


# Why a simulation did not run to its end.


class OverSizeBudget(SavedEvidence, frozen=True, tag="over-size-budget"):
    max_bytes: int


class OverStepBudget(SavedEvidence, frozen=True, tag="over-step-budget"):
    max_steps: int


class OverDefaultBudget(SavedEvidence, frozen=True, tag="over-default-budget"):
    step: int  # the dispatch's own
    line: int = 0  # that ran most often, where that is known


class HaltedAtFault(SavedEvidence, frozen=True, tag="halted-at-fault"):
    fault: str  # its kind


class Unseen(SavedEvidence, frozen=True):
    """A replay came to memory that the capture lacks."""

    line: int  # 0 if not known


class MemoryNotCaptured(Unseen, frozen=True, tag="memory-not-captured"): ...


class VariableUnknown(Unseen, frozen=True, tag="variable-unknown"):
    variable: str


class Deadlocked(SavedEvidence, frozen=True, tag="deadlocked"): ...
