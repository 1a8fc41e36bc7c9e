"""What became of a launch that was to be run again on a real driver."""

from lanescope.evidence.saved import AnyEvidence, SavedCaveat, SavedEvidence
from lanescope.evidence.verdicts import Reason

# Why it has no verdict.


class NoVerdict(SavedEvidence, frozen=True, tag="no-verdict"):
    reason: AnyEvidence


class Crashed(SavedEvidence, frozen=True, tag="driver-crashed"):
    stage: str  # "starting", "building" or "running"
    ending: str  # a signal's description, or an exit status
    printed: tuple[str, ...] = ()  # the last lines
    on_device: bool = False  # the process lives, and `ending` is the driver's error


class Hung(SavedEvidence, frozen=True, tag="driver-hung"):
    stage: str
    timeout_s: float


class BuildFailed(SavedEvidence, frozen=True, tag="build-failed"):
    log: str


class DriverRefused(SavedEvidence, frozen=True, tag="driver-refused"):
    error: str


class CannotProbe(SavedEvidence, frozen=True, tag="cannot-probe"):
    why: str


class NoSpirv(SavedEvidence, frozen=True, tag="no-spirv"):
    error: str


class PointerNotCaptured(SavedEvidence, frozen=True, tag="pointer-not-captured"):
    index: int


class Shader(SavedEvidence, frozen=True, tag="shader"): ...


class ItemsOff(SavedEvidence, frozen=True, tag="items-off"): ...


class Ignored(SavedEvidence, frozen=True, tag="kernel-ignored"): ...


class NoReference(SavedEvidence, frozen=True, tag="no-reference"): ...


# Caveats and reasons.


class RepeatsDiffer(SavedCaveat, frozen=True, tag="repeats-differ"):
    outputs: int
    runs: int


class PointersMoved(SavedCaveat, frozen=True, tag="pointers-moved"):
    count: int


class ComparedAsBytes(SavedCaveat, frozen=True, tag="compared-as-bytes"):
    error: str  # the simulator's


class DriversDiffer(Reason, frozen=True, tag="drivers-differ"): ...
