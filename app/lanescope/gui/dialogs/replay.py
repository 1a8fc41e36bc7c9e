"""Asks which part of a captured kernel to replay, and on what."""

import re
from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QWidget

from lanescope.devices.model import device_names, load_device
from lanescope.gui.dialogs.form import FormDialog
from lanescope.gui.widgets import Button
from lanescope.sim.captured.jobs import sizes_of
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.job import SCHEDULES
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace

_ABOUT = "A kernel too large to replay whole can be replayed a few work-groups at a time."
_MAX_GROUPS = 1_000_000


class ReplayDialog(FormDialog):
    def __init__(
        self, parent: QWidget, trace: Trace, command: int, run: Callable[[ReplayOptions], None]
    ) -> None:
        super().__init__(parent, f"Replay {trace.command_name(command)[:50]}", _ABOUT)
        self._command, self._run = command, run
        self.groups = self.add_text("Work-groups", "All; or some, such as 0, 4-7")
        self.element = self.add_text("Or the writer of", "An element, such as out[17]")
        self.local_size = self.add_text("Group size", "The driver chose it; such as 16 x 16")
        self.form.setRowVisible(self.local_size, not sizes_of(trace, command, "local")[0])
        self.device, self.schedule = QComboBox(), QComboBox()
        self.device.addItems(["The nearest to the real one", *device_names()])
        self.schedule.addItems(SCHEDULES)
        self.add_field("Device model", self.device)
        self.add_field("Scheduler", self.schedule)
        self.go = Button("Replay", self._go, primary=True)
        self.add_buttons(self.go)

    def _go(self) -> None:
        try:
            options = ReplayOptions(
                commands=[self._command],
                device=load_device(self.device.currentText())
                if self.device.currentIndex()
                else None,
                schedule=self.schedule.currentText(),
                local_size=_size(self.local_size.text()),
                groups=_groups(self.groups.text()),
                element=_element(self.element.text()),
            )
            if options.groups and options.element:
                raise InputError("Give work-groups or an element, but not both.")
        except InputError as error:
            self.show_error(str(error))
        else:
            self._run(options)
            self.accept()


def _groups(text: str) -> list[int] | None:
    groups: set[int] = set()
    for part in filter(str.strip, text.split(",")):
        found = re.fullmatch(r"\s*(\d{1,10})\s*(?:-\s*(\d{1,10})\s*)?", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(span) <= _MAX_GROUPS:
            raise InputError(f"{part.strip()!r} is not a work-group or a range, such as 4-7.")
        groups.update(span)
    return sorted(groups) or None


def _element(text: str) -> tuple[str, int] | None:
    found = re.fullmatch(r"\s*(.+?)\s*\[\s*(\d{1,18})\s*\]\s*", text)
    if text.strip() and not found:
        raise InputError(f"{text!r} is not an element; write it as out[17].")
    return (found[1], int(found[2])) if found else None


def _size(text: str) -> list[int]:
    if text.strip() and not re.fullmatch(
        r"\s*[1-9]\d{0,8}(\s*[x×, ]\s*[1-9]\d{0,8}){0,2}\s*", text
    ):
        raise InputError(f"{text!r} is not a group size; write it as 64 or 16 x 16.")
    return [int(number) for number in re.findall(r"\d+", text)]
