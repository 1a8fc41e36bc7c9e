"""Keeps drafts of a window's unsaved edits, and takes up those that a dead window left."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from lanescope.gui.context import Context
from lanescope.gui.dialogs.confirm import may_remove
from lanescope.gui.editor.commands import EditorCommands
from lanescope.gui.editor.drafts import Draft, Drafts, abandoned_drafts
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError

_DELAY_MS = 1000  # the most typing that a crash can take


class Recovery(QObject):
    def __init__(
        self, parent: QWidget, context: Context, commands: EditorCommands, enabled: bool
    ) -> None:
        super().__init__(parent)
        self._parent, self._context = parent, context
        self._commands, self._enabled = commands, enabled
        self._drafts = Drafts()
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._keep)
        self._context.flushing.connect(self._keep)
        self._context.editor.changed.connect(self._follow)

    def on_offer(self) -> dict[Path, Draft]:
        return abandoned_drafts() if self._enabled else {}

    def recover(self, path: Path, draft: Draft) -> None:
        try:
            launch = draft.launch()
        except InputError as error:
            self._context.failed.emit(f"{error}\nIts text is in {path}.")
            return
        if self._commands.edit(launch, unsaved=True):
            self._drafts.claim(path)
            self._keep()

    def discard(self, path: Path, draft: Draft) -> None:
        text = f"Your unsaved changes to {draft.title[:100]} will be lost."
        if may_remove(self._parent, "Discard the draft?", text) and self._drafts.claim(path):
            self._drafts.remove(path)

    def close(self) -> None:
        """The user has saved the edits, or given them up."""
        self._enabled = False
        self._drafts.keep([])

    def _unsaved(self) -> list[Launch]:
        editor = self._context.editor
        current = editor.as_typed() if editor.has_edits else None
        return [current] if current else []

    def _follow(self) -> None:
        if not self._context.editor.has_edits:
            self._keep()  # a draft goes as soon as it is saved
        elif not self._timer.isActive():
            self._timer.start()

    def _keep(self) -> None:
        self._timer.stop()
        try:
            if self._enabled:
                self._drafts.keep(self._unsaved())
        except InputError as error:
            self._context.said.emit(f"Your edits have no recovery draft: {error}")
