"""Lowers a kernel's instructions to operations, by one table of handlers.

Every private variable is first assumed to fit in registers. Lowering finds those whose address
escapes, and is then done again with them in memory.
"""

import re

import numpy as np

from lanescope.sim.interpreter.decode import (
    accesses,
    atomics,
    collectives,
    composites,
    control,
    intel_subgroups,
    pointers,
    printing,
    synchronisation,
    variables,
)
from lanescope.sim.interpreter.decode.arithmetic import lower_pure
from lanescope.sim.interpreter.decode.builder import Builder, Handler
from lanescope.sim.interpreter.decode.flow import Edge, Frame, Node, Step, flow_graph
from lanescope.sim.interpreter.decode.images import instructions as images
from lanescope.sim.interpreter.decode.order import ordered
from lanescope.sim.interpreter.decode.recorded import as_recorded
from lanescope.sim.interpreter.program import Program
from lanescope.spirv.instruction import CannotRun, errors_at
from lanescope.spirv.module import Instruction, Module
from lanescope.spirv.stores import like_stores
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP, Code, Dispatch
from lanescope.trace.table import NONE

_HANDLERS: dict[str, Handler] = {
    op: handler
    for part in (
        accesses,
        atomics,
        collectives,
        composites,
        control,
        images,
        intel_subgroups,
        pointers,
        printing,
        synchronisation,
        variables,
    )
    for op, handler in part.HANDLERS.items()
}
_LEFT_OUT = {
    "Pipe|ReserveId": "pipes cannot be simulated",
    "Enqueue|NDRange|Queue|Event|GetKernel": "device-side enqueue cannot be simulated",
}
_AT_MODULE_SCOPE = {
    *composites.HANDLERS,
    *pointers.HANDLERS,
    *variables.HANDLERS,
    "OpConstantSampler",
}


def decode(module: Module, dispatch: Dispatch) -> Program:
    """Of the dispatch it reads how it was launched, and its code table if it has one already."""
    kernel = Frame(module.entry_point(dispatch.kernel).function)
    nodes = ordered(flow_graph(module, kernel))
    if len(dispatch.code):
        nodes = as_recorded(nodes, dispatch.code)
    escaped: set[tuple[Frame | None, int]] = set()
    while True:
        known = len(escaped)
        builder = Builder(module, dispatch, escaped, _lower_instruction)
        _bind_inputs(builder, kernel)
        _lower_nodes(builder, nodes)
        if len(escaped) == known:
            return _finish(builder)


def _bind_inputs(builder: Builder, kernel: Frame) -> None:
    # Even those that this kernel never names: it may find a pointer to one in another.
    for variable in builder.module.variables:
        is_global = builder.result_type(variable).storage == "CrossWorkgroup"
        if is_global and not builder.module.built_in(variable.result):
            builder.operand(variable.result)
    builder.frame = kernel
    arguments = builder.dispatch.arguments  # Descriptors come after those for parameters.
    for index, parameter in enumerate(builder.entry.parameters[: len(arguments)]):
        with errors_at(builder.module.definitions[parameter.id]):
            variables.bind_parameter(builder, parameter, index)


def _lower_nodes(builder: Builder, nodes: list[Node]) -> None:
    """Each node becomes a segment, or several if lanes may wait within it."""
    stalls = builder.dispatch.schedule not in (LOCKSTEP, BY_GROUP)  # at each load
    first, last = {}, {}
    for node in nodes:
        first[node] = builder.start_segment()
        for item in node.items:
            if isinstance(item, Edge):
                with errors_at(item.branch.instruction):
                    control.lower_edge(builder, item)
                continue
            if stalls and builder.segment.length and builder.segment.last_code in builder.loads:
                builder.cut()
            _begin_step(builder, item)
            _lower_instruction(builder, item.instruction)
        last[node] = builder.segment
    for node, segment in last.items():
        segment.targets = [first[successor] for successor in node.successors]
        if node.loop_start:
            segment.loop_start = first[node.loop_start]
    builder.segments[0].ops[:0] = builder.prologue.ops


def _begin_step(builder: Builder, step: Step) -> None:
    builder.frame, builder.code = step.frame, len(builder.rows)
    if step.has_row:
        builder.row_of[step] = builder.code
        builder.rows.append({})
        builder.symbols.steps.append(step)
        builder.segment.length += 1


def _lower_instruction(builder: Builder, instruction: Instruction) -> None:
    op = instruction.op
    with errors_at(instruction):
        if op == "OpBitcast" and pointers.is_between_pointers(builder, instruction):
            op = "OpCopyObject"
        if builder.frame is None and op in _HANDLERS and op not in _AT_MODULE_SCOPE:
            raise CannotRun("it cannot make a constant")
        if handler := _HANDLERS.get(op):
            handler(builder, instruction)
        elif not (instruction.type and lower_pure(builder, instruction, op, instruction.used)):
            parts = [f": {name}" for words, name in _LEFT_OUT.items() if re.search(words, op)]
            raise InputError(f"{instruction.place}: {op} is not supported{''.join(parts[:1])}")


def _finish(builder: Builder) -> Program:
    files = {source.name: row for row, source in enumerate(builder.dispatch.sources)}
    functions: dict[str, int] = {}
    for row, step in zip(builder.rows, builder.symbols.steps, strict=True):
        instruction, frame = step.instruction, step.frame
        row.update(
            file=files.get(instruction.file, NONE),
            line=min(instruction.line, (1 << 31) - 1),
            listing_line=instruction.listing_line,
            function=functions.setdefault(frame.function.name, len(functions)),
            call=builder.row_of[frame.call] if frame.call else NONE,
            depth=frame.depth,
        )
    code = (step.instruction for step in builder.symbols.steps)
    return Program(
        builder.segments,
        Code.from_rows(builder.rows),
        builder.loads,
        list(functions),
        builder.dtypes,
        builder.constants,
        builder.allocations,
        builder.numbers,
        builder.program_variables,
        builder.symbols,
        builder.inputs,
        np.array(like_stores(builder.module, code, builder.entry.optimised), np.uint32),
    )
