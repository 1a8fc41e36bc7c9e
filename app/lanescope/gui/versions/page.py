"""The Versions page: what adds, orders and opens versions, around their view."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from lanescope.devices.model import DeviceModel, device_names, load_device
from lanescope.diagnose.cost.kernel import chosen_launches
from lanescope.diagnose.cost.versions import Version
from lanescope.diagnose.finding import Finding
from lanescope.gui.context import Context
from lanescope.gui.documents.opener import Opener
from lanescope.gui.documents.saver import Saver
from lanescope.gui.panel import Panel
from lanescope.gui.versions.lanes import excerpt_of
from lanescope.gui.versions.view import VersionsView
from lanescope.gui.widgets import IconButton
from lanescope.session.gathering import Gathered, Source, lanes_or_captures
from lanescope.session.versions import Versions
from lanescope.wording.phrases import shortened

_AT_ONCE = 4


class VersionsPage(Panel):
    ready = Signal()  # it has other versions to show
    left = Signal()  # for the workspace, which has a version's trace

    def __init__(self, context: Context, opener: Opener, saver: Saver) -> None:
        super().__init__()
        self._context, self._opener = context, opener
        self.state = state = Versions(context.tasks, lambda each: excerpt_of(each.kernel.dispatch))
        self.view = VersionsView(context, state)
        self.device = QComboBox()
        self.device.setAccessibleName("Device model")
        self.device.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.device.addItem("Their own devices")
        self._devices: list[DeviceModel | None] = [None]  # by their places in that list
        for name in device_names():
            self._offer(load_device(name), name)
        self.device.activated.connect(lambda index: state.model_on(self._devices[index]))
        self.view.controls.addSpacing(16)
        for icon, text, about, action in (
            ("plus", "Add…", "Launch files or traces; or drop them here", self.ask_and_add),
            ("sort-descending", "Sort", "Put the slowest first", state.sort),
            ("broom", "Clear", "Remove them all", state.clear),
        ):
            button = IconButton(icon, about, action, text=text, role="segment", size=14)
            self.view.controls.addWidget(button)
        self.view.controls.addWidget(self.device)
        self.maximise.hide()
        self.set_views({"versions": self.view}, {"versions": "Versions"})
        self.picture_wanted.connect(lambda: saver.save_picture(self.view))
        self.view.step_wanted.connect(self._open_step)
        self.view.finding_wanted.connect(self._open_finding)
        state.arrived.connect(self.ready.emit)
        state.arrived.connect(context.succeeded.emit)
        state.changed.connect(self._show_device)
        context.tasks.changed.connect(self._show_device)

    def add_files(self, paths: Sequence[Path]) -> None:
        self.state.add([Source(path) for path in paths])

    def ask_and_add(self) -> None:
        if paths := self._opener.ask_for_files("Add versions"):
            self.add_files(paths)

    def add_what_is_open(self) -> None:
        """The editor's latest runs; or the open trace's kernels, and of many, the one in sight."""
        context, trace = self._context, self._context.trace
        if len(runs := context.runs.kept[-_AT_ONCE:]) > 1:
            self.state.add([Source(run.launch, run.name) for run in runs])
            return
        known = lanes_or_captures(trace)
        commands = chosen_launches(trace, known) if known else []
        if (here := context.cursor.current_command) in known:
            commands = sorted({here, *commands}) if 1 < len(commands) <= _AT_ONCE else [here]
        launch = None if context.editor.is_stale else context.editor.launch
        source = partial(Source, launch or trace, origin=context.session.path)
        self.state.add([source(choice=f"#{each}") for each in commands[:_AT_ONCE]])

    def _offer(self, device: DeviceModel, title: str) -> None:
        self._devices.append(device)
        self.device.addItem(title)

    def _show_device(self) -> None:
        if self._context.tasks.is_running(self.state):
            return
        if (device := self.state.device) and device not in self._devices:
            self._offer(device, f"{shortened(device.name, 24)} (from a file)")
        self.device.setCurrentIndex(self._devices.index(device))

    def _open(self, version: Version) -> bool:
        context, kernel = self._context, version.kernel
        editor = context.editor
        is_edited = isinstance(version, Gathered) and version.source.of is editor.launch
        is_open = is_edited and not (editor.is_stale or self.state.device)
        if not (is_open or kernel.trace is context.trace) and not self._opener.show(kernel.trace):
            return False
        self.left.emit()
        context.session.select_command(kernel.dispatch.command)
        context.said.emit(f"This is {version.name}. Versions, in the Cost view, leads back.")
        return True

    def _open_step(self, version: Version, step: int | None, lane: int | None) -> None:
        if not self._open(version):
            return
        context = self._context
        if step is not None:
            before = context.trace.steps.before(version.kernel.dispatch.command)
            context.session.go_to_step(before + step)
        if lane is not None:
            context.cursor.move(lane=lane)
        context.view_wanted.emit("cost" if lane is None else "lanes")

    def _open_finding(self, version: Version, finding: Finding) -> None:
        if self._open(version):
            self._context.session.choose_finding(finding)
            self._context.view_wanted.emit("cost")
