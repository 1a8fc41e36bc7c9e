"""The Record dialog: pick a program and a driver, watch its output, stop it, see the trace."""

import codecs
import glob
import os
import re
import shlex
from collections import deque
from collections.abc import Callable
from itertools import chain, count
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QPlainTextEdit, QWidget

from lanescope.capture.drivers import list_drivers
from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.gui.context import QtTasks
from lanescope.gui.dialogs.form import FormDialog
from lanescope.gui.settings import Settings
from lanescope.gui.theme import theme
from lanescope.gui.widgets import Button, IconButton, label, row
from lanescope.session.loading import with_steps
from lanescope.trace.errors import Cancelled
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]")
_SHOWN_CHARACTERS = 20_000  # of each moment's output, so that a flood cannot stall the window
_QUOTED_CHARACTERS = 600


class RecordDialog(FormDialog):
    recorded = Signal(object, object, str)  # the trace, its path, and the program's output
    closed = Signal(str)  # the program's output, to be shown when the dialog next opens
    VERB = "Record"
    ABOUT = "Runs an unmodified OpenCL or Level Zero program, and shows what its devices did."

    def __init__(self, parent: QWidget, settings: Settings, last_output: str = "") -> None:
        super().__init__(parent, f"{self.VERB} a program", self.ABOUT, width=680)
        self._settings = settings
        self.tasks = QtTasks(self).tasks  # its own, which closing a trace cannot cancel
        self.tasks.changed.connect(self._show_progress)
        self._recording: Recording | None = None
        self._chunks: deque[bytes] = deque(maxlen=16)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._result: tuple[Trace, Path] | None = None
        self._stops = 0  # how often the user has asked; each sends a harsher signal

        self.command = self._add_path("Command", "./program --its arguments", self._pick_program)
        self.folder = self._add_path("Run in", str(Path.cwd()), self._pick_folder)
        self.driver = QComboBox()
        self.driver.addItem("Whichever the program chooses", "")
        for driver in list_drivers():
            self.driver.addItem(driver.name, driver.name)
        self.add_field("OpenCL driver", self.driver)
        self.capture = self.add_text("Capture", "Kernels to keep for replay: blur*, or * for all")
        self.occurrences = self.add_text("Which launches", "All; or of each kernel, such as 1,5-9")
        self.output = self._add_path("Save to", "", self._pick_output)
        self.warning = label(role="warning", wrap=True)
        self.warning.hide()
        self.log = QPlainTextEdit(readOnly=True, maximumBlockCount=5000)
        self.log.setPlaceholderText("The program's output appears here.")
        self.log.setProperty("role", "mono")
        self.log.setPlainText(last_output)
        self.log.setMinimumHeight(theme().px(140))
        self.body.addWidget(self.warning)
        self.body.addWidget(self.log, 1)
        self.state = label(role="muted")
        self.go = Button(self.VERB, self._go, primary=True)
        self._cancel = self.add_buttons(self.go, [self.state])

        remembered = settings.record
        self.command.setText(remembered.get("command", ""))
        self.folder.setText(remembered.get("folder", ""))
        self.driver.setCurrentIndex(max(self.driver.findData(remembered.get("driver", "")), 0))
        for entry in (self.command, self.folder, self.capture, self.occurrences, self.output):
            entry.textChanged.connect(self._edited)
        self._edited()
        self.command.setFocus()

    def fill_from(self, trace: Trace, path: Path | None, kernel: str) -> None:
        """Only fills the fields in. A trace may be a stranger's, so the user must start it."""
        self.capture.setText(glob.escape(kernel) or "*")
        words, folder = trace.details.get("command"), trace.details.get("folder")
        if not (words and isinstance(words, list) and all(isinstance(w, str) for w in words)):
            return
        self.command.setText(shlex.join(words))
        self.command.setCursorPosition(0)
        if path is not None and isinstance(folder, str):
            self.folder.setText(os.path.normpath(path.absolute().parent / folder))
        shown = self.command.text()
        if (more := len(shown) - _QUOTED_CHARACTERS) > 0:
            shown = f"{shown[:_QUOTED_CHARACTERS]}… and {more:,} more characters"
        self.warning.setText(
            f"This command comes from the trace. Read it before you run it: {shown}"
        )
        self.warning.show()
        self.go.setDefault(False)

    def reject(self) -> None:
        if self.tasks.running:
            self._stop()
        else:
            super().reject()

    def done(self, result: int) -> None:
        self.closed.emit(self.log.toPlainText())
        super().done(result)

    def _add_path(self, title: str, example: str, pick: Callable[[], None]) -> QLineEdit:
        entry = QLineEdit(placeholderText=example)
        entry.setAccessibleName(title)
        self.add_field(title, row(entry, IconButton("folder-open-outline", "Browse", pick)))
        return entry

    def _pick_program(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "The program", self.folder.text())[0]:
            self.command.setText(shlex.quote(name))

    def _pick_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Run in", self.folder.text()):
            self.folder.setText(name)

    def _pick_output(self) -> None:
        if name := QFileDialog.getSaveFileName(self, "Save to", str(self._output_path()))[0]:
            self.output.setText(name)

    def _output_path(self) -> Path:
        """By default a new file in the current folder, named after the program."""
        if self.output.text().strip():
            return _typed_path(self.output.text())
        program = next(iter(self.command.text().split()), "").rpartition("/")[2]
        stem = re.sub(r"[^\w-]", "", program.partition(".")[0])[:60] or "trace"
        stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
        paths = (Path.cwd() / f"{each}.lanescope" for each in stems)
        return next(path for path in paths if not os.path.lexists(path))

    def _edited(self) -> None:
        self._result, path = None, self._output_path()
        self.output.setPlaceholderText(str(path))
        self.go.setText("Record, replacing that file" if os.path.lexists(path) else self.VERB)
        self.go.setEnabled(bool(self.command.text().strip()))

    def _go(self) -> None:
        if self.tasks.running:
            self._stop()
        elif self._result is not None:
            self._show_trace(*self._result)
        else:
            self._start()

    def _start(self) -> None:
        try:
            command = shlex.split(self.command.text())
        except ValueError as error:
            self.show_error(f"The command cannot be read: {str(error).lower()}.")
            return
        options = RecordOptions(
            command=command,
            output=self._output_path(),
            driver=self.driver.currentData(),
            capture=self.capture.text().replace(",", " ").split(),
            occurrences=self.occurrences.text(),
            directory=_typed_path(self.folder.text()) if self.folder.text().strip() else None,
        )
        fields = {"command": self.command.text(), "folder": self.folder.text()}
        self._settings.record = fields | {"driver": options.driver}
        self._recording, self._stops = None, 0
        self.log.clear()
        self.show_error("")
        self._set_running(True)
        self._launch(options)

    def _launch(self, options: RecordOptions) -> None:
        self.tasks.start(
            "Recording",
            lambda progress: self._record(options, progress),
            lambda saved: self._ended(*saved),
            failed=self._failed,
        )

    def _record(self, options: RecordOptions, progress: Progress) -> tuple[Trace, Path]:
        """Runs off the GUI thread. A failed run may be saved beside the file that was asked for."""
        recording = self._run(options, progress)
        return with_steps(recording.finish()), recording.output

    def _run(self, options: RecordOptions, progress: Progress) -> Recording:
        """Runs the program to its end, off the GUI thread."""
        recording = self._recording = Recording(options, piped=True)
        sent = 0
        while (chunk := recording.read_output(0.05)) is not None:
            if chunk:
                self._chunks.append(chunk)
            try:
                progress(0)
            except Cancelled:  # the window is closing: end the program, and keep what it did
                self._stops += 1
            if sent < self._stops:
                sent += 1
                recording.stop()
        self.tasks.wake()  # to show that the program has ended
        return recording

    def _stop(self) -> None:
        self._stops += 1
        self.go.setText("Terminate" if self._stops == 1 else "Kill")

    def _set_running(self, running: bool) -> None:
        self._show_progress()  # the last of the output may not be shown yet
        self.fields.setEnabled(not running)
        self._cancel.setVisible(not running)
        self.state.clear()
        if running:
            self.go.setText("Stop")
        else:
            self._edited()

    def _show_progress(self) -> None:
        chunks = [self._chunks.popleft() for _ in range(len(self._chunks))]
        if text := self._decoder.decode(b"".join(chunks))[-_SHOWN_CHARACTERS:]:
            self.log.moveCursor(QTextCursor.MoveOperation.End)
            self.log.insertPlainText(_TERMINAL_CODES.sub("", text))
            self.log.ensureCursorVisible()
        if self.tasks.running:
            self.state.setText(_stage(self._recording))

    def _failed(self, message: str) -> None:
        self._set_running(False)
        self.show_error(message)

    def _ended(self, trace: Trace, path: Path) -> None:
        """Stays open where the program's output may explain a failure."""
        self._set_running(False)
        status = self._recording.status if self._recording else 0
        if len(trace.commands) and (self._stops or not status):
            self._show_trace(trace, path)
            return
        self._explain_failure(trace)
        if len(trace.commands) or len(trace.calls):
            self._result = trace, path
            self.go.setText("Show the trace")

    def _explain_failure(self, trace: Trace) -> None:
        status = self._recording.status if self._recording else 0
        said = [f"The program ended with status {status}."] if status else []
        self.show_error(" ".join(said + [problem.message for problem in trace.problems[:3]]))

    def _show_trace(self, trace: Trace, path: Path) -> None:
        self.recorded.emit(trace, path, self.log.toPlainText())
        self.accept()


def _stage(recording: Recording | None) -> str:
    if recording is None:
        return "Starting… The first time, the tracers are compiled."
    return "Running…" if recording.status is None else "Making the trace…"


def _typed_path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip()))  # noqa: PTH111  (pathlib's raises for ~nobody)
