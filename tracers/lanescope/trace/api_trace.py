"""The API trace: what the host asked for, and when the devices did it.

Times are int64 nanoseconds from the trace's start.
"""

from dataclasses import dataclass, field
from enum import IntEnum, IntFlag
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.problems import ProblemEvidence, Severity, Tally
from lanescope.evidence.saved import AnyEvidence, Sentence, saved_kind, tag_of
from lanescope.trace.images import Image
from lanescope.trace.table import Column, StoredBytes, Table
from lanescope.trace.upgrades import evidence_of_sentence
from lanescope.wording import render
from lanescope.wording.problems import with_count

NO_TIME = int(np.iinfo(np.int64).min)
"""In a time column: not known."""


_NO_EVIDENCE = Sentence("")


@dataclass
class Problem:
    """Something wrong with the trace itself: a named counter with a severity. `of` makes one."""

    message: str  # the evidence in words, to show and never to match
    count: int = 1
    severity: Severity = Severity.WARNING
    evidence: AnyEvidence = _NO_EVIDENCE

    def __post_init__(self) -> None:
        if self.evidence is _NO_EVIDENCE:
            self.evidence = evidence_of_sentence(self.message, self.count)

    @classmethod
    def of(cls, evidence: ProblemEvidence, count: int = 1) -> Self:
        """A `Tally` brings its own count."""
        count = evidence.count if isinstance(evidence, Tally) else count
        return cls(render(evidence).message, count, evidence.severity, evidence)

    @property
    def kind(self) -> str:
        return saved_kind(self.evidence)

    def is_of(self, *kinds: type[ProblemEvidence]) -> bool:
        """Unlike `isinstance`, it also knows a problem that was saved as a sentence."""
        return self.kind in map(tag_of, kinds)

    @property
    def with_count(self) -> str:
        return with_count(self.message, self.evidence, self.count)

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "severity": self.severity.value,
            "message": self.message,
            "count": self.count,
            "evidence": msgspec.to_builtins(self.evidence),
        }


@dataclass
class EngineGroup:
    """Engines of one sort, as Level Zero's queue groups describe them."""

    ordinal: int
    count: int
    computes: bool = True


@dataclass
class Device:
    """A figure of 0 is not known."""

    name: str
    api: str = ""  # "OpenCL", "Level Zero", "CUDA", "HIP" or "simulator"
    vendor: str = ""
    driver: str = ""
    is_cpu: bool = False
    units: int = 0
    subgroup_width: int = 0
    max_group_size: int = 0
    local_bytes: int = 0
    engines: list[EngineGroup] = field(default_factory=list)
    clock_error_ns: int | None = None  # how far its stamps may lie from the host's clock
    version: str = ""  # of its API, in the driver's words
    extensions: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)  # the optional ones of OpenCL C 3.0
    units_per_core: int = 0  # where `units` counts Intel's vector engines, those of an Xe-core


@dataclass
class Queue:
    """A command queue, an immediate command list or a stream. None is not known."""

    name: str
    device: int = 0
    process: int = 0
    in_order: bool | None = None
    synchronous: bool = False  # each submission blocks the host until it has run
    immediate: bool = False
    engine_ordinal: int | None = None
    engine_index: int | None = None
    is_engine: bool = False  # it stands for the queues on one engine, which the trace lacks
    offloads_copies: bool = False  # its driver may run them on a copy engine instead


@dataclass
class Thread:
    """A row of host calls."""

    name: str
    process: int = 0
    thread: int = 0


@dataclass
class SpecConstant:
    """The little-endian bytes that a build gave to a specialisation constant."""

    spec_id: int
    value: StoredBytes


Macros = dict[str, str | None]
"""What a device's compiler had predefined, of the names that some source asks about.

None is a name that it did not define.
"""


@dataclass
class Unit:
    """Source that was compiled by itself, with its headers in place."""

    source: str = ""
    options: str = ""
    macros: Macros = field(default_factory=dict)


