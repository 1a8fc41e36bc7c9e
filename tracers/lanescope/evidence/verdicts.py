"""How a replay compares with the real device, and why it may differ."""

from lanescope.evidence.saved import AnyEvidence, SavedCaveat, SavedEvidence

# What the comparison found.


class Identical(SavedEvidence, frozen=True, tag="identical"):
    whole: bool  # or else only what some work-groups wrote


class FloatsClose(SavedEvidence, frozen=True, tag="floats-close"):
    count: int
    max_ulps: int
    allowed_ulps: int
    first: str  # an element, as the source names it
    integers: int = 0  # of `count`: they were made from floats, or chosen by them


class ValuesDiffer(SavedEvidence, frozen=True, tag="values-differ"):
    count: int
    first: str
    simulated: str  # its values, as text: JSON has no NaN or infinity
    recorded: str


# Why there is no verdict.


class NotReplayed(SavedEvidence, frozen=True, tag="not-replayed"):
    reason: AnyEvidence


class StoppedEarly(SavedEvidence, frozen=True, tag="stopped-early"):
    reason: AnyEvidence


class NoOutput(SavedEvidence, frozen=True, tag="no-output"): ...


# Caveats.


class Bounded(SavedCaveat, frozen=True, tag="bounded"):
    """Counts of values that are over a few ULPs from the simulator's, and are not found wrong."""

    judged: int = 0  # by a bound on the error of their own computation
    unbounded: int = 0  # not compared: their bound allows any value
    presumed: int = 0  # not judged, as worse ones passed
    ignored: int = 0  # unbounded, and left out by the user

    def __bool__(self) -> bool:
        return bool(self.judged or self.unbounded or self.presumed or self.ignored)

    def __add__(self, other: "Bounded") -> "Bounded":
        return Bounded(
            self.judged + other.judged,
            self.unbounded + other.unbounded,
            self.presumed + other.presumed,
            self.ignored + other.ignored,
        )


class IgnoredBuffer(SavedCaveat, frozen=True, tag="ignored-buffer"):
    name: str  # it differs, and the user left it out


class ThirdVoice(SavedCaveat, frozen=True, tag="third-voice"):
    """What the simulator makes of the first value on which a rerun and its recording differ."""

    value: str
    allows_rerun: bool
    allows_recording: bool


class AssumedGroupSize(SavedCaveat, frozen=True, tag="assumed-group-size"):
    local_size: tuple[int, ...]


class WrittenMeanwhile(SavedCaveat, frozen=True, tag="written-meanwhile"):
    """Bytes that the kernel left alone, and that another command wrote between its snapshots."""

    size_bytes: int
    buffer: str


class UnknownMacros(SavedCaveat, frozen=True, tag="unknown-macros"):
    """The code that was studied took these as undefined. It is a doubt of findings too."""

    names: tuple[str, ...]


# Why a replay may differ from the device.


class Reason(SavedCaveat, frozen=True): ...


class DataRace(Reason, frozen=True, tag="data-race"):
    buffer: str | None  # None for a private variable
    lines: tuple[int, ...]


class UninitialisedRead(Reason, frozen=True, tag="uninitialised-read"):
    buffer: str | None
    lines: tuple[int, ...]


class KernelFault(Reason, frozen=True, tag="kernel-fault"):
    fault: str  # its kind
    line: int  # 0 if not known


class DependsOnGroupSize(Reason, frozen=True, tag="depends-on-group-size"): ...


class ConcurrentWrite(Reason, frozen=True, tag="concurrent-write"):
    command: int
    name: str
    buffer: str


class AtomicOrder(Reason, frozen=True, tag="atomic-order"): ...


class SubgroupWidth(Reason, frozen=True, tag="subgroup-width"):
    width: int  # the replay's


class ProgramVariables(Reason, frozen=True, tag="program-variables"): ...


class DifferentBranches(Reason, frozen=True, tag="different-branches"): ...


class Rounding(Reason, frozen=True, tag="rounding"): ...


class Unexplained(Reason, frozen=True, tag="unexplained"): ...
