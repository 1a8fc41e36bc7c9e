"""One learner's way through a lesson: which step, what was answered, and how it was marked."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from lanescope.files import open_trace
from lanescope.files.samples import sample_folder
from lanescope.gui.context import Context
from lanescope.lessons.lesson import Change, Lesson, Step
from lanescope.lessons.marking import Mark, mark, number_in, placed
from lanescope.lessons.measures import Run
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError


class Sitting(QObject):
    """Runs are made in the background, so most of what it does waits for the bench's `ran`."""

    changed = Signal()

    def __init__(self, context: Context, parent: QObject) -> None:
        super().__init__(parent)
        self._context, self._bench = context, context.bench
        self.lesson: Lesson | None = None
        self.index = 0
        self.marks: dict[int, Mark] = {}  # the last of each step
        self.notice = ""  # why there is no mark
        self.is_changed = False  # the step's own change has been made
        self.attempts: dict[int, Launch] = {}  # the learner's unsaved launches in other steps
        self._has_looked = False  # at this step's run, rather than predict
        self._before: Run | None = None  # what the step began with, once that has run
        self._answer: str | None = None  # to be marked when the run has ended
        self._destination: Change | None = None  # it places the cursor when the run has ended
        self._bench.ran.connect(self._ran)
        self._bench.left.connect(self.end)

    @property
    def step(self) -> Step:
        assert self.lesson is not None
        return self.lesson.steps[self.index]

    @property
    def hides_run(self) -> bool:
        """Whether the views are covered, since they would answer the question."""
        if self.lesson is None or self._has_looked or self.index in self.marks:
            return False
        return self.step.is_answered_by_its_start

    def look(self) -> None:
        """Uncovers the views without an answer."""
        self._has_looked = True
        self._show_views()
        self.changed.emit()

    def begin(self, lesson: Lesson) -> None:
        self.lesson, self.marks, self.attempts = lesson, {}, {}
        self._enter(0)

    def end(self) -> None:
        self.lesson, self._before, self._answer, self.attempts = None, None, None, {}
        self.changed.emit()

    def go_to(self, index: int) -> None:
        """What the learner did in a step is there again on coming back to it."""
        if not self._bench.take_in():
            self._give_up(self._bench.refusal)
            return
        if self._bench.unsaved and self._bench.launch is not None:
            self.attempts[self.index] = self._bench.launch
        self._enter(index)

    def start_again(self) -> None:
        self.attempts.pop(self.index, None)
        self.marks.pop(self.index, None)
        self._enter(self.index)

    def submit(self, answer: str = "") -> None:
        """Makes the step's change, if it has one, and marks the answer against that run."""
        step = self.step
        try:
            if not self._bench.take_in():
                raise InputError(self._bench.refusal)
            if step.predict is not None:
                number_in(answer)
            if step.choices and answer not in step.choices:
                raise InputError("Choose an answer first.")
        except InputError as error:
            self._give_up(str(error))
            return
        self._answer = answer
        if self._before is None:
            if not self._bench.is_running:  # it was cancelled, or its trace would not open
                self._open(step.start)
        elif not step.goals and not self.is_changed:
            self._make_change(self._bench.launch)
        elif self._bench.is_stale:
            self._bench.run()
        else:
            self._mark()

    def solve(self) -> None:
        """Shows the solution, in place of the learner's attempt."""
        if self._before is not None:
            self._answer, self._bench.typed, self._bench.refusal = "", {}, ""
            self._make_change(self.step.start)

    def _enter(self, index: int) -> None:
        self.index, self.notice, self.is_changed = index, "", False
        self._before, self._answer, self._destination = None, None, self.step.first
        self._has_looked = False
        self._open(self.step.start)
        self.changed.emit()

    def _open(self, start: Launch | str) -> None:
        if isinstance(start, Launch):
            self._bench.take(start)
            return
        assert self.lesson is not None
        sample = sample_folder() / f"{start}.lanescope"
        path = sample if sample.is_file() else self.lesson.path.parent / start

        def fail(message: str) -> None:
            self.is_changed = False
            self._context.failed.emit(message)
            self._give_up(message)

        work, bench = partial(open_trace, path), self._bench
        self._context.tasks.start(
            f"Opening {path.name}", work, bench.show_instead, failed=fail, key=bench
        )

    def _make_change(self, start: Launch | str | None) -> None:
        change, bench = self.step.change, self._bench
        try:
            launch = change.applied(start) if isinstance(start, Launch) else None
        except InputError as error:
            self._give_up(f"This step cannot make its change: {error}. Start it again.")
            return
        self.is_changed, self._destination = True, change
        if change.trace:
            self._open(change.trace)
        elif launch is not None and (launch is not bench.launch or bench.is_stale):
            unsaved = bench.unsaved
            bench.edit(launch, change.described(launch))
            bench.unsaved = unsaved  # only the learner's own edits are worth asking about
            bench.run()
        else:
            self._ran()

    def _ran(self) -> None:
        if self.lesson is None:
            return
        if not self._bench.error:
            self._place_cursor()
        if self._before is None:
            self._start_step()
        elif self._answer is not None:
            self._mark()

    def _start_step(self) -> None:
        """Its first run has ended. An answer that came before that is taken now."""
        self._before = self._run()
        self._show_views()
        if attempt := self.attempts.pop(self.index, None):
            self.is_changed = self.index in self.marks
            self._bench.edit(attempt, "your own")
        self.changed.emit()
        if self._answer is not None:
            self.submit(self._answer)

    def _show_views(self) -> None:
        """Code has figures beside its lines, so while the run is hidden, Edit stands in for it."""
        names = self.step.show
        if self.step.is_answered_by_its_start and self._bench.launch is not None:
            names = [*names, "editor"] if self.hides_run else ["code", *names]
        for name in names:
            self._context.view_wanted.emit(name)

    def _place_cursor(self) -> None:
        destination, self._destination = self._destination, None
        try:
            run = placed(self._run(), destination or Change())
        except InputError as error:
            self._context.failed.emit(f"The lesson's step {self.index + 1}: {error}")
        else:
            self._context.cursor.move(step=run.step, lane=run.lane)

    def _mark(self) -> None:
        assert self._answer is not None and self._before is not None
        if self._bench.error:
            self._give_up("It does not run yet: the Edit tab says why.")
            return
        was_hidden = self.hides_run
        try:
            self.marks[self.index] = mark(self.step, self._answer, self._run(), self._before)
        except InputError as error:
            self._give_up(f"This run cannot be marked: {error}.")
            return
        self.notice, self._answer = "", None
        if was_hidden:
            self._show_views()
        self.changed.emit()

    def _run(self) -> Run:
        cursor = self._context.cursor
        return Run(cursor.trace, cursor.step, cursor.place.lane)

    def _give_up(self, notice: str) -> None:
        self.notice, self._answer = notice, None
        self.changed.emit()
