"""Runs all the resident work-groups together, under a scheduler, and keeps the full record."""

from functools import partial

import numpy as np

from lanescope.sim.engine import Work
from lanescope.sim.interpreter.budget import Budget
from lanescope.sim.interpreter.dispatcher import Dispatcher, with_ticks
from lanescope.sim.interpreter.executor import Executor
from lanescope.sim.interpreter.fitting import slots_for
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.recorder import AccessLog, StepLog
from lanescope.sim.interpreter.regions import Region
from lanescope.sim.interpreter.residents import Residents
from lanescope.sim.interpreter.schedulers import Interleaving, Lockstep, Scheduler
from lanescope.sim.interpreter.spinning import Spinners
from lanescope.sim.job import Job
from lanescope.trace.lanes import LOCKSTEP, Dispatch, Space


def record_whole(
    job: Job,
    work: Work,
    schedule: str,
    max_work: int | None = None,
    made: tuple[Machine, AccessLog] | None = None,
) -> Dispatch:
    """`max_work` is as `Budget` counts it, and replaces the default. `made` is `machine_for`'s."""
    # Once a block this large has been freed, glibc reuses the memory of numpy's temporaries, and
    # does not map fresh pages for each.
    np.empty(30 << 20, np.uint8)
    dispatch = work.dispatch.changed(schedule=schedule)
    machine, accesses = made or machine_for(work, resident_groups(work))
    residents, steps = machine.residents, StepLog()

    segments, waits = work.program.segments, dispatch.code.wait_ticks
    scheduler: Scheduler = Lockstep(segments, waits, residents, job.device)
    if schedule != LOCKSTEP:
        scheduler = Interleaving(segments, waits, residents, job.device, schedule, job.seed)
        if job.device.counts_ticks:
            accesses.listener = partial(scheduler.hold, dispatch.allocations)
    logs = (steps, accesses, machine.barrier_log)
    budget = Budget(
        job,
        lambda: sum(log.flush() for log in logs) + len(machine.printed),
        work.progress,
        max_work,
    )
    dispatcher = Dispatcher(machine, work.groups, dispatch.units)
    spinners = Spinners(machine, job.device.independent_lanes)
    executor = Executor(machine, scheduler, dispatcher, spinners, steps, budget)
    with np.errstate(all="ignore"):
        dispatch.set_stop_reason(executor.run())

    keep_defined(work, machine)
    dispatch.runs = steps.runs(segments, 0, executor.steps)
    dispatch.lane_sets, dispatch.masks = steps.tables()
    dispatch.batches, dispatch.accesses, dispatch.values = accesses.tables()
    dispatch.barriers = machine.barrier_log.table()
    dispatch.async_copies = machine.copier.table()
    dispatch.residency = dispatcher.table()
    dispatch.runs = scheduler.timed(dispatch, steps)
    dispatch.ticks = int(dispatch.runs.ready_tick.max(initial=0))
    dispatch.residency = with_ticks(dispatch.residency, dispatch.runs, dispatch.ticks)
    dispatch.faults = list(machine.faults.found.values())
    dispatch.printed = machine.printed.decode(errors="replace")
    return dispatch


def resident_groups(work: Work) -> int:
    dispatch = work.dispatch
    return slots_for(dispatch, min(len(work.groups), dispatch.units * dispatch.groups_per_unit))


def machine_for(work: Work, slots: int) -> tuple[Machine, AccessLog]:
    """A machine with the work's memory, and the log that its accesses go to."""
    program = work.program
    residents = Residents(work.dispatch.geometry, slots, work.dispatch.lanes_off)
    machine = Machine(program, residents, work.halt_on_fault)
    log = AccessLog(machine.now)
    for row, allocation in enumerate(program.allocations):
        private = allocation.space is Space.PRIVATE
        region = Region(
            row, program.numbers[row], allocation, machine.now, None if private else log
        )
        if private or allocation.space is Space.LOCAL:
            region.replicate(residents.size if private else slots)
        fill_region(region, work)
        machine.regions[program.numbers[row]] = region
    return machine, log


def fill_region(region: Region, work: Work) -> None:
    """With global or constant memory's bytes."""
    if buffer := work.memory.get(region.row):
        region.hold(buffer.data, buffer.defined)
    elif not region.is_replicated and region.allocation.initial is not None:
        region.hold(region.allocation.initial, None)


def keep_defined(work: Work, machine: Machine) -> None:
    """A region that was all defined makes its own mask if undefined bytes are copied into it."""
    for row, buffer in work.memory.items():
        buffer.defined = machine.regions[work.program.numbers[row]].defined
