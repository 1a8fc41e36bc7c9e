"""Opens and closes traces a hundred times in the real window, and watches the process's memory."""

import gc
import os
from itertools import cycle, islice
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QEvent, QObject

from lanescope.gui.application import application
from lanescope.gui.window import MainWindow
from tests.benchmarks._tables import print_table
from tests.support import SAMPLES

NAMES = ("matmul", "init_missing_finish", "shared_slot", "ze_host_scope", "warp_sum_pocl")
FIRST, LAST = 20, 100


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def rounds():
    application(offscreen=True)
    window = MainWindow("dark")
    window.resize(1280, 720)
    window.show()
    for done, name in enumerate(islice(cycle(NAMES), LAST), 1):
        window.opener.open(SAMPLES / f"{name}.lanescope")
        window.context.flush()
        assert len(window.context.trace.commands)
        window.context.session.close_trace()
        window.context.flush()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if done in (FIRST, LAST):
            gc.collect()
            counts = gc.get_objects(), window.findChildren(QObject), os.listdir("/proc/self/fd")  # noqa: PTH208
            figures = [f"{len(each):,}" for each in counts]
            del counts
            yield done, f"{resident_mib():.0f} MiB", *figures
    window.close()


if __name__ == "__main__":
    print_table(["Traces closed", "Memory", "Python objects", "Qt objects", "Open files"], rounds())