@dataclass
class Program:
    """An OpenCL program or a Level Zero module. Equal contents have equal digests."""

    digest: str = ""
    options: str = ""
    source: str = ""
    spirv: StoredBytes = b""
    is_vendor_binary: bool = False
    constants: list[SpecConstant] = field(default_factory=list)
    macros: Macros = field(default_factory=dict)
    units: list[Unit] = field(default_factory=list)  # that were linked; `source` joins them
    unknown_macros: list[str] = field(default_factory=list)  # that it tests, and its device may set
    log: str = ""  # the driver's, of the build

    @property
    def compiled_units(self) -> list[Unit]:
        return self.units or [Unit(self.source, self.options, self.macros)]


class CallKind(IntEnum):
    OTHER = 0
    ENQUEUE = 1  # makes a command, which names it in `Commands.call`
    SUBMIT = 2  # a flush, or the execution of command lists
    FINISH = 3  # waits for all that is on `queue`; with no queue, for one that is not known
    WAIT = 4  # waits for, or finds complete, the commands in `Syncs`
    BUILD = 5
    ALLOCATE = 6
    RELEASE = 7
    RANGE = 8  # no call, but a stretch that the program named, as with NVTX or ITT


class Calls(Table):
    """Host calls. Those of one thread may nest."""

    name = Column(np.int32, into="names")
    kind = Column(np.uint8)
    thread = Column(np.int32, into="threads")
    start_ns = Column(np.int64)
    end_ns = Column(np.int64, NO_TIME)  # not known if the call never returned
    queue = Column(np.int32, into="queues")
    program = Column(np.int32, into="programs")
    status = Column(np.int32)  # the API's own error code
    frame = Column(np.int32, into="frames")  # the innermost of its stack


class CommandKind(IntEnum):
    """Kinds up to `UNMAP` are work. The rest only order it, or are drawn and not counted."""

    KERNEL = 0
    WRITE = 1  # host to device
    READ = 2  # device to host
    COPY = 3  # between device buffers, or in a direction that is not known
    FILL = 4
    MAP = 5
    UNMAP = 6
    MARKER = 7  # signals when its wait list, or with none all before it on its queue, is done
    BARRIER = 8  # a marker that also holds back all after it on its queue
    HOST_EVENT = 9  # an event that the host completes at `end_ns`; it has no queue
    OTHER = 10


class CommandFlag(IntFlag):
    BLOCKING = 1  # its call returned only when it had ended
    SUSPECT = 2  # its stamps are impossible: keep them out of totals and of the first zoom
    UNKNOWN_OUTCOME = 4  # submitted, but never seen to end
    FAILED = 8
    HOST_SCOPE_EVENT = 16  # it signals an event of host scope
    INJECTED_EVENT = 32  # that event is the tracer's, not the program's
    USES_KNOWN = 64  # `Uses` lists all the memory that it can reach
    IN_ORDER_LIST = 128  # an in-order command list chains it to the command before
    ANALYSED = 256  # a launch whose `Uses` were worked out from its code, and not from flags


class Commands(Table):
    """Device commands, in the order of submission where that is known. The row is the id."""

    kind = Column(np.uint8)
    name = Column(np.int32, into="names")
    queue = Column(np.int32, into="queues")
    call = Column(np.int32, into="calls")  # the call that handed it to its queue
    append_call = Column(np.int32, into="calls")  # that put it in a list, to be executed later
    queued_ns = Column(np.int64, NO_TIME)
    submitted_ns = Column(np.int64, NO_TIME)
    start_ns = Column(np.int64, NO_TIME)
    end_ns = Column(np.int64, NO_TIME)
    flags = Column(np.uint16)
    size_bytes = Column(np.int64)  # moved by a transfer or a fill; 0 if not known
    shape = Column(np.int32, into="shapes")
    host_address = Column(np.uint64)  # where a read or a write has its data; 0 if not known
    first_argument = Column(np.int32, into="argument_lists")  # equal for equal arguments

    def has(self, flag: CommandFlag) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = (self.flags & int(flag)) != 0
        return found

    def ran(self) -> NDArray[np.bool_]:
        """Which rows are kernels, transfers and fills that ran."""
        started: NDArray[np.bool_] = self.start_ns != NO_TIME
        return started & (self.kind <= int(CommandKind.UNMAP))

    def transfers(self) -> NDArray[np.bool_]:
        """Which rows are reads, writes, copies, fills and maps, less those that failed."""
        moves = (self.kind != int(CommandKind.KERNEL)) & (self.kind <= int(CommandKind.MAP))
        found: NDArray[np.bool_] = moves & ~self.has(CommandFlag.FAILED)
        return found

    def timed(self) -> NDArray[np.bool_]:
        """Which rows have a start and an end that can be trusted."""
        stamped: NDArray[np.bool_] = (self.start_ns != NO_TIME) & (self.end_ns != NO_TIME)
        return stamped & ~self.has(CommandFlag.SUSPECT)


