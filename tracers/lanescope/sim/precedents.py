"""A short launch often takes the very steps that its kernel's last launch took.

Such a launch runs only its operations, along those steps, and shares their tables. Every branch is
checked on the way: where one goes otherwise, the launch is recorded afresh.
"""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from lanescope.sim.engine import Work
from lanescope.sim.interpreter.machine import Action, Machine
from lanescope.sim.interpreter.program import BLOCK_BARRIER, Exit, Opcode, Segment
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.sim.interpreter.run import fill_region, keep_defined, machine_for
from lanescope.sim.operations.operation import Value
from lanescope.trace.lanes import Dispatch

_MOST_MOVES = 2_000  # Each holds its lanes alive.
_SHARED = (
    *("schedule", "device", "sources", "code", "ticks", "runs", "lane_sets", "masks"),
    *("batches", "accesses", "barriers", "async_copies", "residency"),
)


class _Move(NamedTuple):
    """One run of a segment, and how the machine stood for it."""

    segment: int
    lanes: LaneSet
    needed: Iterable[int] | None
    base: int
    running: int
    choice: bytes


def likeness(work: Work) -> Hashable:
    """All that a launch's steps depend on, apart from the values of its arguments and memory."""
    dispatch = work.dispatch
    return (
        (id(work.program.segments), id(dispatch.device), dispatch.geometry),
        (dispatch.groups_per_unit, work.groups.tobytes(), *dispatch.lanes_off),
        tuple(source.name for source in dispatch.sources),
        tuple(work.memory),
        *[(each.space, each.size_bytes, each.address) for each in work.program.allocations],
    )


class Precedent:
    """Watches one launch being recorded on its `machine`, and can then run others like it."""

    def __init__(self, work: Work, slots: int) -> None:
        self.machine, self.accesses = machine_for(work, slots)
        self._moves: list[_Move] = []
        self._group_in = self.machine.residents.group_in
        self._parts: dict[str, object] = {}
        self._accessed = b""
        for index, actions in enumerate(self.machine.actions):
            actions.append(partial(self._note, index))

    def _note(self, index: int) -> None:
        machine, moves = self.machine, self._moves
        if not moves:
            self._group_in = self._group_in.copy()
        if len(moves) <= _MOST_MOVES:
            now, choice = machine.now, _choice(machine, machine.program.segments[index])
            running = machine.residents.running
            moves.append(_Move(index, now.lanes, machine.needed, now.base, running, choice))

    def learn(self, record: Dispatch) -> bool:
        """Takes the finished record. False if its steps depended on more than its branches."""
        machine, segments = self.machine, self.machine.program.segments
        ops = (op for segment in segments for op in segment.ops)
        if record.faults or record.stopped or record.printed or len(record.async_copies):
            return False
        if machine.residents.admissions != 1 or len(self._moves) > _MOST_MOVES:
            return False
        if any(segments[move.segment].exit is Exit.POLL for move in self._moves):
            return False
        if any(op.opcode is Opcode.MEET and op.detail != BLOCK_BARRIER for op in ops):
            return False  # A mask is a value, and decides what is ordered.
        for segment, actions in zip(segments, machine.actions, strict=True):
            actions.pop()
            for place, op in enumerate(segment.ops):
                if op.opcode is Opcode.BUILT_IN:
                    actions[place] = _once_for_each_set(machine, actions[place], op.outputs[0])
        machine.residents.group_in = self._group_in
        self._parts = {name: getattr(record, name) for name in _SHARED}
        self._accessed = self.accesses.places()
        self._let_go()
        return True

    def follow(self, work: Work) -> Dispatch | None:
        """None if the launch does otherwise. Its memory is then changed, and this is spoilt."""
        machine, program, log = self.machine, work.program, self.accesses
        slots = np.arange(len(self._group_in))
        for row, number in enumerate(program.numbers):
            region = machine.regions[number]
            region.allocation = program.allocations[row]
            fill_region(region, work)
            region.reset(slots, len(slots))
        machine.registers.start_again(program)
        machine.barrier_log.clear()
        log.clear()
        with np.errstate(all="ignore"):
            if not all(map(self._make, self._moves)) or machine.faults.found or machine.printed:
                return None
        keep_defined(work, machine)
        self._let_go()
        record = work.dispatch.changed(**self._parts, values=log.values().copy())
        if log.places() != self._accessed:
            record.batches, record.accesses, _ = log.tables()
        return record

    def _make(self, move: _Move) -> bool:
        machine = self.machine
        segment = machine.program.segments[move.segment]
        machine.residents.running = move.running
        machine.switch_to(move.lanes, move.needed)
        machine.now.base = move.base
        if segment not in machine.registers.prepared:
            machine.registers.prepare(segment)
        for action in machine.actions[move.segment]:
            action()
        return _choice(machine, segment) == move.choice

    def _let_go(self) -> None:
        """Of the launch's buffers, which may be large."""
        for region in self.machine.regions.values():
            if not region.is_replicated:
                region.hold(np.empty(0, np.uint8), None)


def _once_for_each_set(machine: Machine, action: Action, register: int) -> Action:
    """For an id, which depends on the lanes alone."""
    values, known = machine.registers.values, dict[LaneSet, Value]()

    def recall() -> None:
        if (lanes := machine.now.lanes) not in known:
            action()
            known[lanes] = values[register]
        values[register] = known[lanes]

    return recall


def _choice(machine: Machine, segment: Segment) -> bytes:
    if segment.exit is Exit.BRANCH or segment.exit is Exit.SWITCH:
        choice: bytes = machine.registers.values[segment.selector].tobytes()
        return choice
    return b""
