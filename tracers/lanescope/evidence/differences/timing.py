"""Differences in how long commands took, and in how many kernels ran at once."""

from enum import StrEnum

from msgspec import Struct

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.differences import Cited, Note

WORTH_TELLING = 0.1
"""The share by which a time must change to be mentioned."""
ENOUGH_FOR_QUARTILES = 10  # samples


class Spread(Struct, frozen=True):
    """Of some durations. With several runs, each run's median is one sample."""

    samples: int
    least_ns: int
    low_ns: int  # the first quartile
    median_ns: int
    high_ns: int
    most_ns: int

    def range_ns(self, samples: int) -> tuple[int, int]:
        """The quartiles if `samples` are enough to give them, or else the extremes."""
        if samples >= ENOUGH_FOR_QUARTILES:
            return self.low_ns, self.high_ns
        return self.least_ns, self.most_ns


class Change(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    WITHIN_NOISE = "within noise"
    TOO_FEW = "too few samples"

    @property
    def is_clear(self) -> bool:
        return self in (Change.SLOWER, Change.FASTER)


class Durations(Evidence, frozen=True, tag="durations"):
    """Of one kernel at one size, or of one kind of transfer at one size."""

    operation: str
    global_size: tuple[int, ...]  # empty if it is not known
    size_bytes: int
    has_other_sizes: bool  # the operation is timed at another size too
    a: Spread
    b: Spread
    change: Change

    @property
    def ratio(self) -> float:
        return max(self.b.median_ns, 1) / max(self.a.median_ns, 1)


class PastThreshold(Note, frozen=True, tag="past-threshold"):
    threshold: float  # a share, such as 0.1


class TooFewSamples(Caveat, frozen=True, tag="too-few-samples"):
    needed: int


class ThresholdNotJudged(Caveat, frozen=True, tag="threshold-not-judged"):
    unjudged: int
    durations: int
    needed: int  # launches on each side


class ModelledTimes(Caveat, frozen=True, tag="modelled-times"):
    sides: tuple[str, ...]  # times are compared only if this is both


class DisturbedTimes(Caveat, frozen=True, tag="disturbed-times"):
    """By capturing."""


class OtherRunTime(Note, frozen=True, tag="other-run-time"):
    a_ns: int
    b_ns: int


class Concurrency(Struct, frozen=True):
    side: str
    devices: str  # empty if both sides have the same
    mean: float  # kernels running on a device, while any is
    most: int
    is_serial: bool


class OtherConcurrency(Evidence, frozen=True, tag="other-concurrency"):
    more: Concurrency  # its worst run
    less: Concurrency  # its best run
    runs: int  # of each side
    cause: Cited | None  # a finding of the side with less


class MayBeCapture(Caveat, frozen=True, tag="may-be-capture"):
    """Only the side with less concurrency was captured."""


class MayBeThreadsTakingTurns(Caveat, frozen=True, tag="may-be-threads-taking-turns"):
    """The run is too short to tell a lock from the operating system's scheduling."""


class MayBeBusyMachine(Caveat, frozen=True, tag="may-be-busy-machine"):
    """Both sides have the same device and submissions."""
