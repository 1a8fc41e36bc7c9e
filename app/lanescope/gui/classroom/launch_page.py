"""The Launch page: sizes, hardware, scheduler, arguments and buffers."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit

from lanescope.devices.model import DeviceModel, device_names, load_device
from lanescope.gui.classroom.prose import set_role
from lanescope.gui.context import Context
from lanescope.gui.theme import theme
from lanescope.gui.view import View
from lanescope.gui.widgets import STRETCH, Elided, Scroller, column, frame, label, tip
from lanescope.gui.widgets.flow import Flow
from lanescope.lessons.fields import Field, fields_of, with_field
from lanescope.replay.cursor import Change
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError

_NARROW = ("units", "lanes", "subgroups", "slots", "banks", "sector", "seed", "offset", "registers")
_FROM_A_FILE = "From a file…"


class LaunchPage(View):
    follows = Change.TRACE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._bench = context.bench
        self.entries: dict[str, QLineEdit | QComboBox] = {}
        self._shape: object = None  # which fields there are
        self._shown: dict[str, str] = {}  # the text that each entry was last given
        self._own_devices: dict[str, DeviceModel] = {}  # kept on offer while another is tried
        self._scroller = Scroller()
        self.body.addWidget(self._scroller)
        self.verdict = Elided(role="small")
        self._dispatch = QComboBox()
        self._dispatch.setAccessibleName("Dispatch")
        self._dispatch.activated.connect(self._choose_dispatch)
        self.controls.addWidget(self.verdict)
        self.controls.addWidget(self._dispatch)
        self._bench.changed.connect(self.invalidate)

    def restyle(self) -> None:
        self._shape = None
        self.verdict.setMaximumWidth(theme().px(420))

    def refresh(self, change: Change) -> None:
        bench = self._bench
        if bench.launch is None:
            return
        if (device := bench.launch.device_model()).name not in device_names():
            self._own_devices[device.name] = device
        fields = [self._with_own_devices(each) for each in fields_of(bench.launch, bench.index)]
        shape = [(field.key, field.title, field.choices) for field in fields]
        if shape != self._shape:
            self._shape = shape
            self._make_entries(fields)
        for field in fields:
            if self._shown.get(field.key) != field.text:
                self._shown[field.key], entry = field.text, self.entries[field.key]
                if isinstance(entry, QLineEdit):
                    entry.setText(field.text)
                else:
                    entry.setCurrentText(field.text)

        self._dispatch.clear()
        self._dispatch.addItems([f"Dispatch {n + 1}" for n in range(len(bench.launch.dispatches))])
        self._dispatch.setCurrentIndex(bench.index)
        self._dispatch.setVisible(self._dispatch.count() > 1)
        state = "F5 runs it." if bench.is_waiting else bench.comparison
        self.verdict.setText(bench.error.partition("\n")[0].removesuffix(":") or state)
        set_role(self.verdict, "error" if bench.error else "small")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:  # from a field, so that the arrows step again
            self.window().setFocus()
        else:
            super().keyPressEvent(event)

    def _with_own_devices(self, field: Field) -> Field:
        if field.key != "device":
            return field
        return replace(field, choices=(*device_names(), *self._own_devices, _FROM_A_FILE))

    def _make_entries(self, fields: list[Field]) -> None:
        for old in self.entries.values():
            old.blockSignals(True)  # losing the focus would count as an edit
        if any(old.hasFocus() for old in self.entries.values()):
            self.window().setFocus()
        self.entries, self._shown = {field.key: self._entry(field) for field in fields}, {}
        labelled = (
            frame(column(label(field.title, "small"), self.entries[field.key], spacing=1))
            for field in fields
        )
        self._scroller.fill(column(Flow(labelled, (8, 4)), STRETCH, margin=8))

    def _entry(self, field: Field) -> QLineEdit | QComboBox:
        entry: QLineEdit | QComboBox
        if field.choices:
            entry = QComboBox()
            entry.addItems(field.choices)
            entry.textActivated.connect(partial(self._set, field))
        else:
            typed = entry = QLineEdit(placeholderText=field.blank)
            entry.setFixedWidth(theme().px(58 if field.key in _NARROW else 92))
            entry.editingFinished.connect(lambda: self._set(field, typed.text()))
        entry.setAccessibleName(field.title)
        entry.setToolTip(tip(field.title, hint=field.about))
        return entry

    def _set(self, field: Field, text: str) -> None:
        bench = self._bench
        if bench.launch is None or (text == self._shown.get(field.key) and not bench.error):
            return
        try:
            if field.key == "device" and text not in device_names():
                self._set_own_device(bench.launch, text)
            else:
                launch = with_field(bench.launch, field.key, text, bench.index)
                self._shown.pop(field.key, None)
                bench.edit(launch, field.change_to(text))
        except InputError as error:
            bench.refuse(str(error))

    def _set_own_device(self, launch: Launch, name: str) -> None:
        self._shown.pop("device", None)  # whatever comes of it, the list then shows the launch's
        self.invalidate()
        if (device := self._own_devices.get(name)) is None:
            path, _ = QFileDialog.getOpenFileName(
                self, "Hardware", str(launch.folder), "Device file (*.toml)"
            )
            if not path:
                return
            device = load_device(Path(path))
        self._bench.edit(replace(launch, device=device), f"hardware {device.name}")

    def _choose_dispatch(self, index: int) -> None:
        self._bench.index = index
        self._bench.changed.emit()
