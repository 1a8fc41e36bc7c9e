"""How soon a lesson has run again and been drawn, from the key that changed it."""

import time
from statistics import median

from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtTest import QTest

from lanescope.gui.application import application
from lanescope.gui.window import MainWindow
from lanescope.lessons.reading import built_in_lessons
from tests.benchmarks._tables import print_table


def timed(window, edit):
    times = []
    for turn in range(9):
        trace, started = window.context.trace, time.perf_counter()
        edit(turn)
        while window.context.trace is trace:
            assert time.perf_counter() - started < 30, window.context.editor.error
            QCoreApplication.processEvents()
            time.sleep(0.001)
        window.context.flush()
        window.repaint()
        times.append(time.perf_counter() - started)
    return f"{median(times) * 1000:.0f} ms"


def edits():
    application(offscreen=True)
    window = MainWindow("dark")
    window.resize(1280, 720)
    window.show()
    views, state = window.workspace.views, window.context.lesson

    def enter(lesson, step):
        state.begin(built_in_lessons()[lesson])
        state.go_to(step)
        window.context.flush()

    def retype(turn):
        area = views["editor"].area
        area.moveCursor(area.textCursor().MoveOperation.Start)
        assert area.find(f"OpConstant %uint {1 - turn % 2}")
        area.insertPlainText(f"OpConstant %uint {turn % 2}")

    def resize(turn):
        entry = views["launch"].entries["global"]
        entry.setText(str(16 + 16 * (turn % 2)))
        QTest.keyClick(entry, Qt.Key.Key_Return)

    enter(0, 3)
    yield "SPIR-V text, with the pause for typing", timed(window, retype)
    enter(1, 3)
    yield "An OpenCL C kernel's work size", timed(window, resize)
    window.context.editor.unsaved = False
    window.close()


if __name__ == "__main__":
    print_table(["Edit", "Until it is on screen"], edits())
