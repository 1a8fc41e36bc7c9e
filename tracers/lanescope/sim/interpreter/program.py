"""A kernel, decoded into plain data: segments of small operations on numbered registers.

Calls are inlined, and composites are taken apart: a register holds one scalar for each lane.
Segments are in an order in which lanes reconverge if the earliest always runs first. Nothing here
can be called: each engine gives the opcodes their meaning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lanescope.evidence.kernel_faults import (
    AssertionFailed,
    BadMask,
    ImageMisuse,
    OutsideImage,
    UnassignedVariable,
    UnboundImage,
    UndefinedValue,
)
from lanescope.evidence.saved import SavedEvidence
from lanescope.sim.operations.operation import Value
from lanescope.spirv.types import Decorations, Type
from lanescope.trace.lanes import Allocation, Code, FaultKind, Fence, Scope, Space
from lanescope.trace.table import NONE

if TYPE_CHECKING:
    from lanescope.sim.interpreter.decode.symbols import Symbols

Registers = tuple[int, ...]

BLOCK_BARRIER = "__syncthreads"


class Opcode(Enum):
    """Each comment gives the inputs, and after a semicolon the `Op.detail`."""

    MOVE = auto()  # the source; the `Variable`, if this declares one, or an `Allowance`

    # Pure functions of their inputs.
    COMPUTE = auto()  # the operands' components; a `Formula`
    CAST = auto()  # a number, which is converted as C would
    TO_HALF = auto()  # a float; the rounding mode
    IS_SET = auto()  # an integer
    HIGH_WORD = auto()  # 64 bits
    PICK = auto()  # an index, then the choices: past the end it takes the last
    ADVANCE = auto()  # a pointer and an index of 64 bits; the stride
    DISPLACE = auto()  # a pointer; the bytes to add, modulo 2**64
    DESCRIPTOR = auto()  # an index; the buffers' addresses
    SAME_POINTER = auto()  # two pointers; whether they should be equal
    POINTER_DIFFERENCE = auto()  # two pointers; the stride

    # Functions of a pointer and of the allocation that it is into.
    CAST_IF_IN = auto()  # ; the storage class
    FENCE_OF = auto()
    ARRAY_LENGTH = auto()  # ; the array's offset and its stride

    BUILT_IN = auto()  # ; its name and the component
    ACROSS_LANES = auto()  # its operands; an `Exchange`

    LOAD = auto()  # a pointer; a `Site`
    STORE = auto()  # a pointer, then the components; a `Site`
    COPY = auto()  # the target, the source and the size
    ATOMIC_LOAD = auto()  # a pointer; a `Site`
    ATOMIC_STORE = auto()  # a pointer and the value; a `Site`
    ATOMIC_UPDATE = auto()  # a pointer, then the operands; a `Site` with its `change`

    CHECK_INDEX = auto()  # a pointer and an index; a `Bound`. Gives the pointer, or `REPORTED`
    RESOLVE = auto()  # a pointer and the base of its access chain: see `opcodes.pointers`
    CHECK_ASSIGNED = auto()  # whether a value is defined, or a mask or assertion holds; a `Guard`
    CHECK_TEXEL = auto()  # whether all is well, the coordinates and the level; a `TexelCheck`
    MEET = auto()  # the mask of a warp function of CUDA's; its name, or `BLOCK_BARRIER`
    SUBGROUP_BARRIER = auto()  # the lanes that it orders, unless all must come; its fence and scope
    ASYNC_COPY = auto()  # as `Copier.start`; a `Site`, and whether the source is strided
    WAIT_EVENTS = auto()  # their count, and a pointer to them
    PRINTF = auto()  # the operands' components; their types


@dataclass(frozen=True, eq=False)
class Formula:
    """A row of the tables in `operations`, for these types. Like instructions share one."""

    name: str
    result: Type
    operands: tuple[Type, ...]
    decorations: Decorations


class Exchange(NamedTuple):
    """An operation across the lanes of a subgroup, a cluster or a whole work-group."""

    name: str  # a reduction's, such as IAdd, or else the instruction's
    whole_group: bool
    how: int = 0  # SPIR-V's GroupOperation
    cluster: int = 0  # its lanes; 0 if there are no clusters


class Guard(NamedTuple):
    register: int  # that was loaded from the variable, or computed; NONE if it always matters
    evidence: UnassignedVariable | UndefinedValue | BadMask | AssertionFailed

    @property
    def results(self) -> Registers:
        return () if self.register == NONE else (self.register,)

    @property
    def kind(self) -> FaultKind:
        return {
            UnassignedVariable: FaultKind.UNINITIALISED_READ,
            UndefinedValue: FaultKind.UNDEFINED_RESULT,
            BadMask: FaultKind.WARP_MASK,
            AssertionFailed: FaultKind.ASSERTION,
        }[type(self.evidence)]


class TexelCheck(NamedTuple):
    kind: FaultKind
    allocation: int
    evidence: OutsideImage | ImageMisuse | UnboundImage  # but for the image's name and the place
    results: Registers  # that are undefined if it fails

    def filled_in(self, allocations: list[Allocation], place: Sequence[int]) -> SavedEvidence:
        """`place` has the values of the operation's inputs, after the first."""
        if isinstance(self.evidence, UnboundImage):
            return self.evidence
        named = replace(self.evidence, image=allocations[self.allocation].name)
        if isinstance(named, ImageMisuse):
            return named
        return replace(named, coordinates=tuple(place[:-1]), level=place[-1])


