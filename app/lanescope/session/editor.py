"""The launch that is being edited, and its runs. Each change runs it again."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lanescope.lessons.devices import Hardware
from lanescope.lessons.editing import (
    completed,
    kernels_of,
    simulated,
    spec_index,
    with_item_switched,
)
from lanescope.lessons.fields import fields_of, with_field
from lanescope.lessons.guessing.guess import Guess
from lanescope.replay.cursor import Change
from lanescope.session.loading import Loaded
from lanescope.session.session import Session
from lanescope.session.signals import Signal
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress

if TYPE_CHECKING:  # the simulator and the lessons are imported on first use
    from lanescope.lessons.outcomes import Outcome

_RUNS_KEPT = 12
_QUICK_SECONDS = 3.0  # a slower launch waits to be run, rather than running as one types


class _Run(NamedTuple):
    launch: Launch
    guess: Guess | None
    trace: Trace
    outcome: "Outcome"
    seconds: float


class EditorSession:
    def __init__(self, session: Session) -> None:
        self.changed: Signal[()] = Signal()  # `launch`, `typed`, `error` or `outcomes` has changed
        self.ran: Signal[()] = Signal()  # a run has ended, well or badly
        self.left: Signal[()] = Signal()  # another trace was opened
        self.run_due: Signal[int] = Signal()  # call `run_if_due` after this many milliseconds
        self._session = session
        self._trace: Trace | None = None  # the last that it opened
        self.hardware = Hardware()
        self.edit_count = 0
        self._reset(None)
        session.cursor.observe(self._follow)

    def _reset(self, launch: Launch | None) -> None:
        self.launch: Launch | None = launch
        self.index = 0  # of the dispatch that the controls show
        self.guess: Guess | None = None  # None in a lesson, whose launch is the teacher's
        self.kernels: list[str] = []  # of that dispatch's program, when it last built
        self.path: Path | None = None  # where it was saved
        self.unsaved = False
        self.typed: dict[str, str] = {}  # by field: text that is not in the launch yet
        self.refusal = ""  # why some of that text cannot be applied
        self.error = ""
        self.outcomes: list[Outcome] = []  # the latest last
        self.is_stale = False  # the launch has changed since the open trace was made
        self._changes: list[str] = []  # since the last good run
        self._is_quick = True
        self._is_due = False  # an edit waits for a pause in the typing
        self._session.tasks.cancel(self)
        self._session.tasks.cancel((self, "kernels"))

    def open(self, launch: Launch, guess: Guess | None = None, *, unsaved: bool = False) -> None:
        """Starts to edit a launch, and runs it."""
        self._reset(launch)
        self.hardware.start(launch)
        self._trace, self.guess, self.unsaved = None, guess, unsaved
        self.run()
        self.changed.emit()

    def take(self, loaded: Loaded) -> None:
        """Starts to edit the launch whose trace has just been opened."""
        assert loaded.launch is not None
        self._reset(loaded.launch)
        self.hardware.start(loaded.launch)
        self._trace, self.guess, self.index = loaded.trace, loaded.guess, loaded.dispatch
        self.error, self.is_stale = loaded.error, bool(loaded.error)
        self._list_kernels(loaded.launch)
        if not loaded.error:
            tasks = self._session.tasks
            tasks.start("Summing up", lambda _: _outcome(loaded.trace, ""), self._note, key=self)
        self.changed.emit()

    def choose_dispatch(self, index: int) -> None:
        """Turns the controls to another dispatch, unless what was typed cannot be applied."""
        if self.apply_typed() and self.launch is not None and index != self.index:
            self.index, self.kernels = index, []
            self._list_kernels(self.launch)
        self.changed.emit()

    def guess_again(self) -> None:
        """Works out all the sizes and arguments anew."""
        if self.apply_typed_or_fail("Not guessed") and self.launch is not None:
            self.guess = Guess.of_everything(self.launch)
            self.edit(self.launch, "another guess")

    def accept_guess(self) -> None:
        if self.apply_typed_or_fail("Not accepted") and self.launch is not None:
            self.guess = Guess()
            self.edit(self.launch, "the guess accepted")

    def show_instead(self, trace: Trace) -> None:
        """Opens a trace that has no launch, without emitting `left`."""
        self._reset(None)
        self._trace = trace
        self._session.open(trace)
        self.changed.emit()
        self.ran.emit()

    def edit(self, launch: Launch, change: str, delay_ms: int = 0) -> None:
        """`change` says what was changed, for the table of runs."""
        if self.guess and self.launch:
            self.guess = self.guess.after_edit(self.launch, launch)
        self.launch, self.unsaved, self.is_stale = launch, True, True
        self.edit_count += 1
        self.hardware.offer_that_of(launch, "changed")
        self._changes.append(change)
        self._session.tasks.cancel(self)
        if self._is_quick:
            self._is_due = True
            self.run_due.emit(delay_ms)
        self.changed.emit()

    @property
    def has_edits(self) -> bool:
        return self.unsaved or bool(self.typed)

    def type_in(self, key: str, text: str) -> None:
        """Notes a field's text as it is typed. The launch waits for `apply_typed`."""
        assert self.launch is not None
        known = {field.key: field.text for field in fields_of(self.launch, self.index)}
        self.typed[key], self.refusal = text, ""
        self.edit_count += 1
        if text.strip() == known.get(key):
            del self.typed[key]
        self.changed.emit()

    def apply_typed(self) -> bool:
        """Puts what was typed into the launch. Whatever uses or replaces that calls this first.

        If a field's text is invalid, it stays in `typed`, and `refusal` says why.
        """
        if self.launch is None or not self.typed:
            return True
        known = {field.key: field for field in fields_of(self.launch, self.index)}
        typed, self.typed, self.refusal = self.typed, {}, ""
        for key in filter(known.__contains__, typed):  # a parameter may have gone since
            try:
                launch = with_field(self.launch, key, typed[key], self.index)
            except InputError as error:
                self.typed[key], self.refusal = typed[key], str(error)
            else:
                self.edit(launch, known[key].change_to(typed[key]))
        self.changed.emit()
        return not self.typed

    def apply_typed_or_fail(self, outcome: str) -> bool:
        """`apply_typed`, showing the field at fault. `outcome` starts the error: 'Not run'."""
        if not (applied := self.apply_typed()):
            self._session.view_wanted.emit("launch")
            self._session.failed.emit(f"{outcome}. {self.refusal}")
        return applied

    def as_typed(self) -> Launch | None:
        """What `apply_typed` would make of the launch."""
        if (launch := self.launch) is not None:
            for key, text in self.typed.items():
                with suppress(InputError):
                    launch = with_field(launch, key, text, self.index)
        return launch

    def switch_work_item(self) -> None:
        """Switches the work-item in focus off, or on again."""
        self.apply_typed()
        cursor = self._session.cursor
        if self.launch is None or (dispatch := cursor.dispatch) is None:
            return
        geometry, index = dispatch.geometry, spec_index(self.launch, dispatch.command)
        item = geometry.item(cursor.place.lane)[: geometry.dimensions]
        launch = with_item_switched(self.launch, index, item)
        state = "off" if item in launch.dispatches[index].items_off else "on"
        self.edit(launch, f"work-item {','.join(map(str, item))} {state}")

    def mark_saved(self, path: Path) -> None:
        self.path, self.unsaved = path, False
        self.changed.emit()

    def refuse(self, message: str) -> None:
        """Shows why an edit could not be made."""
        self.error = message
        self.changed.emit()

    def run_if_due(self) -> None:
        if self._is_due:
            self.run()

    def run(self) -> None:
        if (launch := self.launch) is None:
            return
        self._is_due = False
        self.is_stale = True
        guess, index, changes = self.guess, self.index, list(self._changes)
        before = self._trace if self.outcomes else None
        kernels: list[str] = []  # a program that builds has them, even if its run then fails

        def work(progress: Progress) -> _Run:
            started = time.monotonic()
            kernels.extend(kernels_of(launch, index))
            whole, made = completed(launch, guess, progress)
            trace = simulated(whole, made, progress)
            seconds = time.monotonic() - started
            if changes and made and made.matters and whole != launch:
                changes.append("another guess")
            outcome = _outcome(trace, "; ".join(dict.fromkeys(changes)), before)
            return _Run(whole, made, trace, outcome, seconds)

        def show(result: _Run) -> None:
            self._take_kernels(index, kernels)
            self._show(result)

        def fail(message: str) -> None:
            self._take_kernels(index, kernels)
            self._fail(message)

        def stop() -> None:
            self._is_quick = False
            self.changed.emit()

        self._session.tasks.start("Simulating", work, show, failed=fail, stopped=stop, key=self)

    @property
    def is_running(self) -> bool:
        return self._session.tasks.is_running(self)

    @property
    def is_waiting(self) -> bool:
        """Whether an edit has yet to be run."""
        return (self.is_stale and not self.error and not self._is_quick) or self._is_due

    @property
    def comparison(self) -> str:
        """Whether the last change helped; empty until there are two runs."""
        from lanescope.lessons.outcomes import did_it_help

        return did_it_help(*self.outcomes[-2:]) if len(self.outcomes) > 1 else ""

    def _list_kernels(self, launch: Launch) -> None:
        index = self.index

        def work(_: Progress) -> list[str]:
            with suppress(InputError):  # the run says why it does not build
                return kernels_of(launch, index)
            return []

        def show(kernels: list[str]) -> None:
            self._take_kernels(index, kernels)
            self.changed.emit()

        self._session.tasks.start("Listing the kernels", work, show, key=(self, "kernels"))

    def _take_kernels(self, index: int, kernels: list[str]) -> None:
        if kernels and index == self.index:
            self._session.tasks.cancel((self, "kernels"))  # which may be of an older text
            self.kernels = kernels

    def _show(self, result: _Run) -> None:
        session, cursor = self._session, self._session.cursor
        # A cursor at the end of the last run goes to the end of this one.
        stays = session.trace is self._trace and cursor.step < cursor.step_count and self.outcomes
        self.launch, self.guess, self._trace, outcome, seconds = result
        self._is_quick = seconds < _QUICK_SECONDS
        self.error, self.is_stale, self._changes = "", False, []
        with cursor.together():
            session.open(self._trace, keep_place=bool(self.outcomes))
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
        # The editor shows only with a trace open.
        if self._trace is None and self.launch is not None:
            self._trace = Trace(Source.SIMULATED, self.launch.title)
            self._session.open(self._trace)
            self._session.view_wanted.emit("editor")
        self.changed.emit()
        self.ran.emit()

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change and self._session.trace is not self._trace:
            self._trace = None
            self._reset(None)
            self.left.emit()
            self.changed.emit()


def _outcome(trace: Trace, change: str, before: Trace | None = None) -> "Outcome":
    from lanescope.lessons.outcomes import outcome_of

    return outcome_of(trace, change, before)
