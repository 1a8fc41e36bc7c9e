"""Tells the user of an exception that nothing caught. Qt would only print it, and carry on."""

import sys
import traceback
from types import TracebackType

from PySide6.QtCore import QObject, QTimer

from lanescope.gui.context import Context
from lanescope.replay.cursor import Change
from lanescope.session.tasks import explained
from lanescope.trace.errors import InputError


class ErrorReporter(QObject):
    """Shows a new error in the banner, and one that recurs in the status bar.

    If a paint event raises, dismissing the banner repaints the window, and would bring it back.
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context = context
        self._seen: set[tuple[str, int | None]] = set()  # where they were raised, in this trace
        context.changed.connect(self._follow)

    def install(self) -> None:
        """Takes over `sys.excepthook`, to which PySide hands what a slot or an event raises."""
        sys.excepthook = self._report

    def _report(self, kind: type, error: BaseException, stack: TracebackType | None) -> None:
        sources = {(frame.filename, frame.lineno) for frame in traceback.extract_tb(stack)[-1:]}
        is_new = isinstance(error, InputError) or not sources <= self._seen
        self._seen |= sources
        if is_new and not isinstance(error, InputError | MemoryError):
            traceback.print_exception(error)
        message = explained(error, "The window")
        signal = self._context.failed if is_new else self._context.said
        # Not at once: widgets must not be shown from inside a paint event.
        QTimer.singleShot(0, self, lambda: signal.emit(message))

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self._seen.clear()