class Allowance(NamedTuple):
    """An error that the standard allows a device, for `decode.error_bounds` to add to a bound.

    Nothing else reads its register, so no other run computes it.
    """

    register: int
    is_all: bool  # it replaces the bound


class Role(Enum):
    """What an operation does, as far as the optimiser and a value's origin need to know."""

    MOVE = auto()
    COMPUTE = auto()
    BUILT_IN = auto()
    LOAD = auto()  # inputs: the pointer
    STORE = auto()  # inputs: the pointer, then the components
    COPY = auto()  # inputs: the target, the source and the size
    ATOMIC = auto()  # inputs: the pointer, then the operands
    ACROSS_LANES = auto()
    CHECK = auto()  # inputs: whether a variable was given a value
    OTHER = auto()


_WITHOUT_EFFECT = (Role.MOVE, Role.COMPUTE, Role.BUILT_IN, Role.ACROSS_LANES)
_ROLES = {
    Opcode.MOVE: Role.MOVE,
    **dict.fromkeys(map(Opcode, range(Opcode.COMPUTE.value, Opcode.BUILT_IN.value)), Role.COMPUTE),
    Opcode.BUILT_IN: Role.BUILT_IN,
    Opcode.ACROSS_LANES: Role.ACROSS_LANES,
    Opcode.LOAD: Role.LOAD,
    Opcode.STORE: Role.STORE,
    Opcode.COPY: Role.COPY,
    **dict.fromkeys((Opcode.ATOMIC_LOAD, Opcode.ATOMIC_STORE, Opcode.ATOMIC_UPDATE), Role.ATOMIC),
    Opcode.CHECK_ASSIGNED: Role.CHECK,
}


@dataclass(slots=True, eq=False)
class Op:
    """A part of an instruction. Its types are those of its registers."""

    opcode: Opcode
    code: int  # its instruction's row of the code table
    outputs: Registers
    inputs: Registers
    detail: Any = None  # the immediates
    many: bool = False  # it gives a tuple, even if that is of one value
    unused: frozenset[int] = frozenset()  # outputs that no result depends on
    role: Role = field(init=False)

    def __post_init__(self) -> None:
        self.role = _ROLES.get(self.opcode, Role.OTHER)

    @property
    def has_effect(self) -> bool:
        return self.role not in _WITHOUT_EFFECT


class Exit(Enum):
    JUMP = auto()
    BRANCH = auto()  # to the first target if the selector is true
    SWITCH = auto()  # to the target after that of the matching case; by default the first
    POLL = auto()  # a jump that closes a loop in which lanes may be waiting for others
    BARRIER = auto()
    COLLECTIVE = auto()  # a barrier whose target runs at once, for the whole work-group
    FINISH = auto()


@dataclass(slots=True, eq=False)
class Segment:
    """Rows `code` to `code + length` of the code table. One of no length is not recorded."""

    code: int
    length: int = 0
    ops: list[Op] = field(default_factory=list)
    exit: Exit = Exit.JUMP
    targets: list[int] = field(default_factory=list)
    selector: int = NONE  # the register that a branch or a switch tests
    cases: list[int] = field(default_factory=list)
    fence: Fence = field(default_factory=lambda: Fence(0))
    memory_scope: Scope = Scope.WORK_GROUP
    loop_start: int = NONE  # set on the segment that closes a loop

    # Sets of registers, which `optimise` works out.
    reads: frozenset[int] = frozenset()  # before it writes them
    writes: frozenset[int] = frozenset()  # and that a later segment needs
    live_after: frozenset[int] = frozenset()

    @property
    def last_code(self) -> int:
        return self.code + self.length - 1


class Inputs(NamedTuple):
    """Where a launch's values go. Arguments are known by their indexes."""

    pointers: dict[int, int]  # by register: the argument
    numbers: dict[int, tuple[int, int]]  # by register: the argument, and an offset in its bytes
    structs: dict[int, int]  # by allocation: the argument
    push_constants: list[int]  # allocations
    restricted: list[int]  # the arguments that are `restrict`
    folded: dict[int, Value]  # by register: a number that chose a part of a private variable


@dataclass(eq=False)
class Program:
    """Launches of one kernel share all but `constants` and `allocations`: see `decode.reuse`."""

    segments: list[Segment]
    code: Code
    loads: dict[int, Space]  # by row of the code: the slowest memory that it waits for
    functions: list[str]
    dtypes: list[np.dtype[Any]]  # of each register
    constants: dict[int, Value]  # by register
    allocations: list[Allocation]  # the arguments' first
    numbers: list[int]  # what a pointer into each allocation holds in its top bits
    program_variables: list[int]  # the allocations that outlive the dispatch
    symbols: "Symbols"
    inputs: Inputs
    like_stores: NDArray[np.uint32]  # by row of the code: rows that store alike have one number
    live_words: int = 0  # the most that a work-item holds at once, which `optimise` works out
