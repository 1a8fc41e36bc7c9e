"""What all the views of one window share."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QCoreApplication, QObject, Signal
from PySide6.QtGui import QColor

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.summary import Summary, summarise
from lanescope.gui.style import apply_style
from lanescope.gui.tasks import Tasks
from lanescope.gui.theme import choose_theme, theme
from lanescope.replay.cursor import Change, Cursor, Move
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE

MAX_MARKED = 100_000
"""Of a finding's commands: the cursor keeps them as Python objects."""


class Context(QObject):
    changed = Signal(object)  # the cursor's `Change`
    analysed = Signal()  # `summary`, `findings` or `finding` is another
    theme_changed = Signal()
    view_wanted = Signal(str)  # a name from the tables of views and of inspector pages
    action_wanted = Signal(str)  # a name from the table of actions
    said = Signal(str)  # for the status bar
    failed = Signal(str)  # shown until it is dismissed
    flushing = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.cursor = Cursor(Trace(Source.RECORDED))
        self.cursor.observe(self._follow)
        self.tasks = Tasks(self)
        self.tasks.failed.connect(self.failed)
        self.is_open = False
        self.path: Path | None = None
        self.unsaved = False  # the trace exists in memory alone
        self.playing = False
        self.summary: Summary | None = None  # None while it is being worked out
        self.findings: list[Finding] | None = None  # likewise
        self.finding: Finding | None = None  # the chosen one
        self._kernel_places: dict[str, int] = {}

    @property
    def trace(self) -> Trace:
        return self.cursor.trace

    def open(self, trace: Trace, path: Path | None = None, *, keep_place: bool = False) -> None:
        """Shows a trace, and starts to look for its findings."""
        self.is_open, self.path, self.unsaved = True, path, False
        self.summary = self.findings = self.finding = None
        self._kernel_places = {}
        self.learn_kernels(trace)
        self.cursor.open(trace, keep_place=keep_place)
        self.analysed.emit()
        self.tasks.start("Summing up", lambda _: summarise(trace), self._summed, key="analysis")

    def close_trace(self) -> None:
        self.tasks.cancel_all()
        self.is_open, self.path, self.unsaved = False, None, False
        self.summary = self.findings = self.finding = None
        self.cursor.open(Trace(Source.RECORDED))
        self.analysed.emit()

    def choose_finding(self, finding: Finding | None, *, go: bool = True) -> None:
        """Marks its commands and, with `go`, moves to its step."""
        self.finding = finding
        if finding is None:
            self.cursor.move(marked=())
        else:
            marked = tuple(np.asarray(finding.commands[:MAX_MARKED]).tolist())
            move = Move(marked=marked, command=NONE, call=NONE)
            self.cursor.jump(**(move | self._place_of(finding) if go else move))
        self.analysed.emit()

    def select_command(self, command: int) -> None:
        """Selects a command, and brings the cursor to it unless it is there."""
        move = Move(command=command, call=NONE)
        if self.trace.steps.turn[command] != NONE and not self._cursor_is_in(command):
            move["step"] = self.trace.steps.before(command) + 1
        self.cursor.jump(**move)

    def kernel_colour(self, name: str) -> QColor:
        """The same for one kernel in every view, and in both traces of a comparison."""
        return theme().series_colour(self.kernel_place(name))

    def kernel_place(self, name: str) -> int:
        return self._kernel_places.setdefault(name, len(self._kernel_places))

    def command_colour(self, command: int, trace: Trace | None = None) -> QColor:
        trace = trace or self.trace
        if trace.commands.kind[command] != CommandKind.KERNEL:
            return theme().transfer
        return self.kernel_colour(trace.command_name(command))

    def learn_kernels(self, trace: Trace) -> None:
        """Gives out colours in the order in which the first kernels were launched."""
        first = trace.commands.take(slice(0, 100_000))
        for name in dict.fromkeys(first.name[first.kind == int(CommandKind.KERNEL)].tolist()):
            self.kernel_place(trace.name(name))

    def set_theme(self, name: str, scale: float = 1.0) -> None:
        choose_theme(name, scale)
        apply_style(theme())
        self.theme_changed.emit()

    def settle(self) -> None:
        """Waits until all work is done and every visible view is up to date."""
        for _ in range(3):  # showing a view lays out others, which may then be visible too
            QCoreApplication.processEvents()
            self.flushing.emit()
            while self.tasks.running:
                self.tasks.wait()
                self.flushing.emit()
        QCoreApplication.processEvents()

    def _cursor_is_in(self, command: int) -> bool:
        return self.cursor.step > 0 and self.cursor.current_command == command

    def _place_of(self, finding: Finding) -> Move:
        if finding.step is None:
            return Move()
        move = Move(step=finding.step)
        dispatch = self.trace.dispatch_of(self.trace.steps.locate(finding.step)[0])
        if dispatch is not None and finding.work_items:
            move["lane"] = dispatch.geometry.lane_of(finding.work_items[0]) or 0
        return move

    def _follow(self, change: Change) -> None:
        dropped = self.finding is not None and len(self.finding.commands) > 0
        if dropped and Change.SELECTION in change and not self.cursor.place.marked:
            self.finding = None  # going back has left it
            self.analysed.emit()
        self.changed.emit(change)

    def _summed(self, summary: Summary) -> None:
        self.summary, trace = summary, self.trace
        self.analysed.emit()
        self.tasks.start(
            "Looking for findings",
            lambda progress: all_findings(trace, progress),
            self._found,
            key="analysis",
        )

    def _found(self, findings: list[Finding]) -> None:
        self.findings = findings
        self.analysed.emit()
