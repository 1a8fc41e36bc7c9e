"""What all the views of one window share."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QCoreApplication, QObject, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from lanescope.diagnose.causes import Causes, causes_of
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.diagnose.summary import Summary, summarise
from lanescope.diagnose.totals import clipped
from lanescope.gui.classroom.bench import Bench
from lanescope.gui.style import apply_style
from lanescope.gui.tasks import Tasks
from lanescope.gui.theme import choose_theme, theme
from lanescope.replay.address import Region
from lanescope.replay.cursor import Change, Cursor, Move
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress
from lanescope.trace.run import CommandKind
from lanescope.trace.table import NONE

_MANY_COMMANDS = 200_000  # with more, the analysis waits for the first picture
_MAX_MARKED = 100_000  # of a finding's commands: the cursor keeps them as Python objects


class Context(QObject):
    """The cursor, the open trace's analysis, the kernels' colours and the background tasks.

    Views never call one another: they change the cursor, or emit one of the `wanted` signals.
    """

    changed = Signal(object)  # the cursor's `Change`
    analysed = Signal()  # `summary`, `causes`, `findings`, `finding` or `time_range` is another
    theme_changed = Signal()
    view_wanted = Signal(str)  # a name from the tables of views and of inspector pages
    action_wanted = Signal(str)  # a name from the table of actions
    search_wanted = Signal(str)
    said = Signal(str)  # for the status bar
    failed = Signal(str)  # shown until it is dismissed
    flushing = Signal()  # views are to catch up now, not on their next frame

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.cursor = Cursor(Trace(Source.RECORDED))
        self.cursor.observe(self._follow)
        self.tasks = Tasks(self)
        self.tasks.failed.connect(self.failed)
        self.tasks.changed.connect(self._notice_stop)
        self.bench = Bench(self)
        self.is_open = False
        self.path: Path | None = None
        self.playing = False
        self._forget()

    def _forget(self) -> None:
        self.summary: Summary | None = None  # None while it is being worked out
        self.causes: Causes | None = None  # likewise
        self.findings: list[Finding] | None = None  # likewise
        self.analysing = False  # with no findings, false means that it was cancelled or failed
        self.overlap = ""  # a sentence on whether kernels ran together
        self.finding: Finding | None = None  # the chosen one
        self.time_range: tuple[int, int] | None = None
        self.range_summary: Summary | None = None
        self.has_unsaved_lanes = False  # from a replay
        self._kernel_places: dict[str, int] = {}

    @property
    def trace(self) -> Trace:
        return self.cursor.trace

    @property
    def title(self) -> str:
        return self.trace.title or (self.path.name if self.path else "Trace")

    def is_kernel(self, command: int) -> bool:
        return command != NONE and self.trace.commands.kind[command] == CommandKind.KERNEL

    def open(self, trace: Trace, path: Path | None = None, *, keep_place: bool = False) -> None:
        """Shows a trace, and starts to look for its findings."""
        self.is_open, self.path = True, path
        self.tasks.cancel("range")
        self._forget()
        self.learn_kernels(trace)
        self.cursor.open(trace, keep_place=keep_place)
        self.analyse()

    def analyse(self) -> None:
        """Works out the summary, then the causes, then the findings, and announces each."""
        trace, self.analysing = self.trace, True

        def work(progress: Progress) -> Summary:
            if len(trace.commands) > _MANY_COMMANDS:
                self.tasks.let_others_finish()  # the first picture must not share the processor
            return summarise(trace)

        self.tasks.start("Summing up", work, self._summed, key="analysis")
        self.analysed.emit()

    def close_trace(self) -> None:
        self.tasks.cancel_all()
        self.is_open, self.path = False, None
        self._forget()
        self.cursor.open(Trace(Source.RECORDED))
        self.analysed.emit()

    def choose_finding(self, finding: Finding | None) -> None:
        """Marks its commands, and moves to its step if it has one."""
        self.finding, self.time_range = finding, None
        if finding is None:
            self.cursor.move(marked=())
        else:
            marked = tuple(np.asarray(finding.commands[:_MAX_MARKED]).tolist())
            move = Move(marked=marked, command=NONE, call=NONE)
            self.cursor.jump(**(move | self._place_of(finding)))
        self.analysed.emit()

    def choose_range(self, time_range: tuple[int, int] | None) -> None:
        if time_range == self.time_range:
            return
        self.time_range, self.range_summary, trace = time_range, None, self.trace
        self.analysed.emit()

        def show(summary: Summary) -> None:
            self.range_summary = summary
            self.analysed.emit()

        if time_range is not None:
            self.view_wanted.emit("details")
            self.tasks.start(
                "Summing up", lambda _: summarise(clipped(trace, time_range)), show, key="range"
            )

    def go_to_step(self, step: int, *, jump: bool = False) -> None:
        """Where a step is a whole command, it also selects that command."""
        command = self.trace.steps.locate(step)[0]
        move = Move(step=step)
        if self.trace.dispatch_of(command) is None:
            move |= Move(command=command if step > 0 else NONE, call=NONE)
        elif self.cursor.place.command not in (NONE, command):
            move["command"] = command
        (self.cursor.jump if jump else self.cursor.move)(**move)

    def go_to_lanes(self) -> None:
        steps, here = self.trace.steps, self.cursor.step
        commands = (dispatch.command for dispatch in self.trace.dispatches)
        self.select_command(min(commands, key=lambda command: abs(steps.before(command) - here)))

    def show_region(self, region: Region) -> None:
        self.cursor.jump(region=region)
        self.view_wanted.emit("memory")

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
        """A kernel's number among those seen so far, which picks its colour."""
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
        if isinstance(window := self.parent(), QWidget):
            apply_style(theme(), window)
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
        has_marks = self.finding is not None and len(self.finding.commands) > 0
        if has_marks and Change.SELECTION in change and not self.cursor.place.marked:
            self.finding = None  # going back has left it
            self.analysed.emit()
        self.changed.emit(change)

    def _summed(self, summary: Summary) -> None:
        self.summary, trace = summary, self.trace
        self.analysed.emit()
        self.tasks.start(
            "Following waits", lambda _: causes_of(trace), self._caused, key="analysis"
        )

    def _caused(self, causes: Causes) -> None:
        self.causes, trace = causes, self.trace
        self.analysed.emit()

        def find(progress: Progress) -> tuple[list[Finding], str]:
            findings = all_findings(trace, progress)
            return findings, overlap_verdict(trace, findings)

        self.tasks.start("Looking for findings", find, self._found, key="analysis")

    def _found(self, found: tuple[list[Finding], str]) -> None:
        self.findings, self.overlap = found
        self.analysing = False
        self.analysed.emit()

    def _notice_stop(self) -> None:
        """A task that is cancelled or fails calls nothing of ours."""
        if self.analysing and not self.tasks.is_running("analysis"):
            self.analysing = False
            self.analysed.emit()
