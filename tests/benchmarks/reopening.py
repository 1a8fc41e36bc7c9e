"""Opens and closes traces a hundred times in the real window, and watches the process's memory."""

import gc
import os
from itertools import cycle, islice
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QEvent, QObject

from lanescope.gui.application import application
from lanescope.gui.window import MainWindow
from tests.support import SAMPLES

NAMES = ("matmul", "init_missing_finish", "shared_slot", "ze_host_scope", "warp_sum_pocl")
ROUNDS, EVERY = 100, 20


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def main():
    application(offscreen=True)
    window = MainWindow("dark")
    window.resize(1280, 720)
    window.show()
    print("| Traces opened and closed | Resident, MiB | Python objects | Qt objects | Open files |")
    print("|--:|--:|--:|--:|--:|")
    for done, name in enumerate(islice(cycle(NAMES), ROUNDS), 1):
        window.opener.open(SAMPLES / f"{name}.lanescope")
        window.context.flush()
        assert len(window.context.trace.commands)
        window.context.session.close_trace()
        window.context.flush()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if done % EVERY == 0:
            gc.collect()
            counts = gc.get_objects(), window.findChildren(QObject), os.listdir("/proc/self/fd")  # noqa: PTH208
            figures = " | ".join(f"{len(each):,}" for each in counts)
            del counts
            print(f"| {done} | {resident_mib():.1f} | {figures} |", flush=True)
    window.close()


if __name__ == "__main__":
    main()
