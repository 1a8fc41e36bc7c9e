"""The window's ways into editing and lessons, and its care that no edit is lost."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from lanescope.files.samples import launch_of_sample
from lanescope.gui.classroom.chooser import LessonChooser
from lanescope.gui.classroom.lesson_panel import LessonPanel
from lanescope.gui.classroom.sitting import Sitting
from lanescope.gui.dialogs.saving import may_lose
from lanescope.gui.theme import theme
from lanescope.gui.view import View
from lanescope.gui.widgets import STRETCH, IconButton, Segments, column, frame, row
from lanescope.lessons.editing import spec_index, with_item_switched
from lanescope.lessons.lesson import Lesson, built_in_lessons, read_lesson
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.reading import read_launch
from lanescope.spirv.compilers import find_opencl_compiler
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_bytes
from lanescope.trace.output import replacing
from lanescope.trace.progress import Progress

if TYPE_CHECKING:
    from lanescope.gui.window import MainWindow

_SAVE = "Save your changes?"
_LESSON_WIDTH = 290  # large type widens it by less than the type, to leave room for the code


class Classroom(QWidget):
    """The side of the window: the findings, and during a lesson, a tab for that too."""

    def __init__(self, window: "MainWindow", findings: View) -> None:
        super().__init__()
        self._window, self._context, self._bench = window, window.context, window.context.bench
        self.sitting = Sitting(self._context, self)
        self.panel = LessonPanel(self._context, self.sitting)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.panel)
        self._pages.addWidget(findings)
        self._findings = findings
        self._tabs = Segments(("Lesson", "Findings"), "tab")
        self._tabs.chosen.connect(self._pages.setCurrentIndex)
        leave = IconButton("close", "Leave the lesson, and keep the kernel", self._leave)
        self._head = frame(row(self._tabs, STRETCH, leave, margin=4))
        self.setLayout(column(self._head, self._pages, spacing=0))
        self.sitting.changed.connect(self._follow_sitting)
        self._context.theme_changed.connect(self._fit)
        self._follow_sitting()

    def choose_lesson(self) -> LessonChooser:
        chooser = LessonChooser(self._window, self.begin, self._copy)
        chooser.open()
        return chooser

    def open_lesson(self, path: Path) -> None:
        try:
            self.begin(read_lesson(path))
        except InputError as error:
            self._context.failed.emit(str(error))

    def begin(self, lesson: Lesson) -> None:
        if self._window.opener.may_discard():
            self.sitting.begin(lesson)

    def simulate(self) -> None:
        """Edits the launch that is open, or that of the sample in sight, or else a new one."""
        if self._bench.launch is not None:
            self._window.show_page()
            self._show_editor()
        elif self._window.opener.may_discard():
            sample = self._window.shows_workspace and launch_of_sample(self._context.path)
            self.edit(read_launch(sample) if sample else _first_launch())

    def edit(self, launch: Launch, *, unsaved: bool = False) -> None:
        """In place of whatever is open."""
        self.sitting.end()
        self._bench.ran.connect(self._show_editor, Qt.ConnectionType.SingleShotConnection)
        self._bench.take(launch, unsaved=unsaved)

    def run(self) -> None:
        if self._take_in("Not run"):
            self._bench.run()

    def switch_lane(self) -> None:
        """Switches the work-item in focus off, or on again."""
        bench, cursor = self._bench, self._context.cursor
        bench.take_in()
        if bench.launch is None or (dispatch := cursor.dispatch) is None:
            return
        geometry, index = dispatch.geometry, spec_index(bench.launch, dispatch.command)
        item = geometry.item(cursor.place.lane)[: geometry.dimensions]
        launch = with_item_switched(bench.launch, index, item)
        state = "off" if item in launch.dispatches[index].items_off else "on"
        bench.edit(launch, f"work-item {','.join(map(str, item))} {state}")

    def save(self) -> bool:
        """The kernel goes into the launch file, so the file that it came from is never changed."""
        bench = self._bench
        if not self._take_in("Not saved") or bench.launch is None:
            return False
        if not (path := self._write(bench.launch, "edited", bench.path)):
            return False
        bench.path, bench.unsaved = path, False
        bench.changed.emit()
        return True

    def may_discard(self) -> bool:
        text = "You have changed the kernel or its launch."
        if not self._bench.take_in():
            text += f" One field cannot be saved as it is.\n{self._bench.refusal}"
        if self._bench.has_edits and not may_lose(self._window, _SAVE, text, self.save):
            return False
        return self._may_lose_attempts()

    def _take_in(self, otherwise: str) -> bool:
        if not (taken := self._bench.take_in()):
            self._window.workspace.show_view("launch")
            self._context.failed.emit(f"{otherwise}. {self._bench.refusal}")
        return taken

    def _may_lose_attempts(self) -> bool:
        steps = ", ".join(str(index + 1) for index in sorted(self.sitting.attempts))
        noun = "steps" if len(self.sitting.attempts) > 1 else "step"
        text = f"You made changes in {noun} {steps} of this lesson."
        return not steps or may_lose(self._window, _SAVE, text, self._save_attempts)

    def _save_attempts(self) -> bool:
        for index, launch in sorted(self.sitting.attempts.items()):
            if not self._write(launch, f"step_{index + 1}"):
                return False
            del self.sitting.attempts[index]
            self.sitting.changed.emit()
        return True

    def _write(self, launch: Launch, ending: str, path: Path | None = None) -> Path | None:
        """With no `path` it asks for one, and offers the kernel's name with an ending."""
        from lanescope.sim.launch.toml_writer import save_launch

        stem = f"{Path(launch.dispatches[0].program.name).stem}_{ending}"
        path = path or self._window.saver.ask_where("Save", "Launch file (*.toml)", stem)
        if path is None:
            return None
        try:
            save_launch(launch, path)
        except InputError as error:
            self._context.failed.emit(str(error))
            return None
        self._window.settings.remember(path)
        self._window.banner.hide()  # it may say that this was not saved
        self._context.said.emit(f"Wrote {path}")
        return path

    def _leave(self) -> None:
        if self._may_lose_attempts():
            self.sitting.end()

    def _show_editor(self) -> None:
        self._context.view_wanted.emit("launch")
        self._window.workspace.show_view("editor", focus=True)

    def _copy(self, lesson: Lesson) -> None:
        path = self._window.saver.ask_where("Copy the lesson", "Lesson (*.toml)", lesson.path.stem)
        if path is None:
            return

        def write(_: Progress) -> None:
            with replacing(path) as stream:
                stream.write(read_bytes(lesson.path))

        self._window.saver.write(path, write)

    def _follow_sitting(self) -> None:
        in_lesson = self.sitting.lesson is not None
        page = 0 if in_lesson else 1
        self._head.setVisible(in_lesson)
        self._tabs.set_index(page)
        self._pages.setCurrentIndex(page)
        self._fit()
        views = self._window.workspace.views
        for view in (self._findings, *views.values()):
            if view is not views["timeline"]:  # it is all that a recorded trace has to go on
                view.set_covered(self.sitting.hides_run)

    def _fit(self) -> None:
        width = max(_LESSON_WIDTH, theme().px(_LESSON_WIDTH * 0.8))
        self.setMinimumWidth(0 if self.sitting.lesson is None else width)


def _first_launch() -> Launch:
    """With no compiler, the first lesson's kernel, which is in SPIR-V."""
    start = built_in_lessons()[0].steps[1].start
    if find_opencl_compiler() is None and isinstance(start, Launch):
        return start
    return read_launch(Path(__file__).with_name("first.toml"))
