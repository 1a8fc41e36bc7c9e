"""Runs one work-group again along its recorded runs.

The runs are cut into windows, and the state is kept at the start of each window that has been
reached, so a question near an earlier one costs at most a window. To reach a far one costs about
what simulating the work-group did; in a summary, an engine does that, and gives a checkpoint.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.engine import Checkpoint
from lanescope.sim.interpreter.executor import branch_ways
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.program import Exit, Op
from lanescope.sim.interpreter.reexecution.decoded import Decoded
from lanescope.sim.interpreter.reexecution.recorded import RecordedRegion
from lanescope.sim.interpreter.reexecution.resuming import snapshot_of, standing_at
from lanescope.sim.interpreter.reexecution.state import NEVER, Snapshot, State, Unfinished
from lanescope.sim.interpreter.regions import Region
from lanescope.sim.interpreter.residents import LaneSet, Residents
from lanescope.sim.operations.operation import Value
from lanescope.trace.arrays import distinct, is_any
from lanescope.trace.lanes import Dispatch, Space, mask_bits
from lanescope.trace.progress import tell_watcher
from lanescope.trace.table import NONE, search

# About 10 ms of running, so that a step backwards fits in a frame.
_RUNS_IN_WINDOW, _LONE_RUNS_IN_WINDOW = 32, 256
_WINDOWS_IN_LEAP = 8  # a checkpoint is asked for only at every so many
_SNAPSHOT_BYTES = 256 << 20  # windows grow rather than their snapshots take more


class Event(NamedTuple):
    """One execution of an operation."""

    op: Op
    step: int
    lanes: LaneSet
    inputs: list[Value]
    outputs: list[Value]


class Reexecution:
    """Steps are the dispatch's own. Its methods may be called from any thread."""

    def __init__(
        self,
        decoded: Decoded,
        record: Dispatch,
        group: int,
        checkpoint: Callable[[int], Checkpoint] | None = None,
    ) -> None:
        """`checkpoint` gives the state before the run that has a step. A `record` that lacks the
        work-group's first steps needs it."""
        self.decoded = decoded
        self.record = record
        self._group = group
        self._checkpoint = checkpoint
        self._lock = threading.Lock()
        self._segments = decoded.program.segments
        with self._running():
            self._set_up()

    def _set_up(self) -> None:
        decoded, dispatch, group = self.decoded, self.record, self._group
        self._machine = machine = _machine(decoded, dispatch)
        self._actions = machine.actions
        self._has_edges = [self._leads_to_edge(index) for index in range(len(self._segments))]
        self._lanes_of = lru_cache(1024)(self._find_lanes)
        self._waiting: dict[int, NDArray[np.bool_]] = {}  # as in `Snapshot`
        self._note: Callable[[Event], None] | None = None

        runs = _runs_of(dispatch, group)
        self._steps_before = dispatch.runs.steps_before[runs]
        self._lane_sets = dispatch.runs.lane_set[runs]
        self._run_segments = decoded.segment_of[dispatch.runs.code[runs]]
        self._last_step = dispatch.step_count

        self._everyone = machine.residents.admit(np.array([0]), np.array([group]))
        for index in range(len(self._segments)):
            machine.registers.saved[decoded.first_visit_register + index] = np.int64(NEVER)
        if self._everyone and not self._segments[0].length:
            self._run_edges(0, self._everyone)
        self._snapshots = {0: self._snapshot()}  # by window
        if (
            self._checkpoint
            and len(runs)
            and self._steps_before[0] > dispatch.residency.from_step[0]
        ):
            self._resume(0)
            self._snapshots[0] = self._snapshot()
        self._recent = (0, self._snapshots[0])  # the run last asked about, and the state before it
        snapshot_bytes = 8 * machine.residents.size * len(decoded.program.dtypes)
        snapshot_bytes += sum(2 * len(region.data) for region in self._private().values())
        usual = _LONE_RUNS_IN_WINDOW if dispatch.geometry.group_size == 1 else _RUNS_IN_WINDOW
        self._window = max(usual, len(runs) * snapshot_bytes // _SNAPSHOT_BYTES + 1)

    def state_at(self, step: int) -> State:
        """Just after a step."""
        run = search(self._steps_before, step) - 1
        with self._running():
            self._seek(max(run, 0))
            self._recent = (max(run, 0), self._snapshot())
            unfinished = self._run_up_to(run, step) if run >= 0 else Unfinished()
            return State(self.decoded, self._snapshot(), unfinished)

    def window_of(self, step: int) -> int:
        return max(search(self._steps_before, step) - 1, 0) // self._window

    def windows_writing(self, register: int) -> NDArray[np.intp]:
        """At least those in which the register is written, rising."""
        runs = np.flatnonzero(is_any(self._run_segments, self.decoded.writers.get(register, [])))
        return distinct(runs // self._window)

    def earlier_step_writing(self, register: int, lane: int) -> int:
        """Before this record: the lane's last step in a run that may have written it, or 0."""
        start = State(self.decoded, self._snapshots[0], Unfinished())
        writers = (self._segments[index] for index in self.decoded.writers.get(register, []))
        return max((start.step_of(each.last_code, lane) for each in writers), default=0)

    def events(self, window: int) -> list[Event]:
        """Every operation that a window runs, in order."""
        first, found = window * self._window, list[Event]()
        with self._running():
            self._seek(first)
            self._note = found.append
            try:
                self._run(first, min(first + self._window, len(self._run_segments)))
            finally:
                self._note = None
        return found

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self._lock, np.errstate(all="ignore"):
            yield

    def _seek(self, run: int) -> None:
        """Puts the machine just before one of the work-group's runs."""
        wanted = run // self._window
        window = next(each for each in range(wanted, -1, -1) if each in self._snapshots)
        at, snapshot = window * self._window, self._snapshots[window]
        if at < self._recent[0] <= run:
            at, snapshot = self._recent
        leap = wanted - wanted % _WINDOWS_IN_LEAP
        if self._checkpoint and window + 1 < leap:
            window, at = leap, leap * self._window
            self._resume(at)
            self._snapshots[window] = self._snapshot()
        else:
            self._restore(snapshot)
        for following in range(window + 1, wanted + 1):
            self._run(at, following * self._window)
            at = following * self._window
            self._snapshots[following] = self._snapshot()
            tell_watcher(at / run)
        self._run(at, run)

    def _resume(self, run: int) -> None:
        """As `_seek`, by a checkpoint."""
        assert self._checkpoint is not None
        checkpoint = self._checkpoint(int(self._steps_before[run]) + 1)
        standing = standing_at(self.decoded, checkpoint, self._group)
        self._restore(snapshot_of(self.decoded, checkpoint, standing))

        # An engine leaves the way to a phi until its turn comes. Here it follows its branch.
        machine, first = self._machine, self._run_segments[run]
        others = standing.segment.copy()
        others[self._lanes_of(int(self._lane_sets[run])).physical] = NONE
        for index in set(others.tolist()) - {NONE}:
            segment = self._segments[index]
            if self._has_edges[index] and segment.exit is not Exit.COLLECTIVE:
                lanes = LaneSet(machine.residents, np.flatnonzero(others == index))
                machine.switch_to(lanes)
                if segment.selector != NONE and segment.selector not in machine.program.constants:
                    selector = machine.registers.read(segment.selector, lanes)
                    machine.registers.values[segment.selector] = selector
                for target, going in list(branch_ways(segment, lanes, machine.registers.values)):
                    if target > first:
                        self._run_edges(target, going)

    def _run(self, first: int, end: int) -> None:
        """Runs the work-group's runs from `first` up to `end`."""
        columns = (self._run_segments, self._lane_sets, self._steps_before)
        values, visit = self._machine.registers.values, self.decoded.first_visit_register
        for index, lane_set, before in zip(*(c[first:end].tolist() for c in columns), strict=True):
            segment, lanes = self._segments[index], self._lanes_of(lane_set)
            if self._waiting:
                self._run_collective_before(index, lanes)
            self._execute(index, lanes, before + 1 - segment.code)
            values[visit + index] = np.int64(before + 1 - segment.code)
            if segment.exit is Exit.COLLECTIVE:
                nobody = np.zeros(lanes.residents.size, np.bool_)
                self._waiting.setdefault(segment.targets[0], nobody)[lanes.physical] = True
            elif self._has_edges[index]:
                for target, going in list(branch_ways(segment, lanes, values)):
                    self._run_edges(target, going)

    def _run_up_to(self, run: int, step: int) -> Unfinished:
        """Runs one run, as far as a step."""
        index, before = int(self._run_segments[run]), int(self._steps_before[run])
        segment, lanes = self._segments[index], self._lanes_of(int(self._lane_sets[run]))
        done = min(step, self._last_step) - before
        if done >= segment.length:
            self._run(run, run + 1)
            return Unfinished()
        self._run_collective_before(index, lanes)
        machine, last = self._machine, segment.code + done - 1
        machine.registers.put_away()
        machine.switch_to(lanes)
        machine.registers.prepare_any([segment])
        machine.now.base = before + 1 - segment.code
        machine.run_part(index, last)
        return Unfinished(segment.code, last, machine.now.base, frozenset(lanes.numbers.tolist()))

    def _execute(self, index: int, lanes: LaneSet, base: int) -> None:
        now, registers, segment = self._machine.now, self._machine.registers, self._segments[index]
        if lanes is not now.lanes:
            self._machine.switch_to(lanes)
        if segment not in registers.prepared:
            registers.prepare(segment)
        now.base = base
        if self._note is None:
            for action in self._actions[index]:
                action()
            return
        values = registers.values
        for op, action in zip(segment.ops, self._actions[index], strict=True):
            inputs = [values[register] for register in op.inputs]
            action()
            self._note(Event(op, base + op.code, lanes, inputs, [values[n] for n in op.outputs]))

    def _run_edges(self, index: int, lanes: LaneSet) -> None:
        """Runs segments that have no steps, and so no record, up to the next that has."""
        for _ in self._segments:
            if self._segments[index].length:
                return
            self._execute_unrecorded(index, lanes, self._machine.now.base)
            index = self._segments[index].targets[0]

    def _run_collective_before(self, index: int, lanes: LaneSet) -> None:
        """A work-group function is worked out when the first of those who waited goes on.

        They waited in the segment two before `index`, and the one between holds the function.
        """
        waiting = self._waiting.get(index - 1)
        if waiting is not None and waiting[lanes.physical[0]]:
            del self._waiting[index - 1]
            everyone = LaneSet(lanes.residents, np.flatnonzero(waiting))
            self._machine.registers.put_away()
            visit = self._machine.registers.read(
                self.decoded.first_visit_register + index - 2, everyone
            )
            self._execute_unrecorded(index - 1, everyone, int(np.max(visit)))

    def _execute_unrecorded(self, index: int, lanes: LaneSet, base: int) -> None:
        self._execute(index, lanes, base)
        self._machine.registers.values[self.decoded.first_visit_register + index] = np.int64(base)

    def _leads_to_edge(self, index: int) -> bool:
        """Whether operations that take no step may follow, as they do on the way to a phi."""
        targets = [self._segments[target] for target in self._segments[index].targets]
        return any(each.ops and not each.length for each in targets)

    def _find_lanes(self, lane_set: int) -> LaneSet:
        """The work-group's part of a recorded set."""
        dispatch, geometry = self.record, self.record.geometry
        first = int(dispatch.lane_sets.first[lane_set])
        masks = dispatch.masks.take(slice(first, first + int(dispatch.lane_sets.count[lane_set])))
        low = self._group * geometry.subgroups_per_group
        high = low + geometry.subgroups_per_group
        rows = slice(search(masks.subgroup, low), search(masks.subgroup, high))
        row, bit = np.nonzero(mask_bits(masks.mask[rows], geometry.width))
        physical = (masks.subgroup[rows].astype(np.intp)[row] - low) * geometry.width + bit
        current = self._machine.now.lanes
        if np.array_equal(current.physical, physical):
            return current  # Another object would make the registers switch.
        return LaneSet(current.residents, physical)

    def _private(self) -> dict[int, Region]:
        regions = self._machine.regions.items()
        return {n: each for n, each in regions if each.allocation.space is Space.PRIVATE}

    def _snapshot(self) -> Snapshot:
        self._machine.registers.put_away()
        return Snapshot(
            _copied(self._machine.registers.saved),
            {number: region.contents() for number, region in self._private().items()},
            _copied(self._waiting),
        )

    def _restore(self, snapshot: Snapshot) -> None:
        self._machine.registers.put_away(())
        self._machine.registers.saved = _copied(snapshot.registers)
        self._waiting = _copied(snapshot.waiting)
        self._machine.printed.clear()
        for number, region in self._private().items():
            region.restore(*snapshot.private[number])


def _copied(values: dict[int, Value]) -> dict[int, Value]:
    return {key: each.copy() if type(each) is np.ndarray else each for key, each in values.items()}


def _machine(decoded: Decoded, dispatch: Dispatch) -> Machine:
    program = decoded.program
    machine = Machine(program, Residents(dispatch.geometry, 1, dispatch.lanes_off))
    for row, (number, allocation) in enumerate(
        zip(program.numbers, program.allocations, strict=True)
    ):
        if allocation.space is Space.PRIVATE:
            region = machine.regions[number] = Region(row, number, allocation, machine.now, None)
            region.replicate(machine.residents.size)
            region.reset(np.array([0]), 1)
        else:
            machine.regions[number] = RecordedRegion(row, number, dispatch, machine.now)
    return machine


def _runs_of(dispatch: Dispatch, group: int) -> NDArray[np.intp]:
    sets = dispatch.lane_sets
    rows = np.flatnonzero(dispatch.masks.subgroup // dispatch.geometry.subgroups_per_group == group)
    has_group = rows.searchsorted(sets.first + sets.count) > rows.searchsorted(sets.first)
    return np.flatnonzero(has_group[dispatch.runs.lane_set])
