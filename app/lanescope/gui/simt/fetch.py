"""Runs a view's query at once while that is quick, and otherwise off the GUI thread."""

import time
from collections.abc import Callable, Hashable
from typing import TypeVar

from lanescope.gui.context import Context

Result = TypeVar("Result")
_SMALL_ROWS = 200_000  # in a record of this size, even the query that builds an index is quick
_QUICK_SECONDS = 0.04


class Fetcher:
    """A `topic` names the indexes that a query needs: once one was quick, the next will be."""

    def __init__(self, context: Context, label: str) -> None:
        self._context, self._label = context, label
        self._quick: dict[Hashable, bool] = {}
        self._next: Callable[[], None] | None = None

    @property
    def busy(self) -> bool:
        return any(task.key is self for task in self._context.tasks.running)

    def get(
        self, topic: Hashable, work: Callable[[], Result], done: Callable[[Result], object]
    ) -> None:
        """While one query is under way, only the latest of those that follow is kept."""
        if self.busy:
            self._next = lambda: self.get(topic, work, done)
            return

        def timed() -> tuple[Result, bool]:
            start = time.thread_time()
            return work(), time.thread_time() - start < _QUICK_SECONDS

        def finish(found: tuple[Result, bool]) -> None:
            result, self._quick[topic] = found
            following, self._next = self._next, None
            done(result)
            if following is not None:
                following()

        self._next = None
        if self._quick.get(topic, self._is_small()):
            finish(timed())
        else:
            self._context.tasks.start(self._label, lambda _: timed(), finish, key=self)

    def cancel(self) -> None:
        self._context.tasks.cancel(self)
        self._next = None

    def reset(self) -> None:
        self.cancel()
        self._quick = {}

    def _is_small(self) -> bool:
        trace = self._context.trace
        rows = sum(len(d.accesses) + len(d.masks) + 20 * len(d.runs) for d in trace.dispatches)
        return rows + len(trace.commands) <= _SMALL_ROWS
