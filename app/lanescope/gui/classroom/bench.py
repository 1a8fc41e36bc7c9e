"""The launch that is being edited, and its runs. Each change runs it again."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from lanescope.replay.cursor import Change
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress

if TYPE_CHECKING:  # the simulator and the lessons are imported on first use
    from lanescope.gui.context import Context
    from lanescope.lessons.figures import Outcome
    from lanescope.sim.launch.model import Launch

_RUNS_KEPT = 12
_QUICK_SECONDS = 3.0  # a slower launch waits to be run, rather than running as one types


class Bench(QObject):
    changed = Signal()  # `launch`, `error` or `outcomes` is another
    ran = Signal()  # a run has ended, well or badly
    left = Signal()  # another trace was opened

    def __init__(self, context: "Context") -> None:
        super().__init__(context)
        self._context = context
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.run)
        self._trace: Trace | None = None  # the last that it opened
        self._forget(None)
        context.changed.connect(self._follow)

    def _forget(self, launch: "Launch | None") -> None:
        self.launch: Launch | None = launch
        self.index = 0  # of the dispatch that the controls show
        self.path: Path | None = None  # where it was saved
        self.unsaved = False
        self.error = ""
        self.outcomes: list[Outcome] = []  # the latest last
        self.is_stale = False  # the trace is not of this launch
        self._changes: list[str] = []  # since the last good run
        self._is_quick = True
        self._timer.stop()
        self._context.tasks.cancel(self)

    def take(self, launch: "Launch", trace: Trace | None = None) -> None:
        """Starts on a launch, with the trace that is open if that is its own, or else a new run."""
        self._forget(launch)
        self._trace = trace
        if trace is None:
            self.run()
        else:
            self._context.tasks.start(
                "Summing up", lambda _: _outcome(trace, ""), self._note, key=self
            )
        self.changed.emit()

    def show_instead(self, trace: Trace) -> None:
        """Shows a trace that has no launch, without that counting as leaving."""
        self._forget(None)
        self._trace = trace
        self._context.open(trace)
        self.changed.emit()
        self.ran.emit()

    def edit(self, launch: "Launch", change: str, delay_ms: int = 0) -> None:
        """`change` says what was changed, for the table of runs."""
        self.launch, self.unsaved, self.is_stale = launch, True, True
        self._changes.append(change)
        self._context.tasks.cancel(self)
        if self._is_quick:
            self._timer.start(delay_ms)
        self.changed.emit()

    def refuse(self, message: str) -> None:
        """For an edit that could not be made."""
        self.error = message
        self.changed.emit()

    def run(self) -> None:
        if (launch := self.launch) is None:
            return
        self._timer.stop()
        self.is_stale, change = True, "; ".join(dict.fromkeys(self._changes))

        def work(progress: Progress) -> tuple["Launch", Trace, "Outcome"]:
            from lanescope.lessons.editing import fitted
            from lanescope.sim.launch.simulate import simulate

            started, whole = time.monotonic(), fitted(launch)
            trace = simulate(whole, progress)
            self._is_quick = time.monotonic() - started < _QUICK_SECONDS
            return whole, trace, _outcome(trace, change)

        self._context.tasks.start("Simulating", work, self._show, failed=self._fail, key=self)

    @property
    def is_running(self) -> bool:
        return any(task.key is self for task in self._context.tasks.running)

    @property
    def is_waiting(self) -> bool:
        """Whether an edit has yet to be run."""
        return (self.is_stale and not self.error and not self._is_quick) or self._timer.isActive()

    @property
    def comparison(self) -> str:
        """Whether the last change helped; empty until there are two runs."""
        from lanescope.lessons.figures import did_it_help

        return did_it_help(*self.outcomes[-2:]) if len(self.outcomes) > 1 else ""

    def _show(self, result: tuple["Launch", Trace, "Outcome"]) -> None:
        context, cursor = self._context, self._context.cursor
        # A cursor at the end of the last run goes to the end of this one.
        stays = context.trace is self._trace and cursor.step < cursor.step_count and self.outcomes
        self.launch, self._trace, outcome = result
        self.error, self.is_stale, self._changes = "", False, []
        with cursor.together():
            context.open(self._trace, keep_place=bool(self.outcomes))
            last = self._trace.dispatches[-1]
            if not stays or last.stopped:
                cursor.move(step=self._trace.steps.count)
            for fault in last.faults:
                if last.stopped and fault.step == last.step_count and fault.lanes:
                    cursor.move(lane=fault.lanes[0])
        self._note(outcome)
        self.ran.emit()

    def _note(self, outcome: "Outcome") -> None:
        self.outcomes = [*self.outcomes[1 - _RUNS_KEPT :], outcome]
        self.changed.emit()

    def _fail(self, message: str) -> None:
        self.error = message
        if self._trace is None and self.launch is not None:  # so that there is somewhere to mend it
            self._trace = Trace(Source.SIMULATED, self.launch.title)
            self._context.open(self._trace)
            self._context.view_wanted.emit("editor")
        self.changed.emit()
        self.ran.emit()

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change and self._context.trace is not self._trace:
            self._trace = None
            self._forget(None)
            self.left.emit()
            self.changed.emit()


def _outcome(trace: Trace, change: str) -> "Outcome":
    from lanescope.lessons.figures import outcome_of

    return outcome_of(trace, change)
