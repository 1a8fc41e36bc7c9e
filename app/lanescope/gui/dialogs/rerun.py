"""Asks before a trace's kernels are run on a real driver, and shows what they gave."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QComboBox, QPlainTextEdit, QWidget

from lanescope.capture.drivers import Driver, find_driver, level_zero_drivers, list_drivers
from lanescope.diagnose.measured import Figures
from lanescope.diagnose.measured_words import all_about, joined
from lanescope.gui.dialogs.form import FormDialog
from lanescope.gui.theme import theme
from lanescope.gui.widgets import Button
from lanescope.gui.widgets.table import Field, Table
from lanescope.rerunning.reruns import Rerun, RerunOptions
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.wording.phrases import shortened
from lanescope.wording.units import counted, duration

_WARNING = (
    "This runs the kernels' code natively on this machine, where it can do whatever you can. "
    "Go on only if you trust where they came from."
)


class RerunDialog(FormDialog):
    """With no trace, it is for the launch file that is open."""

    def __init__(
        self,
        parent: QWidget,
        trace: Trace | None,
        command: int,
        run: Callable[[Driver, RerunOptions], None],
    ) -> None:
        super().__init__(parent, "Rerun on a real driver", _WARNING)
        self.driver, self.launches = QComboBox(editable=True), QComboBox()
        self.driver.addItems([each.name for each in (*list_drivers(), *level_zero_drivers())])
        self.driver.setToolTip("Choose one, or type the path of a driver's library")
        if trace and trace.capture_of(command):
            self.launches.addItem(
                f"{shortened(trace.command_name(command), 50)} (#{command})", command
            )
        every = f"that were captured ({len(trace.captures):,})" if trace else "of the launch file's"
        self.launches.addItem(f"All {every}")
        self.add_field("Driver", self.driver)
        self.device = self.add_text("Device", "Its first; or a number, or part of a name")
        self.add_field("Launches", self.launches)
        self.probe = QCheckBox("Measure residency and lanes (NVIDIA's OpenCL only)")
        self.add_field("Probes", self.probe)
        self.go = self.add_submit("Run its code", self._read, lambda asked: run(*asked))

    def _read(self) -> tuple[Driver, RerunOptions]:
        if not (name := self.driver.currentText().strip()):
            raise InputError("Name a driver, or the path of its library.")
        command = self.launches.currentData()
        options = RerunOptions(None if command is None else [command])
        options.device, options.probe = self.device.text().strip(), self.probe.isChecked()
        return find_driver(name), options


class RerunResults(FormDialog):
    """It opens on the first launch that did not pass."""

    def __init__(
        self,
        parent: QWidget,
        done: Rerun,
        compare: Callable[[], object],
        show: Callable[[], object],
    ) -> None:
        launches, agreeing = done.launches, sum(each.passed for each in done.launches)
        title = f"{agreeing:,} of {counted(len(launches), 'launch', 'launches')} passed"
        about = f"On {done.device.name[:100]}, from the same inputs. Times are measured."
        super().__init__(parent, title, about, width=600)
        self.fields.hide()

        def colour(row: int) -> QColor:
            return theme().good if launches[row].passed else theme().error

        times = np.array(
            [-1 if each.duration_ns is None else each.duration_ns for each in launches]
        )
        self.table = Table()
        self.table.fill(
            [
                Field("Kernel", [each.kernel for each in launches]),
                Field("Verdict", [each.outcome for each in launches], width=130),
                Field("Command", np.array([each.command for each in launches]), width=90),
                Field("Time", times, lambda ns: duration(ns) if ns >= 0 else "", width=90),
            ],
            colour,
        )
        self.table.setFixedHeight(theme().px(23 * min(len(launches), 10) + 36))
        self.message = QPlainTextEdit(readOnly=True)
        self.message.setFixedHeight(theme().px(84))
        self.message.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

        def tell(row: int) -> None:
            measured = launches[row].measurement
            more = all_about(Figures(done.trace, measured)).values() if measured else ()
            self.message.setPlainText(joined([launches[row].message, *more]))

        self.table.chosen.connect(tell)
        first = next((row for row, each in enumerate(launches) if not each.passed), 0)
        self.table.selectRow(first)
        self.table.chosen.emit(first)
        self.body.addWidget(self.table)
        self.body.addWidget(self.message)

        def button(text: str, then: Callable[[], object], *, primary: bool) -> Button:
            made = Button(text, self.accept, primary=primary)
            made.clicked.connect(lambda: then())
            return made

        is_probed = bool(done.trace.measurements)
        self.compare = button("Compare the outputs", compare, primary=not is_probed)
        self.measured = button("Show the measurements", show, primary=True) if is_probed else None
        beside = [self.compare] if is_probed else []
        self.add_buttons(self.measured or self.compare, beside).setText("Close")
