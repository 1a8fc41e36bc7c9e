"""The Timeline view: joins the canvas to the cursor, the findings and its own controls."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QResizeEvent, QShortcut
from PySide6.QtWidgets import QLineEdit

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.hotspots import Hotspot
from lanescope.gui.context import Context
from lanescope.gui.theme import faded, theme
from lanescope.gui.timeline.axis import Axis
from lanescope.gui.timeline.build import Options, RowsBy, build_chart
from lanescope.gui.timeline.canvas import Canvas
from lanescope.gui.timeline.colours import Emphasis, call_colour
from lanescope.gui.timeline.marks import Item, Link, item_of, selection_arrows
from lanescope.gui.timeline.minimap import Minimap
from lanescope.gui.timeline.modelled import earliest_modelled, modelled_groups
from lanescope.gui.timeline.overlay import arrow_colour
from lanescope.gui.timeline.search import Matches, emphasise
from lanescope.gui.timeline.tracks import Chart, Group, Holds
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import IconButton, Segments, label, tip
from lanescope.gui.widgets.legend import Key
from lanescope.replay.clock import step_at, time_at
from lanescope.replay.cursor import Change
from lanescope.trace.api_trace import CallKind
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.table import NONE, search

Result = TypeVar("Result")
_AT_ONCE_ROWS = 30_000  # a trace with no more calls and commands needs no background task
_SLIM_HEIGHT = 250


class TimelineView(View):
    follows = Change.STEP | Change.SELECTION
    follows_findings = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.axis = Axis(self)
        self.canvas = Canvas(context, self.axis)
        self.minimap = Minimap(self.canvas)
        self.body.addWidget(self.minimap)
        self.body.addWidget(self.canvas, 1)
        self._folded: dict[str, bool] = {}
        self.matches: Matches | None = None
        self._match = NONE
        self._extent: tuple[int, int] | None = None
        self._finding: Finding | None = None  # the one that is drawn
        self._hotspot: Hotspot | None = None  # likewise
        self._modelled = False
        self._arrows_for: tuple[Item | None, bool] | None = None  # and whether causes were known
        self._add_controls()

        self.canvas.picked.connect(self._pick)
        self.canvas.opened.connect(self._open)
        self.canvas.ruler_clicked.connect(self._go_to_time)
        self.canvas.range_chosen.connect(context.session.choose_range)
        self.canvas.group_toggled.connect(self._fold)
        self.canvas.cleared.connect(self._clear)
        self.setFocusProxy(self.canvas)
        context.search_wanted.connect(self._start_search)

    def _add_controls(self) -> None:
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setToolTip(tip("Find calls and commands by name (Ctrl+F). Enter goes to each."))
        self.search.textChanged.connect(self._search)
        self.search.returnPressed.connect(lambda: self._next_match(1))
        for key, act in (("Shift+Return", lambda: self._next_match(-1)), ("Escape", self._clear)):
            QShortcut(key, self.search, act).setContext(Qt.ShortcutContext.WidgetShortcut)
        self.found = label(role="small")
        self.rows_by = Segments([by.value for by in RowsBy])
        self.rows_by.setToolTip(tip("One row for each queue, each engine or each kernel"))
        self.rows_by.chosen.connect(self._rebuild)
        about = "Show how long each command was queued and submitted"
        self.stages = IconButton("", about, text="Stages", checkable=True, role="segment")
        self.stages.toggled.connect(self._rebuild)
        about = "Pick out the chain of waits that set the run's length"
        self.critical = IconButton("", about, text="Critical path", checkable=True, role="segment")
        self.critical.toggled.connect(self._emphasise)
        fit = IconButton("fit-to-screen-outline", "Zoom to fit (F)", self.canvas.fit, size=14)
        for widget in (self.found, self.search, self.rows_by, self.stages, self.critical, fit):
            self.controls.addWidget(widget)

    def empty(self) -> Empty | None:
        if len(self.context.trace.commands) or len(self.context.trace.calls):
            return None
        text = (
            "The problems in the side panel may say why. Record a program, or open another trace."
        )
        return Empty("This trace has no commands", text, "chart-gantt", "record", "Record…")

    def release(self) -> None:
        self.canvas.set_chart(None)
        self._hotspot = None
        self.matches = self._finding = self._arrows_for = self.minimap.emphasis = None
        self._modelled = False
        self._folded = {}
        self.search.clear()
        self.critical.setChecked(False)

    def restyle(self) -> None:
        self.search.setFixedWidth(theme().px(150))
        self.minimap.setFixedHeight(theme().px(22))
        self.canvas.restyle()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_tall = self.height() >= theme().px(_SLIM_HEIGHT)
        self.minimap.setVisible(is_tall)
        self.legend.setVisible(is_tall)

    def refresh(self, change: Change) -> None:
        if Change.TRACE in change:
            self._rebuild()
            for control in (self.rows_by, self.stages, self.critical):
                control.setVisible(self.context.trace.has_measured_times)
        context, marks = self.context, self.canvas.marks
        if self.canvas.chart is None:
            return
        place = context.cursor.place
        selected = item_of(place.command, place.call)
        marks.cursor_ns = time_at(context.trace, place.step) if place.step else None
        if Change.STEP in change and marks.cursor_ns is not None and selected is None:
            self.axis.reveal(marks.cursor_ns, marks.cursor_ns)
        if selected is not None and selected != marks.selected:
            self.canvas.reveal(selected)
        if context.session.is_steady and marks.time_range != context.session.time_range:
            self.axis.show(*context.session.time_range or ())
        marks.selected, marks.time_range = selected, context.session.time_range
        if self._arrows_for != (wanted := (selected, context.analysis.causes is not None)):
            self._arrows_for = wanted
            marks.arrows = (
                selection_arrows(context.trace, context.analysis.causes, selected)
                if selected
                else []
            )
        if context.session.finding is not self._finding:
            self._show_finding(context.session.finding)
        if context.session.hotspot is not self._hotspot:
            self._show_hotspot(context.session.hotspot)
        self.critical.setEnabled(context.analysis.causes is not None)
        self.legend.set_keys(self._keys(self.canvas.chart))
        self.canvas.update()

    def _work(
        self,
        name: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], None],
        stopped: Callable[[], None] | None = None,
    ) -> None:
        """Does `work` at once for a small trace, and otherwise in the background."""
        trace = self.context.trace
        if len(trace.commands) + len(trace.calls) <= _AT_ONCE_ROWS:
            done(work(ignore_progress))
            return

        def deliver(result: Result) -> None:
            if self.context.trace is trace:
                done(result)

        self.context.tasks.start(name, work, deliver, stopped=stopped, key=(self, name))

    def _rebuild(self) -> None:
        rows_by = list(RowsBy)[self.rows_by.index]
        options = Options(rows_by, self.stages.isChecked(), folded=self._folded)
        work = partial(build_chart, self.context.trace, options)
        self._work("Laying out the timeline", work, self._show_chart, self.show_stopped)

    def _show_chart(self, chart: Chart) -> None:
        self.canvas.set_chart(chart)
        if chart.extent != self._extent:  # a replay adds lanes to the same run, and keeps the zoom
            self._extent = self.axis.extent = chart.extent
            self.axis.show(*chart.first_zoom)
        self.invalidate()

    def _fold(self, group: Group) -> None:
        self._folded = self._folded | {group.key: not group.folded}
        self._rebuild()

    def _show_finding(self, finding: Finding | None) -> None:
        self._finding, trace = finding, self.context.trace
        self._show_modelled(None, [])
        self._emphasise()
        if finding is None:
            return
        if len(finding.commands):
            self.canvas.reveal(Item(Holds.COMMANDS, int(finding.commands[0])))
        elif len(finding.calls):
            self.canvas.reveal(Item(Holds.CALLS, int(finding.calls[0])))
        done = partial(self._show_modelled, finding)
        self._work("Modelling the fix", lambda _: modelled_groups(trace, finding), done)

    def _show_hotspot(self, spot: Hotspot | None) -> None:
        self._hotspot = spot
        self._emphasise()
        if spot is not None and spot.is_on_device:
            self.canvas.reveal(Item(Holds.COMMANDS, int(spot.commands[0])))
        elif spot is not None and len(spot.calls):
            self.canvas.reveal(Item(Holds.CALLS, int(spot.calls[0])))

    def _show_modelled(self, finding: Finding | None, groups: list[Group]) -> None:
        if finding is None or finding is self._finding:
            self._modelled = bool(groups)
            self.canvas.set_extra(groups)
            self._widen_to(groups)
            self.invalidate()

    def _widen_to(self, groups: list[Group]) -> None:
        """Zooms out until the commands in sight also show where the fix would put them."""
        axis = self.axis
        start_ns = earliest_modelled(self.context.trace, groups, axis.start_ns, axis.end_ns)
        if start_ns < axis.start_ns:
            axis.show(start_ns, axis.end_ns)

    def _emphasise(self) -> None:
        trace, causes = self.context.trace, self.context.analysis.causes
        chosen = self._hotspot or self._finding
        matches, critical = self.matches, self.critical.isChecked()

        def work(_: Progress) -> Emphasis | None:
            if matches is not None:
                return matches.emphasis
            if critical and causes is not None:
                return emphasise(trace, causes.critical_path().commands)
            if chosen is not None and (len(chosen.commands) or len(chosen.calls)):
                return emphasise(trace, chosen.commands, chosen.calls)
            return None

        self._work("Picking out commands", work, self._show_emphasis)

    def _show_emphasis(self, emphasis: Emphasis | None) -> None:
        self.minimap.emphasis = emphasis
        self.minimap.update()
        self.canvas.set_emphasis(emphasis)
        if self.critical.isChecked() and self.context.analysis.causes is not None:
            self.context.said.emit(self.context.analysis.causes.critical_path().sentence)

    def _start_search(self, text: str) -> None:
        """Searches for `text`, or with none, gives the keyboard to the search box."""
        self.context.view_wanted.emit("timeline")
        if text:
            self.search.setText(text)
        else:
            self.search.setFocus()
            self.search.selectAll()

    def _search(self, text: str) -> None:
        trace = self.context.trace
        self._work(
            "Searching", lambda _: Matches(trace, text) if text else None, self._show_matches
        )

    def _show_matches(self, matches: Matches | None) -> None:
        self.matches, self._match = matches, NONE
        self.found.setText("" if matches is None else f"{len(matches):,} found")
        self._emphasise()

    def _next_match(self, direction: int) -> None:
        if not self.matches:
            return
        if self._match == NONE:
            in_sight = search(self.matches.emphasis.times, int(self.axis.start_ns))
            self._match = in_sight - (direction > 0)
        self._match = (self._match + direction) % len(self.matches)
        self.found.setText(f"{self._match + 1:,} of {len(self.matches):,}")
        self._pick(self.matches.item(self._match))

    def _pick(self, item: Item | None) -> None:
        self.context.session.choose_range(None)
        if item is None:
            self.context.cursor.move(command=NONE, call=NONE)
        elif item.holds == Holds.CALLS:
            self.context.cursor.jump(call=item.identity, command=NONE)
        else:
            self.context.session.select_command(item.identity)

    def _open(self, item: Item) -> None:
        self._pick(item)
        if item.holds == Holds.COMMANDS and self.context.session.is_kernel(item.identity):
            self.context.action_wanted.emit("replay")
        else:
            self.canvas.reveal(item, zoom=True)

    def _go_to_time(self, time_ns: int) -> None:
        self.context.session.go_to_step(step_at(self.context.trace, time_ns))

    def _clear(self) -> None:
        self.search.clear()
        self.canvas.setFocus()
        self._pick(None)
        self.context.session.choose_finding(None)

    def _keys(self, chart: Chart) -> list[Key]:
        look, trace = theme(), self.context.trace
        keys = [Key("kernel, coloured by name", look.series[0]), Key("transfer", look.transfer)]
        if len(trace.calls):
            keys += [
                Key("host submits", call_colour(CallKind.ENQUEUE)),
                Key("host waits", call_colour(CallKind.WAIT)),
                Key("host builds", call_colour(CallKind.BUILD)),
            ]
            if _has_ranges(trace):
                keys.append(Key("┌┐ the program's ranges"))
        if self.stages.isChecked():
            keys.append(Key("queued", faded(look.series[0], 0.3)))
            keys.append(Key("submitted", faded(look.series[0], 0.7)))
        if self._modelled:
            keys.append(Key("modelled", faded(look.series[0], 0.25), look.series[0]))
        if chart.has_doubtful:
            hatch = QBrush(look.series[0], Qt.BrushStyle.BDiagPattern)
            keys.append(Key("unfinished or doubtful", hatch, look.error))
        if any(arrow.link == Link.CAUSE for arrow in self.canvas.marks.arrows):
            keys.append(Key("arrow: what it last waited for", arrow_colour(Link.CAUSE)))
        return keys


@derived()
def _has_ranges(trace: Trace) -> bool:
    return bool((trace.calls.kind == int(CallKind.RANGE)).any())
