"""Collects what goes wrong in a kernel, once for each kind and row of code."""

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.refusals import HaltedAtFault
from lanescope.evidence.saved import SavedEvidence
from lanescope.sim.interpreter.residents import Now
from lanescope.trace.arrays import distinct
from lanescope.trace.lanes import Fault, FaultKind
from lanescope.trace.table import NONE
from lanescope.wording import render

_LANES_KEPT = 8


class Stop(Exception):
    """Ends a run just after `step`, with a trace that says why."""

    def __init__(self, step: int, reason: SavedEvidence) -> None:
        super().__init__(reason)
        self.step = step
        self.reason = reason


class Faults:
    def __init__(self, now: Now, halt: bool) -> None:
        self._now = now
        self._halt = halt
        self.found: dict[tuple[FaultKind, int], Fault] = {}
        self.groups: set[int] = set()  # that met any

    def add(
        self,
        kind: FaultKind,
        code: int,
        lanes: NDArray[np.uint32],
        evidence: SavedEvidence,
        *,
        allocation: int = NONE,
        offset: int | None = None,
        step: int | None = None,
        halt_later: bool = False,
    ) -> None:
        """By default, the step is the one at which the running lanes run `code`.

        With `halt_later`, the caller lets the other lanes finish, and then calls `halt_if_due`.
        """
        per_group = self._now.lanes.residents.geometry.lanes_per_group
        self.groups.update(distinct(lanes // per_group).tolist())
        if fault := self.found.get((kind, code)):
            fault.count += len(lanes)
            return
        step = self._now.base + code if step is None else step
        first = np.unique(lanes)[:_LANES_KEPT].tolist()
        message = render(evidence).message
        fault = Fault(kind, code, step, message, first, len(lanes), allocation, offset, evidence)
        self.found[kind, code] = fault
        if not halt_later:
            self.halt_if_due()

    def halt_if_due(self, step: int = 0) -> None:
        """At the fault's step, or at a later `step` if only that has shown it to be one."""
        if self._halt and self.found:
            first = next(iter(self.found.values()))
            raise Stop(max(first.step, step), HaltedAtFault(first.kind.value))
