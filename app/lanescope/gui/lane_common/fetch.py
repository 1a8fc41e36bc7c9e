"""Runs a view's query at once while that is quick, and otherwise off the GUI thread."""

import time
from collections.abc import Callable
from typing import TypeVar

from lanescope.gui.context import Context
from lanescope.replay.for_views.memory_map import has_summaries
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import watched

Result = TypeVar("Result")
_SMALL_ROWS = 200_000  # in a record of this size, even the query that builds an index is quick
_ROWS_FOR_A_STEP = 20  # running a step again costs as much as indexing this many rows
_QUICK_SECONDS = 0.04
_NEAR_STEPS = 512


class Fetcher:
    """A `topic` names the indexes that a query needs: if the last was quick, the next will be."""

    def __init__(
        self, context: Context, label: str, stopped: Callable[[], object] | None = None
    ) -> None:
        self._context, self._label, self._stopped = context, label, stopped
        self._topic: object = None  # of the last query
        self._was_quick = False
        self._next: Callable[[], None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._context.tasks.is_running(self)

    def get(
        self, topic: object, work: Callable[[], Result], done: Callable[[Result], object]
    ) -> None:
        """While one query is under way, only the latest of those that follow is kept."""
        context = self._context
        if self.is_busy:
            self._next = lambda: self.get(topic, work, done)
            return

        def timed() -> tuple[Result, bool]:
            start = time.thread_time()
            return work(), time.thread_time() - start < _QUICK_SECONDS

        def finish(found: tuple[Result, bool]) -> None:
            result, self._was_quick = found
            self._topic, following, self._next = topic, self._next, None
            done(result)
            if following is not None:
                following()

        self._next = None
        is_quick = self._was_quick if topic == self._topic else is_small(context.trace)
        if not is_quick:
            context.tasks.start(
                self._label, watched(timed), finish, stopped=self._stopped, key=self
            )
            return
        try:
            finish(timed())
        except InputError as error:
            context.failed.emit(str(error))

    def drop(self) -> None:
        """Gives up what was asked for, and remembers whether such queries are quick."""
        self._context.tasks.cancel(self)
        self._next = None

    def cancel(self) -> None:
        self.drop()
        self._topic = None


def rerun_topic(dispatch: Dispatch, steps: range, lanes: range) -> object:
    """The topic of a query for values, which is quick only near a step re-executed before."""
    each = dispatch.geometry.lanes_per_group
    return dispatch.command, steps[-1] // _NEAR_STEPS, lanes[0] // each, lanes[-1] // each


@derived()
def is_small(trace: Trace) -> bool:
    """Whether every query is quick. One about a summary or a capture may have to simulate."""
    if has_summaries(trace) or len(trace.captures) > len(trace.dispatches):
        return False
    rows = (
        len(d.accesses) + len(d.masks) + _ROWS_FOR_A_STEP * d.step_count for d in trace.dispatches
    )
    return sum(rows) + len(trace.commands) <= _SMALL_ROWS
