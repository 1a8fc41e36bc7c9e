"""Why kernels ran one by one."""

from typing import Literal

from msgspec import Struct

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.queues import Command, Commonest


class Orders(Struct, frozen=True, kw_only=True):
    """One of `pairs` pairs of commands that share memory, and that a fix must leave in order."""

    first: Command
    second: Command
    pairs: int


class SerialKernels(Struct, frozen=True, kw_only=True):
    """Kernels that one cause kept apart. A size of 0 is not known."""

    count: int
    names: Commonest
    total_ns: int
    chained: int  # further kernels, which depend on these and would move with them
    first: Command
    second: Command  # which followed `first`
    most_work_items: int
    most_work_groups: int
    compute_units: int
    independent: bool  # the trace shows that none needs the one before it
    one_engine: bool  # so no layout of queues would overlap them
    keep: Orders | None = None


class Serialisation(Evidence, frozen=True):
    kernels: SerialKernels


class Caller(Struct, frozen=True):
    """Without a runtime, it is the user's own code."""

    runtime: str = ""  # that called the API
    library: str = ""  # that the user's code called, and its function
    function: str = ""
    own_library: str = ""  # where the user's code that waited is not in the program itself
    with_launch: bool = False  # The same line of the user's launched the kernels.


class HostSync(Serialisation, frozen=True, tag="host-sync"):
    waits: int
    functions: Commonest
    synchronous_queue: bool
    one_queue: bool
    threads_take_turns: bool
    caller: Caller | None = None  # of the waits, where there are stacks


class InOrderQueue(Serialisation, frozen=True, tag="in-order-queue"):
    ordered_by: Literal["list", "queue", "assumption"]


class FalseDependency(Serialisation, frozen=True, tag="false-dependency"):
    by_barrier: bool  # or else by an event


class SharedEngine(Serialisation, frozen=True, tag="shared-engine"):
    ordinal: int | None
    index: int | None
    engines: int  # with that ordinal; 0 if not known


class HostScopeEvent(Serialisation, frozen=True, tag="host-scope-event"):
    injected: bool  # by the tracer
    others_overlapped: bool  # kernels that have no such events


class DriverSerialised(Serialisation, frozen=True, tag="driver-serialised"):
    one_queue: bool
    blocking_functions: Commonest | None  # enqueues that returned only as the last kernel ended


class HeadOfLine(Evidence, frozen=True, tag="head-of-line"):
    """The worst of `times` cases: `ready` stood behind `head`, which waited for `awaited`."""

    ready: Command
    head: Command
    awaited: Command
    room_ns: int
    times: int
    one_engine: bool
    keep: Orders | None = None


class SameMemoryWritten(Caveat, frozen=True, tag="same-memory-written"):
    buffer: str


class UseUnknown(Caveat, frozen=True, tag="use-unknown"):
    buffer: str


class MayFollowPointers(Caveat, frozen=True, tag="may-follow-pointers"):
    """The kernels may reach memory that is no argument of theirs."""


class CodeNotAnalysed(Caveat, frozen=True, tag="code-not-analysed"):
    """What a kernel reads and writes was not worked out from its SPIR-V."""


class OneAllocation(Caveat, frozen=True, tag="one-allocation"):
    """Their pointers lead into one allocation, and were taken to stop at each other."""


class MayShareMemory(Caveat, frozen=True, tag="may-share-memory"):
    """They may share memory, or need other commands, in a way that is not seen."""


class HostSawResults(Caveat, frozen=True, tag="host-saw-results"):
    """The host could use one kernel's memory before it enqueued the next."""


class PollsUnseen(Caveat, frozen=True, tag="polls-unseen"):
    """The host waited by polling, and only the last poll is recorded."""


class NoWaitLists(Caveat, frozen=True, tag="no-wait-lists"):
    """The trace may leave out events that order its commands."""


class EnginesUncounted(Caveat, frozen=True, tag="engines-uncounted"):
    """The device may have no second engine."""


class MayBeHostScope(Caveat, frozen=True, tag="may-be-host-scope"):
    injected: bool  # the events are the tracer's


class MayBeTracer(Caveat, frozen=True, tag="may-be-tracer"):
    """The events that are blamed are the tracer's own."""


class MayBeDriver(Caveat, frozen=True, tag="may-be-driver"):
    """No kernels overlapped without the events that are blamed, either."""
