"""When work-groups that run one after another must stop."""

from collections.abc import Callable

from lanescope.evidence.refusals import OverDefaultBudget, OverStepBudget
from lanescope.sim import engine
from lanescope.sim.interpreter.budget import UNLIMITED
from lanescope.sim.interpreter.faults import Stop
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.trace.table import NONE

_ACCESSES_BETWEEN_PAUSES = 1 << 18  # at most: a step makes one for each lane


class GroupBudget:
    """Counts work as `sim.engine` defines it.

    `pause` is called with the steps so far: now and then, with the length of the run that is next,
    and between two work-groups, with None.
    """

    def __init__(self, max_steps: int | None, pause: Callable[[int, int | None], None]) -> None:
        self.max_steps = min(max_steps or UNLIMITED, UNLIMITED)
        self.pause_after = 0
        self.pause_at = UNLIMITED
        """There is a pause before the run that has this step, and before every later one."""
        self.issued = 0
        self._has_defaults = max_steps is None
        self._pause = pause
        self._group, self._group_work = NONE, 0
        self._steps_counted = self._next_pause = 0
        self._work_of_step, self._subgroups = 1, 0  # of the running lanes

    def allows(self, steps: int, issued: int) -> bool:
        """Whether short work-groups that end at this step, and issue so much, meet no limit."""
        limited = self._has_defaults and self.issued + issued >= engine.DISPATCH_ISSUED
        return not limited and steps < min(self.max_steps, self.pause_at)

    def skip_to(self, steps: int, issued: int) -> None:
        """Those work-groups have run."""
        self._steps_counted, self.issued = steps, self.issued + issued

    def count(self, steps: int) -> None:
        self._group_work += (steps - self._steps_counted) * self._work_of_step
        self.issued += (steps - self._steps_counted) * self._subgroups
        self._steps_counted = steps

    def switch_to(self, lanes: LaneSet, steps: int) -> None:
        self.count(steps)
        if (group := int(lanes.residents.group_in[0])) != self._group:
            self._group, self._group_work = group, 0
            self._pause(steps, None)
            if self._has_defaults and self.issued >= engine.DISPATCH_ISSUED:
                raise Stop(steps, OverDefaultBudget(steps))
        self._work_of_step = 1 if lanes.count == 1 else engine.WIDE_STEP_WORK
        self._subgroups = len(lanes.masks[0])
        self._next_pause = min(self._next_pause, steps + _ACCESSES_BETWEEN_PAUSES // lanes.count)
        self._plan_pause(steps)

    def check(self, steps: int, length: int, share_done: float) -> None:
        self.count(steps)
        if self._has_defaults and self._group_work >= engine.GROUP_WORK:
            raise Stop(steps, OverDefaultBudget(steps))
        self._pause(steps, length)
        self._next_pause = steps + _ACCESSES_BETWEEN_PAUSES // (64 * self._subgroups)
        self._plan_pause(steps)

    def out_of_steps(self) -> Stop:
        return Stop(self.max_steps, OverStepBudget(self.max_steps))

    def _plan_pause(self, steps: int) -> None:
        self.pause_after = min(self._next_pause, self.max_steps, self.pause_at - 1)
        if self._has_defaults:
            left = (engine.GROUP_WORK - self._group_work) // self._work_of_step
            self.pause_after = min(self.pause_after, steps + left)
