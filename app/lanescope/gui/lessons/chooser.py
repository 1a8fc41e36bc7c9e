"""The list of lessons, from which one is begun or copied."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QDialog, QWidget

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
from lanescope.lessons.lesson import Lesson
from lanescope.lessons.progress import steps_done
from lanescope.lessons.reading import built_in_lessons, read_lesson
from lanescope.spirv.compilers import find_opencl_compiler
from lanescope.system import how_to_install_compiler
from lanescope.wording.speech import as_written
from lanescope.wording.units import counted

_ABOUT = (
    "Each step asks for a prediction or a change, and checks your own run. Your progress is kept. "
    "A lesson is a text file: copy one to make your own, and open it like a trace."
)
_NO_COMPILER = "Lessons in OpenCL C and CUDA need a compiler. To get one, run: {}"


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
        self._begin, self._copy = begin, copy
        self.entries: list[Clickable] = []
        self.in_cuda: dict[str, Button] = {}  # by the lesson's title
        self._lacks_compiler = find_opencl_compiler() is None
        for number, lesson in enumerate(built_in_lessons(), 1):
            with as_written():
                line = self._line(number, lesson)
            self.entries.append(_Entry(line, partial(self._choose, lesson)))
        scroller = Scroller()
        scroller.fill(column(*self.entries, STRETCH, spacing=0))
        heading = column(label("Lessons", "title"), label(_ABOUT, "muted", wrap=True), spacing=3)
        if self._lacks_compiler:
            heading.addWidget(
                label(_NO_COMPILER.format(how_to_install_compiler()), "warning", wrap=True)
            )
        foot = row(STRETCH, Button("Close", self.reject))
        self.setLayout(column(heading, scroller, foot, spacing=10, margin=18))
        self.resize(theme().px(760), min(theme().px(800), parent.height() - 40))
        self.entries[0].setFocus()

    def _line(self, number: int, lesson: Lesson) -> QBoxLayout:
        summary = label(lesson.summary.replace("`", ""), "small", wrap=True)
        line = row(Badge(str(number), "accent"), spacing=10, margin=6)
        line.addLayout(column(label(lesson.title, "strong"), summary, spacing=1), 1)
        if self._lacks_compiler and lesson.needs_compiler:
            line.addWidget(Badge("needs a compiler", "warning"))
        done = steps_done(lesson)
        if lesson.has_cuda:
            other = read_lesson(lesson.path, cuda=True)
            done = max(done, steps_done(other))
            line.addWidget(Button("OpenCL C", partial(self._choose, lesson)))
            self.in_cuda[lesson.title] = Button("CUDA", partial(self._choose, other))
            line.addWidget(self.in_cuda[lesson.title])
        count = len(lesson.steps)
        progress = label(f"{done} of {count} done" if done else counted(count, "step"), "small")
        progress.setFixedWidth(theme().px(70))
        progress.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        line.addWidget(progress)
        line.addWidget(
            IconButton("content-copy", "Save a copy to change", partial(self._copy, lesson))
        )
        return line

    def _choose(self, lesson: Lesson) -> None:
        self.accept()
        self._begin(lesson)
