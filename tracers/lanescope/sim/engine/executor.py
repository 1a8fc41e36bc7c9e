"""The one executor: it runs a segment for a set of lanes, and sends them on their ways."""

from collections.abc import Iterator

import numpy as np

from lanescope.sim.engine.admission import Admission
from lanescope.sim.engine.barriers import BarrierWaits
from lanescope.sim.engine.blame import MISFITS, misfit_of
from lanescope.sim.engine.budget import COST_OF_SWITCH, Budget, cost_of_step
from lanescope.sim.engine.faults import Stop
from lanescope.sim.engine.fusing import FusedLoop, fuse_loop
from lanescope.sim.engine.machine import Action, Machine
from lanescope.sim.engine.program import Exit, Segment
from lanescope.sim.engine.recorder import StepLog
from lanescope.sim.engine.residents import LaneSet
from lanescope.sim.engine.schedulers import NEVER, Scheduler, Work
from lanescope.sim.engine.spinning import Spinners
from lanescope.sim.operations.operation import Value


class Executor:
    def __init__(
        self,
        machine: Machine,
        scheduler: Scheduler,
        admission: Admission,
        spinners: Spinners,
        log: StepLog,
        budget: Budget,
    ) -> None:
        self._machine = machine
        self._scheduler = scheduler
        self._admission = admission
        self._spinners = spinners
        self._log = log
        self._budget = budget
        self._waits = BarrierWaits(machine)
        self._segments = machine.program.segments
        self._actions = [[machine.action(op) for op in each.ops] for each in self._segments]
        self._plans = [
            _plan(segment, actions)
            for segment, actions in zip(self._segments, self._actions, strict=True)
        ]
        self._live: frozenset[int] = frozenset()  # what the running lanes may still need
        self._fused: dict[int, FusedLoop] = {}  # by the segment that starts each
        self._hot: set[int] = set()  # the segments at which a lone work-item was paused
        self.steps = 0

    def run(self) -> str:
        """Gives the reason if it stops before the kernel's end."""
        try:
            self._admit()
            while work := self._next():
                index, lanes = work
                self._switch_to(lanes)
                self._budget.spend(1, COST_OF_SWITCH)
                self._log.use(lanes)
                self._scheduler.ran(index, lanes)
                self._leave(self._advance(index), lanes)
        except Stop as stop:
            self.steps = stop.step
            return str(stop)
        return ""

    def _next(self) -> Work | None:
        spinners = self._spinners
        while True:
            work = self._scheduler.take()
            if not spinners.spinning:
                return work
            if work is None:
                self._machine.registers.put_away(self._live)
                unstarted = self._admission.unstarted
                for woken in spinners.wake(self._waits.segment_at, unstarted, self.steps):
                    self._scheduler.add(*woken)
            elif lanes := spinners.unheld(*work):
                return work[0], lanes

    def _switch_to(self, lanes: LaneSet) -> None:
        if lanes is not self._machine.now.lanes:
            self._machine.registers.put_away(self._live)
            self._machine.now.lanes = lanes

    def _advance(self, index: int) -> int:
        """Runs segments while the lanes stay together and nobody is behind them. Gives the last.

        A lone work-item may pass through here millions of times, so the state is kept in locals.
        """
        now, registers, budget = self._machine.now, self._machine.registers, self._budget
        values, prepared, note = (
            registers.values,
            registers.prepared,
            self._log.segments.pending.append,
        )
        plans, earliest, array = self._plans, self._scheduler.earliest, np.ndarray
        cost = cost_of_step(now.lanes)
        steps = self.steps
        pause = budget.next_pause(steps, cost)
        fused = self._fused if now.lanes.lone else {}
        while True:
            loop = fused.get(index) if fused else None
            if loop and loop.end < earliest and steps + loop.length <= pause:
                registers.prepare_any(loop.segments)
                index, steps = loop.run(steps, pause - loop.length)
                segment, *_, selector, taken, following = plans[index]
            else:
                segment, actions, length, last_code, selector, taken, following = plans[index]
                if segment not in prepared:
                    registers.prepare(segment)
                if length:
                    steps += length
                    if steps > pause:
                        pause = self._pause(index, steps - length, cost)
                    note(index)
                    now.base = steps - last_code
                try:
                    for action in actions:
                        action()
                except MISFITS as error:
                    op = segment.ops[actions.index(action)]
                    raise misfit_of(self._machine.program, op) from error
            if selector:
                if type(chosen := values[selector]) is array:
                    break
                if chosen:
                    following = taken
            if following >= earliest:
                break
            index = following
        budget.spend(steps - self.steps, cost)
        self.steps = steps
        self._live = segment.live_after
        return index

    def _pause(self, index: int, steps: int, cost: int) -> int:
        """Reports progress, and stops the run, if need be within this segment."""
        segment, budget = self._segments[index], self._budget
        budget.spend(steps - self.steps, cost)
        self.steps = steps
        budget.check(steps, self._admission.share_done)
        if self._machine.now.lanes.lone and index not in self._hot:
            self._hot.add(index)
            if loop := fuse_loop(self._machine, index, self._log.segments.pending.append):
                self._fused[loop.start] = loop
        allowed = budget.max_steps - steps
        if allowed >= segment.length:
            return budget.next_pause(steps, cost)
        if allowed:
            self._log.segments.pending.append(index)
            self._machine.now.base = steps + 1 - segment.code
            for op, action in zip(segment.ops, self._actions[index], strict=True):
                if op.code < segment.code + allowed:
                    action()
        raise budget.out_of_steps()

    def _leave(self, index: int, lanes: LaneSet) -> None:
        segment = self._segments[index]
        match segment.exit:
            case Exit.FINISH:
                self._machine.residents.finish(lanes)
                self._release(self._waits.release(self.steps))
                self._admit()
            case Exit.BARRIER | Exit.COLLECTIVE:
                self._release(self._waits.arrive(index, lanes, self.steps))
            case Exit.POLL:
                start = segment.targets[0]
                if going := self._spinners.go_round(start, segment.code, lanes):
                    self._scheduler.add(start, going)
            case _:
                for work in branch_ways(segment, lanes, self._machine.registers.values):
                    self._scheduler.add(*work)

    def _release(self, released: list[Work]) -> None:
        for index, lanes in released:
            segment = self._segments[index]
            following = segment.targets[0]
            if segment.exit is Exit.COLLECTIVE:
                joint = self._segments[following]
                self._switch_to(lanes)
                self._machine.registers.prepare(joint)
                self._machine.now.base = self.steps - segment.last_code
                for action in self._actions[following]:
                    action()
                self._live, following = joint.live_after, joint.targets[0]
            self._scheduler.add(following, lanes)

    def _admit(self) -> None:
        for lanes in self._admission.refill(self.steps):
            self._scheduler.add(0, lanes)


def _plan(
    segment: Segment, actions: list[Action]
) -> tuple[Segment, list[Action], int, int, int, int, int]:
    """What `_advance` needs: lastly a branch's selector or 0, and where true and false lead."""
    if segment.exit is Exit.BRANCH:
        ways = segment.selector, segment.targets[0], segment.targets[1]
    else:
        ways = 0, NEVER, segment.targets[0] if segment.exit is Exit.JUMP else NEVER
    return segment, actions, segment.length, segment.last_code, *ways


def branch_ways(segment: Segment, lanes: LaneSet, values: list[Value]) -> Iterator[Work]:
    """Where the lanes go after a segment that they have just run."""
    if segment.exit is Exit.BRANCH:
        taken = values[segment.selector]
        choices = [taken, ~taken]
    elif segment.exit is Exit.SWITCH:
        selector = values[segment.selector]
        matches = [selector == case for case in segment.cases]
        choices = [~np.logical_or.reduce([selector != selector, *matches]), *matches]
    else:
        choices = [np.True_] * len(segment.targets)
    for target, chosen in zip(segment.targets, choices, strict=True):
        going = lanes.where(chosen) if isinstance(chosen, np.ndarray) else chosen and lanes
        if going:
            yield target, going
