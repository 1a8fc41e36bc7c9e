"""When a run must stop although its kernel has not ended."""

from collections.abc import Callable

from lanescope.sim.engine.faults import Stop
from lanescope.sim.engine.residents import LaneSet
from lanescope.trace.progress import Progress
from lanescope.trace.units import size

DEFAULT_WORK = 300_000_000
"""With no limit on steps, the work that a run may do: about a minute's, whatever its width."""

COST_OF_SWITCH = 500
"""Of going back to the scheduler for other lanes, in steps of a lone work-item."""

_WORK_BETWEEN_PAUSES = 200_000
_UNLIMITED = 1 << 39  # all that the access log has bits for


def cost_of_step(lanes: LaneSet) -> int:
    """Roughly, in steps of a lone work-item."""
    return 1 if lanes.lone else 8 + lanes.count // 200


class Budget:
    def __init__(
        self, max_steps: int | None, max_bytes: int, recorded: Callable[[], int], progress: Progress
    ) -> None:
        self.max_steps = _UNLIMITED if max_steps is None else min(max_steps, _UNLIMITED)
        self._max_work = DEFAULT_WORK if max_steps is None else None
        self._max_bytes = max_bytes
        self._recorded = recorded
        self._progress = progress
        self._work = 0
        self._interval = max(min(_WORK_BETWEEN_PAUSES, max_bytes >> 12), 1)
        self._pause_at = self._interval

    def spend(self, steps: int, cost: int) -> None:
        self._work += steps * cost

    def next_pause(self, steps: int, cost: int) -> int:
        """The last step that may run before `check` is called."""
        return min(steps + (self._pause_at - self._work) // cost, self.max_steps)

    def check(self, steps: int, share_done: float) -> None:
        self._pause_at = self._work + self._interval
        self._progress(share_done)
        if self._recorded() > self._max_bytes:
            raise Stop(steps, f"its record passed the size budget of {size(self._max_bytes)}")
        if self._max_work is not None and self._work > self._max_work:
            reason = (
                f"it passed the default step budget at step {steps:,}; --max-steps sets another"
            )
            raise Stop(steps, reason)

    def out_of_steps(self) -> Stop:
        return Stop(self.max_steps, f"it reached the step budget of {self.max_steps:,}")
