"""Asks before work is lost."""

from collections.abc import Callable

from PySide6.QtWidgets import QMessageBox, QWidget


def may_lose(parent: QWidget, title: str, text: str, save: Callable[[], bool]) -> bool:
    """Offers to save, discard or cancel. `save` says whether it did."""
    answers = QMessageBox.StandardButton
    box = QMessageBox(parent, text=text)  # the static `question` can crash PySide6 as it returns
    box.setWindowTitle(title)
    box.setStandardButtons(answers.Save | answers.Discard | answers.Cancel)
    answer = box.exec()
    box.deleteLater()
    return save() if answer == answers.Save else answer == answers.Discard
