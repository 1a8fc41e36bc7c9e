"""Asks where to put a file, and writes it in the background."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from lanescope.files.cropping import crop
from lanescope.files.exporting import export_trace
from lanescope.files.stripping import strip
from lanescope.gui.context import Context
from lanescope.gui.dialogs.animation import AnimationDialog
from lanescope.gui.pictures import picture_bytes, write_bytes
from lanescope.gui.settings import Settings
from lanescope.gui.view import View
from lanescope.lessons.lesson import Lesson
from lanescope.trace.input import read_bytes
from lanescope.trace.model import Trace

_NATIVE = "Lanescope trace (*.lanescope)"
_EXPORTS = "JSON for Perfetto (*.json);;CSV for a spreadsheet (*.csv)"


class Saver:
    def __init__(self, parent: QWidget, context: Context, settings: Settings) -> None:
        self._parent, self._context, self._settings = parent, context, settings
        self._session = context.session
        self._session.saved.connect(settings.remember)

    def ask_where(self, title: str, filters: str, stem: str = "") -> Path | None:
        """A file to write, which is given the suffix of the chosen filter if it has none."""
        dialog = QFileDialog(self._parent, title, str(self._settings.last_folder), filters)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(_first_suffix(filters))
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(_first_suffix(chosen)))
        stem = stem or (self._session.path.stem if self._session.path else "trace")
        # With the suffix written out, a dot in the stem is not taken for the start of one.
        dialog.selectFile(f"{stem}.{dialog.defaultSuffix()}")
        chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        dialog.deleteLater()
        return chosen

    def save(self) -> None:
        if (path := self.ask_where("Save the trace", _NATIVE)) is not None:
            self._session.save(path)

    def export(self) -> None:
        """Writes the chosen range, or else everything."""
        trace, time_range = self._session.trace, self._session.time_range
        if time_range is None:
            self._export("Export", _EXPORTS, lambda: trace)
        else:
            filters = f"{_EXPORTS};;{_NATIVE}"
            self._export("Export the range", filters, lambda: crop(trace, *time_range))

    def save_stripped(self) -> None:
        trace, title = self._session.trace, "Save without buffer contents, source or paths"
        self._export(title, _NATIVE, lambda: strip(trace), "stripped")

    def save_picture(self, widget: QWidget) -> None:
        """As SVG, or as PNG at twice its size on screen, so that it stays sharp on a slide."""
        path = self.ask_where("Save as an image", "PNG image (*.png);;SVG drawing (*.svg)")
        if path is not None:
            self._context.taking_picture.emit()
            data = picture_bytes(
                widget.whole if isinstance(widget, View) else widget, path.suffix, 2
            )
            self._session.write(path, lambda _: write_bytes(data, path))

    def save_animation(self, views: dict[str, QWidget]) -> None:
        """Offers the whole window and each of `views`, which are keyed by their titles."""
        AnimationDialog(self._parent, self._context, views, self.ask_where).open()

    def copy_lesson(self, lesson: Lesson) -> None:
        path = self.ask_where("Copy the lesson", "Lesson (*.toml)", lesson.path.stem)
        if path is not None:
            self._session.write(path, lambda _: write_bytes(read_bytes(lesson.path), path))

    def _export(self, title: str, filters: str, make: Callable[[], Trace], stem: str = "") -> None:
        if (path := self.ask_where(title, filters, stem)) is not None:
            self._session.write(path, lambda progress: export_trace(make(), path, progress))


def _first_suffix(filters: str) -> str:
    """'png', from 'PNG image (*.png)'."""
    return filters.partition("(*.")[2].partition(")")[0]
