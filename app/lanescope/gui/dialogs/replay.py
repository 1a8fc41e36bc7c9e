"""Asks which part of a captured kernel to replay, and on what."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QWidget

from lanescope.devices.model import device_names, load_device
from lanescope.gui.dialogs.form import FormDialog
from lanescope.replay.notation import parse_element, parse_group_size, parse_numbers
from lanescope.sim.captured.jobs import sizes_of
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.job import SCHEDULES
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.wording.names import short

_ABOUT = "Simulates this launch, and compares its output with the device's."


class ReplayDialog(FormDialog):
    def __init__(
        self, parent: QWidget, trace: Trace, command: int, run: Callable[[ReplayOptions], None]
    ) -> None:
        super().__init__(parent, f"Replay {short(trace.command_name(command))}", _ABOUT)
        self._command = command
        self.groups = self.add_text("Work-groups", "All; or some, such as 0, 4-7")
        self.element = self.add_text("Or the writer of", "An element, such as out[17]")
        self.local_size = self.add_text("Group size", "The driver chose it; such as 16 x 16")
        self.form.setRowVisible(self.local_size, not sizes_of(trace, command, "local")[0])
        self.device, self.schedule = QComboBox(), QComboBox()
        self.device.addItems(["The nearest to the real one", *device_names()])
        self.schedule.addItems(["lockstep; by-group if it is large", *SCHEDULES])
        self.add_field("Device model", self.device)
        self.add_field("Scheduler", self.schedule)
        self.go = self.add_submit("Replay", self._options, run)

    def _options(self) -> ReplayOptions:
        options = ReplayOptions(commands=[self._command])
        if self.schedule.currentIndex():
            options.schedule = self.schedule.currentText()
        if self.device.currentIndex():
            options.device = load_device(self.device.currentText())
        if size := self.local_size.text().strip():
            options.local_size = parse_group_size(size)
        if element := self.element.text().strip():
            options.element = parse_element(element)
        options.groups = parse_numbers(self.groups.text()) or None
        if options.groups and options.element:
            raise InputError("Give work-groups or an element, but not both.")
        return options
