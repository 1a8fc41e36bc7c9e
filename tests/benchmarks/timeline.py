"""The window on a very large trace: how soon it is on screen, and how fast it pans.

The peer is the import of the same commands from JSON, in the same run. The window is drawn in
software at 1600x1000. Usage: python -m tests.benchmarks.timeline [COMMANDS]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer

from lanescope.gui.application import application
from lanescope.gui.window import MainWindow
from lanescope.trace.file import save_trace
from tests.benchmarks._tables import print_table
from tests.benchmarks.importing import write_intercept


def run_until(done):
    """Runs the event loop. Returns how long that took, and its longest stall."""
    loop, beats = QEventLoop(), [time.perf_counter()]
    timer = QTimer(interval=5)
    timer.timeout.connect(lambda: (beats.append(time.perf_counter()), done() and loop.quit()))
    timer.start()
    loop.exec()
    return beats[-1] - beats[0], np.diff(beats).max()


def frames_a_second(window, zoom):
    """The median and the slowest of 60 frames, each a pan and a repaint of the window."""
    timeline = window.workspace.views["timeline"]
    timeline.axis.show(*timeline.canvas.chart.first_zoom)
    timeline.axis.zoom(zoom)
    times = []
    for frame in range(60):
        started = time.perf_counter()
        timeline.axis.pan(0.01 if frame < 30 else -0.01)
        application().processEvents()
        times.append(time.perf_counter() - started)
    return f"{1 / np.median(times):.0f} fps; {max(times) * 1000:.0f} ms"


def open_window():
    window = MainWindow("dark")
    window.context.failed.connect(lambda message: (print(message, flush=True), os._exit(1)))
    window.resize(1600, 1000)
    window.show()
    window.context.flush()
    return window


def main():
    commands = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    application(offscreen=True)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        foreign, native = Path(folder, "large.json"), Path(folder, "large.lanescope")
        write_intercept(foreign, commands, False)
        window = open_window()
        window.opener.open(foreign)
        importing, stall = run_until(lambda: window.context.session.is_open)
        rows.append(("Importing them", f"{importing:.1f} s"))
        rows.append(("The longest stall meanwhile", f"{stall * 1000:.0f} ms"))
        window.context.tasks.cancel_all()
        save_trace(window.context.trace, native)
        window.opener.close()
        window.close()
        foreign.unlink()

        window = open_window()
        context, canvas = window.context, window.workspace.views["timeline"].canvas
        window.opener.open(native)
        opening, _ = run_until(lambda: canvas.chart is not None and not canvas.grab().isNull())
        rows.append(("From opening the saved trace to its timeline on screen", f"{opening:.1f} s"))
        started = time.perf_counter()
        rows.append(
            ("Panning the whole run, while findings are sought", frames_a_second(window, 1))
        )
        _, stall = run_until(
            lambda: context.analysis.findings is not None and not context.tasks.running
        )
        rows.append(("Findings arrive after a further", f"{time.perf_counter() - started:.1f} s"))
        rows.append(("The longest stall meanwhile", f"{stall * 1000:.0f} ms"))
        for in_sight in (commands, 10_000):
            rate = frames_a_second(window, commands / in_sight)
            rows.append((f"Panning with {in_sight:,} in sight", rate))
        window.close()

    print_table([f"The window on {commands:,} commands", "Time"], rows)


if __name__ == "__main__":
    main()
