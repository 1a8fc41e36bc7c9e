"""The list of lessons, from which one is begun or copied."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from lanescope.gui.theme import theme
from lanescope.gui.widgets import (
    STRETCH,
    Badge,
    Button,
    Clickable,
    IconButton,
    Scroller,
    column,
    label,
    row,
)
from lanescope.lessons.lesson import Lesson, built_in_lessons
from lanescope.trace.units import counted

_ABOUT = (
    "Each step asks for a prediction or a change, and checks your own run. A lesson is a text "
    "file: copy one to make your own, and open it like a trace."
)


class LessonChooser(QDialog):
    def __init__(
        self, parent: QWidget, begin: Callable[[Lesson], None], copy: Callable[[Lesson], None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lessons")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.entries: list[Clickable] = []
        for number, lesson in enumerate(built_in_lessons(), 1):
            words = column(
                label(lesson.title, "strong"),
                label(lesson.summary.replace("`", ""), "small", wrap=True),
                spacing=1,
            )
            line = row(Badge(str(number), "accent"), spacing=10, margin=6)
            line.addLayout(words, 1)
            line.addWidget(label(counted(len(lesson.steps), "step"), "small"))
            line.addWidget(
                IconButton("content-copy", "Save a copy to change", partial(copy, lesson))
            )
            self.entries.append(Clickable(line, partial(self._choose, begin, lesson)))
        scroller = Scroller()
        scroller.fill(column(*self.entries, STRETCH, spacing=0))
        heading = column(label("Lessons", "title"), label(_ABOUT, "muted", wrap=True), spacing=3)
        foot = row(STRETCH, Button("Close", self.reject))
        self.setLayout(column(heading, scroller, foot, spacing=10, margin=18))
        self.resize(theme().px(680), min(theme().px(600), parent.height() - 40))

    def _choose(self, begin: Callable[[Lesson], None], lesson: Lesson) -> None:
        self.accept()
        begin(lesson)
