"""The list of lessons, from which one is begun or copied."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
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
from lanescope.gui.widgets.focus import focus_next
from lanescope.lessons.lesson import Lesson, built_in_lessons
from lanescope.spirv.compilers import find_opencl_compiler
from lanescope.wording.units import counted

_ABOUT = (
    "Each step asks for a prediction or a change, and checks your own run. A lesson is a text "
    "file: copy one to make your own, and open it like a trace."
)
_NO_COMPILER = (
    "Lessons in OpenCL C need clang and llvm-spirv, which were not found (on Debian: apt install "
    "clang-15 llvm-spirv-15). The others work without them."
)


class _Entry(Clickable):
    """The arrow keys go from lesson to lesson, past their buttons."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            focus_next(
                list(self.window().findChildren(_Entry)), self, event.key() == Qt.Key.Key_Down
            )
        else:
            super().keyPressEvent(event)


class LessonChooser(QDialog):
    def __init__(
        self, parent: QWidget, begin: Callable[[Lesson], None], copy: Callable[[Lesson], None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lessons")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.entries: list[Clickable] = []
        lacks_compiler = find_opencl_compiler() is None
        for number, lesson in enumerate(built_in_lessons(), 1):
            words = column(
                label(lesson.title, "strong"),
                label(lesson.summary.replace("`", ""), "small", wrap=True),
                spacing=1,
            )
            line = row(Badge(str(number), "accent"), spacing=10, margin=6)
            line.addLayout(words, 1)
            if lacks_compiler and lesson.has_opencl_c:
                line.addWidget(Badge("needs clang", "warning"))
            line.addWidget(label(counted(len(lesson.steps), "step"), "small"))
            line.addWidget(
                IconButton("content-copy", "Save a copy to change", partial(copy, lesson))
            )
            self.entries.append(_Entry(line, partial(self._choose, begin, lesson)))
        scroller = Scroller()
        scroller.fill(column(*self.entries, STRETCH, spacing=0))
        heading = column(label("Lessons", "title"), label(_ABOUT, "muted", wrap=True), spacing=3)
        if lacks_compiler:
            heading.addWidget(label(_NO_COMPILER, "warning", wrap=True))
        foot = row(STRETCH, Button("Close", self.reject))
        self.setLayout(column(heading, scroller, foot, spacing=10, margin=18))
        self.resize(theme().px(680), min(theme().px(600), parent.height() - 40))
        self.entries[0].setFocus()

    def _choose(self, begin: Callable[[Lesson], None], lesson: Lesson) -> None:
        self.accept()
        begin(lesson)
