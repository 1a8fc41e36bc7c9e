"""One learner's way through a lesson: which step, what was answered, and how it was marked."""

from PySide6.QtCore import QObject, Signal

from lanescope.files import open_trace
from lanescope.gui.context import Context
from lanescope.gui.samples import sample_folder
from lanescope.lessons.lesson import Lesson, Step
from lanescope.lessons.marking import Mark, mark, number_in, placed
from lanescope.lessons.measures import Run
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError


class Sitting(QObject):
    changed = Signal()

    def __init__(self, context: Context, parent: QObject) -> None:
        super().__init__(parent)
        self._context, self._bench = context, context.bench
        self.lesson: Lesson | None = None
        self.index = 0
        self.marks: dict[int, Mark] = {}  # the last of each step
        self.notice = ""  # why there is no mark
        self.is_changed = False  # the step's own change has been made
        self._attempts: dict[int, Launch] = {}  # the learner's launches in other steps
        self._before: Run | None = None
        self._answer: str | None = None  # to be marked when the run has ended
        self._solving = False
        self._bench.ran.connect(self._ran)
        self._bench.left.connect(self.end)

    @property
    def step(self) -> Step:
        assert self.lesson is not None
        return self.lesson.steps[self.index]

    def begin(self, lesson: Lesson) -> None:
        self.lesson, self.marks, self._attempts = lesson, {}, {}
        self._enter(0)

    def end(self) -> None:
        self.lesson, self._before, self._answer = None, None, None
        self.changed.emit()

    def go_to(self, index: int) -> None:
        """What the learner did in a step is there again on coming back to it."""
        if self._bench.unsaved and self._bench.launch is not None:
            self._attempts[self.index] = self._bench.launch
        self._enter(index)

    def start_again(self) -> None:
        self._attempts.pop(self.index, None)
        self.marks.pop(self.index, None)
        self._enter(self.index)

    def submit(self, answer: str = "") -> None:
        """Makes the step's change, if it has one, and marks the answer against that run."""
        step = self.step
        try:
            if step.predict is not None:
                number_in(answer)
            if step.choices and answer not in step.choices:
                raise InputError("Choose an answer first.")
            self._answer = answer
            if step.goals or self.is_changed:
                self._bench.run() if self._bench.is_stale else self._ran()
            else:
                self._make_change()
        except InputError as error:
            self._give_up(str(error))

    def solve(self) -> None:
        """Shows the solution, in place of the learner's attempt."""
        self._answer, self._solving = "", True
        self._make_change(self.step.start)

    def _enter(self, index: int) -> None:
        self.index, self.notice, self.is_changed = index, "", False
        self._before, self._answer, self._solving = None, None, False
        self._open(self.step.start)
        self.changed.emit()

    def _open(self, start: Launch | str) -> None:
        if isinstance(start, Launch):
            self._bench.take(start)
            return
        assert self.lesson is not None
        sample = sample_folder() / f"{start}.lanescope"
        path = sample if sample.is_file() else self.lesson.path.parent / start
        self._context.tasks.start(
            f"Opening {path.name}",
            lambda progress: open_trace(path, progress),
            self._bench.show_instead,
            key=self._bench,
        )

    def _make_change(self, launch: Launch | str | None = None) -> None:
        change, bench = self.step.change, self._bench
        launch = launch or bench.launch
        if change.trace:
            self._open(change.trace)
        elif isinstance(launch, Launch):
            try:
                changed = change.applied(launch)
            except InputError as error:
                raise InputError(
                    f"This step cannot make its change: {error}. Start it again."
                ) from None
            unsaved = bench.unsaved
            bench.edit(changed, str(change))
            bench.unsaved = unsaved  # only the learner's own edits are worth asking about
            bench.run()
        else:
            self._ran()
        self.is_changed = True

    def _ran(self) -> None:
        if self.lesson is None:
            return
        cursor, bench = self._context.cursor, self._bench
        run = Run(cursor.trace, cursor.step, cursor.place.lane)
        if self._before is None:
            self._before = run
            for name in self.step.show:
                self._context.view_wanted.emit(name)
            if attempt := self._attempts.pop(self.index, None):
                self.is_changed = self.index in self.marks
                bench.edit(attempt, "your own")
        if self._answer is None:
            return
        if bench.error:
            self._give_up("It does not run yet: the Edit tab says why.")
            return
        if self._solving:
            run, self._solving = placed(run, self.step.change), False
            cursor.move(step=run.step, lane=run.lane)
        try:
            self.marks[self.index] = mark(self.step, self._answer, run, self._before)
        except InputError as error:
            self._give_up(f"This run cannot be marked: {error}.")
            return
        self.notice, self._answer = "", None
        self.changed.emit()

    def _give_up(self, notice: str) -> None:
        self.notice, self._answer = notice, None
        self.changed.emit()
