"""The one executor: it runs a segment for a set of lanes, and sends them on their ways."""

from collections.abc import Iterator

import numpy as np

from lanescope.evidence.saved import SavedEvidence
from lanescope.sim.interpreter.barriers import BarrierWaits
from lanescope.sim.interpreter.budget import Pauses
from lanescope.sim.interpreter.dispatcher import Dispatcher
from lanescope.sim.interpreter.faults import Stop
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.program import Exit, Segment
from lanescope.sim.interpreter.recorder import StepLog
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.sim.interpreter.schedulers import Order, Work
from lanescope.sim.interpreter.spinning import Spinners
from lanescope.sim.operations.operation import Value


class Executor:
    """Takes work from the scheduler until none is left. Segments are known by their indexes."""

    def __init__(
        self,
        machine: Machine,
        scheduler: Order,
        dispatcher: Dispatcher,
        spinners: Spinners,
        log: StepLog,
        budget: Pauses,
    ) -> None:
        self._machine = machine
        self._now = machine.now
        self._registers = machine.registers
        self._segments = machine.program.segments
        self._actions = machine.actions
        self._scheduler = scheduler
        self._dispatcher = dispatcher
        self._spinners = spinners
        self._log = log
        self._budget = budget
        self._waits = BarrierWaits(machine)
        self._live: frozenset[int] = frozenset()  # registers that the running lanes may still need
        self.steps = 0

    def run(self) -> SavedEvidence | None:
        """Gives the reason if it stops before the kernel's end."""
        try:
            self._admit()
            while work := self._next():
                index, lanes = work
                self._machine.switch_to(lanes, self._live)
                self._budget.switch_to(lanes, self.steps)
                self._log.use(lanes)
                self._scheduler.ran(index, lanes)
                self._leave(self._advance(index), lanes)
        except Stop as stop:
            self.steps = stop.step
            return stop.reason
        return None

    def _next(self) -> Work | None:
        """The scheduler's choice, less spinning subgroups, which wake when nothing else can run."""
        spinners = self._spinners
        while True:
            work = self._scheduler.take()
            if not spinners.spinning:
                return work
            if work is None:
                self._registers.put_away(self._live)
                unstarted = self._dispatcher.unstarted
                for woken in spinners.wake(self._waits.segment_at, unstarted, self.steps):
                    self._scheduler.add(*woken)
            elif lanes := spinners.unheld(*work):
                return work[0], lanes

    def _advance(self, index: int) -> int:
        """Runs segments while the lanes stay together and nobody is behind them. Gives the last."""
        registers, earliest = self._registers, self._scheduler.earliest
        while True:
            segment = self._segments[index]
            if segment.length:
                if self.steps + segment.length > self._budget.pause_after:
                    self._pause_before(index)
                self._log.note(index)
                self._now.base = self.steps - segment.code + 1
                self.steps += segment.length
            if segment not in registers.prepared:
                registers.prepare(segment)
            for action in self._actions[index]:
                action()

            # Go straight on if all the lanes go one way. A condition that is no array is shared.
            if segment.exit is Exit.JUMP:
                following = segment.targets[0]
            elif segment.exit is Exit.BRANCH and not registers.values[segment.selector].ndim:
                following = segment.targets[0 if registers.values[segment.selector] else 1]
            else:
                return index
            if following >= earliest:
                return index
            index = following

    def _pause_before(self, index: int) -> None:
        """Reports progress, and stops the run at its budget, if need be within this segment."""
        self._budget.check(self.steps, self._segments[index].length, self._dispatcher.share_done)
        segment, allowed = self._segments[index], self._budget.max_steps - self.steps
        if allowed >= segment.length:
            return
        if allowed:
            self._registers.prepare(segment)
            self._log.note(index)
            self._now.base = self.steps + 1 - segment.code
            self._machine.run_part(index, segment.code + allowed - 1)
        raise self._budget.out_of_steps()

    def _leave(self, index: int, lanes: LaneSet) -> None:
        """Hands lanes that have run a segment to whoever holds them next."""
        segment = self._segments[index]
        self._live = segment.live_after
        match segment.exit:
            case Exit.FINISH:
                self._machine.residents.finish(lanes)
                self._machine.warp_masks.forget(lanes)
                self._release(self._waits.release(self.steps))
                self._admit()
            case Exit.BARRIER | Exit.COLLECTIVE:
                self._release(self._waits.arrive(index, lanes, self.steps))
            case Exit.POLL:
                start = segment.targets[0]
                if going := self._spinners.go_round(start, segment.code, lanes):
                    self._scheduler.add(start, going)
            case _:
                for work in branch_ways(segment, lanes, self._registers.values):
                    self._scheduler.add(*work)

    def _release(self, released: list[Work]) -> None:
        """Lets lanes go on from the segments in which they waited."""
        for index, lanes in released:
            segment = self._segments[index]
            if segment.exit is Exit.COLLECTIVE:
                segment = self._run_collective(segment, lanes)
            self._scheduler.add(segment.targets[0], lanes)

    def _run_collective(self, waited_in: Segment, lanes: LaneSet) -> Segment:
        """Works out a work-group function for all who waited, in a segment that takes no step."""
        index = waited_in.targets[0]
        segment = self._segments[index]
        self._machine.switch_to(lanes, self._live)
        self._registers.prepare(segment)
        self._now.base = self.steps - waited_in.last_code
        for action in self._actions[index]:
            action()
        self._live = segment.live_after
        return segment

    def _admit(self) -> None:
        for lanes in self._dispatcher.refill(self.steps):
            self._scheduler.add(0, lanes)


def branch_ways(segment: Segment, lanes: LaneSet, values: list[Value]) -> Iterator[Work]:
    """Where the lanes go after a segment that they have just run."""
    if segment.exit is Exit.BRANCH:
        taken = values[segment.selector]
        choices = [taken, ~taken]
    elif segment.exit is Exit.SWITCH:
        matches = [values[segment.selector] == case for case in segment.cases]
        choices = [~np.logical_or.reduce(matches), *matches]
    else:
        choices = [np.True_] * len(segment.targets)
    for target, chosen in zip(segment.targets, choices, strict=True):
        going = lanes.where(chosen) if isinstance(chosen, np.ndarray) else chosen and lanes
        if going:
            yield target, going
