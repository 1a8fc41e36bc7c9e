"""The Code view."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QSplitter

from lanescope.diagnose.finding import Finding
from lanescope.gui.code.chips import fitting
from lanescope.gui.code.focus import Focus, FocusStrip
from lanescope.gui.code.gutter import Figures, Line, figures_of, findings_by_line
from lanescope.gui.code.operands import Operands, operands_at
from lanescope.gui.code.pane import Marks, Pane
from lanescope.gui.context import Context
from lanescope.gui.lane_common.detail_view import DetailView
from lanescope.gui.lane_common.empty import no_dispatch
from lanescope.gui.lane_common.fetch import Fetcher, rerun_topic
from lanescope.gui.theme import theme
from lanescope.gui.view import Empty
from lanescope.gui.widgets import Segments, label, prose_html
from lanescope.replay.cursor import Change
from lanescope.replay.for_views.recent import subgroup_lanes
from lanescope.replay.lanes import last_step_of
from lanescope.replay.listing import opcode
from lanescope.sim.simulator import detail_at
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE

SOURCE, SPIRV, BOTH = range(3)
_PIXELS_FOR_BOTH = 1000  # of width


class CodeView(DetailView):
    follows = Change.STEP | Change.DISPATCH | Change.LANE | Change.STOPS
    follows_findings = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.source, self.listing, self.strip = Pane(context), Pane(context), FocusStrip(context)
        self._panes = QSplitter(handleWidth=4, childrenCollapsible=False)
        self._panes.addWidget(self.source)
        self._panes.addWidget(self.listing)
        self.alarm = label("", "error", wrap=True)
        self.alarm.setTextFormat(Qt.TextFormat.RichText)
        self.alarm.setContentsMargins(14, 2, 14, 0)
        self.body.addWidget(self._panes, 1)
        self.body.addWidget(self.alarm)
        self.body.addWidget(self.strip)

        self.files = QComboBox()
        self.files.setMaximumWidth(130)
        self.files.activated.connect(self._choose_file)
        self.modes = Segments(["Source", "SPIR-V", "Both"])
        self.modes.chosen.connect(self._choose_mode)
        self.controls.addWidget(self.files)
        self.controls.addWidget(self.modes)
        self._mode: int | None = None  # None: whichever suits the width
        self._dispatch: Dispatch | None = None
        self._placed: Dispatch | None = None  # the last that was scrolled to
        self._arranged: object = None  # what the panes were last arranged for
        self._lanes = Fetcher(context, "Counting", self.show_stopped)
        self._values = Fetcher(context, "Finding values", self._show_no_values)
        self._findings = Fetcher(context, "Placing the findings")

    def empty(self) -> Empty | None:
        return no_dispatch(self.context)

    def release(self) -> None:
        self._findings.cancel()
        self._lanes.cancel()
        self._values.cancel()
        self._dispatch = self._placed = self.strip.focus = None
        self.strip.chip_spots = []
        self.files.hide()
        for pane in (self.source, self.listing):
            pane.open(None)
            pane.marks = Marks()

    def restyle(self) -> None:
        self.strip.restyle()
        self.source.lay_out()
        self.listing.lay_out()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate()

    def refresh(self, change: Change) -> None:
        context, cursor = self.context, self.context.cursor
        dispatch, step, lane = cursor.dispatch, cursor.dispatch_step, cursor.place.lane
        assert dispatch is not None
        if dispatch is not self._dispatch:
            self._open(dispatch)
        if self._arranged != (
            arranged := (self.size(), self._mode, theme(), context.analysis.findings)
        ):
            self._arranged = arranged
            self._arrange(dispatch)
            place = partial(
                findings_by_line, context.trace, dispatch, context.analysis.findings or ()
            )
            self._findings.get(object(), place, self._show_findings)
        self._mark(dispatch, step, reveal=bool(change & (Change.STEP | Change.LANE)))

        def work() -> tuple[dict[Line, Figures], Focus, int]:
            last = last_step_of(dispatch, step, lane)
            states = subgroup_lanes(dispatch, step, lane // dispatch.geometry.width)
            return figures_of(dispatch), Focus(dispatch, lane, states, dispatch.code_at(last)), last

        def show(found: tuple[dict[Line, Figures], Focus, int]) -> None:
            figures, focus, last = found
            self.source.figures = self.listing.figures = figures
            self._show_focus(focus, "Finding its values…")
            topic = rerun_topic(dispatch, range(step, step + 1), range(lane, lane + 1))
            find = partial(operands_at, context.trace, dispatch, step, lane, last)
            self._values.get(topic, find, partial(self._show_operands, focus, step))

        self._lanes.get(dispatch.command, work, show)

    def _show_findings(self, findings: dict[Line, list[Finding]]) -> None:
        for pane in (self.source, self.listing):
            pane.findings = findings
            pane.update()

    def _open(self, dispatch: Dispatch) -> None:
        self._findings.cancel()
        self._lanes.cancel()
        self._values.cancel()
        self._dispatch, self.strip.focus, self._arranged = dispatch, None, None
        self.files.clear()
        for row, source in enumerate(dispatch.sources):
            if source.text and source.text != dispatch.listing and row in dispatch.code.file:
                self.files.addItem(source.name.rpartition("/")[2], row)
        self.source.open(dispatch, self.files.currentData() if self.files.count() else NONE)
        # A kernel written in SPIR-V is its own listing, whose lines then go by its file's name.
        is_assembly = any(source.text == dispatch.listing for source in dispatch.sources[:1])
        self.listing.open(dispatch, 0 if is_assembly and not self.files.count() else NONE)
        for pane in (self.source, self.listing):
            pane.figures, pane.findings, pane.marks = {}, {}, Marks()

    def _arrange(self, dispatch: Dispatch) -> None:
        is_wide = self.width() >= theme().px(_PIXELS_FOR_BOTH)
        mode = self._mode if self._mode is not None else BOTH if is_wide else SOURCE
        mode = mode if self.files.count() else SPIRV
        self.modes.set_index(mode)
        self.modes.setVisible(self.files.count() > 0)
        self.files.setVisible(self.files.count() > 1)
        stacked = self.width() < theme().px(600) and self.height() > theme().px(400)
        way = Qt.Orientation.Vertical if stacked else Qt.Orientation.Horizontal
        shows_both = self.source.isVisible() and self.listing.isVisible()
        if (mode == BOTH and not shows_both) or way != self._panes.orientation():
            self.source.show()
            self.listing.show()
            self._panes.setOrientation(way)
            self._panes.setSizes([1000, 1000])
        self.source.setVisible(mode != SPIRV)
        self.listing.setVisible(mode != SOURCE)

    def _choose_mode(self, mode: int) -> None:
        self._mode = mode
        self.invalidate(Change.STEP)

    def _choose_file(self) -> None:
        self.source.open(self._dispatch, self.files.currentData())
        self.invalidate()

    def _mark(self, dispatch: Dispatch, step: int, *, reveal: bool) -> None:
        """Before the first step, the kernel's first line is brought into sight."""
        code, table = dispatch.code_at(step), dispatch.code
        shown = dispatch.code_at(min(max(step, 1), dispatch.step_count))
        if reveal and shown != NONE and (index := self.files.findData(int(table.file[shown]))) >= 0:
            self.files.setCurrentIndex(index)
            self.source.open(dispatch, self.files.currentData())
        is_new, self._placed = self._placed is not dispatch, dispatch
        first = int(np.argmax(table.line > 0)) if len(table) else NONE
        alarms = [each.message for each in detail_at(dispatch, step).faults if each.step == step]
        for pane in (self.source, self.listing):
            pane.marks = Marks(self._line(pane, code), bool(alarms))
            if is_new:  # so that what lies in sight is this kernel, and not the next in its file
                pane.reveal(self._line(pane, first))
            if reveal:
                pane.reveal(self._line(pane, shown))
            pane.update()
        if code != NONE and table.line[code] and self.files.count():
            same = (table.line == table.line[code]) & (table.file == table.file[code])
            self.listing.marks.related = set(table.listing_line[same].tolist())
        if dispatch.stopped and step == dispatch.step_count:
            alarms.append(f"Stopped here: {dispatch.stopped}")
        self.alarm.setText(prose_html(" ".join(alarms[:2])[:400]))
        self.alarm.setVisible(bool(alarms))

    def _line(self, pane: Pane, code: int) -> int:
        if code == NONE or self._dispatch is None:
            return 0
        table = self._dispatch.code
        if pane is self.listing:
            return int(table.listing_line[code])
        return int(table.line[code]) if table.file[code] == pane.file else 0

    def _show_focus(self, focus: Focus, note: str) -> None:
        focus.note, self.strip.focus = note, focus
        self.strip.update()
        for pane in (self.source, self.listing):
            pane.marks.focus = self._line(pane, focus.code)
            pane.update()

    def _show_no_values(self) -> None:
        if self.strip.focus is not None:
            self._show_focus(self.strip.focus, "Stopped. The next step finds its values.")

    def _show_operands(self, focus: Focus, step: int, operands: Operands) -> None:
        """Values go beside their line. The strip has those that do not fit, and the operands."""
        if focus is not self.strip.focus:
            return
        if focus.code == NONE:
            self._show_focus(focus, "It has run nothing yet." + " Press → to step." * (step == 0))
            return
        own, line = operands.of_instruction(self.context), self.source.marks.focus
        on_line = operands.of_line(self.context) if self.source.isVisible() and line else []
        beside = fitting(self.source.space_beside(line), on_line)
        self.listing.marks.chips = {self.listing.marks.focus: own}
        self.source.marks.chips = {line: beside}
        rest = [chip for chip in on_line if chip not in beside]
        note = f"line {line}" if line else ""
        if self.listing.isVisible():
            note = note if rest else opcode(focus.dispatch, focus.code)
        else:  # SPIR-V's names mean nothing to someone who reads the source
            shown = {chip.name.rstrip(": ←") for chip in on_line}
            variables = operands.of_variables(self.context)
            own = [chip for chip in variables if chip.name.rstrip(":") not in shown]
        firsts = {chip.name: chip for chip in reversed((*rest, *own))}  # a store, not its load
        focus.chips = [chip for chip in (*rest, *own) if firsts[chip.name] is chip]
        self._show_focus(focus, operands.problem or note)
