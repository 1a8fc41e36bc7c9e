"""Saves an edited launch, and asks before edits, a lesson's attempts or replayed lanes are lost."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from lanescope.gui.context import Context
from lanescope.gui.dialogs.confirm import may_lose
from lanescope.gui.documents.saver import Saver
from lanescope.gui.settings import Settings
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError

_SAVE = "Save your changes?"


class UnsavedWork:
    def __init__(self, parent: QWidget, context: Context, settings: Settings, saver: Saver) -> None:
        self._parent, self._context, self._settings, self._saver = parent, context, settings, saver
        self._session, self._editor, self._lesson = context.session, context.editor, context.lesson

    def may_discard(self) -> bool:
        """Whether what is open may be replaced. It asks about each thing that is unsaved."""
        return self._may_lose_edits() and self.may_lose_attempts() and self._may_lose_lanes()

    def may_lose_attempts(self) -> bool:
        attempts = self._lesson.attempts
        steps = ", ".join(str(index + 1) for index in sorted(attempts))
        noun = "steps" if len(attempts) > 1 else "step"
        text = f"You made changes in {noun} {steps} of this lesson."
        return not attempts or may_lose(self._parent, _SAVE, text, self._save_attempts)

    def save_launch(self) -> bool:
        """The kernel goes into the launch file, so the file that it came from is never changed."""
        editor = self._editor
        if not editor.apply_typed_or_fail("Not saved") or editor.launch is None:
            return False
        if not (path := self._write(editor.launch, "edited", editor.path)):
            return False
        editor.mark_saved(path)
        return True

    def _may_lose_edits(self) -> bool:
        editor, text = self._editor, "You have changed the kernel or its launch."
        if not editor.apply_typed():
            text += f" One field cannot be saved as it is.\n{editor.refusal}"
        return not editor.has_edits or may_lose(self._parent, _SAVE, text, self.save_launch)

    def _may_lose_lanes(self) -> bool:
        session = self._session

        def save() -> bool:
            self._saver.save()
            session.tasks.wait(writers_only=True)
            return not session.has_unsaved_lanes

        text = "The lanes from the replay are not in the trace's file."
        return not session.has_unsaved_lanes or may_lose(
            self._parent, "Save the lanes?", text, save
        )

    def _save_attempts(self) -> bool:
        for index, launch in sorted(self._lesson.attempts.items()):
            if not self._write(launch, f"step_{index + 1}"):
                return False
            self._lesson.drop_attempt(index)
        return True

    def _write(self, launch: Launch, ending: str, path: Path | None = None) -> Path | None:
        """With no `path` it asks for one, and offers the kernel's name with an ending."""
        from lanescope.sim.launch.toml_writer import save_launch

        stem = f"{Path(launch.dispatches[0].program.name).stem}_{ending}"
        path = path or self._saver.ask_where("Save", "Launch file (*.toml)", stem)
        if path is None:
            return None
        try:
            save_launch(launch, path)
        except InputError as error:
            self._context.failed.emit(str(error))
            return None
        self._settings.remember(path)
        self._context.succeeded.emit()
        self._context.said.emit(f"Wrote {path}")
        return path
