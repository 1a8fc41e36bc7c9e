"""The register file.

Operations work on `values`, which holds the running lanes' values only. They are saved only when
other lanes take over: lanes that stay together never gather or scatter.
"""

from collections.abc import Iterable

import numpy as np

from lanescope.sim.interpreter.program import Program, Role, Segment
from lanescope.sim.interpreter.residents import LaneSet, Now
from lanescope.sim.operations.operation import Value
from lanescope.spirv.instruction import CannotRun, errors_at


class RegisterFile:
    def __init__(self, program: Program, now: Now) -> None:
        self._now = now
        self._program = program
        self._dtypes = program.dtypes
        self.values: list[Value] = [program.constants.get(n) for n in range(len(program.dtypes))]
        self.saved: dict[int, Value] = {}  # by physical lane, or a scalar that all lanes share
        self.prepared: set[Segment] = set()  # those that can run again without `prepare`
        self._held: set[int] = set()  # the registers of `values` that are the running lanes'
        self._changed: set[int] = set()  # of those, the ones that may differ from `saved`

    def start_again(self, program: Program) -> None:
        """For another launch of the same kernel."""
        self.put_away(())
        self.saved.clear()
        for register, value in program.constants.items():
            self.values[register] = value

    def prepare(self, segment: Segment) -> None:
        """Call before the running lanes run a segment."""
        for register in segment.reads - self._held:
            saved = self.read(register, self._now.lanes)
            self.values[register] = self._never_set(register, segment) if saved is None else saved
        self._held |= segment.reads | segment.writes
        self._changed |= segment.writes
        self.prepared.add(segment)

    def prepare_any(self, segments: Iterable[Segment]) -> None:
        """Call before the running lanes run only some of these segments' operations."""
        for segment in segments:
            if segment in self.prepared:
                continue
            # One that is not reached keeps its value.
            for register in (segment.reads | segment.writes) - self._held:
                saved = self.read(register, self._now.lanes)
                self.values[register] = self._dtypes[register].type(0) if saved is None else saved
                self._held.add(register)
            self.prepare(segment)

    def _never_set(self, register: int, segment: Segment) -> Value:
        """Only an invalid module uses a result on a path that does not compute it."""
        for op in segment.ops:
            if register in op.inputs and op.role is not Role.MOVE:
                with errors_at(self._program.symbols.steps[op.code].instruction):
                    raise CannotRun("it uses a result that is not computed on every way to it")
        return self._dtypes[register].type(0)

    def read(self, register: int, lanes: LaneSet) -> Value:
        """What was last saved for these lanes; None if nothing was."""
        saved = self.saved.get(register)
        return lanes.pick(saved) if isinstance(saved, np.ndarray) else saved

    def put_away(self, needed: Iterable[int] | None = None) -> None:
        """Saves what the running lanes changed: all of it, or what is still `needed`."""
        for register in self._changed if needed is None else self._changed.intersection(needed):
            self._save(register, self.values[register])
        self._held.clear()
        self._changed.clear()
        self.prepared.clear()

    def _save(self, register: int, value: Value) -> None:
        """A register stays a scalar for as long as no lane that still runs has another value."""
        lanes, saved = self._now.lanes, self.saved.get(register)
        if not isinstance(value, np.ndarray):
            if saved is None or lanes.count == lanes.residents.running:
                self.saved[register] = value
                return
            if not isinstance(saved, np.ndarray) and saved.tobytes() == value.tobytes():
                return
        if not isinstance(saved, np.ndarray):
            shared = 0 if saved is None else saved
            saved = self.saved[register] = np.full(lanes.residents.size, shared, value.dtype)
        saved[lanes.picker] = value
