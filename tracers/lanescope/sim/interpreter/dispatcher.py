"""Puts work-groups on the device in order, each as soon as a slot is free."""

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.trace.lanes import Residency, Runs
from lanescope.trace.table import NONE


class Dispatcher:
    """Slot `n` is on unit `n % units`, so that the first work-groups spread over the units."""

    def __init__(self, machine: Machine, groups: NDArray[np.int64], units: int) -> None:
        self._machine = machine
        self._groups = groups
        self._units = units
        self._row_in = np.full(len(machine.residents.group_in), NONE)  # of residency, by slot
        self._admitted: list[NDArray[np.int64]] = []  # columns: group, slot, step
        self._retired: list[tuple[NDArray[np.int64], int]] = []  # rows of residency, and the step
        self._started = 0

    @property
    def unstarted(self) -> int:
        return len(self._groups) - self._started

    @property
    def share_done(self) -> float:
        resident = np.count_nonzero(self._row_in != NONE)
        return (self._started - int(resident)) / max(len(self._groups), 1)

    def refill(self, step: int) -> list[LaneSet]:
        """Retires the work-groups that have finished, and gives the lanes of those that start."""
        residents, started = self._machine.residents, list[LaneSet]()
        while True:
            self._retire(step)
            slots = np.flatnonzero(residents.group_in == NONE)[: self.unstarted]
            if not len(slots):
                return started
            groups = np.array(self._groups[self._started : self._started + len(slots)], np.int64)
            self._row_in[slots] = self._started + np.arange(len(slots))
            self._started += len(slots)
            self._admitted.append(np.stack([groups, slots, np.full(len(slots), step)]))
            for region in self._machine.regions.values():
                region.reset(slots, len(self._row_in))
            if lanes := residents.admit(slots, groups):
                started.append(lanes)

    def _retire(self, step: int) -> None:
        residents = self._machine.residents
        slots = np.flatnonzero((residents.running_in == 0) & (residents.group_in != NONE))
        if len(slots):
            groups = residents.group_in[slots].tolist()
            self._retired.append((self._row_in[slots], step))
            self._row_in[slots] = residents.group_in[slots] = NONE
            residents.started_in[slots] = 0
            self._machine.copier.retire(groups, step)

    def table(self) -> Residency:
        """Without its ticks."""
        group, slot, from_step = np.concatenate([np.empty((3, 0), int), *self._admitted], axis=1)
        last_step = np.full(len(group), NONE)
        for rows, step in self._retired:
            last_step[rows] = step
        return Residency(
            group=group,
            unit=slot % self._units,
            slot=slot // self._units,
            from_step=from_step,
            last_step=last_step,
        )


def with_ticks(residency: Residency, runs: Runs, ticks: int) -> Residency:
    last_step = residency.last_step
    return residency.replace(
        start_tick=_tick_after(runs, residency.from_step),
        end_tick=np.where(last_step == NONE, ticks, _tick_after(runs, last_step)),
    )


def _tick_after(runs: Runs, steps: NDArray[np.int64]) -> NDArray[np.int64]:
    """When each step's lanes could go on. Each must be the last of its run, or 0."""
    if not len(runs):
        return np.zeros_like(steps)
    return np.where(steps > 0, runs.ready_tick[runs.steps_before.searchsorted(steps) - 1], 0)
