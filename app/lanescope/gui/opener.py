"""Opens traces and launch files in the background, and saves and exports them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from lanescope.diagnose.finding import Finding, Severity
from lanescope.files import TRACE_PATTERNS, open_trace
from lanescope.files.cropping import crop
from lanescope.files.exporting import export_trace
from lanescope.files.stripping import strip
from lanescope.gui.dialogs.saving import may_lose
from lanescope.gui.samples import Sample, sample_folder
from lanescope.lessons.editing import launch_of_program
from lanescope.lessons.lesson import is_lesson
from lanescope.replay.cursor import Place
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.reading import SUFFIXES, read_launch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

if TYPE_CHECKING:
    from lanescope.gui.window import MainWindow

_PROGRAMS = (".cl", ".comp", ".glsl", ".spv", ".spvasm")  # these are given a first launch
_LAUNCH_PATTERNS = tuple(f"*{suffix}" for suffix in SUFFIXES)
_OPENS = f"Traces and launch files ({' '.join(TRACE_PATTERNS + _LAUNCH_PATTERNS)});;All files (*)"
NATIVE = "Lanescope trace (*.lanescope)"
EXPORTS = "JSON for Perfetto (*.json);;CSV for a spreadsheet (*.csv)"


def is_launch(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES + _PROGRAMS


def load(path: Path, progress: Progress) -> Trace:
    """A trace of any format, or the trace of a launch file. Safe off the GUI thread."""
    return _load_with_launch(path, progress)[0]


def _load_with_launch(path: Path, progress: Progress) -> tuple[Trace, Launch | None]:
    launch = None
    if is_launch(path):
        from lanescope.sim.launch.simulate import simulate

        launch = launch_of_program(path) if path.suffix.lower() in _PROGRAMS else read_launch(path)
        trace = simulate(launch, progress)
    else:
        trace = open_trace(path, progress)
    _ = trace.steps  # sorts every command, which the GUI thread must not be left to do
    return trace, launch


class Opener(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._context = window, window.context
        self._opened_at: Place | None = None  # until the first findings arrive
        self._opens_with = ""
        self._context.analysed.connect(self._lead_with_finding)

    def ask_for_file(self, title: str) -> Path | None:
        name, _ = QFileDialog.getOpenFileName(self._window, title, str(self._folder()), _OPENS)
        return Path(name) if name else None

    def ask_where(self, title: str, filters: str, stem: str = "") -> Path | None:
        """A file to write, which is given the suffix of the chosen filter if it has none."""
        dialog = QFileDialog(self._window, title, str(self._folder()), filters)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)

        def follow(chosen: str) -> None:
            dialog.setDefaultSuffix(chosen.partition("(*.")[2].partition(")")[0])

        follow(filters)
        dialog.filterSelected.connect(follow)
        dialog.selectFile(stem or (self._context.path.stem if self._context.path else "trace"))
        chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        dialog.deleteLater()
        return chosen

    def ask_and_open(self) -> None:
        if (path := self.ask_for_file("Open")) is not None:
            self.open(path)

    def open(self, name: str | Path, sample: Sample | None = None) -> None:
        """The open trace stays open until the new one is ready, and for good if it fails."""
        path = Path(name)
        if is_lesson(path):
            self._window.classroom.open_lesson(path)
            return
        if not self.may_discard():
            return

        def show(loaded: tuple[Trace, Launch | None]) -> None:
            trace, launch = loaded
            self.show(trace, path, sample)
            if launch is not None and trace.dispatches:
                self._context.bench.take(launch, trace)
            if path.parent != sample_folder():
                self._window.settings.remember(path)

        label = f"{'Simulating' if is_launch(path) else 'Opening'} {path.name}"
        self._context.tasks.start(label, partial(_load_with_launch, path), show, key=self)

    def open_all(self, paths: list[Path]) -> None:
        """Opens one file, or compares the first two."""
        if len(paths) > 1:
            self._window.compare_page.compare(paths[0], paths[1])
        elif paths:
            self.open(paths[0])

    def open_sample(self, sample: Sample) -> None:
        if sample.compare_with is None:
            self.open(sample.path, sample)
        else:
            self.open_all([sample.path, sample.compare_with])

    def ask_and_compare(self) -> None:
        """The trace in sight, if there is one, is the baseline."""
        context = self._context
        name = context.path.stem if context.path else context.title
        shown = (context.trace, name) if self._window.shows_workspace else None
        a = shown or self.ask_for_file("Compare: the baseline, A")
        if a and (b := self.ask_for_file("Compare: the trace to judge, B")):
            self._window.compare_page.compare(a, b)

    def reload(self) -> None:
        if self._context.path is not None:
            self.open(self._context.path)

    def show(self, trace: Trace, path: Path | None = None, sample: Sample | None = None) -> None:
        """Shows a trace where there is most to see: with lanes, at its end."""
        cursor = self._context.cursor
        with cursor.together():
            self._context.open(trace, path)
            if sample is not None and sample.step is not None:
                cursor.move(step=sample.step)
            elif trace.dispatches:
                cursor.move(step=max(trace.steps.last(each.command) for each in trace.dispatches))
        self._opened_at, self._opens_with = cursor.place, sample.finding if sample else ""

    def close(self) -> None:
        if self.may_discard():
            self._context.close_trace()

    def may_discard(self) -> bool:
        """Asks about edits and a trace that exist in memory alone, and saves them if told to."""
        if not self._window.classroom.may_discard():
            return False
        text = "This trace has not been saved."
        return not self._context.unsaved or may_lose(
            self._window, "Save this trace?", text, self._save_and_wait
        )

    def _save_and_wait(self) -> bool:
        self.save()
        self._context.tasks.wait(writers_only=True)
        return not self._context.unsaved

    def save(self) -> None:
        context, trace = self._context, self._context.trace

        def saved(path: Path) -> None:
            if context.trace is trace:
                context.path, context.unsaved = path, False
                self._window.settings.remember(path)
                self._window.show_title()

        self._write("Save the trace", NATIVE, lambda: trace, saved)

    def export(self) -> None:
        """Writes the chosen range, or else everything."""
        trace, time_range = self._context.trace, self._context.time_range
        if time_range is None:
            self._write("Export", EXPORTS, lambda: trace)
        else:
            self._write(
                "Export the range", f"{EXPORTS};;{NATIVE}", lambda: crop(trace, *time_range)
            )

    def save_stripped(self) -> None:
        trace, title = self._context.trace, "Save without buffer contents, source or paths"
        self._write(title, NATIVE, lambda: strip(trace), stem="stripped")

    def _write(
        self,
        title: str,
        filters: str,
        make: Callable[[], Trace],
        then: Callable[[Path], None] | None = None,
        stem: str = "",
    ) -> None:
        if (path := self.ask_where(title, filters, stem)) is None:
            return

        def done(_: object) -> None:
            self._context.said.emit(f"Wrote {path}")
            if then is not None:
                then(path)

        self._context.tasks.start(
            f"Writing {path.name}",
            lambda progress: export_trace(make(), path, progress),
            done,
            writes=True,
        )

    def _folder(self) -> Path:
        recent = self._window.settings.recent
        return Path(recent[0]).parent if recent else Path.cwd()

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
        if self._opens_with:
            return finding.kind == self._opens_with
        slow = finding.severity == Severity.WARNING and not self._context.trace.dispatches
        return slow or finding.severity == Severity.ERROR
