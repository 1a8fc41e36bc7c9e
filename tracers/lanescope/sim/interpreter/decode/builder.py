"""Collects a program's registers, operations and segments while its instructions are lowered."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lanescope.sim.interpreter.decode.flow import Frame, Step
from lanescope.sim.interpreter.decode.symbols import Operand, Symbols
from lanescope.sim.interpreter.opcodes.arithmetic import operation_of, pure_function
from lanescope.sim.interpreter.program import Exit, Formula, Inputs, Op, Opcode, Registers, Segment
from lanescope.sim.operations.operation import Value
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction, Module
from lanescope.spirv.types import Type
from lanescope.trace.lanes import Allocation, CodeKind, Dispatch, Space

Handler = Callable[["Builder", Instruction], None]
Dtypes = Sequence[np.dtype[Any]]

POINTER = np.dtype(np.uint64)
BOOL = np.dtype(np.bool_)
_MAX_COMPONENTS = 1 << 16
_MAX_NESTED_CONSTANTS = 64  # They are lowered by recursion.
_MAX_ALLOCATIONS = (1 << 15) - 1
_CHANGING_RESULTS = ("FPRoundingMode", "SaturatedConversion")  # of all decorations


def dtypes_of(kind: Type) -> Dtypes:
    if kind.components > _MAX_COMPONENTS:
        raise CannotRun(f"a value of type {kind} is too large to hold")
    return [leaf.dtype for _, leaf in kind.leaves]


class Loaded(NamedTuple):
    """Where a load got a register's value from."""

    code: int
    pointer: int  # an id
    component: int


