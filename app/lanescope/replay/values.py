"""What a work-item holds at a step: its variables, and the operands of what it has just run.

Steps are the dispatch's own. The first question about a late step of a long run takes about as
long as simulating that work-group did; later ones take milliseconds. Ask inside
`progress.watching` to follow or cancel that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from lanescope.replay.registers.naming import Naming
from lanescope.replay.registers.reexecuting import history_of, naming_of
from lanescope.replay.shown import plain, text_of
from lanescope.sim.interpreter.decode.flow import Frame, Step
from lanescope.sim.interpreter.decode.images.instructions import ACCESSES as IMAGE_ACCESSES
from lanescope.sim.interpreter.decode.symbols import Operand
from lanescope.sim.interpreter.decode.symbols import Variable as SpirvVariable
from lanescope.sim.interpreter.program import Registers
from lanescope.sim.interpreter.reexecution.state import State
from lanescope.sim.operations.operation import Value as Component
from lanescope.sim.operations.operation import signed
from lanescope.spirv.module import SourceVariable
from lanescope.spirv.types import Type
from lanescope.trace.derived import derived
from lanescope.trace.lanes import CodeKind, Dispatch
from lanescope.trace.table import NONE

_MOST_COMPONENTS = 4096
_VALUES_KEPT = 1024  # for each variable


@dataclass(frozen=True)
class Variable:
    """A variable of the source, or a SPIR-V id. It has a value in each lane."""

    name: str
    type_name: str
    type: Type
    with_sign: bool
    registers: Registers = ()
    storage: SpirvVariable | None = None  # None for an id, which lives in `registers`
    code: int = NONE  # the row that gives an id its value; NONE if it always has one
    points_to: str = ""  # for a pointer to a variable that is in registers, and so has no address

    @property
    def slots(self) -> Registers:
        """An earlier name of `registers`, which programs may still use."""
        return self.registers

    @property
    def variable(self) -> SpirvVariable | None:
        """Likewise, of `storage`."""
        return self.storage


@dataclass(frozen=True)
class Value:
    variable: Variable
    value: Any  # a number or a bool; a list or a dictionary of them; for a pointer, text
    text: str

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def holder(self) -> Variable:
        """An earlier name of `variable`, which programs may still use."""
        return self.variable


@dataclass(frozen=True)
class LaneValues:
    code: int  # the row that the lane ran last; NONE if it has not started
    step: int  # at which it did
    line: int | None
    variables: list[Value]  # of the function that it is in; only those that have a value
    result: Value | None  # of that instruction, and its operands, by their SPIR-V names
    operands: list[Value]
    on_line: list[Value]  # the variables and elements that it has used so far on that line


def values_at(dispatch: Dispatch, step: int, lane: int) -> LaneValues:
    """Just after a step."""
    state, naming = _state(dispatch, step, lane), naming_of(dispatch)
    code = state.last_code(lane)
    if code == NONE:
        return LaneValues(NONE, 0, None, [], None, [], [])
    last = naming.program.symbols.steps[code]

    def read_id(spirv_id: int) -> list[Value]:
        variable = _id_variable(naming, last.frame, spirv_id)
        return _values(naming, state, [variable] if variable else [], lane)

    return LaneValues(
        code,
        state.step_of(code, lane),
        int(dispatch.code.line[code]) or None,
        _values(naming, state, _visible(naming, state, code, lane), lane),
        next(iter(read_id(last.instruction.result)), None),
        [value for each in last.instruction.used for value in read_id(each)],
        _used_on_line(naming, state, code, lane),
    )


def across_lanes(
    dispatch: Dispatch, step: int, variable: Variable, lanes: Sequence[int]
) -> list[Value | None]:
    """One variable or id in each of these lanes; None where it has no value yet.

    Each work-group among them has to be re-executed, so ask for those on screen.
    """
    naming, lanes_per_group = naming_of(dispatch), dispatch.geometry.lanes_per_group
    found: list[Value | None] = []
    for _, group in groupby(lanes, lambda lane: lane // lanes_per_group):
        members = list(group)
        state = _state(dispatch, step, members[0])
        found += [
            _read(naming, state, variable, lane) if state.has_started(lane) else None
            for lane in members
        ]
    return found


def _state(dispatch: Dispatch, step: int, lane: int) -> State:
    latest = _latest_state(dispatch)
    key = (step, lane // dispatch.geometry.lanes_per_group)
    if (state := latest.get(key)) is None:
        state = history_of(dispatch, lane, step).reexecution.state_at(step)
        latest.clear()
        latest[key] = state
    return state


@derived()
def _latest_state(dispatch: Dispatch) -> dict[tuple[int, int], State]:
    """By step and work-group. Several views ask about the same moment."""
    return {}


def _values(naming: Naming, state: State, variables: Sequence[Variable], lane: int) -> list[Value]:
    """Of variables with one name, the last that has a value."""
    found = (_read(naming, state, variable, lane) for variable in variables)
    return list({each.name: each for each in found if each}.values())


def _read(naming: Naming, state: State, variable: Variable, lane: int) -> Value | None:
    if variable.code != NONE and not state.step_of(variable.code, lane):
        return None
    if variable.points_to:
        return Value(variable, f"&{variable.points_to}", f"&{variable.points_to}")
    if variable.type.components > _MOST_COMPONENTS:
        return Value(variable, None, f"{variable.type}, too large to show")
    components = tuple(_components(state, variable, lane))
    # Most values are those of a neighbour, or of the step before.
    key = tuple(None if each is None else each.tobytes() for each in components)
    known = _known_values(naming, variable)
    if key not in known:
        if len(known) > _VALUES_KEPT or len(key) > _VALUES_KEPT // 64:
            known.clear()
        shown = naming.shown(variable.type, iter(components), variable.with_sign)
        has_value = any(each is not None for each in key)
        known[key] = Value(variable, plain(shown), text_of(shown)) if has_value else None
    return known[key]


@derived(keep=256)
def _known_values(naming: Naming, variable: Variable) -> dict[object, Value | None]:
    return {}


def _components(state: State, variable: Variable, lane: int) -> Iterator[Component]:
    storage = variable.storage
    if storage is None:
        yield from (state.register(register, lane) for register in variable.registers)
    elif storage.number:
        data, defined = state.private(storage.number, lane, storage.type.size)
        for offset, leaf in storage.type.leaves:
            part = slice(offset, offset + leaf.size)
            yield data[part].view(leaf.dtype)[0] if defined[part].all() else None
    else:
        for register, flag in zip(storage.registers, storage.assigned, strict=True):
            yield state.register(register, lane) if state.register(flag, lane) else None


def _visible(naming: Naming, state: State, code: int, lane: int) -> list[Variable]:
    """Inner scopes come after outer ones, and in optimised code, later values after earlier."""
    symbols, module = naming.program.symbols, naming.module
    frame, line = symbols.steps[code].frame, int(naming.program.code.line[code])
    variables = [
        variable
        for storage in symbols.variables
        if storage.frame in (frame, None)
        and _in_scope(module.source_variables.get(storage.id), line)
        and (variable := _declared_variable(naming, storage))
    ]
    ids = _ids_of(naming, frame)
    if not naming.has_source:
        plain_ids = (each for each in ids if module.definitions[each].op != "OpVariable")
        return variables + [
            variable for each in plain_ids if (variable := _id_variable(naming, frame, each))
        ]
    assigned = [
        variable
        for each in ids
        if (source := module.source_values.get(each))
        and _in_scope(source, line)
        and (variable := _id_variable(naming, frame, each, as_source=True))
    ]
    assigned.sort(key=lambda each: 0 if each.code == NONE else state.step_of(each.code, lane))
    return variables + assigned


@derived()
def _ids_of(naming: Naming, frame: Frame) -> list[int]:
    """Of compiled code, only those that stand for one of the source's variables."""
    ids = [n for owner, n in naming.program.symbols.operands if owner is frame and n > 0]
    return [n for n in ids if not naming.has_source or n in naming.module.source_values]


