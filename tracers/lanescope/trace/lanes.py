"""The lane level of a trace: all that the simulator saw of one dispatch.

A step is one instruction for one set of lanes. In these tables steps count from 1 within the
dispatch, and step 0 is its start; `Trace.steps` turns them into the trace-wide numbers that users
see. A tick is the modelled time in which a unit issues one instruction for one subgroup.
"""

from dataclasses import dataclass, field, fields
from enum import IntEnum, IntFlag, StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.kernel import Line
from lanescope.evidence.saved import AnyEvidence
from lanescope.trace.chunks import PackedBytes, PackedFlags, hide_packed, unpacking
from lanescope.trace.geometry import Geometry
from lanescope.trace.images import Image, Sampler
from lanescope.trace.structs import Struct
from lanescope.trace.summary import Summary
from lanescope.trace.table import NONE, Column, StoredBytes, Table, search
from lanescope.trace.verdict import Verdict
from lanescope.wording.saved import both_forms


class CodeKind(IntEnum):
    COMPUTE = 0  # also loads and stores of private variables
    LOAD = 1  # through a pointer that may be to global, constant or local memory
    STORE = 2
    ATOMIC = 3
    COPY = 4
    JUMP = 5
    BRANCH = 6  # lanes may part here; it is the last step of its run
    CALL = 7
    RETURN = 8
    EXIT = 9  # the lanes that run it have finished
    BARRIER = 10  # lanes wait here until a row of `Barriers` releases them
    COLLECTIVE = 11  # a work-group function or an async copy: they wait as at a barrier
    FENCE = 12


class Code(Table):
    """The kernel's instructions, with each call's own copy of the function that it calls."""

    kind = Column(np.uint8)
    file = Column(np.int16, into="sources")
    line = Column(np.int32)  # from 1; 0 if not known
    listing_line = Column(np.int32)  # from 1, in `Dispatch.listing`
    function = Column(np.int32, into="functions")
    call = Column(np.int32, into="code")  # the call that this copy belongs to
    depth = Column(np.uint16)  # of calls; 0 in the kernel itself
    flops = Column(np.uint16)  # floating-point operations for one lane
    volatile = Column(np.bool_)
    wait_ticks = Column(np.int64)  # for which a subgroup then waits for memory

    def line_of(self, row: int) -> Line:
        """Its source line, or else its line in the listing."""
        line = int(self.line[row])
        return Line(line) if line else Line(int(self.listing_line[row]), in_listing=True)


class Runs(Table):
    """The steps, in the order executed. A row is `length` consecutive rows of `Code`."""

    steps_before = Column(np.int64)  # so its steps are steps_before + 1 to steps_before + length
    code = Column(np.int32, into="code")
    length = Column(np.int32)
    lane_set = Column(np.int32, into="lane_sets")
    tick = Column(np.int64)  # of its first step; never decreases
    ready_tick = Column(np.int64)  # when its lanes can go on; later than its end after a load


class LaneSets(Table):
    """Each is `count` rows of `Masks`, by rising subgroup. Runs may share a set."""

    first = Column(np.int64)
    count = Column(np.int32)


class Masks(Table):
    subgroup = Column(np.uint32)
    mask = Column(np.uint64)  # bit i is lane `subgroup * width + i`; never 0


