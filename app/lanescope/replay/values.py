"""What a work-item holds at a step: its variables, and the operands of what it has just run.

Steps are the dispatch's own. The first question about a late step of a long run takes about as
long as simulating that work-group did; later ones take milliseconds. Ask inside
`progress.watching` to follow or cancel that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from lanescope.replay.derived import derived
from lanescope.replay.registers.naming import Naming
from lanescope.replay.registers.reexecuting import history_of, naming_of
from lanescope.replay.shown import plain, text_of
from lanescope.sim.interpreter.decode.flow import Frame
from lanescope.sim.interpreter.decode.symbols import Operand, Variable
from lanescope.sim.interpreter.program import Registers
from lanescope.sim.interpreter.reexecution.state import State
from lanescope.sim.operations.operation import Value
from lanescope.spirv.module import SourceVariable
from lanescope.spirv.types import Type
from lanescope.trace.lanes import CodeKind, Dispatch
from lanescope.trace.table import NONE

_MOST_COMPONENTS = 4096
_READINGS_KEPT = 1024  # for each holder


@dataclass(frozen=True)
class Holder:
    """Something with a name that has a value in each lane: a variable, or an id."""

    name: str
    type_name: str
    type: Type
    with_sign: bool
    registers: Registers = ()
    variable: Variable | None = None
    code: int = NONE  # the row that gives an id its value; NONE if it always has one
    points_to: str = ""  # for a pointer to a variable that is in registers, and so has no address


@dataclass(frozen=True)
class Reading:
    holder: Holder
    value: Any  # a number or a bool; a list or a dictionary of them; for a pointer, text
    text: str

    @property
    def name(self) -> str:
        return self.holder.name


@dataclass(frozen=True)
class LaneValues:
    code: int  # the row that the lane ran last; NONE if it has not started
    step: int  # at which it did
    line: int | None
    variables: list[Reading]  # of the function that it is in; only those that have a value
    result: Reading | None  # of that instruction, and its operands, by their SPIR-V names
    operands: list[Reading]
    on_line: list[Reading]  # the variables and elements that it has used so far on that line


def values_at(dispatch: Dispatch, step: int, lane: int) -> LaneValues:
    """Just after a step."""
    state, naming = _state(dispatch, step, lane), naming_of(dispatch)
    code = state.last_code(lane)
    if code == NONE:
        return LaneValues(NONE, 0, None, [], None, [], [])
    last = naming.program.symbols.steps[code]

    def read_id(value: int) -> list[Reading]:
        holder = _id_holder(naming, last.frame, value)
        return _readings(naming, state, [holder] if holder else [], lane)

    return LaneValues(
        code,
        state.step_of(code, lane),
        int(dispatch.code.line[code]) or None,
        _readings(naming, state, _visible(naming, state, code, lane), lane),
        next(iter(read_id(last.instruction.result)), None),
        [reading for each in last.instruction.used for reading in read_id(each)],
        _used_on_line(naming, state, code, lane),
    )


def across_lanes(
    dispatch: Dispatch, step: int, holder: Holder, lanes: Sequence[int]
) -> list[Reading | None]:
    """One variable or id in each of these lanes; None where it has no value yet.

    Each work-group among them has to be run again, so ask for those on screen.
    """
    naming, lanes_per_group = naming_of(dispatch), dispatch.geometry.lanes_per_group
    found: list[Reading | None] = []
    for _, group in groupby(lanes, lambda lane: lane // lanes_per_group):
        members = list(group)
        state = _state(dispatch, step, members[0])
        found += [
            _read(naming, state, holder, lane) if state.has_started(lane) else None
            for lane in members
        ]
    return found


def _state(dispatch: Dispatch, step: int, lane: int) -> State:
    latest = _latest_state(dispatch)
    key = (step, lane // dispatch.geometry.lanes_per_group)
    if (state := latest.get(key)) is None:
        state = history_of(dispatch, lane).reexecution.state_at(step)
        latest.clear()
        latest[key] = state
    return state


@derived()
def _latest_state(dispatch: Dispatch) -> dict[tuple[int, int], State]:
    """By step and work-group. Several views ask about the same moment."""
    return {}


def _readings(naming: Naming, state: State, holders: Sequence[Holder], lane: int) -> list[Reading]:
    """Of holders with one name, the last that has a value."""
    found = (_read(naming, state, holder, lane) for holder in holders)
    return list({each.name: each for each in found if each}.values())


def _read(naming: Naming, state: State, holder: Holder, lane: int) -> Reading | None:
    if holder.code != NONE and not state.step_of(holder.code, lane):
        return None
    if holder.points_to:
        return Reading(holder, f"&{holder.points_to}", f"&{holder.points_to}")
    if holder.type.components > _MOST_COMPONENTS:
        return Reading(holder, None, f"{holder.type}, too large to show")
    components = tuple(_components(state, holder, lane))
    # Most values are those of a neighbour, or of the step before.
    key = tuple(None if each is None else each.tobytes() for each in components)
    known = _known_readings(naming, holder)
    if key not in known:
        if len(known) > _READINGS_KEPT or len(key) > _READINGS_KEPT // 64:
            known.clear()
        shown = naming.shown(holder.type, iter(components), holder.with_sign)
        has_value = any(each is not None for each in key)
        known[key] = Reading(holder, plain(shown), text_of(shown)) if has_value else None
    return known[key]


@derived(keep=256)
def _known_readings(naming: Naming, holder: Holder) -> dict[object, Reading | None]:
    return {}


def _components(state: State, holder: Holder, lane: int) -> Iterator[Value]:
    variable = holder.variable
    if variable is None:
        yield from (state.register(register, lane) for register in holder.registers)
    elif variable.number:
        data, defined = state.private(variable.number, lane, variable.type.size)
        for offset, leaf in variable.type.leaves:
            part = slice(offset, offset + leaf.size)
            yield data[part].view(leaf.dtype)[0] if defined[part].all() else None
    else:
        for register, flag in zip(variable.registers, variable.assigned, strict=True):
            yield state.register(register, lane) if state.register(flag, lane) else None


def _visible(naming: Naming, state: State, code: int, lane: int) -> list[Holder]:
    """Inner scopes come after outer ones, and in optimised code, later values after earlier."""
    symbols, module = naming.program.symbols, naming.module
    frame, line = symbols.steps[code].frame, int(naming.program.code.line[code])
    holders = [
        holder
        for variable in symbols.variables
        if variable.frame in (frame, None)
        and _in_scope(module.source_variables.get(variable.id), line)
        and (holder := _variable_holder(naming, variable))
    ]
    ids = _ids_of(naming, frame)
    if not naming.has_source:
        plain_ids = (each for each in ids if module.definitions[each].op != "OpVariable")
        return holders + [
            holder for each in plain_ids if (holder := _id_holder(naming, frame, each))
        ]
    assigned = [
        holder
        for each in ids
        if (source := module.source_values.get(each))
        and _in_scope(source, line)
        and (holder := _id_holder(naming, frame, each, as_source=True))
    ]
    assigned.sort(key=lambda each: 0 if each.code == NONE else state.step_of(each.code, lane))
    return holders + assigned


@derived()
def _ids_of(naming: Naming, frame: Frame) -> list[int]:
    """Of compiled code, only those that stand for one of the source's variables."""
    ids = [n for owner, n in naming.program.symbols.operands if owner is frame and n > 0]
    return [n for n in ids if not naming.has_source or n in naming.module.source_values]


