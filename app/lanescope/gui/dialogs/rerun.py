"""Asks before a trace's kernels are run on a real driver, and shows what they gave."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QWidget

from lanescope.capture.drivers import Driver, find_any_driver, level_zero_drivers, list_drivers
from lanescope.gui.dialogs.form import FormDialog
from lanescope.gui.theme import theme
from lanescope.gui.widgets import Button
from lanescope.gui.widgets.table import Field, Table
from lanescope.rerunning.reruns import Rerun, RerunOptions
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.wording.units import counted, duration

_WARNING = (
    "This runs the trace's code natively on this machine, where it can do whatever you can. "
    "Go on only if you trust where the trace came from."
)


class RerunDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        trace: Trace,
        command: int,
        run: Callable[[Driver, RerunOptions], None],
    ) -> None:
        super().__init__(parent, "Rerun on a real driver", _WARNING)
        self.driver, self.launches = QComboBox(editable=True), QComboBox()
        self.driver.addItems([each.name for each in (*list_drivers(), *level_zero_drivers())])
        self.driver.setToolTip("Choose one, or type the path of a driver's library")
        if trace.capture_of(command):
            self.launches.addItem(f"{trace.command_name(command)[:50]} (#{command})", command)
        self.launches.addItem(f"All that were captured ({len(trace.captures):,})")
        self.add_field("Driver", self.driver)
        self.add_field("Launches", self.launches)
        self.go = self.add_submit("Run its code", self._read, lambda asked: run(*asked))

    def _read(self) -> tuple[Driver, RerunOptions]:
        if not (name := self.driver.currentText().strip()):
            raise InputError("Name a driver, or the path of its library.")
        command = self.launches.currentData()
        return find_any_driver(name), RerunOptions(None if command is None else [command])


class RerunResults(FormDialog):
    """It opens on the first launch that did not pass."""

    def __init__(self, parent: QWidget, done: Rerun, compare: Callable[[], object]) -> None:
        launches, agreeing = done.launches, sum(each.passed for each in done.launches)
        title = f"{agreeing:,} of {counted(len(launches), 'launch', 'launches')} passed"
        about = f"On {done.device.name[:100]}, from the recorded inputs. Times are measured."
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
        self.table.chosen.connect(lambda row: self.message.setPlainText(launches[row].message))
        first = next((row for row, each in enumerate(launches) if not each.passed), 0)
        self.table.selectRow(first)
        self.table.chosen.emit(first)
        self.body.addWidget(self.table)
        self.body.addWidget(self.message)
        self.accepted.connect(compare)
        self.compare = Button("Compare the outputs", self.accept, primary=True)
        self.add_buttons(self.compare).setText("Close")