def _in_scope(source: SourceVariable | None, line: int) -> bool:
    return not (source and source.scope and line) or source.scope[0] <= line <= source.scope[1]


@derived()
def _declared_variable(naming: Naming, storage: SpirvVariable) -> Variable | None:
    if (name := naming.variable_name(storage)) is None:
        return None
    source = naming.module.source_variables.get(storage.id)
    type_name = source.type_name if source else str(storage.type)
    return Variable(name, type_name, storage.type, naming.is_signed(storage.id), storage=storage)


@derived()
def _id_variable(
    naming: Naming, frame: Frame, spirv_id: int, as_source: bool = False
) -> Variable | None:
    operand = naming.program.symbols.operand(frame, spirv_id)
    if operand is None or not (operand.registers or operand.variable):
        return None
    source = naming.module.source_values[spirv_id] if as_source else None
    name = source.name if source else naming.module.format_id(spirv_id)
    type_name = source.type_name if source else str(operand.type)
    code = naming.code_of.get((frame, spirv_id), NONE)
    variable = Variable(
        name, type_name, operand.type, naming.is_signed(spirv_id), operand.registers, code=code
    )
    if storage := operand.variable:
        whole = naming.variable_name(storage) or naming.module.format_id(storage.id)
        return replace(variable, points_to=_part_name(naming, whole, storage, operand))
    return variable