class AccessKind(IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC_READ = 2  # also a compare-exchange that failed
    ATOMIC_WRITE = 3
    ATOMIC_UPDATE = 4
    ASYNC_READ = 5  # by a whole work-group, recorded under its first lane
    ASYNC_WRITE = 6


WRITES = (
    AccessKind.WRITE,
    AccessKind.ATOMIC_WRITE,
    AccessKind.ATOMIC_UPDATE,
    AccessKind.ASYNC_WRITE,
)


class Batches(Table):
    """Accesses to global, constant and local memory, in the order executed.

    A row is what one step did to one allocation with one kind and size: `count` rows of
    `Accesses`. `Dispatch.values` holds, from `first_value` on, `size_bytes` for each of them: what
    it read or wrote. For `ATOMIC_UPDATE`, what each returned follows in as many bytes again.
    Accesses that faulted touched nothing and are left out.
    """

    step = Column(np.int64)
    code = Column(np.int32, into="code")
    allocation = Column(np.int16, into="allocations")
    kind = Column(np.uint8)
    size_bytes = Column(np.int32)
    first = Column(np.int64)  # rises with the row, leaving no gaps
    count = Column(np.int32)
    first_value = Column(np.int64)


class Accesses(Table):
    """By rising lane within a batch. Of two writes to a byte, the later row wins."""

    lane = Column(np.uint32)
    offset = Column(np.uint32)  # in bytes; for local memory, within the work-group's own copy


class Fence(IntFlag):
    LOCAL = 1
    GLOBAL = 2
    IMAGE = 4  # only in a dispatch that has images

    @classmethod
    def of_semantics(cls, semantics: int) -> "Fence":
        """From SPIR-V's: WorkgroupMemory; CrossWorkgroupMemory or UniformMemory; ImageMemory."""
        bits = {cls.LOCAL: 0x100, cls.GLOBAL: 0x200 | 0x40, cls.IMAGE: 0x800}
        return cls(sum(fence for fence, own in bits.items() if semantics & own))


class Scope(IntEnum):
    WORK_ITEM = 0
    SUBGROUP = 1
    WORK_GROUP = 2
    DEVICE = 3


class Barriers(Table):
    """Releases, by step: those who waited go on after `step`."""

    step = Column(np.int64)
    code = Column(np.int32, into="code")
    group = Column(np.uint32)
    subgroup = Column(np.int64, NONE)  # dispatch-wide; NONE where the whole work-group waited
    fence = Column(np.uint8)  # the address spaces that it orders; none for a collective
    memory_scope = Column(np.uint8)  # for whom it orders them
    lanes = Column(np.int64, NONE)  # the mask of those that it orders, if only some of a subgroup

    @property
    def has_partial(self) -> bool:
        return bool((self.lanes != NONE).any())


class AsyncCopies(Table):
    """A work-group's async copy is unordered with its other accesses until it is waited for."""

    step = Column(np.int64)
    group = Column(np.uint32)
    waited_step = Column(np.int64, NONE)


class Residency(Table):
    """Where each simulated work-group sat: after `from_step`, up to and including `last_step`.

    Under `by-group` those are its own steps, and only the ticks show which were resident together.
    """

    group = Column(np.uint32)
    unit = Column(np.int32)
    slot = Column(np.int32)  # on its unit
    from_step = Column(np.int64)
    last_step = Column(np.int64, NONE)  # NONE if the run stopped first
    start_tick = Column(np.int64)
    end_tick = Column(np.int64)


class Space(StrEnum):
    GLOBAL = "global"
    CONSTANT = "constant"
    LOCAL = "local"
    PRIVATE = "private"  # listed so that faults can name it; its accesses are not recorded


@unpacking("initial", "defined")
@dataclass(eq=False)
class Allocation:
    """Memory that the kernel can point into. Each work-group has its own copy of a local one."""

    name: str
    space: Space
    size_bytes: int
    dtype: str = "uint8"  # numpy's name for one element; vectors are flattened
    shape: tuple[int, ...] = ()  # in elements, where it is known to have rows
    buffer: int = NONE  # its row in `Trace.buffers`
    buffer_offset: int = 0  # where it starts in that buffer
    initial: PackedBytes | None = None  # None for local memory, and most private memory
    defined: PackedFlags | None = None  # which initial bytes were ever written; None: all
    readable: bool = True
    writable: bool = True
    struct: Struct | None = None  # where the source sees it as structs or vectors
    address: int = 0  # on the real device, where the replay's pointers hold real addresses
    image: Image | None = None  # where it starts with one, and the kernel has it as nothing else

    def __post_init__(self) -> None:
        hide_packed(self)

    @property
    def start_bytes(self) -> int:
        """Where it starts in its buffer; 0 for memory that belongs to none."""
        return 0 if self.buffer == NONE else self.buffer_offset


@dataclass
class Argument:
    """A kernel's parameter or a shader's descriptor: a pointer, or the bytes of a value.

    Memory that only pointers in memory reach follows. A pointer's `value` is its real address.
    """

    name: str
    type_name: str = ""
    allocation: int = NONE
    offset_bytes: int = 0
    value: StoredBytes = b""
    binding: tuple[int, int, int] | None = None  # set, binding and array element
    image: Image | None = None  # that starts at `offset_bytes`
    sampler: Sampler | None = None  # alone, or combined with the image


class FaultKind(StrEnum):
    OUT_OF_BOUNDS = "out-of-bounds"
    MISALIGNED = "misaligned"
    ACCESS_VIOLATION = "access-violation"
    UNINITIALISED_READ = "uninitialised-read"
    BARRIER_DIVERGENCE = "barrier-divergence"
    DEADLOCK = "deadlock"
    EVENT_MISUSE = "event-misuse"
    UNDEFINED_RESULT = "undefined-result"
    WARP_MASK = "warp-mask"
    ASSERTION = "assertion"


@dataclass
class Fault:
    """All the faults of one kind at one row of `Code`, described by the first."""

    kind: FaultKind
    code: int
    step: int
    message: str  # `evidence` in words; the first release saved nothing else
    lanes: list[int]  # the first few
    count: int  # how many times a lane met it
    allocation: int = NONE
    offset_bytes: int | None = None
    evidence: AnyEvidence | None = None  # what happened, without work-items or lines


@dataclass
class SourceFile:
    name: str
    text: str


LOCKSTEP, BY_GROUP = "lockstep", "by-group"
FULL_TABLES = (
    "runs",
    "lane_sets",
    "masks",
    "batches",
    "accesses",
    "values",
    "barriers",
    "async_copies",
)
"""The parts of a dispatch that grow with its work."""


@dataclass(eq=False, repr=False)
class Dispatch:
    """One with a `summary` holds none of the `FULL_TABLES`. Reading one of them makes them all,
    which is for scripts: the app asks `sim.simulator` for the detail that it needs."""

    command: int
    kernel: str
    geometry: Geometry

    device: dict[str, Any]  # the device model, with the keys of a device file
    schedule: str
    seed: int
    units: int
    groups_per_unit: int
    limited_by: list[str]
    registers: int  # for a work-item
    registers_estimated: bool
    local_bytes: int  # for a work-group

    module: StoredBytes  # SPIR-V, binary or text
    listing: str
    sources: list[SourceFile]
    functions: list[str]
    arguments: list[Argument]
    allocations: list[Allocation]
    module_name: str = ""
    language: str = ""  # "CUDA", if that is what the module was compiled from
    push_constants: StoredBytes = b""
    specialisation: dict[int, StoredBytes] = field(default_factory=dict)
    lanes_off: list[int] = field(default_factory=list)  # switched off: they run nothing

    code: Code = field(default_factory=Code.empty)
    runs: Runs = field(default_factory=Runs.empty)
    lane_sets: LaneSets = field(default_factory=LaneSets.empty)
    masks: Masks = field(default_factory=Masks.empty)
    batches: Batches = field(default_factory=Batches.empty)
    accesses: Accesses = field(default_factory=Accesses.empty)
    values: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    barriers: Barriers = field(default_factory=Barriers.empty)
    async_copies: AsyncCopies = field(default_factory=AsyncCopies.empty)
    residency: Residency = field(default_factory=Residency.empty)
    faults: list[Fault] = field(default_factory=list)

    ticks: int = 0
    printed: str = ""
    stopped: str = ""  # why it did not run to its end, in words
    verdict: Verdict | None = None  # for a replay: how it compares with the real device
    stop_reason: AnyEvidence | None = None  # `stopped` as a record
    summary: Summary | None = None
    window: tuple[int, int] | None = None
    """For a detail: the first and last of the steps that it was made for. Its first and last runs
    may reach beyond them, and with several work-groups it may have gaps."""

    def __post_init__(self) -> None:
        self.set_stop_reason(self.stop_reason)
        if self.summary:
            for name in FULL_TABLES:
                delattr(self, name)
            self._is_made = True  # Until now, a decoder may ask which fields it has yet to set.

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in FULL_TABLES or "_is_made" not in vars(self):
                raise AttributeError(f"'Dispatch' object has no attribute {name!r}")
            if "_full_record" not in vars(self):
                self._full_record = _simulator().full_record(self)
            return getattr(self._full_record, name)

    def __repr__(self) -> str:
        return f"<Dispatch of {self.kernel}: command {self.command}, {self.step_count:,} steps>"

    def changed(self, **parts: Any) -> "Dispatch":
        """As `dataclasses.replace`, which would make a summary's full tables."""
        held = vars(self)
        return Dispatch(**{name: held[name] for name in _PARTS if name in held} | parts)

    def set_stop_reason(self, reason: AnyEvidence | None) -> None:
        self.stopped, self.stop_reason = both_forms(self.stopped, reason)

    @property
    def has_every_group(self) -> bool:
        """False for a replay of some work-groups, or a run that stopped before the last began."""
        return len(self.residency) == self.geometry.group_count

    @property
    def step_count(self) -> int:
        """For a detail, its last step."""
        if self.summary:
            return int(self.summary.steps_before[-1])
        if not len(self.runs):
            return self.window[1] if self.window else 0
        return int(self.runs.steps_before[-1]) + int(self.runs.length[-1])

    def fences(self) -> list[Fence]:
        """What orders each allocation. Either of two does, if it is both a buffer and an image."""
        given: dict[int, int] = {}
        for each in self.arguments:
            fence = Fence.IMAGE if each.image else Fence.GLOBAL
            given[each.allocation] = given.get(each.allocation, 0) | fence
        return [
            Fence.LOCAL if each.space is Space.LOCAL else Fence(given.get(row, Fence.GLOBAL))
            for row, each in enumerate(self.allocations)
        ]

    def run_at(self, step: int) -> int:
        """The row of `runs` that holds this step; NONE for step 0."""
        return search(self.runs.steps_before, step) - 1

    def code_at(self, step: int) -> int:
        """The row of `code` that this step ran; NONE for step 0."""
        if self.summary:
            return int(_simulator().detail_at(self, step).code_at(step)) if step > 0 else NONE
        run = self.run_at(step)
        if run == NONE:
            return NONE
        return int(self.runs.code[run]) + step - int(self.runs.steps_before[run]) - 1

    def masks_of(self, run: int) -> Masks:
        lane_set = self.runs.lane_set[run]
        first = int(self.lane_sets.first[lane_set])
        return self.masks.take(slice(first, first + int(self.lane_sets.count[lane_set])))

    def lanes_of(self, run: int) -> NDArray[np.int64]:
        """The lanes that were active in a run, rising."""
        masks, width = self.masks_of(run), self.geometry.width
        row, bit = np.nonzero(mask_bits(masks.mask, width))
        return masks.subgroup[row].astype(np.int64) * width + bit

    def batch_values(self, batch: int, *, returned: bool = False) -> NDArray[np.uint8]:
        """A row of bytes for each access: what it read or wrote, or what an atomic `returned`."""
        count, size = int(self.batches.count[batch]), int(self.batches.size_bytes[batch])
        first = int(self.batches.first_value[batch])
        if returned and self.batches.kind[batch] == AccessKind.ATOMIC_UPDATE:
            first += count * size
        return self.values[first : first + count * size].reshape(count, size)


_PARTS = tuple(part.name for part in fields(Dispatch))


def _simulator() -> Any:
    """The one way from a trace up to the simulator."""
    return import_module("lanescope.sim.simulator")


def mask_bits(masks: NDArray[np.uint64], width: int) -> NDArray[np.bool_]:
    """A row of `width` booleans for each mask."""
    octets = np.ascontiguousarray(masks, "<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=width, bitorder="little").view(np.bool_)