def _in_scope(source: SourceVariable | None, line: int) -> bool:
    return not (source and source.scope and line) or source.scope[0] <= line <= source.scope[1]


@derived()
def _variable_holder(naming: Naming, variable: Variable) -> Holder | None:
    if (name := naming.variable_name(variable)) is None:
        return None
    source = naming.module.source_variables.get(variable.id)
    type_name = source.type_name if source else str(variable.type)
    return Holder(name, type_name, variable.type, naming.is_signed(variable.id), variable=variable)


@derived()
def _id_holder(naming: Naming, frame: Frame, value: int, as_source: bool = False) -> Holder | None:
    operand = naming.program.symbols.operand(frame, value)
    if operand is None or not (operand.registers or operand.variable):
        return None
    source = naming.module.source_values[value] if as_source else None
    name = source.name if source else naming.id_name(value)
    type_name = source.type_name if source else str(operand.type)
    code = naming.code_of.get((frame, value), NONE)
    holder = Holder(
        name, type_name, operand.type, naming.is_signed(value), operand.registers, code=code
    )
    if variable := operand.variable:
        whole = naming.variable_name(variable) or naming.id_name(variable.id)
        return replace(holder, points_to=_part_name(naming, whole, variable, operand))
    return holder


def _part_name(naming: Naming, whole: str, variable: Variable, pointer: Operand) -> str:
    offsets = [offset for offset, _ in variable.type.leaves]
    if pointer.pointee is None or pointer.pointee.components > 1 or pointer.offset not in offsets:
        return whole
    return naming.component(whole, variable.type, offsets.index(pointer.offset))


def _used_on_line(naming: Naming, state: State, code: int, lane: int) -> list[Reading]:
    """Each has the value that the line loaded or stored, which it may since have replaced."""
    table, symbols = naming.program.code, naming.program.symbols
    first = code
    while (
        first
        and table.line[first - 1] == table.line[code]
        and table.kind[first - 1] != CodeKind.JUMP
    ):
        first -= 1
    holders = []
    for row in range(first, code + 1):
        frame, instruction = symbols.steps[row].frame, symbols.steps[row].instruction
        if instruction.op not in ("OpLoad", "OpStore") or not state.step_of(row, lane):
            continue
        pointer, is_store = instruction.operands[0], instruction.op == "OpStore"
        holder = _id_holder(
            naming, frame, instruction.operands[1] if is_store else instruction.result
        )
        name = _target_name(naming, state, frame, pointer, lane)
        if holder and name and holder.type.kind != "pointer":
            sign = naming.is_signed(pointer)
            holders.append(replace(holder, name=f"{name} ←" if is_store else name, with_sign=sign))
    return _readings(naming, state, holders, lane)


def _target_name(naming: Naming, state: State, frame: Frame, pointer: int, lane: int) -> str | None:
    operand = naming.program.symbols.operand(frame, pointer)
    if operand is None:
        return None
    if variable := operand.variable:
        name = naming.variable_name(variable)
        return name and _part_name(naming, name, variable, operand)
    place = naming.locate(state.register(operand.registers[0], lane))
    return place and naming.target(*place, operand.pointee)
