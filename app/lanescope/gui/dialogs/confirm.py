"""Asks before work is lost."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

_Answer = QMessageBox.StandardButton


def may_lose(parent: QWidget, title: str, text: str, save: Callable[[], bool]) -> bool:
    """Offers to save, discard or cancel. `save` says whether it did."""
    answer = _ask(parent, title, text, _Answer.Save | _Answer.Discard | _Answer.Cancel)
    return save() if answer == _Answer.Save else answer == _Answer.Discard


def may_remove(parent: QWidget, title: str, text: str) -> bool:
    return _ask(parent, title, text, _Answer.Discard | _Answer.Cancel) == _Answer.Discard


def _ask(parent: QWidget, title: str, text: str, answers: _Answer) -> int:
    box = QMessageBox(parent, text=text)  # the static `question` can crash PySide6 as it returns
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setWindowTitle(title)
    box.setStandardButtons(answers)
    answer = box.exec()
    box.deleteLater()
    return answer
