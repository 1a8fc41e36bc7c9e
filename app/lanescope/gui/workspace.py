"""Arranges the views to suit the trace and the size of the window."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QSplitter, QWidget

from lanescope.gui.catalogue import PAGES, VIEWS, Area
from lanescope.gui.context import Context
from lanescope.gui.grid.view import opens_on_grid
from lanescope.gui.panel import Panel
from lanescope.gui.theme import theme
from lanescope.gui.timeline.view import TimelineView
from lanescope.gui.widgets import column
from lanescope.replay.cursor import Change

_LANE_AREAS = (Area.CODE, Area.LANES, Area.UNDER_CODE, Area.UNDER_LANES)
_TILED_SIZE = (1150, 800)  # from here on, all the lane views fit at once
_LANES_HEIGHT = 340  # the panel under the lane views gives way to leave them this much
_TIME_HEIGHT = 156  # five rows
_PAGE_HEIGHT = 90  # with less, that panel folds down to its tabs


class Workspace(QWidget):
    picture_wanted = Signal(object)  # a `View`

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.entries = {entry.name: entry for entry in (*VIEWS, *PAGES)}
        self.views = {name: entry.make(context) for name, entry in self.entries.items()}
        self.panels = {area: self._panel() for area in Area}
        self.tiled: bool | None = None  # None: whichever fits
        self.shares: dict[str, list[int]] = {}  # the sizes that the user has dragged, by layout
        self._shows_lanes = False
        self._has_grid = False  # there are work-groups enough for a map, or it was asked for
        self._edits = False  # a launch is open in the editor
        self.maximised: Panel | None = None
        self._layout_name = ""
        self._unfolded = False  # the user has asked for a page that there is no room for

        across, down, panels = Qt.Orientation.Horizontal, Qt.Orientation.Vertical, self.panels
        self._splitters: dict[str, QSplitter] = {}
        left = self._split("left", down, panels[Area.CODE], panels[Area.UNDER_CODE])
        right = self._split("right", down, panels[Area.LANES], panels[Area.UNDER_LANES])
        middle = self._split("middle", across, left, right)
        bottom = self._split("bottom", across, panels[Area.INSPECTOR], panels[Area.TABLES])
        rows = self._split("stack", down, panels[Area.TIME], panels[Area.TIMELINE], middle, bottom)
        self.setLayout(column(rows))

        panels[Area.INSPECTOR].tab_clicked.connect(self._fold_or_unfold)
        for signal in (
            panels[Area.INSPECTOR].front_changed,
            *(view.height_wanted for view in self.views.values()),
        ):
            signal.connect(self._share_space, Qt.ConnectionType.QueuedConnection)
        context.changed.connect(self._follow)
        context.view_wanted.connect(self.show_view)
        context.focus_wanted.connect(lambda name: self.show_view(name, focus=True))
        context.lesson.changed.connect(self._cover_views)
        context.editor.changed.connect(self._follow_editor)
        context.analysed.connect(self._follow_finding)
        context.theme_changed.connect(self.arrange)
        self.arrange()

    @property
    def is_tiled(self) -> bool:
        width, height = (theme().px(length) for length in _TILED_SIZE)
        fits = self.width() >= width and self.height() >= height
        return fits if self.tiled is None else self.tiled

    def timeline(self) -> TimelineView:
        """Brings it into sight, and up to date."""
        view = self.views["timeline"]
        assert isinstance(view, TimelineView)
        self.show_view("timeline")
        view.flush()
        return view

    def offers(self, name: str) -> bool:
        entry, trace = self.entries[name], self.context.trace
        is_timed = trace.has_program_times and len(trace.commands) + len(trace.calls) > 0
        return (
            (self._edits or not entry.needs_launch)
            and (is_timed or not entry.needs_times)
            and (len(trace.frames) > 0 or not entry.needs_stacks)
        )

    def panel_of(self, name: str) -> Panel | None:
        return next((panel for panel in self.panels.values() if name in panel.views), None)

    def focused_panel(self) -> Panel:
        """The panel that has the keyboard, or else the main one."""
        focus = QApplication.focusWidget()
        for panel in self.panels.values():
            if focus is not None and panel.isVisible() and panel.isAncestorOf(focus):
                return panel
        return self.maximised or self.panels[Area.LANES if self._shows_lanes else Area.TIMELINE]

    def views_in_sight(self) -> dict[str, QWidget]:
        """The views that can be seen, by their titles."""
        return {self.entries[panel.current].title: panel.front for panel in self.panels_in_sight()}

    def panels_in_sight(self) -> list[Panel]:
        return [each for each in self.panels.values() if each.isVisible() and not each.is_folded]

    def show_view(self, name: str, *, focus: bool = False) -> None:
        if (entry := self.entries.get(name)) is None:
            return
        if self.maximised is not None and name not in self.maximised.views:
            self.maximised = None
        self._shows_lanes |= entry.area in _LANE_AREAS or entry.needs_lanes
        self._has_grid |= name == "grid"
        self._unfolded |= focus and self._area_of(name) == Area.INSPECTOR
        self.arrange()
        if (panel := self.panel_of(name)) is not None:
            panel.raise_view(name)
        if focus:
            self.views[name].take_focus()

    def toggle_maximised(self, panel: Panel) -> None:
        self.maximised = None if self.maximised is panel else panel
        self.arrange()

    def toggle_tiled(self) -> None:
        self.tiled = not self.is_tiled
        self.arrange()

    def reset(self) -> None:
        self.shares, self.tiled, self.maximised, self._unfolded = {}, None, None, False
        self._shows_lanes = self._has_lanes()
        self.arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def arrange(self) -> None:
        titles = {name: entry.title for name, entry in self.entries.items()}
        for area, panel in self.panels.items():
            names = [name for name in self.views if self._area_of(name) == area]
            views = {name: self.views[name] for name in sorted(names, key="timeline".__eq__)}
            panel.set_views(views, titles)
            wanted = self._shows_lanes or area not in _LANE_AREAS
            panel.setVisible(bool(views) and wanted and self.maximised in (None, panel))
            panel.maximise.set_icon("arrow-collapse" if self.maximised else "arrow-expand")
        for splitter in self._splitters.values():  # inner ones come first
            parts = (splitter.widget(index) for index in range(splitter.count()))
            splitter.setVisible(any(part is not None and not part.isHidden() for part in parts))
        is_cramped = self._shows_lanes and self._height_for_pages() < theme().px(_PAGE_HEIGHT)
        self.panels[Area.INSPECTOR].set_folded(
            is_cramped and not (self._unfolded or self.maximised)
        )
        self._mark_edits()

        lanes = "tiled" if self.is_tiled else "tabs"
        self._layout_name = f"{lanes}-{self._timeline_rows()}" if self._shows_lanes else "queues"
        self._share_space()

    def _share_space(self) -> None:
        for name, sizes in self._default_sizes().items():
            self._splitters[name].setSizes(self.shares.get(f"{self._layout_name}/{name}", sizes))

    def _area_of(self, name: str) -> Area | None:
        entry = self.entries[name]
        if entry.needs_lanes and not self._shows_lanes:
            return None
        if not self.offers(name) or (name == "grid" and not self._has_grid):
            return None
        if entry.area in (Area.UNDER_CODE, Area.UNDER_LANES) and not self.is_tiled:
            return Area.LANES
        joins = entry.area in (Area.TABLES, Area.TIME) and self._shows_lanes
        joins |= entry.area == Area.TIMELINE and self._timeline_is_spare()
        return Area.INSPECTOR if joins else entry.area

    def _has_lanes(self) -> bool:
        return bool(self.context.trace.dispatches or self.context.trace.measurements)

    def _timeline_is_spare(self) -> bool:
        """Whether it is only a tab. One kernel's bar says little. In a small window it also gives
        way to a finding within a kernel, and to the side panel's list of simulated kernels."""
        trace, finding = self.context.trace, self.context.session.finding
        if not self._shows_lanes:
            return False
        is_a_list = not trace.has_measured_times and len(trace.queues) < 2
        is_within = finding is not None and finding.step is not None
        return len(trace.commands) < 2 or ((is_a_list or is_within) and not self.is_tiled)

    def _follow_finding(self) -> None:
        if self._timeline_is_spare() == bool(self.panels[Area.TIMELINE].views):
            self.arrange()

    def _timeline_rows(self) -> int:
        trace = self.context.trace
        return min(len(trace.queues) + 2 * len(trace.threads), 4)

    def _timeline_height(self) -> int:
        """The timeline's height when it sits above the lane views."""
        height = min(theme().px(62 + 30 * max(self._timeline_rows(), 1)), self.height() // 4)
        return 0 if self._timeline_is_spare() else height

    def _height_for_pages(self) -> int:
        return self.height() - self._timeline_height() - theme().px(_LANES_HEIGHT)

    def _fold_or_unfold(self, was_in_front: bool) -> None:
        """A click on a tab opens a folded panel, and another on that tab folds it again."""
        self._unfolded = self.panels[Area.INSPECTOR].is_folded or (
            self._unfolded and not was_in_front
        )
        self.arrange()

    def _mark_edits(self) -> None:
        if (panel := self.panel_of("editor")) is not None:
            mark = "*" if self.context.editor.has_edits else ""
            panel.set_title("editor", self.entries["editor"].title + mark)

    def _default_sizes(self) -> dict[str, list[int]]:
        """Sizes for each splitter. Those in thousands are shares, which Qt scales to fit."""
        height, px, time = self.height(), theme().px, 0
        if self._shows_lanes:
            timeline, bottom = self._timeline_height(), max(height * 22 // 100, px(170))
            if not self.panels[Area.INSPECTOR].is_folded:
                wanted = self.panels[Area.INSPECTOR].wanted_height()
                bottom = max(bottom, min(wanted, self._height_for_pages()))
            if not self._unfolded:
                least = self.panels[Area.INSPECTOR].minimumHeight()
                bottom = max(min(bottom, self._height_for_pages()), least)
        else:
            time = min(px(_TIME_HEIGHT), height * 22 // 100) * self.offers("time")
            bottom = max(height * 30 // 100, px(215))
            timeline = height - time - bottom - 12
        return {
            "stack": [time, timeline, max(height - time - timeline - bottom - 12, 1), bottom],
            "middle": [4400, 5600],
            "left": [5600, 4400],
            "right": [5000, 5000],
            "bottom": [6000, 4000] if self.offers("host") else [6700, 3300],
        }

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self._shows_lanes = self._has_lanes()
            self._has_grid = any(map(opens_on_grid, self.context.trace.dispatches))
            self.maximised = None
            self.arrange()
            if opens_on_grid(self.context.cursor.dispatch) and not self._edits:
                self.panels[Area.LANES].raise_view("grid")
            measured = ("lanes", "occupancy") * bool(self.context.trace.measurements)
            for name in ("host", "time", *measured):
                if (panel := self.panel_of(name)) is not None:
                    panel.raise_view(name)
            return
        for name, view in self.views.items():
            if not view.wants_front(change) or (panel := self.panel_of(name)) is None:
                continue
            if not (panel.current == "timeline" and panel.front.underMouse()):  # in mid-click
                panel.raise_view(name)

    def _follow_editor(self) -> None:
        if self._edits != (edits := self.context.editor.launch is not None):
            self._edits = edits
            self.arrange()
        self._mark_edits()

    def _cover_views(self) -> None:
        """While a lesson waits for a prediction. The timeline stays: some are made from it."""
        for name, view in self.views.items():
            if name != "timeline":
                view.set_covered(self.context.lesson.hides_run)

    def _panel(self) -> Panel:
        panel = Panel()
        panel.maximise_toggled.connect(lambda: self.toggle_maximised(panel))
        panel.picture_wanted.connect(lambda: self.picture_wanted.emit(panel.front))
        for button in (panel.camera, panel.maximise):  # they have keys, so Tab passes them by
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return panel

    def _split(self, name: str, orientation: Qt.Orientation, *parts: QWidget) -> QSplitter:
        splitter = self._splitters[name] = QSplitter(orientation, handleWidth=6)
        splitter.setChildrenCollapsible(False)
        for part in parts:
            splitter.addWidget(part)

        def remember() -> None:
            self.shares[f"{self._layout_name}/{name}"] = splitter.sizes()

        splitter.splitterMoved.connect(remember)
        return splitter