class Builder:
    """Operations go to `segment`, as parts of row `code`; ids are those of `frame`.

    `escaped` names the variables that must be in memory; lowering adds those that it finds.
    `lower_global` lowers a constant or a module's variable, when its id is first used.
    """

    def __init__(
        self,
        module: Module,
        dispatch: Dispatch,
        escaped: set[tuple[Frame | None, int]],
        lower_global: Handler,
    ) -> None:
        self.module = module
        self.dispatch = dispatch
        self.entry = module.entry_point(dispatch.kernel)
        self.escaped = escaped
        self._lower_global = lower_global
        self._nesting = 0
        self.symbols = Symbols()
        self.dtypes: list[np.dtype[Any]] = [BOOL]  # register 0 takes results that nobody wants
        self.constants: dict[int, Value] = {}
        self._constant_registers: dict[tuple[str, bytes], int] = {}
        self._formulas: dict[tuple[object, ...], Formula] = {}
        self.inputs = Inputs({}, {}, {}, [], [], {})
        self.loaded: dict[int, Loaded] = {}  # by register

        bound = 1 + max((each.allocation for each in dispatch.arguments), default=-1)
        self.allocations = dispatch.allocations[:bound]
        self.has_addresses = any(each.address for each in self.allocations)
        # Module-scope variables have the same numbers in every dispatch, as pointers to them last.
        self.variable_numbers = {each.result: n for n, each in enumerate(module.variables, 1)}
        self._first_free_number = len(self.variable_numbers) + 1
        self.numbers = [self._first_free_number + row for row in range(bound)]
        self.program_variables: list[int] = []

        self.rows: list[dict[str, int]] = []  # of the code table
        self.loads: dict[int, Space] = {}  # as `Program.loads`
        self.row_of: dict[Step, int] = {}
        self.segments: list[Segment] = []
        self.prologue = Segment(0)  # what a work-item does before its first step
        self.segment = self.prologue
        self.frame: Frame | None = None
        self.code = 0

    # Registers

    def new_registers(self, dtypes: Dtypes) -> Registers:
        self.dtypes += dtypes
        return tuple(range(len(self.dtypes) - len(dtypes), len(self.dtypes)))

    def constant(self, value: Value, label: str = "") -> int:
        """Equal constants share a register, but for those with a `label` to show in origins."""
        if label:
            return self.argument(value, label)
        key = (value.dtype.str, value.tobytes())
        if key not in self._constant_registers:
            self._constant_registers[key] = self.argument(value, "")
        return self._constant_registers[key]

    def argument(self, value: Value, label: str) -> int:
        """A constant that the next launch may change, and so shares its register with none."""
        (register,) = self.new_registers([value.dtype])
        self.constants[register] = value
        if label:
            self.symbols.labels[register] = label
        return register

    def zeros(self, kind: Type) -> Registers:
        return tuple(self.constant(dtype.type(0)) for dtype in dtypes_of(kind))

    def allocate(self, allocation: Allocation, variable: int = 0) -> int:
        """Gives the number for pointers into it."""
        number = self.variable_numbers.get(variable) or self._first_free_number + len(self.numbers)
        if number >= _MAX_ALLOCATIONS:
            raise CannotRun(f"the kernel has more than {_MAX_ALLOCATIONS:,} variables in memory")
        self.allocations.append(allocation)
        self.numbers.append(number)
        return number

    # Ids

    def operand(self, value: int) -> Operand:
        if found := self.symbols.operand(self.frame, value):
            return found
        definition = self.module.definitions.get(value)
        if definition is None or definition not in self._globals:
            raise CannotRun(f"{self.module.format_id(value)} has no value here")
        if self._nesting == _MAX_NESTED_CONSTANTS:
            raise CannotRun(f"{self.module.format_id(value)} is made of itself, or nested too deep")
        self._nesting += 1
        with self.at_module_scope():
            self._lower_global(self, definition)
        self._nesting -= 1
        return self.symbols.operands[None, value]

    def registers(self, value: int) -> Registers:
        """An id's components. Asking for a variable's address makes it escape to memory."""
        operand = self.operand(value)
        if operand.variable is None:
            return operand.registers
        self.escaped.add((operand.variable.frame, operand.variable.id))
        return (self.constant(np.uint64(0)),)

    def scalar(self, value: int) -> int:
        registers = self.registers(value)
        if len(registers) != 1:
            raise CannotRun(f"{self.module.format_id(value)} should be a scalar")
        return registers[0]

    def integer(self, value: int) -> int:
        register = self.scalar(value)
        if self.dtypes[register].kind != "u":
            raise CannotRun(f"{self.module.format_id(value)} should be an integer")
        return register

    def pointer(self, value: int) -> int:
        if self.operand(value).type.kind != "pointer":
            raise CannotRun(f"it needs a pointer, not a {self.operand(value).type}")
        return self.scalar(value)

    def literal(self, value: int) -> int:
        """The value of an id that has to be an integer constant."""
        if value not in self.module.values:
            raise CannotRun(f"{self.module.format_id(value)} should be a constant")
        return self.module.values[value]

    def result_type(self, instruction: Instruction) -> Type:
        return self.module.types[instruction.type]

    def result_dtype(self, instruction: Instruction, kinds: str = "u") -> np.dtype[Any]:
        """For one that gives numbers of one of these numpy kinds."""
        kind = self.result_type(instruction)
        if not kind.is_numbers or kind.dtype.kind not in kinds:
            raise CannotRun(f"it cannot give a {kind}")
        return kind.dtype

    def define(self, instruction: Instruction, registers: Sequence[int]) -> None:
        """Makes these registers an instruction's result."""
        kind = self.result_type(instruction)
        if [self.dtypes[register] for register in registers] != dtypes_of(kind):
            raise CannotRun(f"its operands do not give a {kind}")
        self.bind(instruction.result, Operand(kind, tuple(registers), kind.pointee))

    def bind(self, value: int, operand: Operand) -> None:
        self.symbols.operands[self.frame, value] = operand

    @contextmanager
    def at_module_scope(self) -> Iterator[None]:
        """In here ids belong to no function, and operations run as a work-item starts."""
        saved = self.frame, self.segment, self.code
        self.frame, self.segment, self.code = None, self.prologue, 0
        yield
        self.frame, self.segment, self.code = saved

    # Operations

    def formula(
        self, op: str, result: Type, operands: Sequence[Type], value: int = 0
    ) -> Formula | None:
        """For the id `value`. None if the instruction is not a pure one that we know."""
        given = self.module.decorations.get(value, {})
        decorations = {name: given[name] for name in _CHANGING_RESULTS if name in given}
        key = (op, result, *operands, repr(decorations))
        if key not in self._formulas:
            self._formulas[key] = Formula(op, result, tuple(operands), decorations)
        return self._formulas[key] if operation_of(self._formulas[key]) else None

    def move(self, target: int, source: int) -> Op:
        if self.dtypes[target] != self.dtypes[source]:
            raise CannotRun(f"it has a {self.dtypes[source]} where a {self.dtypes[target]} belongs")
        return self._add(Op(Opcode.MOVE, self.code, (target,), (source,)))

    def compute(
        self, opcode: Opcode, inputs: Sequence[int], dtype: np.dtype[Any], detail: Any = None
    ) -> int:
        """A register that holds a pure function of other registers."""
        return self._pure(Op(opcode, self.code, (), tuple(inputs), detail), [dtype])[0]

    def compute_many(self, formula: Formula, inputs: Sequence[int], dtypes: Dtypes) -> Registers:
        """As `compute`, for a formula that gives a tuple."""
        op = Op(Opcode.COMPUTE, self.code, (), tuple(inputs), formula, many=True)
        return self._pure(op, dtypes)

    def _pure(self, op: Op, dtypes: Dtypes) -> Registers:
        """Folds constants at module scope: in a function an instruction is a value's origin."""
        if self.frame is None and all(register in self.constants for register in op.inputs):
            with np.errstate(all="ignore"):
                result = pure_function(op, dtypes)(*map(self.constants.get, op.inputs))
            return tuple(map(self.constant, result if op.many else [result]))
        op.outputs = self.new_registers(dtypes)
        return self._add(op).outputs

    def act(
        self, opcode: Opcode, inputs: Sequence[int], dtypes: Dtypes = (), detail: Any = None
    ) -> Op:
        """An operation that needs the machine: its memory, or its lanes."""
        outputs = self.new_registers(dtypes)
        return self._add(Op(opcode, self.code, outputs, tuple(inputs), detail, len(dtypes) > 1))

    def _add(self, op: Op) -> Op:
        self.segment.ops.append(op)
        return op

    def mark(self, kind: CodeKind, volatile: bool = False) -> None:
        """Gives the current row of the code table its kind."""
        if self.frame is not None:
            self._row().update(kind=kind, volatile=volatile)

    def count_flops(self, flops: int) -> None:
        if self.frame is not None:
            self._row()["flops"] = flops

    def _row(self) -> dict[str, Any]:
        if self.code == len(self.rows):
            raise CannotRun("the trace has no step for it; simulate it again to see its values")
        return self.rows[self.code]

    # Segments

    def start_segment(self) -> int:
        self.segment = Segment(len(self.rows))
        self.segments.append(self.segment)
        return len(self.segments) - 1

    def cut(self, way: Exit = Exit.JUMP) -> Segment:
        """Ends the segment here, and gives it."""
        ended = self.segment
        ended.exit, ended.targets = way, [self.start_segment()]
        return ended

    @cached_property
    def _globals(self) -> set[Instruction]:
        return set(self.module.globals)
