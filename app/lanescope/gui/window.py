"""The main window."""

from PySide6.QtGui import QCloseEvent, QShortcut
from PySide6.QtWidgets import QMainWindow

from lanescope.gui.context import Context
from lanescope.gui.workspace import Workspace


class MainWindow(QMainWindow):
    def __init__(self, theme_name: str = "dark") -> None:
        super().__init__()
        self.context = Context(self)
        self.context.set_theme(theme_name)
        self.workspace = Workspace(self.context)
        self.workspace.setContentsMargins(6, 6, 6, 6)
        self.setCentralWidget(self.workspace)
        cursor = self.context.cursor
        QShortcut("Right", self, lambda: cursor.move(step=cursor.step + 1))
        QShortcut("Left", self, lambda: cursor.move(step=cursor.step - 1))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.context.tasks.close()
