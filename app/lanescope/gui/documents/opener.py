"""Opens traces and launch files in the background."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from lanescope.diagnose.finding import Finding, Severity
from lanescope.files import TRACE_PATTERNS
from lanescope.files.samples import Sample
from lanescope.gui.documents.loading import LAUNCH_SUFFIXES, is_launch, is_sample, load_with_launch
from lanescope.lessons.lesson import is_lesson
from lanescope.replay.cursor import Place
from lanescope.sim.launch.model import Launch
from lanescope.trace.model import Trace

if TYPE_CHECKING:
    from lanescope.compare.model import Options
    from lanescope.gui.window import MainWindow

_PATTERNS = " ".join([*TRACE_PATTERNS, *(f"*{suffix}" for suffix in LAUNCH_SUFFIXES)])
_FILTERS = f"Traces, launch files and kernels ({_PATTERNS});;All files (*)"


class Opener(QObject):
    """Shows each trace where there is most to see: at its worst finding, or its last lanes."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._context = window, window.context
        self._opened_at: Place | None = None  # until the first findings arrive
        self._leading_kind = ""  # the kind of finding that a sample is there to show
        self._context.analysed.connect(self._lead_with_finding)

    def ask_and_open(self) -> None:
        if (path := self._ask_for_file("Open")) is not None:
            self.open(path)

    def open(self, name: str | Path, sample: Sample | None = None) -> None:
        """The open trace stays open until the new one is ready, and for good if it fails."""
        path = Path(name)
        if is_lesson(path):
            self._window.classroom.open_lesson(path)
            return
        if not self.may_discard():
            return
        edit_count = self._context.bench.edit_count

        def show(loaded: tuple[Trace, Launch | None]) -> None:
            if self._context.bench.edit_count != edit_count and not self.may_discard():
                return  # there were more edits while it was being read
            trace, launch = loaded
            self.show(trace, path, sample)
            if launch is not None and trace.dispatches:
                self._context.bench.take(launch, trace)
            self._remember(path)

        label = f"{'Simulating' if is_launch(path) else 'Opening'} {path.name}"
        self._context.tasks.start(label, partial(load_with_launch, path), show, key=self)

    def open_all(self, paths: list[Path], tolerances: "Options | None" = None) -> None:
        """Opens one file, or compares the first two."""
        if len(paths) > 1:
            self._window.compare_page.compare(paths[0], paths[1], tolerances)
            self._remember(paths[0])
            self._remember(paths[1])
        elif paths:
            self.open(paths[0])

    def open_sample(self, sample: Sample) -> None:
        if sample.compare_with is None:
            self.open(sample.path, sample)
        else:
            self.open_all([sample.path, sample.compare_with])

    def ask_and_compare(self) -> None:
        """Asks for two traces, or for one to set against the trace in sight."""
        from lanescope.gui.comparison.page import Named

        context, page = self._context, self._window.compare_page
        if self._window.shows_workspace:
            shown = Named(context.trace, context.path.stem if context.path else context.title)
            if other := self._ask_for_file("Compare with; the older trace will be the baseline"):
                page.compare(shown, other, older_first=True)
        elif (a := self._ask_for_file("Compare: the baseline, A")) and (
            b := self._ask_for_file("Compare: the trace to judge, B")
        ):
            page.compare(a, b)

    def reload(self) -> None:
        if self._context.path is not None:
            self.open(self._context.path)

    def show(self, trace: Trace, path: Path | None = None, sample: Sample | None = None) -> None:
        """Shows a trace that is in memory already."""
        cursor = self._context.cursor
        with cursor.together():
            self._context.open(trace, path)
            if sample is not None and sample.step is not None:
                cursor.move(step=sample.step)
            elif trace.dispatches:
                cursor.move(step=max(trace.steps.last(each.command) for each in trace.dispatches))
        self._opened_at = cursor.place
        self._leading_kind = sample.finding if sample else ""

    def close(self) -> None:
        if self.may_discard():
            self._context.close_trace()

    def may_discard(self) -> bool:
        """Whether what is open may be replaced. It asks about unsaved edits and lanes."""
        return self._window.classroom.may_discard() and self._window.saver.may_lose_lanes()

    def _remember(self, path: Path) -> None:
        if not is_sample(path):
            self._window.settings.remember(path)

    def _ask_for_file(self, title: str) -> Path | None:
        folder = str(self._window.settings.last_folder)
        name, _ = QFileDialog.getOpenFileName(self._window, title, folder, _FILTERS)
        return Path(name) if name else None

    def _lead_with_finding(self) -> None:
        """Chooses the finding that matters most, unless the user has started to look around."""
        context = self._context
        if self._opened_at is None or context.findings is None:
            return
        opened_at, self._opened_at = self._opened_at, None
        if context.cursor.place == opened_at and context.time_range is None:
            finding = next(filter(self._leads, context.findings), None)
            if finding is not None:
                context.choose_finding(finding)

    def _leads(self, finding: Finding) -> bool:
        if self._leading_kind:
            return finding.kind == self._leading_kind
        slow = finding.severity == Severity.WARNING and not self._context.trace.dispatches
        return slow or finding.severity == Severity.ERROR
