"""A lesson's current step: what it says, what it asks, and how the answer was marked."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QLayout, QLineEdit, QWidget

from lanescope.gui.context import Context
from lanescope.gui.lessons.markdown import markdown
from lanescope.gui.lessons.times import TimeBars
from lanescope.gui.widgets import (
    STRETCH,
    Button,
    Clickable,
    Elided,
    Glyph,
    IconButton,
    Scroller,
    column,
    frame,
    label,
    prose,
    row,
)
from lanescope.lessons.lesson import Lesson
from lanescope.lessons.marking import Mark
from lanescope.wording.speech import as_written

_GOAL_MARKS = {
    True: ("check-circle", "good"),
    False: ("close-circle-outline", "error"),
    None: ("flag-outline", "muted"),
}


class LessonPanel(QWidget):
    def __init__(self, context: Context, hand_in: Callable[[], object]) -> None:
        super().__init__()
        state = context.lesson
        self._context, self._state, self._hand_in = context, state, hand_in
        self._shown_step: object = None  # the lesson and step that `_answer` and the hint belong to
        self._answer, self._shows_hint = "", False
        self.entry: QLineEdit | None = None
        self.choices: dict[str, Clickable] = {}
        self.buttons: dict[str, Button] = {}
        self._scroller = Scroller()
        self._progress = Elided(role="small")
        self.back = IconButton("chevron-left", "The step before", partial(self._move, -1))
        self.onward = IconButton("chevron-right", "The next step", partial(self._move, 1))
        again = IconButton("restore", "Start this step again", state.start_again)
        save = IconButton("file-export-outline", "Save your answers, to hand in", hand_in)
        self._tick = Glyph("check-circle", "good", 14)
        self._tick.setToolTip("You have done this step")
        foot = row(
            self.back,
            self._progress,
            self.onward,
            self._tick,
            STRETCH,
            save,
            again,
            spacing=2,
            margin=4,
        )
        self.setLayout(column(self._scroller, foot, spacing=0))
        state.changed.connect(self._follow)
        context.theme_changed.connect(self._fill)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.entry is not None and self.entry.hasFocus():
            self.window().setFocus()  # so that the arrows step again
        else:
            super().keyPressEvent(event)

    def _follow(self) -> None:
        self._fill()
        QTimer.singleShot(0, self, self._take_focus)  # once the new widgets are shown

    def _take_focus(self) -> None:
        """Gives the keyboard to what comes next: going on, or else answering."""
        if self._state.lesson is None:
            return
        onward = self.buttons.get("Next") or self.buttons.get("Other lessons")
        answer = (
            self.entry or self.choices.get(self._answer) or next(iter(self.choices.values()), None)
        )
        (onward or answer or self._submit_button).setFocus()

    def _fill(self) -> None:
        if (lesson := self._state.lesson) is not None:
            with as_written() if lesson.is_written_for_cuda else nullcontext():
                self._fill_with(lesson)

    def _fill_with(self, lesson: Lesson) -> None:
        state = self._state
        step, mark = state.step, state.marks.get(state.index)
        if self._shown_step != (shown := (lesson.path, state.index)):
            self._shown_step, self._answer, self._shows_hint = shown, "", False
        if self._scroller.isAncestorOf(self.window().focusWidget() or self):
            self.setFocus()  # or it would fall to whatever comes next in the window
        self.buttons, self.choices, self.entry = {}, {}, None
        heading = label(lesson.title.upper(), "heading", wrap=True)
        layout = column(
            column(heading, label(step.title, "title", wrap=True), spacing=2), spacing=10
        )
        layout.setContentsMargins(12, 6, 12, 8)
        if step.text:
            layout.addWidget(markdown(step.text))
        if not step.is_reading:
            question = column(markdown(step.ask, "strong"), spacing=6, margin=10)
            self._add_answers(question, mark)
            layout.addWidget(frame(question, "well"))
        if state.hides_run:
            layout.addWidget(self._button("Look at the run first", state.look, "link"))
        self._add_response(layout, mark)
        layout.addStretch(1)
        self._scroller.fill(layout)
        if mark or self._shows_hint or state.notice:
            QTimer.singleShot(0, self, self._scroll_to_end)

        count = len(lesson.steps)
        self._progress.setText(f"Step {state.index + 1} of {count}")
        self._tick.setVisible(state.is_done(state.index))
        self.back.setEnabled(state.index > 0)
        self.onward.setEnabled(state.index < count - 1)

    def _add_answers(self, layout: QBoxLayout, mark: Mark | None) -> None:
        step = self._state.step
        for words in step.goals:
            met = mark.goals_met.get(words) if mark else None
            layout.addLayout(_line(*_GOAL_MARKS[met], words, "prose"))
        for words in step.choices:
            chosen = words == self._answer
            line = _line("radiobox-marked" if chosen else "radiobox-blank", "accent", words, "")
            line.setContentsMargins(4, 3, 4, 3)
            self.choices[words] = Clickable(line, partial(self._choose, words))
            layout.addWidget(self.choices[words])
        actions = row(spacing=4)
        if step.predict is not None:
            self.entry = QLineEdit(self._answer, placeholderText="A number")
            self.entry.setAccessibleName("Your prediction")
            self.entry.textEdited.connect(partial(setattr, self, "_answer"))
            self.entry.returnPressed.connect(self._submit)
            actions.addWidget(self.entry, 1)
        runs_it = not step.goals and not self._state.is_changed
        is_right = mark is not None and mark.right
        text, role = "Find out" if runs_it else "Check", "" if is_right else "primary"
        self._submit_button = self._button(text, self._submit, role)
        actions.addWidget(self._submit_button)
        if not is_right and not self._shows_hint and (step.hint or step.has_solution):
            actions.addWidget(self._button("Hint", self._hint, "link"))
        actions.addStretch(0)
        layout.addLayout(actions)

    def _add_response(self, layout: QBoxLayout, mark: Mark | None) -> None:
        state, step = self._state, self._state.step
        if state.notice:
            layout.addLayout(_line("alert-outline", "warning", state.notice, "warning"))
        elif mark:
            icon, colour = ("check-circle", "good") if mark.right else ("close-circle", "error")
            layout.addLayout(_line(icon, colour, mark.words, colour))
        if step.is_reading or (mark and (mark.right or not step.goals)):
            self._add_ending(layout)
        elif self._shows_hint:
            if step.hint:
                layout.addLayout(_beside("lightbulb-on-outline", "cursor", markdown(step.hint)))
            if step.has_solution:
                layout.addWidget(self._button("Show the solution", state.solve, "link"))

    def _add_ending(self, layout: QBoxLayout) -> None:
        state, step = self._state, self._state.step
        assert state.lesson is not None
        if step.explanation:
            layout.addWidget(markdown(step.explanation))
        if step.times:
            about = label(state.lesson.timed_on, "small", wrap=True)
            layout.addWidget(
                frame(column(TimeBars(step.times), about, spacing=6, margin=10), "well")
            )
        if state.index + 1 < len(state.lesson.steps):
            layout.addWidget(self._button("Next", partial(self._move, 1), "primary"))
        else:
            others = partial(self._context.action_wanted.emit, "lessons")
            layout.addWidget(self._button("Other lessons", others, "primary"))
            layout.addWidget(self._button("Save your answers, to hand in", self._hand_in, "link"))

    def _button(self, text: str, clicked: Callable[[], object], role: str) -> Button:
        button = self.buttons[text] = Button(text, clicked)
        button.setProperty("role", role)
        return button

    def _choose(self, words: str) -> None:
        self._answer = words
        self._fill()
        self._submit_button.setFocus()

    def _hint(self) -> None:
        self._shows_hint = True
        self._follow()

    def _submit(self) -> None:
        self._state.submit(self._answer)

    def _move(self, steps: int) -> None:
        self._state.go_to(self._state.index + steps)

    def _scroll_to_end(self) -> None:
        bar = self._scroller.verticalScrollBar()
        bar.setValue(bar.maximum())


def _line(icon: str, colour: str, text: str, role: str) -> QLayout:
    return _beside(icon, colour, prose(text, role))


def _beside(icon: str, colour: str, text: QWidget) -> QLayout:
    line = row(spacing=6)
    line.addWidget(Glyph(icon, colour), alignment=Qt.AlignmentFlag.AlignTop)
    line.addWidget(text, 1)
    return line
