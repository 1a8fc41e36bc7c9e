"""Makes an engine's work: from a job, or again from a dispatch that has run."""

from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from lanescope.devices.model import DeviceModel
from lanescope.sim.engine import Work
from lanescope.sim.interpreter.bindings import Bindings, allocation_of, specialised
from lanescope.sim.interpreter.decode.lower import decode
from lanescope.sim.interpreter.decode.optimise import note_reads_and_writes, optimise
from lanescope.sim.interpreter.decode.reuse import program_for
from lanescope.sim.interpreter.fitting import fit
from lanescope.sim.interpreter.program import Program
from lanescope.sim.interpreter.schedulers import wait_ticks
from lanescope.sim.job import SCHEDULES, Buffer, Job
from lanescope.sim.simulator import does_not_fit
from lanescope.spirv.module import CUDA_SOURCE, Module
from lanescope.spirv.reader import read_module
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.geometry import MAX_LANES, Geometry
from lanescope.trace.lanes import Code, Dispatch, SourceFile, Space
from lanescope.trace.progress import Progress

_geometry = lru_cache(64)(Geometry)


def work_of(job: Job, progress: Progress) -> Work:
    """Its dispatch says all that is known before the run."""
    if job.schedule not in SCHEDULES:
        raise InputError(f"there is no schedule {job.schedule!r}; give {', '.join(SCHEDULES)}")
    module = specialised(job.module, job.specialisation)
    bindings = Bindings(job, module, module.entry_point(job.kernel))
    dispatch = _describe(job, module, bindings)
    program = program_for(module, dispatch)
    _attach_program_variables(job, program, bindings.rows)
    dispatch.code = _timed(program.code, wait_ticks(program, job.device).tobytes())
    dispatch.functions = program.functions
    dispatch.allocations = program.allocations
    for source in dispatch.sources:
        source.name = job.shown_as.get(source.name, source.name)
    groups = _groups_to_run(job, dispatch)
    fit(job.device, program, dispatch, len(groups))
    memory = {row: buffer for buffer, row in bindings.rows.items()}
    max_steps = None if job.max_steps is None else max(job.max_steps - job.steps_spent, 1)
    return Work(program, dispatch, memory, groups, max_steps, job.halt_on_fault, progress)


def module_of(dispatch: Dispatch) -> Module:
    sources = {source.name: source.text for source in dispatch.sources}
    return read_module(dispatch.module, dispatch.module_name, sources)


def decoded_again(dispatch: Dispatch) -> Program:
    """Not yet optimised, and with the memory that the dispatch began with."""
    return replace(module_and_program(dispatch)[1], allocations=dispatch.allocations)


def module_and_program(dispatch: Dispatch) -> tuple[Module, Program]:
    module = specialised(module_of(dispatch), dispatch.specialisation)
    program = decode(module, dispatch)
    same = np.array_equal(program.code.listing_line, dispatch.code.listing_line)
    kinds = [[(a.space, a.size_bytes) for a in each.allocations] for each in (program, dispatch)]
    if not same or kinds[0] != kinds[1]:
        raise does_not_fit(dispatch)
    return module, program


@derived()
def program_of(dispatch: Dispatch, *, keep_all: bool = False) -> Program:
    """As it was when the dispatch ran. With `keep_all`, no register is optimised away."""
    program = decoded_again(dispatch)
    if keep_all:
        note_reads_and_writes(program, keep_all=True)
        every = frozenset(range(len(program.dtypes)))
        for segment, ran in zip(program.segments, program_of(dispatch).segments, strict=True):
            segment.exit, segment.code, segment.targets = ran.exit, ran.code, ran.targets
            segment.live_after = every
    else:
        optimise(program)
    return program


def fresh_memory(program: Program) -> dict[int, Buffer]:
    """Copies of global memory as it began, with every byte taken as written."""
    return {
        row: Buffer(each.name, each.initial.copy())
        for row, each in enumerate(program.allocations)
        if each.space is Space.GLOBAL and each.initial is not None
    }


def _describe(job: Job, module: Module, bindings: Bindings) -> Dispatch:
    """All that is known of a dispatch before its kernel is decoded."""
    geometry = _geometry(
        job.global_size, job.local_size, job.device.subgroup_width, job.offset, job.dimensions
    )
    if min(*job.global_size, *job.local_size) < 1:
        raise InputError("the work size and the group size must be at least 1 in every dimension")
    if geometry.lane_count >= MAX_LANES:
        raise InputError(f"{prod(job.global_size):,} work-items are more than can be simulated")
    lanes_off = [geometry.lane_of(item) for item in job.items_off]
    if None in lanes_off:
        item = job.items_off[lanes_off.index(None)]
        raise InputError(f"there is no work-item {item} to switch off")
    return Dispatch(
        command=0,
        kernel=module.entry_point(job.kernel).name,
        geometry=geometry,
        device=_keys_of(job.device),
        schedule=str(job.schedule),
        seed=job.seed,
        units=job.device.units,
        groups_per_unit=0,
        limited_by=[],
        registers=job.registers or 0,
        registers_estimated=job.registers is None,
        local_bytes=0,
        module=module.content,
        module_name=module.name,
        language=CUDA_SOURCE if module.is_cuda else "",
        listing=module.listing,
        sources=[SourceFile(name, text) for name, text in module.sources.items()],
        functions=[],
        arguments=bindings.arguments,
        allocations=bindings.allocations,
        push_constants=job.push_constants,
        specialisation={k: bits.to_bytes(8, "little") for k, bits in module.specialisation.items()},
        lanes_off=sorted({lane for lane in lanes_off if lane is not None}),
    )


@lru_cache(16)
def _keys_of(device: DeviceModel) -> dict[str, Any]:
    return device.to_dict()


@lru_cache(64)
def _timed(code: Code, ticks: bytes) -> Code:
    return code.replace(wait_ticks=np.frombuffer(ticks, np.int64))


def _attach_program_variables(job: Job, program: Program, rows: dict[Buffer, int]) -> None:
    """Such a variable starts as the last dispatch left it."""
    for row in program.program_variables:
        declared = program.allocations[row]
        assert declared.initial is not None
        fresh = Buffer(declared.name, declared.initial.copy(), None, declared.dtype, declared.shape)
        buffer = job.program_variables.setdefault(declared.name, fresh)
        program.allocations[row] = allocation_of(buffer, Space.GLOBAL, declared.dtype)
        rows[buffer] = row
    for row, declared in enumerate(program.allocations):
        is_own = declared.space is Space.CONSTANT and row not in rows.values()
        if is_own and job.module.is_cuda and (given := job.program_variables.get(declared.name)):
            constant = allocation_of(given, Space.CONSTANT, declared.dtype)
            program.allocations[row] = replace(
                constant, shape=declared.shape, struct=declared.struct
            )


def _groups_to_run(job: Job, dispatch: Dispatch) -> Ints:
    count = dispatch.geometry.group_count
    if job.only_groups is None:
        return np.arange(count)
    if not all(0 <= group < count for group in job.only_groups):
        raise InputError(f"{dispatch.kernel} has work-groups 0 to {count - 1} only")
    return np.unique(job.only_groups).astype(np.int64)
