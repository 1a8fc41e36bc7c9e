"""What a module's ids and variables became, so that registers can be shown under their names."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lanescope.sim.interpreter.decode.flow import Frame, Step
from lanescope.sim.interpreter.program import Registers
from lanescope.spirv.types import Type
from lanescope.trace.images import Sampler
from lanescope.trace.lanes import Argument


@dataclass(eq=False)
class Variable:
    """A private variable. One whose address escapes is in memory; any other is in registers."""

    id: int
    frame: Frame | None  # None at module scope
    name: str
    type: Type
    registers: Registers = ()
    assigned: Registers = ()  # for each of `registers`, whether it has been given a value
    number: int = 0  # of its allocation, if it is in memory


class Bound(NamedTuple):
    """An index into an array of known length, on the way to a pointer."""

    register: int
    length: int
    name: str


@dataclass(frozen=True)
class Operand:
    """What an id stands for. The fields after `registers` are for pointers."""

    type: Type
    registers: Registers = ()
    pointee: Type | None = None  # with the strides that the enclosing struct gives it
    variable: Variable | None = None  # it points into this variable's registers, and so has none
    offset: int = 0  # within that variable
    bounds: tuple[Bound, ...] = ()
    base: int | None = None  # the register that its access chains started from
    descriptors: tuple[int, ...] | None = None  # it is an array of buffers at these addresses
    name: str = ""  # of what it points to, for messages


class Derivation(NamedTuple):
    """How to show the many operations of an image's conversion or filter as one."""

    form: str  # with {} for each input; for a filter, only its name
    inputs: Registers
    weights: Registers = ()  # of a filter's inputs


@dataclass
class Symbols:
    steps: list[Step] = field(default_factory=list)  # one for each row of the code table
    operands: dict[tuple[Frame | None, int], Operand] = field(default_factory=dict)
    """By frame and id. Minus a phi's or a parameter's id stands for what is being handed to it."""
    variables: list[Variable] = field(default_factory=list)
    labels: dict[int, str] = field(default_factory=dict)  # of registers that hold arguments and ids
    derivations: dict[int, Derivation] = field(default_factory=dict)  # by register
    handles: list[Argument | Sampler] = field(default_factory=list)  # see `images.handles`

    def held_by(self, handle: int) -> tuple[Argument | None, Sampler | None]:
        """The image and the sampler."""
        known = dict(enumerate(self.handles, 1))
        image, sampler = known.get(handle % (1 << 32)), known.get(handle >> 32)
        return (
            image if isinstance(image, Argument) else None,
            sampler if isinstance(sampler, Sampler) else None,
        )

    def operand(self, frame: Frame | None, value: int) -> Operand | None:
        return self.operands.get((frame, value)) or self.operands.get((None, value))
