"""The Compare page: runs a comparison, lays it out, and leads from it into the lanes."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from lanescope.compare.comparing import compare
from lanescope.compare.explaining import writer_of
from lanescope.compare.model import Comparison, Options
from lanescope.compare.page import page
from lanescope.gui.comparison.changes import Differences, Explanation, Timings
from lanescope.gui.comparison.elements import Elements
from lanescope.gui.comparison.state import Compared, charts_of
from lanescope.gui.comparison.timelines import Timelines
from lanescope.gui.frame.panel import Panel
from lanescope.gui.opener import load
from lanescope.gui.timeline.tracks import Chart
from lanescope.gui.view import View
from lanescope.gui.widgets import column, frame
from lanescope.replay.address import address_of
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing
from lanescope.trace.progress import Progress, part_of
from lanescope.trace.table import NONE

if TYPE_CHECKING:
    from lanescope.gui.window import MainWindow

Source = Path | tuple[Trace, str]
"""A file, or a trace that is open already and its name."""


class ComparePage(QSplitter):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(handleWidth=6, childrenCollapsible=False)
        self._window, self._context = window, window.context
        self.compared = Compared(self)
        self.compared.element_chosen.connect(self._open_element)
        self.compared.cause_wanted.connect(self._open_cause)
        self.compared.side_wanted.connect(self._open_side)
        shared = self._context, self.compared
        self.differences, self.timelines = Differences(*shared), Timelines(*shared)
        self.explanation, self.elements = Explanation(*shared), Elements(*shared)
        self.timings = Timings(*shared)

        self._tables = self._panel({"Elements": self.elements, "Timings": self.timings})
        bottom = QSplitter(handleWidth=6, childrenCollapsible=False)
        bottom.addWidget(self._panel({"Details": self.explanation}))
        bottom.addWidget(self._tables)
        bottom.setSizes([5600, 4400])
        rows = QSplitter(Qt.Orientation.Vertical, handleWidth=6, childrenCollapsible=False)
        rows.addWidget(self._panel({"Timelines": self.timelines}))
        rows.addWidget(bottom)
        rows.setSizes([6600, 3400])
        self.addWidget(frame(column(self.differences, margin=1), "card"))
        self.addWidget(rows)
        self.setStretchFactor(1, 1)
        self.setSizes([244, 1000])

    def compare(self, a: Source, b: Source) -> None:
        def work(progress: Progress) -> tuple[Comparison, list[Chart]]:
            sides = [
                (load(each, part_of(progress, turn, 3)), each.stem)
                if isinstance(each, Path)
                else each
                for turn, each in enumerate((a, b))
            ]
            found = compare(sides[0][0], sides[1][0], Options(), part_of(progress, 2, 3))
            found.a.label, found.b.label = sides[0][1], sides[1][1]
            return found, charts_of(found)

        self._context.tasks.start("Comparing", work, lambda done: self._show(*done), key=self)

    def swap(self) -> None:
        if (shown := self.compared.comparison) is not None:
            self.compare((shown.b.trace, shown.b.name), (shown.a.trace, shown.a.name))

    def save_report(self) -> None:
        shown, saver = self.compared.comparison, self._window.saver
        path = saver.ask_where("Save a report", "Web page (*.html)", "comparison")
        if shown is None or path is None:
            return

        def write(_: Progress) -> None:
            with replacing(path) as stream:
                stream.write(page([shown]).encode(errors="replace"))

        saver.write(path, write)

    def _panel(self, views: dict[str, View]) -> Panel:
        panel = Panel()
        panel.maximise.hide()
        panel.set_views(views, {title: title for title in views})
        panel.picture_wanted.connect(lambda: self._window.saver.save_picture(panel))
        return panel

    def _show(self, comparison: Comparison, charts: list[Chart]) -> None:
        self.compared.show(comparison, charts)
        self._tables.raise_view("Elements" if comparison.first_difference else "Timings")
        self._window.banner.hide()
        self._window.show_page(self)
        self.timelines.canvases[0].setFocus()

    def _open(self, trace: Trace, side: str) -> bool:
        if not self._window.opener.may_discard():
            return False
        self._window.opener.show(trace)
        self._context.said.emit(f"This is {side}. Compare, in the toolbar, leads back.")
        return True

    def _open_side(self, index: int, command: int) -> None:
        if (shown := self.compared.comparison) is None:
            return
        if self._open((shown.a, shown.b)[index].trace, "AB"[index]) and command != NONE:
            self._context.select_command(command)
            if self._context.is_kernel(command):
                self._context.action_wanted.emit("replay")

    def _open_cause(self) -> None:
        first = self.compared.comparison.first_difference if self.compared.comparison else None
        if first and first.lanes and self._open(first.lanes.trace, first.lanes.side):
            self._context.choose_finding(first.cause)

    def _open_element(self, buffer: int, index: int) -> None:
        first = self.compared.comparison.first_difference if self.compared.comparison else None
        if first is None or (lanes := first.lanes) is None:
            self._context.failed.emit(first.explanation if first else "")
            return
        difference, dispatch = first.buffers[buffer], lanes.trace.dispatch_of(lanes.command)
        writer = writer_of(lanes, difference, index)
        if writer is None or dispatch is None:
            where = "" if lanes.whole else " in the one work-group that was replayed"
            self._context.said.emit(f"No work-item{where} wrote {difference.name}[{index}].")
        elif self._open(lanes.trace, lanes.side):
            argument, size = dispatch.arguments[difference.argument], difference.a.itemsize
            offset = argument.offset_bytes + index * size
            address = address_of(dispatch, argument.allocation, writer.lane, offset, size)
            self._context.cursor.move(step=writer.step, lane=writer.lane, address=address)
            self._context.view_wanted.emit("memory")
