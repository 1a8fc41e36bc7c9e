"""Runs the window."""

import signal
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSocketNotifier, QTimer

from lanescope.gui.application import application
from lanescope.gui.frame.errors import ErrorReporter
from lanescope.gui.settings import load_settings
from lanescope.gui.window import MainWindow

if TYPE_CHECKING:
    from lanescope.compare.model import Options
    from lanescope.devices.model import DeviceModel
    from lanescope.session.gathering import Gathered


def run_window(
    files: list[Path],
    theme: str,
    tolerances: "Options | None" = None,
    versions: Sequence["Gathered"] = (),
    device: "DeviceModel | None" = None,  # that they were modelled on
) -> int:
    running = application()
    window = MainWindow(theme, load_settings())
    ErrorReporter(window.context).install()
    window.show()
    window.opener.open_all(files, tolerances)
    if versions:
        window.versions_page.state.device = device
        window.versions_page.state.show(versions)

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
