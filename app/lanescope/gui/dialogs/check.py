"""The Check dialog: from a program to its errors, as `lanescope check` does."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import scratch_folder
from lanescope.diagnose.checking import Checked, capturing, check
from lanescope.gui.dialogs.record import RecordDialog
from lanescope.gui.settings import Settings
from lanescope.session.loading import with_steps
from lanescope.trace.progress import Progress


class CheckDialog(RecordDialog):
    """Stop ends the program, and what it ran is checked. After that, the button cancels."""

    checked = Signal(object)  # a `Checked`
    VERB = "Check"
    ABOUT = (
        "Runs an unmodified OpenCL or Level Zero program, and looks inside its kernels for races, "
        "bad accesses and results that differ from the device's."
    )

    def __init__(self, parent: QWidget, settings: Settings, last_output: str = "") -> None:
        super().__init__(parent, settings, last_output)
        self._stage = ""  # once the program has ended
        self.capture.setPlaceholderText("All; or some, such as blur*")
        self.form.setRowVisible(self.form.rowCount() - 1, False)  # nothing is saved unasked
        self.progress = QProgressBar(textVisible=False)
        self.progress.hide()
        self.body.insertWidget(self.body.count() - 1, self.progress)

    def _launch(self, options: RecordOptions) -> None:
        self._stage = ""
        self.tasks.start(
            "Checking",
            lambda progress: self._check(options, progress),
            self._show_checked,
            failed=self._failed,
        )

    def _check(self, options: RecordOptions, progress: Progress) -> Checked:
        """Runs off the GUI thread."""

        def stage(name: str) -> AbstractContextManager[Progress]:
            progress(0)
            self._stage = name
            self.tasks.wake()
            return nullcontext(progress)

        with scratch_folder() as scratch:
            output = scratch / "run.lanescope"
            recording = self._run(capturing(replace(options, output=output)), progress)
            checked = check(recording, stage)
        with_steps(checked.trace)
        return checked

    def _stop(self) -> None:
        if not self._stage:
            super()._stop()
            return
        self.tasks.cancel_all()
        self._failed("The check was cancelled.")

    def _show_progress(self) -> None:
        super()._show_progress()
        self.progress.setVisible(bool(running := self.tasks.running))
        self.progress.setRange(0, 1000 if self._stage else 0)
        if running and self._stage:
            self.progress.setValue(round(1000 * (running[0].share or 0)))
            self.state.setText(f"{self._stage}…")
            self.go.setText("Cancel")

    def _show_checked(self, checked: Checked) -> None:
        self._set_running(False)
        if len(checked.trace.commands) or len(checked.trace.calls):
            self.checked.emit(checked)
            self.accept()
        else:
            self._explain_failure(checked.trace)
