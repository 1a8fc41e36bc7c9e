"""Starts Qt, with a display or without one."""

import os
import sys

from PySide6.QtCore import qInstallMessageHandler
from PySide6.QtWidgets import QApplication


def application(*, offscreen: bool = False) -> QApplication:
    running = QApplication.instance()
    if isinstance(running, QApplication):
        return running
    if offscreen:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        qInstallMessageHandler(lambda *_: None)  # that platform complains of all it does not do
    # Each call into Qt gives up the GIL. At Python's usual 5 ms to win it back from a background
    # task, a frame of a few hundred calls would take seconds.
    sys.setswitchinterval(0.0002)
    started = QApplication(["lanescope"])
    started.setApplicationName("Lanescope")
    started.setDesktopFileName("lanescope")
    return started
