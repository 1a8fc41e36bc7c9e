"""Decodes a kernel once for all its launches, and gives each launch's values to the program."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from lanescope.sim.interpreter.decode.lower import decode
from lanescope.sim.interpreter.decode.optimise import optimise
from lanescope.sim.interpreter.decode.variables import argument_address, argument_number
from lanescope.sim.interpreter.program import Program
from lanescope.spirv.module import Module
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP, Dispatch


def program_for(module: Module, dispatch: Dispatch) -> Program:
    """Optimised. Its segments are shared with other launches, and must not be changed."""
    kept = _kept(module, _layout(module, dispatch))
    if kept:
        program = _launched(kept[0], dispatch)
        if all(program.constants[n] == value for n, value in program.inputs.folded.items()):
            return program
    kept[:] = [decode(module, dispatch)]
    optimise(kept[0])
    program = _launched(kept[0], dispatch)
    # What is kept must not hold the first launch's buffers alive.
    given = len(dispatch.allocations)
    kept[0].allocations[:given] = [
        replace(each, initial=None, defined=None) for each in dispatch.allocations
    ]
    return program


@lru_cache(256)
def _kept(module: Module, layout: tuple[object, ...]) -> list[Program]:
    """A place for one program."""
    return []


def _layout(module: Module, dispatch: Dispatch) -> tuple[object, ...]:
    """All that decoding reads of a launch, but for what `Program.inputs` names."""
    return (
        dispatch.kernel,
        module.is_cuda and dispatch.geometry.width,
        dispatch.schedule in (LOCKSTEP, BY_GROUP),
        len(dispatch.allocations),
        any(each.address for each in dispatch.allocations),
        len(dispatch.push_constants),
        *(source.name for source in dispatch.sources),
        *(
            (row, each.binding, each.allocation, each.offset_bytes, each.image, each.sampler)
            for row, each in enumerate(dispatch.arguments)
            if each.binding or each.image or each.sampler
        ),
        *(each.name for each in dispatch.arguments if each.image),
    )


def _launched(program: Program, dispatch: Dispatch) -> Program:
    inputs, arguments = program.inputs, dispatch.arguments
    constants = dict(program.constants)
    for register, index in inputs.pointers.items():
        constants[register] = argument_address(arguments[index], program.numbers)
    for register, (index, offset) in inputs.numbers.items():
        constants[register] = argument_number(arguments[index], offset, program.dtypes[register])

    own = program.allocations[len(dispatch.allocations) :]
    allocations = [*dispatch.allocations, *map(replace, own)]
    for row, index in inputs.structs.items():
        allocations[row].initial = np.frombuffer(arguments[index].value, np.uint8)
    for row in inputs.push_constants:
        size = allocations[row].size_bytes
        given = bytearray(dispatch.push_constants[:size]).ljust(size, b"\0")
        allocations[row].initial = np.frombuffer(given, np.uint8)
    return replace(program, constants=constants, allocations=allocations)
