"""Runs the window, or draws it once without a display. The command line calls these."""

import signal
import socket
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSocketNotifier, QTimer

from lanescope.gui.application import application
from lanescope.gui.catalogue import Entry
from lanescope.gui.frame.errors import ErrorReporter
from lanescope.gui.frame.go_to import destinations
from lanescope.gui.pictures import picture_of, save_picture
from lanescope.gui.settings import load_settings
from lanescope.gui.window import MainWindow
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace

if TYPE_CHECKING:
    from lanescope.compare.model import Options


def run_window(files: list[Path], theme: str, tolerances: "Options | None" = None) -> int:
    running = application()
    window = MainWindow(theme, load_settings())
    ErrorReporter(window.context).install()
    window.show()
    window.opener.open_all(files, tolerances)

    def end() -> None:
        window.context.session.has_unsaved_lanes = False  # there may be nobody to ask
        window.close()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, end))
    # Python handles a signal only while it runs. A byte on this socket makes Qt call it.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read, window)
    notifier.activated.connect(lambda: reader.recv(64))
    with reader, writer:
        previous = signal.set_wakeup_fd(writer.fileno())
        try:
            return running.exec()
        finally:
            signal.set_wakeup_fd(previous)
            notifier.setEnabled(False)


def headless_window(trace: Trace, path: Path, size: tuple[int, int], theme: str) -> MainWindow:
    """The window on a trace, with all its findings in. Close it when done."""
    window = MainWindow(theme)
    ErrorReporter(window.context).install()
    window.resize(*size)
    window.context.session.show(trace, path)
    window.move(50, 50)  # away from the pointer, which would light a button
    window.show()
    window.context.flush()
    return window


def go_to(window: MainWindow, destination: str) -> None:
    """Goes where the palette would for this text."""
    choice = next(iter(destinations(window.context, destination)), None)
    if choice is None or choice.run is None:
        raise InputError(
            choice.title if choice else f"this trace has no such place as {destination!r}"
        )
    choice.run()


def _only(entry: Entry) -> str:
    if entry.needs_launch:
        return "while a launch is being edited"
    return f"for a trace with {'call stacks' if entry.needs_stacks else 'measured times'}"


def shoot(window: MainWindow, view: str, output: Path) -> None:
    """Draws the whole window, or one view at the window's size."""
    workspace, target = window.workspace, window.window()
    if view != "window":
        if view not in workspace.views:
            known = ", ".join(["window", *workspace.views])
            raise InputError(f"there is no view called {view!r}; give one of {known}")
        workspace.show_view(view)
        panel = workspace.panel_of(view)
        if panel is None:
            raise InputError(f"the {view} page is there only {_only(workspace.entries[view])}")
        workspace.toggle_maximised(panel)
        window.context.flush()
        target, size = panel.front, window.size()
        for _ in range(2):  # the first resize may move the panel's controls to another row
            window.resize(window.size() + size - target.size())
            window.context.flush()
    window.context.flush()
    if window.banner.isVisible():
        raise InputError(window.banner.text.text())
    save_picture(picture_of(target, window.devicePixelRatioF()), output)
