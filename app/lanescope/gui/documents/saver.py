"""Asks where to put a file, and writes it in the background."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QWidget

from lanescope.files.cropping import crop
from lanescope.files.exporting import export_trace
from lanescope.files.stripping import strip
from lanescope.gui.dialogs.saving import may_lose
from lanescope.gui.pictures import picture_of, save_picture
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

if TYPE_CHECKING:
    from lanescope.gui.window import MainWindow

_NATIVE = "Lanescope trace (*.lanescope)"
_EXPORTS = "JSON for Perfetto (*.json);;CSV for a spreadsheet (*.csv)"


class Saver:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._context = window, window.context

    def ask_where(self, title: str, filters: str, stem: str = "") -> Path | None:
        """A file to write, which is given the suffix of the chosen filter if it has none."""
        dialog = QFileDialog(self._window, title, str(self._window.settings.last_folder), filters)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(_first_suffix(filters))
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(_first_suffix(chosen)))
        stem = stem or (self._context.path.stem if self._context.path else "trace")
        # With the suffix spelled out, a dot in the stem is not taken for the start of one.
        dialog.selectFile(f"{stem}.{dialog.defaultSuffix()}")
        chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        dialog.deleteLater()
        return chosen

    def write(
        self,
        path: Path,
        work: Callable[[Progress], object],
        then: Callable[[], object] | None = None,
    ) -> None:
        """Runs `work`, which writes `path`, and says when it has. Closing waits for it."""

        def done(_: object) -> None:
            self._context.said.emit(f"Wrote {path}")
            if then is not None:
                then()

        self._context.tasks.start(f"Writing {path.name}", work, done, writes=True)

    def save(self) -> None:
        context, trace = self._context, self._context.trace
        if (path := self.ask_where("Save the trace", _NATIVE)) is None:
            return

        def adopt_path() -> None:
            self._window.settings.remember(path)
            if context.trace is trace:
                context.path, context.has_unsaved_lanes = path, False
                self._window.show_title()

        self.write(path, lambda progress: export_trace(trace, path, progress), adopt_path)

    def may_lose_lanes(self) -> bool:
        """Offers to save those that a replay added."""

        def save() -> bool:
            self.save()
            self._context.tasks.wait(writers_only=True)
            return not self._context.has_unsaved_lanes

        text = "The lanes from the replay are not in the trace's file."
        return not self._context.has_unsaved_lanes or may_lose(
            self._window, "Save the lanes?", text, save
        )

    def export(self) -> None:
        """Writes the chosen range, or else everything."""
        trace, time_range = self._context.trace, self._context.time_range
        if time_range is None:
            self._export("Export", _EXPORTS, lambda: trace)
        else:
            filters = f"{_EXPORTS};;{_NATIVE}"
            self._export("Export the range", filters, lambda: crop(trace, *time_range))

    def save_stripped(self) -> None:
        trace, title = self._context.trace, "Save without buffer contents, source or paths"
        self._export(title, _NATIVE, lambda: strip(trace), "stripped")

    def save_picture(self, widget: QWidget) -> None:
        """At twice the size at which it is laid out, to stay sharp on a slide."""
        self._window.toast.hide()
        image = picture_of(widget, 2)
        if (path := self.ask_where("Save as an image", "PNG image (*.png)")) is not None:
            self.write(path, lambda _: save_picture(image, path))

    def _export(self, title: str, filters: str, make: Callable[[], Trace], stem: str = "") -> None:
        if (path := self.ask_where(title, filters, stem)) is not None:
            self.write(path, lambda progress: export_trace(make(), path, progress))


def _first_suffix(filters: str) -> str:
    """'png', from 'PNG image (*.png)'."""
    return filters.partition("(*.")[2].partition(")")[0]
