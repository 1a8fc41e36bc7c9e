"""Runs a job, and gives all that was seen as a dispatch."""

from math import prod

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.interpreter.bindings import Bindings, allocation_of, specialised
from lanescope.sim.interpreter.budget import Budget
from lanescope.sim.interpreter.decode.reuse import program_for
from lanescope.sim.interpreter.dispatcher import Dispatcher
from lanescope.sim.interpreter.executor import Executor
from lanescope.sim.interpreter.fitting import fit
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.program import Program
from lanescope.sim.interpreter.recorder import AccessLog, StepLog
from lanescope.sim.interpreter.regions import Region
from lanescope.sim.interpreter.residents import Residents
from lanescope.sim.interpreter.schedulers import Interleaving, Lockstep, Scheduler, wait_ticks
from lanescope.sim.interpreter.spinning import Spinners
from lanescope.sim.job import SCHEDULES, Buffer, Job
from lanescope.spirv.module import Module
from lanescope.trace.errors import InputError
from lanescope.trace.geometry import MAX_LANES, Geometry
from lanescope.trace.lanes import Dispatch, SourceFile, Space
from lanescope.trace.progress import Progress, ignore_progress


def run_job(job: Job, progress: Progress = ignore_progress) -> Dispatch:
    """The dispatch's `command` is 0, for the caller to set."""
    if job.schedule not in SCHEDULES:
        raise InputError(f"there is no schedule {job.schedule!r}; give {', '.join(SCHEDULES)}")
    module = specialised(job.module, job.specialisation)
    bindings = Bindings(job, module, module.entry_point(job.kernel))
    dispatch = _describe(job, module, bindings)
    program = program_for(module, dispatch)
    _attach_program_variables(job, program, bindings.rows)
    dispatch.code = program.code.replace(wait_ticks=wait_ticks(program, job.device))
    dispatch.functions = program.functions
    dispatch.allocations = program.allocations
    for source in dispatch.sources:
        source.name = job.shown_as.get(source.name, source.name)
    # Once a block this large has been freed, glibc reuses the memory of numpy's temporaries, and
    # does not map fresh pages for each.
    np.empty(30 << 20, np.uint8)
    with np.errstate(all="ignore"):
        _execute(job, program, dispatch, bindings.rows, progress)
    return dispatch


def _describe(job: Job, module: Module, bindings: Bindings) -> Dispatch:
    """All that is known of a dispatch before its kernel is decoded."""
    geometry = Geometry(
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
        device=job.device.to_dict(),
        schedule=job.schedule,
        seed=job.seed,
        units=job.device.units,
        groups_per_unit=0,
        limited_by=[],
        registers=job.registers or 0,
        registers_estimated=job.registers is None,
        local_bytes=0,
        module=module.content,
        module_name=module.name,
        listing=module.listing,
        sources=[SourceFile(name, text) for name, text in module.sources.items()],
        functions=[],
        arguments=bindings.arguments,
        allocations=bindings.allocations,
        push_constants=job.push_constants,
        specialisation={k: bits.to_bytes(8, "little") for k, bits in module.specialisation.items()},
        lanes_off=sorted({lane for lane in lanes_off if lane is not None}),
    )


def _attach_program_variables(job: Job, program: Program, rows: dict[Buffer, int]) -> None:
    """Such a variable starts as the last dispatch left it."""
    for row in program.program_variables:
        declared = program.allocations[row]
        assert declared.initial is not None
        fresh = Buffer(declared.name, declared.initial.copy(), None, declared.dtype, declared.shape)
        buffer = job.program_variables.setdefault(declared.name, fresh)
        program.allocations[row] = allocation_of(buffer, Space.GLOBAL, declared.dtype)
        rows[buffer] = row


def _execute(
    job: Job, program: Program, dispatch: Dispatch, rows: dict[Buffer, int], progress: Progress
) -> None:
    """Fills in the dispatch's record. `rows` has each of the job's buffers' allocation."""
    groups = _groups_to_run(job, dispatch)
    slots = fit(job.device, program, dispatch, len(groups))
    residents = Residents(dispatch.geometry, slots, dispatch.lanes_off)
    machine = Machine(program, residents, job.halt_on_fault)
    steps, accesses = StepLog(), AccessLog(machine.now)
    regions = _make_regions(machine, rows, accesses)

    segments, waits = program.segments, dispatch.code.wait_ticks
    scheduler: Scheduler = Lockstep(segments, waits, residents, job.device)
    if job.schedule != "lockstep":
        scheduler = Interleaving(segments, waits, residents, job.device, job.schedule, job.seed)
    logs = (steps, accesses, machine.barrier_log)
    budget = Budget(job, lambda: sum(log.flush() for log in logs) + len(machine.printed), progress)
    dispatcher = Dispatcher(machine, groups, dispatch.units)
    spinners = Spinners(machine, job.device.independent_lanes)
    executor = Executor(machine, scheduler, dispatcher, spinners, steps, budget)
    dispatch.set_stop_reason(executor.run())

    for buffer, row in rows.items():
        buffer.defined = regions[row].defined
    dispatch.runs = scheduler.timed(steps.runs(segments, executor.steps), steps)
    dispatch.ticks = int(dispatch.runs.ready_tick.max(initial=0))
    dispatch.lane_sets, dispatch.masks = steps.tables()
    dispatch.batches, dispatch.accesses, dispatch.values = accesses.tables()
    dispatch.barriers = machine.barrier_log.table()
    dispatch.async_copies = machine.copier.table()
    dispatch.residency = dispatcher.table(dispatch.runs, dispatch.ticks)
    dispatch.faults = list(machine.faults.found.values())
    dispatch.printed = machine.printed.decode(errors="replace")


def _groups_to_run(job: Job, dispatch: Dispatch) -> range | NDArray[np.int64]:
    count = dispatch.geometry.group_count
    if job.only_groups is None:
        return range(count)
    if not all(0 <= group < count for group in job.only_groups):
        raise InputError(f"{dispatch.kernel} has work-groups 0 to {count - 1} only")
    return np.unique(job.only_groups).astype(np.int64)


def _make_regions(machine: Machine, rows: dict[Buffer, int], log: AccessLog) -> list[Region]:
    """Gives the machine its memory, and gives that by allocation."""
    program, residents = machine.program, machine.residents
    buffers = {row: buffer for buffer, row in rows.items()}
    for row, allocation in enumerate(program.allocations):
        private = allocation.space is Space.PRIVATE
        region = Region(
            row, program.numbers[row], allocation, machine.now, None if private else log
        )
        if row in buffers:
            region.hold(buffers[row].data, buffers[row].defined)
        elif private or allocation.space is Space.LOCAL:
            region.replicate(residents.size if private else len(residents.group_in))
        elif allocation.initial is not None:
            region.hold(allocation.initial, None)
        machine.regions[program.numbers[row]] = region
    return list(machine.regions.values())
