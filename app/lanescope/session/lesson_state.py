"""One learner's way through a lesson: which step, what was answered, and how it was marked."""

from functools import partial

from lanescope.files import open_trace
from lanescope.files.samples import sample_folder
from lanescope.lessons.lesson import Change, Lesson, Step
from lanescope.lessons.marking import Mark, mark, number_in, with_cursor
from lanescope.lessons.measures import Run
from lanescope.session.editor import EditorSession
from lanescope.session.session import Session
from lanescope.session.signals import Signal
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError


class LessonState:
    """Runs are made in the background, so most of what it does waits for the editor's `ran`."""

    def __init__(self, session: Session, editor: EditorSession) -> None:
        self.changed: Signal[()] = Signal()
        self._session, self._editor = session, editor
        self.lesson: Lesson | None = None
        self.index = 0
        self.marks: dict[int, Mark] = {}  # the last of each step
        self.notice = ""  # why there is no mark
        self.is_changed = False  # the step's own change has been made
        self.attempts: dict[int, Launch] = {}  # the learner's unsaved launches in other steps
        self._has_looked = False  # the learner chose to see the run before answering
        self._before: Run | None = None  # what the step began with, once that has run
        self._answer: str | None = None  # to be marked when the run has ended
        self._destination: Change | None = None  # it places the cursor when the run has ended
        self._editor.ran.connect(self._ran)
        self._editor.left.connect(self.end)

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
        if not self._editor.apply_typed():
            self._give_up(self._editor.refusal)
            return
        if self._editor.unsaved and self._editor.launch is not None:
            self.attempts[self.index] = self._editor.launch
        self._enter(index)

    def drop_attempt(self, index: int) -> None:
        del self.attempts[index]
        self.changed.emit()

    def start_again(self) -> None:
        self.attempts.pop(self.index, None)
        self.marks.pop(self.index, None)
        self._enter(self.index)

    def submit(self, answer: str = "") -> None:
        """Makes the step's change, if it has one, and marks the answer against that run."""
        step = self.step
        try:
            if not self._editor.apply_typed():
                raise InputError(self._editor.refusal)
            if step.predict is not None:
                number_in(answer)
            if step.choices and answer not in step.choices:
                raise InputError("Choose an answer first.")
        except InputError as error:
            self._give_up(str(error))
            return
        self._answer = answer
        if self._before is None:
            if not self._editor.is_running:  # it was cancelled, or its trace would not open
                self._open(step.start)
        elif not step.goals and not self.is_changed:
            self._make_change(self._editor.launch)
        elif self._editor.is_stale:
            self._editor.run()
        else:
            self._mark()

    def solve(self) -> None:
        """Shows the solution, in place of the learner's attempt."""
        if self._before is not None:
            self._answer, self._editor.typed, self._editor.refusal = "", {}, ""
            self._make_change(self.step.start)

    def _enter(self, index: int) -> None:
        self.index, self.notice, self.is_changed = index, "", False
        self._before, self._answer, self._destination = None, None, self.step.first
        self._has_looked = False
        self._open(self.step.start)
        self.changed.emit()

    def _open(self, start: Launch | str) -> None:
        if isinstance(start, Launch):
            self._editor.open(start)
            return
        assert self.lesson is not None
        sample = sample_folder() / f"{start}.lanescope"
        path = sample if sample.is_file() else self.lesson.path.parent / start

        def fail(message: str) -> None:
            self.is_changed = False
            self._session.failed.emit(message)
            self._give_up(message)

        work, editor = partial(open_trace, path), self._editor
        self._session.tasks.start(
            f"Opening {path.name}", work, editor.show_instead, failed=fail, key=editor
        )

    def _make_change(self, start: Launch | str | None) -> None:
        change, editor = self.step.change, self._editor
        try:
            launch = change.applied(start) if isinstance(start, Launch) else None
        except InputError as error:
            self._give_up(f"This step cannot make its change: {error}. Start it again.")
            return
        self.is_changed, self._destination = True, change
        if change.trace:
            self._open(change.trace)
        elif launch is not None and (launch is not editor.launch or editor.is_stale):
            unsaved = editor.unsaved
            editor.edit(launch, change.described(launch))
            editor.unsaved = unsaved  # only the learner's own edits are worth asking about
            editor.run()
        else:
            self._ran()

    def _ran(self) -> None:
        if self.lesson is None:
            return
        if not self._editor.error:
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
            self._editor.edit(attempt, "your own")
        self.changed.emit()
        if self._answer is not None:
            self.submit(self._answer)

    def _show_views(self) -> None:
        """Code has figures beside its lines, so while the run is hidden, Edit stands in for it."""
        names = self.step.show
        if self.step.is_answered_by_its_start and self._editor.launch is not None:
            names = [*names, "editor"] if self.hides_run else ["code", *names]
        for name in names:
            self._session.view_wanted.emit(name)

    def _place_cursor(self) -> None:
        destination, self._destination = self._destination, None
        try:
            run = with_cursor(self._run(), destination or Change())
        except InputError as error:
            self._session.failed.emit(f"The lesson's step {self.index + 1}: {error}")
        else:
            self._session.cursor.move(step=run.step, lane=run.lane)

    def _mark(self) -> None:
        assert self._answer is not None and self._before is not None
        if self._editor.error:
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
        cursor = self._session.cursor
        return Run(cursor.trace, cursor.step, cursor.place.lane)

    def _give_up(self, notice: str) -> None:
        self.notice, self._answer = notice, None
        self.changed.emit()
