"""A kernel, decoded: segments of small operations on numbered registers.

Calls are inlined, and composites are taken apart: a register holds one scalar for each lane.
Segments are in an order in which lanes reconverge if the earliest always runs first.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

import numpy as np

from lanescope.sim.operations.operation import Function, Value
from lanescope.trace.lanes import Allocation, Code, Fence, Scope, Space
from lanescope.trace.table import NONE

if TYPE_CHECKING:
    from lanescope.sim.interpreter.decode.symbols import Symbols
    from lanescope.sim.interpreter.machine import Machine

Registers = tuple[int, ...]
Binder = Callable[["Machine", "Op"], Function]
"""Makes the function of an operation that needs the machine: its memory, or its lanes."""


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


@dataclass(slots=True, eq=False)
class Op:
    """A part of an instruction. Unless it is a move, it has a `function` or a `bind`."""

    role: Role
    code: int  # its instruction's row of the code table
    outputs: Registers
    inputs: Registers
    function: Function | None = None
    bind: Binder | None = None
    many: bool = False  # the function gives a tuple, not one value
    detail: Any = None
    """An access's `Site`, an `Exchange`, the register that a check guards, or a `Variable`."""
    unused: frozenset[int] = frozenset()  # outputs that no result depends on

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


@dataclass(eq=False)
class Program:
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
