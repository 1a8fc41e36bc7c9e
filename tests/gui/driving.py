"""Drives the real window as a user would."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QLineEdit

from lanescope.gui.timeline.marks import Item
from lanescope.gui.timeline.overlay import item_box
from lanescope.gui.timeline.tracks import Holds
from lanescope.trace import api_trace
from lanescope.trace.model import Source, Trace

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
MS = 1_000_000


def opened(window, source):
    """Opens a file or shows a trace, waits for its findings, and gives the cursor."""
    (window.context.session.show if isinstance(source, Trace) else window.opener.open)(source)
    window.context.flush()
    assert not window.banner.isVisible(), window.banner.text.text()
    return window.context.cursor


def press(window, *keys):
    for key in keys:
        target = QApplication.activePopupWidget() or window
        combination = QKeySequence(key)[0]
        QTest.keyClick(
            target.focusWidget() or target, combination.key(), combination.keyboardModifiers()
        )
        window.context.flush()


def type_text(window, text):
    target = QApplication.activePopupWidget() or window
    QTest.keyClicks(target.focusWidget(), text)
    window.context.flush()


def click(window, widget, point=None):
    assert widget.isVisible()
    QTest.mouseClick(widget, LEFT, PLAIN, point or widget.rect().center())
    window.context.flush()


def drag(window, widget, start, end, modifier=PLAIN):
    QTest.mousePress(widget, LEFT, modifier, start)
    QTest.mouseMove(widget, (start + end) / 2)
    QTest.mouseMove(widget, end)
    QTest.mouseRelease(widget, LEFT, modifier, end)
    window.context.flush()


def turn_wheel(widget, point, notches):
    at, phase = QPointF(point), Qt.ScrollPhase.NoScrollPhase
    turn = QPoint(0, 120 * notches)
    event = QWheelEvent(at, at, QPoint(), turn, Qt.MouseButton.NoButton, PLAIN, phase, False)
    QApplication.sendEvent(widget, event)


def words_in(widget):
    return " | ".join(each.text() for each in widget.findChildren(QLabel) if each.isVisible())


def button(widget, text):
    buttons = widget.findChildren(QAbstractButton)
    return next(each for each in buttons if each.text().startswith(text) and each.isVisible())


def place_of(canvas, command):
    return centre_of(canvas, Item(Holds.COMMANDS, command))


def centre_of(canvas, item):
    box = item_box(canvas.frame(), item)
    return box.center().toPoint() if box else None


def queue_trace(spans, names=("blur",), queues=None):
    """An imported trace of kernels, from (queue, start, end) in milliseconds."""
    queue, start, end = np.array(spans).T
    return Trace(
        Source.IMPORTED,
        names=list(names),
        devices=[api_trace.Device("A device", "OpenCL")],
        queues=[api_trace.Queue(f"Queue {n}") for n in range(queues or int(queue.max()) + 1)],
        commands=api_trace.Commands(
            kind=np.zeros(len(queue)),
            name=np.arange(len(queue)) % len(names),
            queue=queue,
            start_ns=start * MS,
            end_ns=end * MS,
        ),
    )


def choose_file(path):
    """Answers the next file dialog."""

    def answer():
        dialog = QApplication.activeModalWidget()
        dialog.findChild(QLineEdit).setText(str(path))
        dialog.accept()

    QTimer.singleShot(0, answer)
