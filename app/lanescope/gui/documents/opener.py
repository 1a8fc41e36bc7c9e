"""Opens traces, launch files and lessons, asking first about whatever is unsaved."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from lanescope.diagnose.checking import Checked
from lanescope.files import TRACE_PATTERNS
from lanescope.files.samples import Sample, sample_at
from lanescope.gui.context import Context
from lanescope.gui.documents.unsaved import UnsavedWork
from lanescope.gui.settings import Settings
from lanescope.lessons.lesson import Lesson
from lanescope.lessons.reading import is_lesson, read_lesson
from lanescope.session.loading import (
    LAUNCH_SUFFIXES,
    Loaded,
    NamedTrace,
    is_launch,
    is_program,
    is_sample,
    load_with_launch,
)
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace

if TYPE_CHECKING:
    from lanescope.compare.model import Options

_PATTERNS = " ".join([*TRACE_PATTERNS, *(f"*{suffix}" for suffix in LAUNCH_SUFFIXES)])
_FILTERS = f"Traces, launch files and kernels ({_PATTERNS});;All files (*)"


class Opener(QObject):
    comparison_wanted = Signal(object, object, object, bool)  # as for `ComparePage.compare`
    versions_wanted = Signal(object)  # of these files

    def __init__(
        self, parent: QWidget, context: Context, settings: Settings, unsaved: UnsavedWork
    ) -> None:
        super().__init__(parent)
        self._parent, self._settings, self._unsaved = parent, settings, unsaved
        self._session, self._editor, self._lesson = context.session, context.editor, context.lesson

    def ask_and_open(self) -> None:
        if (path := self._ask_for_file("Open")) is not None:
            self.open(path)

    def open(self, name: str | Path) -> None:
        """The open trace stays open until the new one is ready, and for good if it fails."""
        path = Path(name)
        if is_lesson(path):
            self._open_lesson(path)
            return
        if not self._unsaved.may_discard():
            return
        edit_count = self._editor.edit_count

        def show(loaded: Loaded) -> None:
            if self._editor.edit_count != edit_count and not self._unsaved.may_discard():
                return  # there were more edits while it was being read
            self._session.show(loaded.trace, path, sample_at(path))
            if loaded.launch is not None and (loaded.trace.dispatches or loaded.error):
                self._editor.take(loaded)
                if loaded.error or is_program(path):
                    self._session.view_wanted.emit("launch")
                    self._session.view_wanted.emit("editor")
            if loaded.note:
                self._session.said.emit(loaded.note)
            self._remember(path)

        label = f"{'Simulating' if is_launch(path) else 'Opening'} {path.name}"
        self._session.tasks.start(label, partial(load_with_launch, path), show, key=self)

    def open_all(self, paths: list[Path], tolerances: "Options | None" = None) -> None:
        """Opens one file, compares two, or sets more side by side."""
        if len(paths) > 2:
            self.versions_wanted.emit(paths)
        elif len(paths) == 2:
            self.comparison_wanted.emit(paths[0], paths[1], tolerances, False)
            self._remember(paths[0])
            self._remember(paths[1])
        elif paths:
            self.open(paths[0])

    def open_sample(self, sample: Sample) -> None:
        if sample.compare_with is None:
            self.open(sample.path)
        else:
            self.open_all([sample.path, sample.compare_with])

    def ask_and_compare(self, *, trace_in_sight: bool) -> None:
        """Asks for two traces, or for one to set against the trace in sight."""
        session = self._session
        if trace_in_sight:
            shown = NamedTrace(session.trace, session.path.stem if session.path else session.title)
            if other := self._ask_for_file("Compare with; the older trace will be the baseline"):
                self.comparison_wanted.emit(shown, other, None, True)
        elif (a := self._ask_for_file("Compare: the baseline, A")) and (
            b := self._ask_for_file("Compare: the trace to judge, B")
        ):
            self.comparison_wanted.emit(a, b, None, False)

    def reload(self) -> None:
        if self._session.path is not None:
            self.open(self._session.path)

    def show(self, trace: Trace, path: Path | None = None, checked: Checked | None = None) -> bool:
        """Opens a trace that is in memory already, unless the user would rather keep this one."""
        if agreed := self._unsaved.may_discard():
            self._session.show(trace, path, checked=checked)
        return agreed

    def begin_lesson(self, lesson: Lesson) -> None:
        if self._unsaved.may_discard():
            self._lesson.begin(lesson)

    def close(self) -> None:
        if self._unsaved.may_discard():
            self._session.close_trace()

    def _open_lesson(self, path: Path) -> None:
        try:
            self.begin_lesson(read_lesson(path))
        except InputError as error:
            self._session.failed.emit(str(error))

    def _remember(self, path: Path) -> None:
        if not is_sample(path):
            self._settings.remember(path)

    def ask_for_files(self, title: str) -> list[Path]:
        folder = str(self._settings.last_folder)
        return list(
            map(Path, QFileDialog.getOpenFileNames(self._parent, title, folder, _FILTERS)[0])
        )

    def _ask_for_file(self, title: str) -> Path | None:
        folder = str(self._settings.last_folder)
        name, _ = QFileDialog.getOpenFileName(self._parent, title, folder, _FILTERS)
        return Path(name) if name else None
