"""Saves an edited launch or a lesson's answers, and asks before work is lost."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from lanescope.gui.context import Context
from lanescope.gui.dialogs.confirm import may_lose
from lanescope.gui.documents.saver import Saver
from lanescope.gui.settings import Settings
from lanescope.trace.errors import InputError

_SAVE = "Save your changes?"


class UnsavedWork:
    def __init__(self, parent: QWidget, context: Context, settings: Settings, saver: Saver) -> None:
        self._parent, self._context, self._settings, self._saver = parent, context, settings, saver
        self._session, self._editor, self._lesson = context.session, context.editor, context.lesson

    def may_discard(self) -> bool:
        """Whether what is open may be replaced."""
        if self._lesson.lesson is not None:
            return self.may_leave_lesson()
        return self._may_lose_edits() and self._may_lose_lanes()

    def may_leave_lesson(self) -> bool:
        """It asks only if the progress cannot be kept."""
        try:
            self._lesson.keep()
        except InputError as error:
            text = f"Your progress cannot be kept: {error}. Save it as a file to hand in?"
            return may_lose(self._parent, _SAVE, text, self.hand_in)
        return True

    def hand_in(self) -> bool:
        from lanescope.lessons.progress import write_hand_in

        if (lesson := self._lesson.lesson) is None:
            return False
        with suppress(InputError):
            self._lesson.keep()
        path = self._saver.ask_where("Hand in", "Answers (*.toml)", f"{lesson.path.stem}_answers")
        return path is not None and self._wrote(
            path, lambda: write_hand_in(path, lesson, self._lesson.work)
        )

    def save_launch(self) -> bool:
        """The kernel goes into the launch file, so the file that it came from is never changed."""
        from lanescope.sim.launch.toml_writer import save_launch

        editor = self._editor
        if not editor.apply_typed_or_fail("Not saved") or (launch := editor.launch) is None:
            return False
        stem = f"{Path(launch.dispatches[0].program.name).stem}_edited"
        path = editor.path or self._saver.ask_where("Save", "Launch file (*.toml)", stem)
        if path is None or not self._wrote(path, partial(save_launch, launch, path)):
            return False
        self._settings.remember(path)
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

    def _wrote(self, path: Path, write: Callable[[], None]) -> bool:
        try:
            write()
        except InputError as error:
            self._context.failed.emit(str(error))
            return False
        self._context.succeeded.emit()
        self._context.said.emit(f"Wrote {path}")
        return True
