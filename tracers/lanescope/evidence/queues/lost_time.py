"""Time that a program loses other than by running kernels one by one."""

from typing import Literal

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.queues import Command, Commonest

Chore = Literal["allocate", "release"]
Mix = Literal["kernels", "transfers", "alternating"]


class LowParallelism(Evidence, frozen=True, tag="low-parallelism"):
    """The sizes are those of the `longest` launch; 0 is not known."""

    longest: Command
    work_items: int
    work_groups: int
    compute_units: int
    launches: int
    names: Commonest
    total_ns: int
    busy_ns: int  # of the devices, in the whole trace


class TinyCommands(Evidence, frozen=True, tag="tiny-commands"):
    count: int
    command_kind: str | None  # if all are of one
    mix: Mix
    names: Commonest
    total_ns: int
    # Medians. The first two are 0 if they are not known.
    size_bytes: float
    enqueue_ns: float
    idle_ns: float
    running_ns: float


class RepeatedBuild(Evidence, frozen=True, tag="repeated-build"):
    programs: int
    repeats: int
    functions: Commonest
    total_ns: int


class BuildTime(Evidence, frozen=True, tag="build-time"):
    builds: int
    functions: Commonest
    total_ns: int
    longest_ns: int
    run_ns: int  # from the first call to the last


class HostBound(Evidence, frozen=True, tag="host-bound"):
    idle_ns: int
    span_ns: int  # from the first kernel to the last
    pauses: int
    longest_ns: int
    after_longest: Command
    held_by_host_event: bool  # that command was
    chore: Chore | None  # what the host spent much of the pauses on
    chore_functions: Commonest | None
    chore_ns: int
    only_chores: bool  # they explain nearly all of it


class LateSubmit(Evidence, frozen=True, tag="late-submit"):
    worst: Command
    longest_ns: int
    times: int
    total_ns: int


class CopyNotOverlapped(Evidence, frozen=True, tag="copy-not-overlapped"):
    transfers: int
    size_bytes: int
    total_ns: int
    kernels: int
    independent: bool | None  # or else they reuse the kernels' buffers; None is not known
    on_compute_engine: bool = False  # that the kernels use too, though there is a copy engine


class RoundTrip(Evidence, frozen=True, tag="round-trip"):
    trips: int
    read_back: Command  # of the first trip
    upload: Command
    transfers: int
    size_bytes: int
    total_ns: int


class CachesSwitchedOff(Caveat, frozen=True, tag="caches-switched-off"):
    """Capturing makes libraries build what they would have loaded."""


class BuffersReused(Caveat, frozen=True, tag="buffers-reused"):
    """Transfers could overlap kernels only with a second set of buffers."""


class ReadBacksAwaited(Caveat, frozen=True, tag="read-backs-awaited"):
    """The host waited for read-backs before it enqueued the next kernel."""


class HostMayChangeData(Caveat, frozen=True, tag="host-may-change-data"):
    """What the host does to its own memory is not recorded."""
