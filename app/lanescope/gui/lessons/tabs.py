"""The side of the window: the findings, and during a lesson, a tab for that too."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from lanescope.gui.context import Context
from lanescope.gui.documents.unsaved import UnsavedWork
from lanescope.gui.lessons.panel import LessonPanel
from lanescope.gui.theme import theme
from lanescope.gui.view import View
from lanescope.gui.widgets import STRETCH, IconButton, Segments, column, frame, row

_LESSON_WIDTH = 290  # large type widens it by less than the type, to leave room for the code


class LessonTabs(QWidget):
    def __init__(self, context: Context, findings: View, unsaved: UnsavedWork) -> None:
        super().__init__()
        self._state, self._findings, self._unsaved = context.lesson, findings, unsaved
        self.panel = LessonPanel(context, unsaved.hand_in)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.panel)
        self._pages.addWidget(findings)
        self._tabs = Segments(("Lesson", "Findings"), "tab")
        self._tabs.chosen.connect(self._pages.setCurrentIndex)
        leave = IconButton("close", "Leave the lesson, and keep the kernel", self._leave)
        self._head = frame(row(self._tabs, STRETCH, leave, margin=4))
        self.setLayout(column(self._head, self._pages, spacing=0))
        self._state.changed.connect(self._follow)
        context.theme_changed.connect(self._fit)
        self._follow()

    def _leave(self) -> None:
        if self._unsaved.may_leave_lesson():
            self._state.end()

    def _follow(self) -> None:
        in_lesson = self._state.lesson is not None
        page = 0 if in_lesson else 1
        self._head.setVisible(in_lesson)
        self._tabs.set_index(page)
        self._pages.setCurrentIndex(page)
        self._fit()
        self._findings.set_covered(self._state.hides_run)

    def _fit(self) -> None:
        width = max(_LESSON_WIDTH, theme().px(_LESSON_WIDTH * 0.8))
        self.setMinimumWidth(0 if self._state.lesson is None else width)
