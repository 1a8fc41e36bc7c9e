"""One learner's way through a lesson: which step, what was answered, and how it was marked."""

from functools import partial

from lanescope.files import open_trace
from lanescope.lessons.lesson import Change, Lesson, Step
from lanescope.lessons.marking import Mark, mark, number_in
from lanescope.lessons.measures import Run
from lanescope.lessons.playing import trace_path, with_cursor
from lanescope.lessons.progress import Work, load_progress, save_progress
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
        self.work: dict[int, Work] = {}  # by step
        self.remembers = False  # work is kept from one sitting to the next
        self._has_looked = False  # the learner chose to see the run before answering
        self._before: Run | None = None  # what the step began with, once that has run
        self._answer: str | None = None  # to be marked when the run has ended
        self._destination: Change | None = None  # it places the cursor when the run has ended
        self._placed: tuple[Change, int] | None = None  # what last did so, and at which step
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

    @property
    def _own_work(self) -> Work:
        return self.work.setdefault(self.index, Work())

    def is_done(self, index: int) -> bool:
        return index in self.work and self.work[index].is_done

    def keep(self) -> None:
        """Puts the learner's edits with their work, and saves that. Raises InputError."""
        if self.lesson is None:
            return
        if self._editor.has_edits:
            self._own_work.launch = self._editor.as_typed()
        if self.remembers:
            save_progress(self.lesson, {n: each for n, each in self.work.items() if each != Work()})

    def look(self) -> None:
        """Uncovers the views without an answer."""
        self._has_looked = True
        self._show_views()
        self.changed.emit()

    def begin(self, lesson: Lesson) -> None:
        """At the first step that is not done."""
        self.lesson, self.marks = lesson, {}
        self.work = load_progress(lesson, self._session.failed.emit) if self.remembers else {}
        self._enter(next((n for n in range(len(lesson.steps)) if not self.is_done(n)), 0))

    def end(self) -> None:
        self.lesson, self._before, self._answer, self.work = None, None, None, {}
        self._session.tasks.cancel(self)
        self.changed.emit()

    def go_to(self, index: int) -> None:
        """What the learner did in a step is there again on coming back to it."""
        if not self._editor.apply_typed():
            self._give_up(self._editor.refusal)
            return
        self._own_work.is_done |= self.step.is_reading
        self._keep_or_say()
        self._enter(index)

    def start_again(self) -> None:
        self._own_work.launch = None
        self.marks.pop(self.index, None)
        self._enter(self.index)
        self._keep_or_say()

    def _keep_or_say(self) -> None:
        try:
            self.keep()
        except InputError as error:
            self._session.said.emit(f"Your progress is not kept: {error}")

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
            self._own_work.saw_solution |= not self._own_work.is_done
            self._answer, self._editor.typed, self._editor.refusal = "", {}, ""
            self._make_change(self.step.start)

    def _enter(self, index: int) -> None:
        self.index, self.notice, self.is_changed = index, "", False
        self._before, self._answer, self._destination = None, None, self.step.first
        self._has_looked, self._placed = False, None
        self._session.tasks.cancel(self)
        assert self.lesson is not None
        self._own_work.is_done |= self.step.is_reading and index == len(self.lesson.steps) - 1
        self._open(self.step.start)
        self.changed.emit()

    def _open(self, start: Launch | str) -> None:
        if isinstance(start, Launch):
            self._editor.open(start)
            return
        path = trace_path(start, self.step.folder)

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
        elif self._editor.has_edits:
            self._keep_or_say()

    def _start_step(self) -> None:
        """Its first run has ended. An answer that came before that is taken now."""
        self._before = self._run()
        self._show_views()
        if attempt := self._own_work.launch:
            self.is_changed = bool(self._own_work.tries) and not self.step.goals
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
        """It follows its instruction through edits, until the learner moves it."""
        asked, self._destination = self._destination, None
        if asked is not None and (asked.go_to or asked.focus is not None):
            destination = asked
        elif self._placed is not None and self._placed[1] == self._session.cursor.step:
            destination = self._placed[0]
        else:
            return
        try:
            run = with_cursor(self._run(), destination)
        except InputError as error:
            if destination is asked:
                self._session.failed.emit(f"The lesson's step {self.index + 1}: {error}")
        else:
            self._placed = destination, run.step
            self._session.cursor.move(step=run.step, lane=run.lane)

    def _mark(self) -> None:
        assert self._answer is not None and self._before is not None
        if self._editor.error:
            self._give_up("It does not run yet: the Edit tab says why.")
            return
        step, answer, run, before = self.step, self._answer, self._run(), self._before
        self._answer = None
        self._session.tasks.start(
            "Checking",
            lambda _: mark(step, answer, run, before),
            partial(self._marked, answer, run),
            failed=lambda error: self._give_up(f"This run cannot be marked: {error}."),
            key=self,
        )

    def _marked(self, answer: str, run: Run, given: Mark) -> None:
        was_hidden, work = self.hides_run, self._own_work
        self.marks[self.index], self.notice = given, ""
        if not work.tries:
            work.answer = answer
        work.tries += 1
        work.is_done |= given.right or not self.step.goals
        if given.right and self.step.goals and not self.is_changed:
            work.passed_with, work.cursor = run.launch, (run.step, run.lane)
        self._keep_or_say()
        if was_hidden:
            self._show_views()
        self.changed.emit()

    def _run(self) -> Run:
        cursor = self._session.cursor
        return Run(cursor.trace, cursor.step, cursor.place.lane, self._editor.launch)

    def _give_up(self, notice: str) -> None:
        self.notice, self._answer = notice, None
        self.changed.emit()
