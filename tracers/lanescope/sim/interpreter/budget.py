"""When a run must stop although its kernel has not ended."""

from collections.abc import Callable
from typing import Protocol

from lanescope.evidence.refusals import OverDefaultBudget, OverSizeBudget, OverStepBudget
from lanescope.sim.interpreter.faults import Stop
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.sim.job import DefaultBytes, Job
from lanescope.trace.progress import Progress

DEFAULT_WORK = 300_000_000
"""With no limit on steps, the work that a run may do: about a minute's, whatever its width."""

_COST_OF_SWITCH = 500  # of going back to the scheduler for other lanes
_WORK_BETWEEN_PAUSES = 200_000
UNLIMITED = 1 << 39


def bytes_left(job: Job) -> int:
    """Of the size budget. The default one is for each dispatch."""
    spent = 0 if isinstance(job.max_bytes, DefaultBytes) else job.bytes_spent
    return max(job.max_bytes - spent, 1)


class Pauses(Protocol):
    """Tells the executor when to pause. Either of the first two methods may raise Stop."""

    max_steps: int
    pause_after: int
    """The last step that may run before `check` is called."""

    def switch_to(self, lanes: LaneSet, steps: int) -> None:
        """The steps after the first `steps` are run by these lanes."""

    def check(self, steps: int, length: int, share_done: float) -> None:
        """Called before a run of `length` steps."""

    def out_of_steps(self) -> Stop: ...


class Budget:
    """Counts work, and so tells the executor when to pause and have the limits checked.

    The unit of work is one step of a lone work-item. Wall time would do as well, but a run must
    stop at the same step on every machine. `recorded` gives the size of the record in bytes.
    """

    def __init__(
        self, job: Job, recorded: Callable[[], int], progress: Progress, max_work: int | None
    ) -> None:
        self._job = job
        steps = UNLIMITED if job.max_steps is None else job.max_steps - job.steps_spent
        self.max_steps = min(max(steps, 1), UNLIMITED)
        self.pause_after = 0
        self._max_work = max_work or (DEFAULT_WORK if job.max_steps is None else None)
        self._max_bytes = bytes_left(job)
        self._recorded = recorded
        self._progress = progress
        self._work = 0
        self._steps_counted = 0  # in `_work`
        self._cost_of_step = 1  # for the running lanes
        # A small size budget needs checking more often.
        often = min(_WORK_BETWEEN_PAUSES, self._max_bytes >> 12, max_work or UNLIMITED)
        self._work_between_pauses = max(often, 1)
        self._work_at_pause = self._work_between_pauses

    def switch_to(self, lanes: LaneSet, steps: int) -> None:
        self._count(steps)
        self._work += _COST_OF_SWITCH
        self._cost_of_step = 1 if lanes.lone else 8 + lanes.count // 200
        self._plan_pause(steps)

    def check(self, steps: int, length: int, share_done: float) -> None:
        """Reports progress, and raises Stop if the record or the work has passed its limit."""
        self._count(steps)
        self._work_at_pause = self._work + self._work_between_pauses
        self._plan_pause(steps)
        self._progress(share_done)
        if self._recorded() > self._max_bytes:
            raise Stop(steps, OverSizeBudget(int(self._job.max_bytes)))
        if self._max_work is not None and self._work > self._max_work:
            raise Stop(steps, OverDefaultBudget(steps))

    def out_of_steps(self) -> Stop:
        return Stop(self.max_steps, OverStepBudget(self._job.max_steps or 0))

    def _count(self, steps: int) -> None:
        self._work += (steps - self._steps_counted) * self._cost_of_step
        self._steps_counted = steps

    def _plan_pause(self, steps: int) -> None:
        affordable = (self._work_at_pause - self._work) // self._cost_of_step
        self.pause_after = min(steps + affordable, self.max_steps)
