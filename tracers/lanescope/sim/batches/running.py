"""Runs work-groups for their record, and hands it on in parts.

A work-group takes the same steps alone as in lockstep with others. So a batch of them runs
together, which is what makes numpy fast, and its record is then put in order. If anything in it
shows that the order mattered, it is undone, and its work-groups run again in turn.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lanescope.devices.model import device_of
from lanescope.evidence.refusals import OverSizeBudget, OverStepBudget
from lanescope.evidence.saved import SavedEvidence
from lanescope.sim import engine
from lanescope.sim.batches.budget import GroupBudget
from lanescope.sim.batches.regrouping import groups_share_memory, regrouped
from lanescope.sim.engine import Work
from lanescope.sim.interpreter.budget import UNLIMITED, Pauses
from lanescope.sim.interpreter.dispatcher import Dispatcher
from lanescope.sim.interpreter.executor import Executor
from lanescope.sim.interpreter.faults import Stop
from lanescope.sim.interpreter.fitting import slots_for
from lanescope.sim.interpreter.program import Exit
from lanescope.sim.interpreter.recorder import StepLog, record_bytes
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.sim.interpreter.run import keep_defined, machine_for
from lanescope.sim.interpreter.schedulers import Earliest
from lanescope.sim.interpreter.spinning import Spinners
from lanescope.sim.splicing import merged_faults
from lanescope.trace.arrays import Ints
from lanescope.trace.lanes import Dispatch, Fault
from lanescope.trace.record import is_write, issued_in

PART_BYTES = 8 << 20
"""The record is handed on at about this size, between work-groups."""
GROUP_BYTES = 64 << 20
"""Within a work-group, it is handed on only at this size."""
_BATCH_LANES = 1 << 16
_BATCH_STEPS = 1 << 20  # far below a work-group's default budget

Sink = Callable[[Dispatch, bool], None]
"""Takes a part of the record, and whether its last work-group goes on in the next part."""


class _Batch:
    """A machine and its logs, for some work-groups."""

    def __init__(self, work: Work, groups: Ints, slots: int, budget: Pauses, steps: int) -> None:
        self._work = work
        self.machine, self._accesses = machine_for(work, slots)
        self.log, self._handed_on = StepLog(), steps
        self.dispatcher = Dispatcher(self.machine, groups, 1)
        spinners = Spinners(self.machine, device_of(work.dispatch).independent_lanes)
        order = Earliest(self.machine.residents)
        self.executor = Executor(self.machine, order, self.dispatcher, spinners, self.log, budget)
        self.executor.steps = steps

    def run(self) -> SavedEvidence | None:
        with np.errstate(all="ignore"):
            return self.executor.run()

    def logged_bytes(self) -> int:
        return self.log.flush() + self._accesses.flush() + self.machine.barrier_log.flush()

    def take_part(self, steps: int) -> Dispatch:
        """What has been logged since the last part."""
        machine, copies = self.machine, self.machine.copier.table()
        part = self._work.dispatch.changed(
            runs=self.log.runs(self._work.program.segments, self._handed_on, steps),
            barriers=machine.barrier_log.table(),
            async_copies=copies.take(copies.step > self._handed_on),
        )
        part.lane_sets, part.masks = self.log.tables()
        part.batches, part.accesses, part.values = self._accesses.tables()
        for log in (self.log, self._accesses, machine.barrier_log):
            log.clear()
        self._handed_on = steps
        return part


class _Together:
    """The `Pauses` of a batch that runs together: it is given up if it grows too large."""

    batch: _Batch
    max_steps, pause_after = _BATCH_STEPS, 0

    def __init__(self, report: Callable[[], None]) -> None:
        self._report = report

    def switch_to(self, lanes: LaneSet, steps: int) -> None: ...

    def check(self, steps: int, length: int, share_done: float) -> None:
        self._report()
        self.pause_after = min(steps + 256, self.max_steps)
        if self.batch.logged_bytes() + len(self.batch.machine.printed) > GROUP_BYTES:
            raise Stop(steps, OverSizeBudget(GROUP_BYTES))

    def out_of_steps(self) -> Stop:
        return Stop(self.max_steps, OverStepBudget(self.max_steps))


class Runner:
    """`halts` says, from the steps so far and the length of the next run, whether to stop short of
    it. It is asked from the run that has the step `halts_from` on."""

    def __init__(
        self,
        work: Work,
        sink: Sink,
        halts: Callable[[int, int], bool] = lambda steps, length: False,
        halts_from: int = UNLIMITED,
    ) -> None:
        self._work, self._sink, self._halts = work, sink, halts
        self._budget = GroupBudget(work.max_steps, self._pause)
        self._budget.pause_at = halts_from
        self._before = {row: replace(buffer) for row, buffer in work.memory.items()}
        # When a subgroup that spins is woken depends on all that runs beside it.
        spins = any(each.exit is Exit.POLL for each in work.program.segments)
        self._may_run_together = len(work.groups) > 1 and not spins
        self._recorded = 0  # bytes, by the latest batch
        self.batch: _Batch  # the latest that ran in turn
        self.started = self.steps = 0  # work-groups, and their steps
        self.faults: list[Fault] = []
        self.faulty_groups: set[int] = set()
        self.printed = bytearray()

    def run(self) -> SavedEvidence | None:
        """Gives the reason if it stops before the last work-group's end."""
        work, count = self._work, 1
        most = slots_for(work.dispatch, _BATCH_LANES // work.dispatch.geometry.lanes_per_group)
        if self._may_run_together:
            for buffer in self._before.values():
                buffer.data = buffer.data.copy()
                buffer.defined = None if buffer.defined is None else buffer.defined.copy()
        while len(groups := work.groups[self.started : self.started + count]):
            self._recorded = 0
            together = len(groups) > 1 and self._may_run_together and self._run_together(groups)
            if not together and (reason := self._run_in_turn(groups)):
                return reason
            count = min(max(2 * PART_BYTES * len(groups) // (self._recorded + 1), 1), most)
        return None

    def _report(self) -> None:
        self._work.progress(self.started / len(self._work.groups))

    def _run_together(self, groups: Ints) -> bool:
        pauses = _Together(self._report)
        pauses.batch = batch = _Batch(self._work, groups, len(groups), pauses, 0)
        stopped, machine = batch.run(), batch.machine
        part = batch.take_part(batch.executor.steps)
        # The first fault of a kind, and printed text, depend on the order.
        known = {(fault.kind, fault.code) for fault in self.faults}
        if not stopped and machine.faults.found.keys() <= known:
            self._may_run_together = not (machine.printed or groups_share_memory(part))
            ordered, issued = regrouped(part, self.steps), issued_in(part)
            steps = max(ordered.step_count, self.steps)
            if self._may_run_together and self._budget.allows(steps, issued):
                self._budget.skip_to(steps, issued)
                keep_defined(self._work, machine)
                self._hand_on(ordered, goes_on=False)
                self._note(batch, len(groups), steps)
                return True
        self._copy_written(part, undo=True)
        return False

    def _run_in_turn(self, groups: Ints) -> SavedEvidence | None:
        self.batch = batch = _Batch(self._work, groups, 1, self._budget, self.steps)
        reason, steps = batch.run(), batch.executor.steps
        self._budget.count(steps)
        keep_defined(self._work, batch.machine)
        self._hand_on(batch.take_part(steps), goes_on=reason is not None)
        self._note(batch, len(groups) - batch.dispatcher.unstarted, steps)
        return reason

    def _pause(self, steps: int, length: int | None) -> None:
        self._report()
        batch = self.batch
        if length is not None and self._halts(steps, length):
            raise Stop(steps, OverStepBudget(steps))
        if len(self.printed) + len(batch.machine.printed) > engine.MAX_PRINTED_BYTES:
            raise Stop(steps, OverSizeBudget(engine.MAX_PRINTED_BYTES))
        if batch.logged_bytes() > (PART_BYTES if length is None else PART_BYTES + GROUP_BYTES):
            keep_defined(self._work, batch.machine)
            self._hand_on(batch.take_part(steps), goes_on=length is not None)
            if length is not None:
                batch.log.use(batch.machine.now.lanes)

    def _hand_on(self, part: Dispatch, *, goes_on: bool) -> None:
        self._recorded += record_bytes(part, inputs=False)
        if self._may_run_together:
            self._copy_written(part, undo=False)
        self._sink(part, goes_on)

    def _note(self, batch: _Batch, started: int, steps: int) -> None:
        self.started, self.steps = self.started + started, steps
        self.faults = merged_faults([*self.faults, *batch.machine.faults.found.values()])
        self.faulty_groups |= batch.machine.faults.groups
        self.printed += batch.machine.printed

    def _copy_written(self, part: Dispatch, *, undo: bool) -> None:
        """Between the work's memory and the copy of it that a batch can be undone from."""
        batches = part.batches
        if not len(batches):
            return
        low = np.minimum.reduceat(part.accesses.offset, batches.first)
        high = np.maximum.reduceat(part.accesses.offset, batches.first) + batches.size_bytes
        for row, now in self._work.memory.items():
            if (writes := is_write(batches.kind) & (batches.allocation == row)).any():
                span, before = slice(low[writes].min(), high[writes].max()), self._before[row]
                target, source = (now, before) if undo else (before, now)
                target.data[span] = source.data[span]
                if target.defined is not None and source.defined is not None:
                    target.defined[span] = source.defined[span]
                elif source.defined is not None:
                    target.defined = source.defined.copy()
