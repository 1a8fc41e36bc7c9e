"""What all the views of one window share: the session, joined to Qt, and the kernels' colours."""

from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from lanescope.gui.style import apply_style
from lanescope.gui.theme import choose_theme, theme
from lanescope.replay.cursor import Change
from lanescope.session.editor import EditorSession
from lanescope.session.lesson_state import LessonState
from lanescope.session.runs import Runs
from lanescope.session.session import Session
from lanescope.session.tasks import Tasks
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.model import Trace


class QtTasks(QObject):
    """Holds `tasks` whose results and progress Qt's event loop delivers."""

    _woken = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.tasks = Tasks(self._woken.emit)
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self) -> None:
        self.tasks.deliver()


class Context(QObject):
    """Views never call one another: they change the session, or emit a `wanted` signal.

    The session's signals are passed on as Qt's, so that a view that fails does not stop the rest.
    """

    changed = Signal(object)  # the cursor's `Change`
    analysed = Signal()  # the analysis has changed, or the chosen finding or time range
    theme_changed = Signal()
    view_wanted = Signal(str)  # a name from the tables of views and of inspector pages
    focus_wanted = Signal(str)  # likewise, and that view is to have the keyboard
    action_wanted = Signal(str)  # a name from the table of actions
    replay_wanted = Signal(object, object, object)  # a captured command, and its step and lane
    search_wanted = Signal(str)
    said = Signal(str)  # for the status bar
    failed = Signal(str)  # shown until it is dismissed
    succeeded = Signal()  # so an error that is still shown is out of date
    restart_wanted = Signal()  # of the views whose work was stopped
    flushing = Signal()  # views are to catch up now, not on their next frame
    taking_picture = Signal()  # whatever floats over the views is to hide

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.tasks = QtTasks(self).tasks
        self.session = session = Session(self.tasks)
        self.cursor, self.analysis = session.cursor, session.analysis
        self.editor = EditorSession(session)
        self.runs = Runs(self.editor)
        self.lesson = LessonState(session, self.editor)
        self.playing = False
        self._kernel_numbers: dict[str, int] = {}
        self.cursor.observe(self._follow)
        self.analysis.changed.connect(self.analysed.emit)
        session.chosen.connect(self.analysed.emit)
        session.view_wanted.connect(self.view_wanted.emit)
        session.said.connect(self.said.emit)
        session.failed.connect(self.failed.emit)
        typing_pause = QTimer(self, singleShot=True)
        typing_pause.timeout.connect(self.editor.run_if_due)
        self.editor.run_due.connect(typing_pause.start)

    @property
    def trace(self) -> Trace:
        return self.session.trace

    def kernel_colour(self, name: str) -> QColor:
        """The same for one kernel in every view, and in both traces of a comparison."""
        return theme().series_colour(self.kernel_number(name))

    def kernel_number(self, name: str) -> int:
        """A kernel's number among those seen so far, which picks its colour."""
        return self._kernel_numbers.setdefault(name, len(self._kernel_numbers))

    def command_colour(self, command: int, trace: Trace | None = None) -> QColor:
        trace = trace or self.trace
        if trace.commands.kind[command] != CommandKind.KERNEL:
            return theme().transfer
        return self.kernel_colour(trace.command_name(command))

    def learn_kernels(self, trace: Trace) -> None:
        """Gives out colours in the order in which the first kernels were launched."""
        first = trace.commands.take(slice(0, 100_000))
        for name in dict.fromkeys(first.name[first.kind == int(CommandKind.KERNEL)].tolist()):
            self.kernel_number(trace.name(name))

    def set_theme(self, name: str, scale: float = 1.0) -> None:
        choose_theme(name, scale)
        if isinstance(window := self.parent(), QWidget):
            apply_style(theme(), window)
        self.theme_changed.emit()

    def flush(self) -> None:
        """Waits until all work is done and every visible view is up to date."""
        calm = 0  # Showing a view, or a task's result, lays out others, which may then be stale.
        while calm < 3:
            QCoreApplication.processEvents()
            self.flushing.emit()
            calm += 1
            while self.tasks.running:
                self.tasks.wait()
                self.flushing.emit()
                calm = min(calm, 2)
        QCoreApplication.processEvents()

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self._kernel_numbers = {}
            self.learn_kernels(self.trace)
        self.changed.emit(change)
