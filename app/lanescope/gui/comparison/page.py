"""The Compare page: runs a comparison, lays it out, and leads from it into the lanes."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter

from lanescope.compare.comparing import compare
from lanescope.compare.explaining import writer_of
from lanescope.compare.model import Comparison, Difference, Options
from lanescope.compare.page import page
from lanescope.gui.comparison.changes import Differences, Explanation, Timings
from lanescope.gui.comparison.charts import charts_of, hides_idle_at_first
from lanescope.gui.comparison.elements import Elements
from lanescope.gui.comparison.state import Compared
from lanescope.gui.comparison.timelines import Timelines
from lanescope.gui.context import Context
from lanescope.gui.dialogs.tolerances import TolerancesDialog
from lanescope.gui.documents.opener import Opener
from lanescope.gui.documents.saver import Saver
from lanescope.gui.panel import Panel
from lanescope.gui.pictures import write_bytes
from lanescope.gui.theme import theme
from lanescope.gui.timeline.tracks import Chart
from lanescope.gui.view import View
from lanescope.gui.widgets import column, frame
from lanescope.replay.address import address_of
from lanescope.session.loading import NamedTrace, load
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, part_of
from lanescope.trace.table import NONE

Source = Path | NamedTrace
_SLIM_PX = 320  # holds both timelines, with their headings and a queue or two each


def _opened(source: Source, progress: Progress) -> NamedTrace:
    return NamedTrace(load(source, progress), source.stem) if isinstance(source, Path) else source


class ComparePage(QSplitter):
    ready = Signal()  # it has a new comparison to show

    def __init__(self, context: Context, opener: Opener, saver: Saver) -> None:
        super().__init__(handleWidth=6, childrenCollapsible=False)
        self._context, self._opener, self._saver = context, opener, saver
        self.compared = Compared(self)
        self.compared.element_chosen.connect(self._open_element)
        self.compared.cause_wanted.connect(self._open_cause)
        self.compared.side_wanted.connect(self._open_side)
        shared = self._context, self.compared
        self.differences, self.timelines = Differences(*shared), Timelines(*shared)
        self.explanation, self.elements = Explanation(*shared), Elements(*shared)
        self.timings = Timings(*shared)

        self._tables = self._panel({"Elements": self.elements, "Timings": self.timings})
        bottom = self._bottom = QSplitter(handleWidth=6, childrenCollapsible=False)
        bottom.addWidget(self._panel({"Details": self.explanation}))
        bottom.addWidget(self._tables)
        bottom.setSizes([5600, 4400])
        rows = self._rows = QSplitter(
            Qt.Orientation.Vertical, handleWidth=6, childrenCollapsible=False
        )
        rows.addWidget(self._panel({"Timelines": self.timelines}))
        rows.addWidget(bottom)
        self._tables.maximise.show()
        self._tables.maximise_toggled.connect(self._toggle_maximised)
        self._is_maximised = self._is_pictured = False
        for signal in (self.elements.pictured, self.compared.changed, self._tables.tab_clicked):
            signal.connect(self._share_room)
        self.addWidget(frame(column(self.differences, margin=1), "card"))
        self.addWidget(rows)
        self.setStretchFactor(1, 1)
        self.setSizes([244, 1000])

    def compare(
        self, a: Source, b: Source, tolerances: Options | None = None, older_first: bool = False
    ) -> None:
        """With `older_first`, the baseline is whichever was recorded first, where that is known."""
        options = tolerances or self.compared.tolerances

        def work(progress: Progress) -> tuple[Comparison, list[Chart]]:
            sides = [_opened(each, part_of(progress, turn, 3)) for turn, each in enumerate((a, b))]
            if sides[0].name == sides[1].name and isinstance(b, Path):
                sides[1] = NamedTrace(sides[1].trace, f"{b.absolute().parent.name}/{b.stem}")
            if older_first and all(side.trace.epoch_ns for side in sides):
                sides.sort(key=lambda side: side.trace.epoch_ns)
            found = compare(sides[0].trace, sides[1].trace, options, part_of(progress, 2, 3))
            found.a.label, found.b.label = (side.name for side in sides)
            return found, charts_of(found, hides_idle=hides_idle_at_first(found))

        tasks = self._context.tasks
        tasks.start("Comparing", work, lambda done: self._show(*done, options), key=self)

    def swap(self) -> None:
        a, b = self._sides()
        self.compare(b, a)

    def ask_tolerances(self) -> None:
        again = partial(self.compare, *self._sides())
        TolerancesDialog(self.window(), self.compared.tolerances, again).open()

    def save_report(self) -> None:
        shown, saver = self._shown, self._saver
        path = saver.ask_where("Save a report", "Web page (*.html)", "comparison")
        if path is None:
            return

        def write(_: Progress) -> None:
            write_bytes(page([shown]).encode(errors="replace"), path)

        self._context.session.write(path, write)

    @property
    def _shown(self) -> Comparison:
        """The page is in sight only once it has one."""
        assert self.compared.comparison is not None
        return self.compared.comparison

    def _sides(self) -> tuple[NamedTrace, NamedTrace]:
        a, b = self._shown.a, self._shown.b
        return NamedTrace(a.trace, a.name), NamedTrace(b.trace, b.name)

    def _panel(self, views: dict[str, View]) -> Panel:
        panel = Panel()
        panel.maximise.hide()
        panel.set_views(views, {title: title for title in views})
        panel.picture_wanted.connect(lambda: self._saver.save_picture(panel.front))
        return panel

    def _toggle_maximised(self) -> None:
        self._is_maximised = not self._is_maximised
        self._share_room()

    def _share_room(self) -> None:
        """Pictures of the chosen difference take the timelines' room."""
        chosen, has_pictures = self.compared.chosen, self.elements.pictures.sides is not None
        is_chosen = isinstance(chosen, Difference) and chosen.first is not None
        is_pictured = has_pictures and is_chosen and self._tables.current == "Elements"
        for splitter in (self, self._rows, self._bottom):
            if first := splitter.widget(0):
                first.setHidden(self._is_maximised or (is_pictured and splitter is self._rows))
        if is_pictured != self._is_pictured:
            self._is_pictured = is_pictured
            self._bottom.setSizes([3400, 6600] if is_pictured else [5600, 4400])

    def _show(self, comparison: Comparison, charts: list[Chart], tolerances: Options) -> None:
        self._is_maximised = False
        self.compared.show(comparison, charts, tolerances)
        self._tables.raise_view("Elements" if comparison.first_difference else "Timings")
        # Where outputs differ, the times are beside the point.
        height = self.window().height()
        above = theme().px(_SLIM_PX) if comparison.first_difference else height * 2 // 3
        self._rows.setSizes([above, height - above])
        self._context.succeeded.emit()
        self.ready.emit()
        self.timelines.canvases[0].setFocus()

    def _open(self, trace: Trace, side: str) -> bool:
        if not self._opener.show(trace):
            return False
        self._context.said.emit(f"This is {side}. Compare, in the toolbar, leads back.")
        return True

    def _open_side(self, index: int, command: int) -> None:
        if self._open(self._sides()[index].trace, "AB"[index]) and command != NONE:
            self._context.session.select_command(command)
            if self._context.session.is_kernel(command):
                self._context.action_wanted.emit("replay")

    def _open_cause(self) -> None:
        first = self.compared.first
        if first and first.lanes and self._open(first.lanes.trace, first.lanes.side):
            self._context.session.choose_finding(first.cause)

    def _open_element(self, buffer: int, index: int) -> None:
        context, first = self._context, self.compared.first
        if first is None or (lanes := first.lanes) is None:
            context.failed.emit(first.explanation if first else "")
            return
        difference = first.buffers[buffer]
        name, (a, b), span = self.elements.pointed(difference, index)
        if (writer := writer_of(lanes, difference, index)) is None:
            context.said.emit(f"No work-item wrote {name}.")
        elif self._open(lanes.trace, lanes.side):
            argument, size = lanes.dispatch.arguments[difference.argument], len(span)
            offset = argument.offset_bytes + span.start
            address = address_of(lanes.dispatch, argument.allocation, writer.lane, offset, size)
            context.cursor.move(
                step=writer.step, lane=writer.lane, address=address, command=lanes.command
            )
            context.view_wanted.emit("memory")
            context.said.emit(
                f"{name} is {a} in A and {b} in B. The values here are simulated, from "
                f"{lanes.side}'s inputs. Compare, in the toolbar, leads back."
            )
