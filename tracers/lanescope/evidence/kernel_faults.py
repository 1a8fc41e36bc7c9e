"""What the simulator saw when a kernel went wrong, and the findings that tell of it."""

from typing import Literal

from msgspec import Struct

from lanescope.evidence import Caveat
from lanescope.evidence.kernel import KernelEvidence, Line
from lanescope.evidence.saved import SavedEvidence

AccessMode = Literal["read", "write", "update"]


class Bytes(Struct, frozen=True, kw_only=True):
    """Those that an access asked for."""

    memory: str
    offset_bytes: int
    size_bytes: int
    name: str = ""  # as the source would name them, such as "out[7]", if it can


class OutsideMemory(SavedEvidence, frozen=True, kw_only=True, tag="outside-memory"):
    mode: AccessMode
    target: Bytes
    elements: int  # that the allocation has
    memory_bytes: int


class OutsideArray(SavedEvidence, frozen=True, kw_only=True, tag="outside-array"):
    """The address may still be inside the allocation."""

    array: str
    index: int
    length: int


class StrayPointer(SavedEvidence, frozen=True, kw_only=True, tag="stray-pointer"):
    mode: AccessMode
    size_bytes: int
    address: int = 0
    is_null: bool


class MisalignedAddress(SavedEvidence, frozen=True, kw_only=True, tag="misaligned-address"):
    memory: str
    offset_bytes: int
    alignment: int


class ForbiddenAccess(SavedEvidence, frozen=True, kw_only=True, tag="forbidden-access"):
    mode: AccessMode
    target: Bytes
    is_read_only: bool  # otherwise it is write-only


class UnwrittenUse(Struct, frozen=True):
    """What a value that was made from unwritten bytes went on to decide."""

    kind: Literal["branch", "address", "output"]
    line: int = 0  # 0 if it is not known
    memory: str = ""  # that it is left in at the end


class UnwrittenMemory(SavedEvidence, frozen=True, kw_only=True, tag="unwritten-memory"):
    target: Bytes
    use: UnwrittenUse | None = None


class UnassignedVariable(SavedEvidence, frozen=True, kw_only=True, tag="unassigned-variable"):
    variable: str
    has_components: bool
    use: UnwrittenUse | None = None


class UndefinedValue(SavedEvidence, frozen=True, kw_only=True, tag="undefined-value"):
    """From an integer division by zero or that overflows, a float that fits no integer, or a
    shuffle from a lane that takes no part."""

    operation: Literal["division", "conversion", "shuffle"]
    target: str = ""  # of a conversion, as OpenCL C names it
    use: UnwrittenUse | None = None


class OutsideImage(SavedEvidence, frozen=True, kw_only=True, tag="outside-image"):
    """Its address may still be that of another texel."""

    mode: AccessMode
    image: str = ""
    coordinates: tuple[int, ...] = ()
    level: int = 0
    extent: tuple[int, ...]  # of its first level
    levels: int = 1
    has_sampler: bool = False  # that has no addressing mode
    use: UnwrittenUse | None = None


class UnboundImage(SavedEvidence, frozen=True, kw_only=True, tag="unbound-image"):
    """An index into a shader's array of images or samplers names none."""


MisuseCause = Literal[
    "wrong-kind",  # such as a 2d image for an array
    "wrong-numbers",  # such as floats from an image of integers
    "wrong-format",  # a shader's layout qualifier is not the image's
    "integer-coordinates",  # with a sampler that is for floats
    "filtered-integers",
    "unnormalised-repeat",
]


class ImageMisuse(SavedEvidence, frozen=True, kw_only=True, tag="image-misuse"):
    """An image is used in a way whose result the standard leaves undefined."""

    cause: MisuseCause
    image: str = ""
    format: str  # its channel order and type; for the wrong kind, its kind
    given: str  # the kind, the numbers, the format or the sampler that does not fit
    use: UnwrittenUse | None = None


class UseNotSeen(Caveat, frozen=True, tag="use-not-seen"):
    """An unwritten value was loaded, but was not followed to a use: it may be harmless."""


class PartOfGroup(SavedEvidence, frozen=True, kw_only=True, tag="part-of-group"):
    """Only some of a work-group reach a barrier, or a work-group function."""

    arrived: int
    expected: int
    is_barrier: bool
    others_wait_on: Line | None  # None if they finish


class PartOfSubgroup(SavedEvidence, frozen=True, kw_only=True, tag="part-of-subgroup"):
    arrived: int
    expected: int


class Meeting(Struct, frozen=True):
    """A warp function or a barrier that lanes came to."""

    function: str
    line: Line
    is_alike: bool  # it has the function and the mask of the call that they missed


class BadMask(SavedEvidence, frozen=True, kw_only=True, tag="bad-mask"):
    """That of a warp function of CUDA's."""

    function: str
    lacks_caller: bool  # otherwise it names lanes that are not there, and do not go on to exit
    instead: Meeting | None = None  # where those go

    @property
    def may_meet(self) -> bool:
        return self.instead is not None and self.instead.is_alike


class MayMeetElsewhere(Caveat, frozen=True, tag="may-meet-elsewhere"):
    """Lanes that missed a warp function came to another call of it, with the same mask."""


class AssertionFailed(SavedEvidence, frozen=True, kw_only=True, tag="assertion-failed"):
    is_trap: bool = False  # which clang puts where a function ends without its result


class ArgumentsDiffer(SavedEvidence, frozen=True, kw_only=True, tag="arguments-differ"):
    """Within a work-group, at an async copy or at the wait for one."""

    is_wait: bool


class EndlessWait(SavedEvidence, frozen=True, kw_only=True, tag="endless-wait"):
    holds_subgroup: bool  # other lanes are masked off until the loop ends
    unstarted_groups: int


class UnknownEvent(SavedEvidence, frozen=True, kw_only=True, tag="unknown-event"):
    """A wait for an event that no async copy in flight has."""


class CopyNotWaitedFor(SavedEvidence, frozen=True, kw_only=True, tag="copy-not-waited-for"):
    """Its work-group finished first."""


class FaultEvidence(KernelEvidence, frozen=True, kw_only=True):
    """The faults of one kind on one line. Each `FaultKind` has a subclass, with its tag."""

    cause: SavedEvidence  # of the first: a record above, or a `Sentence`
    count: int


class PackedVectors(Struct, frozen=True):
    """A buffer has three numbers for each work-item, and is used as vectors that take four."""

    type_name: str  # of one number, as OpenCL C has it
    vector_bytes: int


class OutOfBounds(FaultEvidence, frozen=True, tag="out-of-bounds"):
    packed: PackedVectors | None = None


class Misaligned(FaultEvidence, frozen=True, tag="misaligned"):
    pass


class AccessViolation(FaultEvidence, frozen=True, tag="access-violation"):
    pass


class UninitialisedRead(FaultEvidence, frozen=True, tag="uninitialised-read"):
    pass


class BarrierDivergence(FaultEvidence, frozen=True, tag="barrier-divergence"):
    pass


class Deadlock(FaultEvidence, frozen=True, tag="deadlock"):
    pass


class EventMisuse(FaultEvidence, frozen=True, tag="event-misuse"):
    pass


class UndefinedResult(FaultEvidence, frozen=True, tag="undefined-result"):
    pass


class WarpMask(FaultEvidence, frozen=True, tag="warp-mask"):
    pass


class Assertion(FaultEvidence, frozen=True, tag="assertion"):
    pass