def _part_name(naming: Naming, whole: str, storage: SpirvVariable, pointer: Operand) -> str:
    offsets = [offset for offset, _ in storage.type.leaves]
    if pointer.pointee is None or pointer.pointee.components > 1 or pointer.offset not in offsets:
        return whole
    return naming.component(whole, storage.type, offsets.index(pointer.offset))


def _used_on_line(naming: Naming, state: State, code: int, lane: int) -> list[Value]:
    """Each has the value that the line loaded or stored, which it may since have replaced."""
    table, symbols = naming.program.code, naming.program.symbols
    first = code
    while (
        first
        and table.line[first - 1] == table.line[code]
        and table.kind[first - 1] != CodeKind.JUMP
    ):
        first -= 1
    variables = []
    for row in range(first, code + 1):
        frame, instruction = symbols.steps[row].frame, symbols.steps[row].instruction
        if instruction.op in IMAGE_ACCESSES and state.step_of(row, lane):
            variables += _texel(naming, state, symbols.steps[row], lane)
        if instruction.op not in ("OpLoad", "OpStore") or not state.step_of(row, lane):
            continue
        pointer, is_store = instruction.operands[0], instruction.op == "OpStore"
        variable = _id_variable(
            naming, frame, instruction.operands[1] if is_store else instruction.result
        )
        name = _target_name(naming, state, frame, pointer, lane)
        if variable and name and variable.type.kind != "pointer" and not variable.type.is_image:
            sign = naming.is_signed(pointer)
            variables.append(
                replace(variable, name=f"{name} ←" if is_store else name, with_sign=sign)
            )
    return _values(naming, state, variables, lane)


def _texel(naming: Naming, state: State, step: Step, lane: int) -> list[Variable]:
    """What an access to an image read or wrote, named by its coordinates."""
    symbols, instruction = naming.program.symbols, step.instruction
    handle, place = (symbols.operand(step.frame, each) for each in instruction.operands[:2])
    writes = instruction.op == "OpImageWrite"
    held = _id_variable(
        naming, step.frame, instruction.operands[2] if writes else instruction.result
    )
    given = handle and symbols.held_by(int(state.register(handle.registers[0], lane)))[0]
    if not (given and given.image and place and held):
        return []
    at = [state.register(each, lane) for each in place.registers[: len(given.image.extent)]]
    listed = ", ".join(str(signed(each) if each.dtype.kind == "u" else each) for each in at)
    sign = given.image.format.value_dtype.kind == "i"
    return [replace(held, name=f"{given.name}({listed}){' ←' * writes}", with_sign=sign)]


def _target_name(naming: Naming, state: State, frame: Frame, pointer: int, lane: int) -> str | None:
    operand = naming.program.symbols.operand(frame, pointer)
    if operand is None:
        return None
    if storage := operand.variable:
        name = naming.variable_name(storage)
        return name and _part_name(naming, name, storage, operand)
    location = naming.locate(state.register(operand.registers[0], lane))
    return location and naming.target(*location, operand.pointee)
