"""Opens a baseline, and accepts the chosen finding into it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from lanescope.gui.settings import Settings
from lanescope.session.session import Session
from lanescope.trace.errors import InputError

_FILTERS = "Baselines (*.txt);;All files (*)"


class Baselines:
    def __init__(self, parent: QWidget, session: Session, settings: Settings) -> None:
        self._parent, self._session, self._settings = parent, session, settings

    def ask_and_open(self) -> None:
        folder = str(self._settings.last_folder)
        if name := QFileDialog.getOpenFileName(self._parent, "Baseline", folder, _FILTERS)[0]:
            self._try(lambda: self._session.baseline.open(Path(name)), f"The baseline is {name}")

    def close(self) -> None:
        self._session.baseline.open(None)

    def accept_or_undo(self) -> None:
        baseline, finding = self._session.baseline, self._session.finding
        if finding is not None and finding.accepted:
            self._try(lambda: baseline.undo([finding]), f"No longer accepted in {baseline.path}")
        elif finding is not None and (path := baseline.path or self._ask_where()):
            self._try(lambda: baseline.accept([finding], path), f"Accepted in {path}")

    def _ask_where(self) -> Path | None:
        name, _ = QFileDialog.getSaveFileName(
            self._parent,
            "A baseline to add to, or a new one",
            str(self._settings.last_folder / "accepted.txt"),
            _FILTERS,
            options=QFileDialog.Option.DontConfirmOverwrite,  # it is added to, never replaced
        )
        return Path(name) if name else None

    def _try(self, change: Callable[[], None], news: str) -> None:
        try:
            change()
        except InputError as error:
            self._session.failed.emit(str(error))
        else:
            self._session.said.emit(news)
