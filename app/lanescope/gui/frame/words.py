"""Chooses between OpenCL's words and CUDA's, and has the window say everything again.

A widget whose text outlasts a trace keeps what it was given, and has a `speak_again`.
"""

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QWidget

from lanescope.gui.context import Context
from lanescope.gui.settings import Settings
from lanescope.replay.cursor import Change
from lanescope.trace.model import Trace
from lanescope.trace.speech import speech_of
from lanescope.wording.speech import speak, spoken


class SpokenAction(QAction):
    def __init__(self, title: str, parent: QObject) -> None:
        super().__init__(spoken(title), parent)
        self._title = title

    def speak_again(self) -> None:
        self.setText(spoken(self._title))


class Words(QObject):
    """It is made before the views, so that it hears of a trace before they do."""

    def __init__(self, window: QWidget, context: Context, settings: Settings) -> None:
        super().__init__(window)
        self._window, self._context, self._settings = window, context, settings
        self._edits_cuda = False
        self._in_front: Trace | None = None
        speak(speech_of(always_cuda=settings.cuda_words))
        context.changed.connect(self._follow)
        context.editor.changed.connect(self._follow_editor)

    def follow_page(self, trace: Trace | None) -> None:
        """A page that covers the workspace has a trace of its own."""
        self._in_front = trace
        self.choose()

    def choose(self) -> None:
        always = self._settings.cuda_words or (self._edits_cuda and self._in_front is None)
        if speak(speech_of(self._in_front or self._context.trace, always_cuda=always)):
            for each in (*QApplication.allWidgets(), *self._window.actions()):
                if hasattr(each, "speak_again"):
                    each.speak_again()
            self._context.theme_changed.emit()  # on which every view draws all again

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self.follow_page(None)

    def _follow_editor(self) -> None:
        """A kernel that does not compile has no trace to tell by."""
        launch = self._context.editor.launch
        edits_cuda = launch is not None and launch.is_cuda
        if edits_cuda != self._edits_cuda:
            self._edits_cuda = edits_cuda
            self.choose()