class Shapes(Table):
    """How kernels were launched; commands may share a row. A size of 0 is not known."""

    dimensions = Column(np.uint8)
    global_x = Column(np.int64)  # in work-items
    global_y = Column(np.int64)
    global_z = Column(np.int64)
    local_x = Column(np.int32)
    local_y = Column(np.int32)
    local_z = Column(np.int32)
    offset_x = Column(np.int64)
    offset_y = Column(np.int64)
    offset_z = Column(np.int64)
    local_bytes = Column(np.int64)  # for a work-group
    private_bytes = Column(np.int64)  # for a work-item
    registers = Column(np.int32)
    program = Column(np.int32, into="programs")
    kernel = Column(np.int32, into="kernels")
    is_empty = Column(np.bool_)  # it has no work-items, so nothing ran


class Waits(Table):
    """Event edges: `command` may not start until `on` has ended."""

    command = Column(np.int32, into="commands")
    on = Column(np.int32, into="commands")


class Syncs(Table):
    """Host waits: when `call` returned, the host knew that `command` had ended."""

    call = Column(np.int32, into="calls")
    command = Column(np.int32, into="commands")


class BufferKind(IntEnum):
    BUFFER = 0
    IMAGE = 1
    SHARED_POINTER = 2  # SVM or USM: kernels can reach it without its being an argument
    PROGRAM_VARIABLE = 3


class Buffers(Table):
    """Device allocations. A sub-buffer is a range of its parent, and has no row."""

    name = Column(np.int32, into="names")
    kind = Column(np.uint8)
    size_bytes = Column(np.int64)
    call = Column(np.int32, into="calls")  # the call that made it
    from_host = Column(np.bool_)  # it was made with the host's data in it
    host_visible = Column(np.bool_)  # the host can read and write it without a command
    host_address = Column(np.uint64)  # of the data that it was made with; 0 if not known
    address = Column(np.uint64)  # of SVM or USM, as kernels see it; 0 if not known
    on_host = Column(np.bool_)  # it goes on using the memory at `host_address`


@dataclass
class PlacedImage:
    """An image that a program made. One with a buffer of its own fills that, with no padding."""

    buffer: int
    offset_bytes: int
    image: Image


class Access(IntFlag):
    READ = 1
    WRITE = 2


class Uses(Table):
    """The ranges of buffers that commands may read and write, ordered by command."""

    command = Column(np.int32, into="commands")
    buffer = Column(np.int32, into="buffers")
    offset_bytes = Column(np.int64)
    size_bytes = Column(np.int64)
    access = Column(np.uint8)
    certain = Column(np.bool_)  # false where `access` is only an upper bound
    parameter = Column(np.int32, into="names")  # a kernel's name for it
    first_range = Column(np.int32, into="ranges")
    range_count = Column(np.uint8)  # 0 where it is not known which of its bytes are used


class Mappings(Table):
    """Ranges of buffers that the host held, from one command until another."""

    map = Column(np.int32, into="commands")
    unmap = Column(np.int32, into="commands")  # NONE if it was never unmapped
    buffer = Column(np.int32, into="buffers")
    offset_bytes = Column(np.int64)
    size_bytes = Column(np.int64)
    writable = Column(np.bool_)


class ChangedSources(Table):
    """When `call` began, the source of an upload no longer held what it did at its submission."""

    command = Column(np.int32, into="commands")
    call = Column(np.int32, into="calls")
