"""A line that floats over the foot of a window for a moment."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from lanescope.gui.widgets.labels import Elided
from lanescope.gui.widgets.layouts import row

_SHOWN_MS = 5000
_MARGIN = 16


class Toast(QFrame):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setProperty("role", "toast")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.message = Elided(middle=True)
        self.setLayout(row(self.message, margin=10))
        self._timer = QTimer(self, singleShot=True, interval=_SHOWN_MS)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def say(self, text: str) -> None:
        self.message.setText(text)
        self.show()
        space, size = self.window().size(), self.sizeHint()
        width = min(size.width() + 2, space.width() - 2 * _MARGIN)
        top = space.height() - size.height() - _MARGIN
        self.setGeometry((space.width() - width) // 2, top, width, size.height())
        self.raise_()
        self._timer.start()
