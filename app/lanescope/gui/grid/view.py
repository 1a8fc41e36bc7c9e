"""The Grid view."""

from functools import partial

from lanescope.diagnose.finding import Severity
from lanescope.gui.context import Context
from lanescope.gui.grid.canvas import GridCanvas
from lanescope.gui.grid.colours import map_legend, map_tiles
from lanescope.gui.lane_common.empty import no_steps
from lanescope.gui.lane_common.fetch import Fetcher
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import Segments
from lanescope.replay.cursor import Change
from lanescope.replay.for_views.group_map import (
    Colouring,
    Errors,
    GroupMap,
    Sheet,
    first_error_in,
    shading_of,
)
from lanescope.trace.lanes import Dispatch

_FEW_GROUPS = 16  # the Lanes view can show so many at a glance


def opens_on_grid(dispatch: Dispatch | None) -> bool:
    """Whether the map is a better first sight of it than its lanes."""
    few = 1 if dispatch and dispatch.summary else _FEW_GROUPS
    return dispatch is not None and dispatch.geometry.group_count > few


class GridView(View):
    follows = Change.DISPATCH | Change.LANE
    follows_findings = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.canvas = GridCanvas(context)
        self.canvas.moved.connect(self.invalidate)
        self.canvas.entered.connect(self._enter)
        self.body.addWidget(self.canvas)
        self.colourings = Segments(list(Colouring))
        self.colourings.chosen.connect(self._choose)
        self.controls.addWidget(self.colourings)
        self._fetcher = Fetcher(context, "Mapping the work-groups", self.show_stopped)
        self._finder = Fetcher(context, "Finding the error")
        self.release()

    def empty(self) -> Empty | None:
        return no_steps(self.context)

    def release(self) -> None:
        self._fetcher.cancel()
        self._finder.cancel()
        self.canvas.dispatch = self.canvas.map = None
        self.canvas.layers.clear()
        self._chosen: Colouring | None = None  # None: errors if there are any, or else work
        self._asked: object = None  # what the map is of

    def restyle(self) -> None:
        self._asked = None

    def refresh(self, change: Change) -> None:
        canvas, dispatch = self.canvas, self.context.cursor.dispatch
        assert dispatch is not None
        if dispatch is not canvas.dispatch:
            self._fetcher.cancel()
            canvas.dispatch, canvas.map, self._asked = dispatch, None, None
        errors, space = self._errors(dispatch), canvas.space
        has_errors = bool(errors.groups or dispatch.faults)
        colouring = self._chosen or (Colouring.ERRORS if has_errors else Colouring.WORK)
        self.colourings.set_index(list(Colouring).index(colouring))
        sheet = Sheet.fitting(dispatch.geometry, space.width() / space.height())

        def work() -> GroupMap:
            return GroupMap(sheet, shading_of(dispatch, colouring, errors))

        def show(group_map: GroupMap) -> None:
            canvas.tiles, canvas.errors = map_tiles(colouring), errors
            canvas.show_map(group_map)
            self.legend.set_keys(map_legend(colouring, group_map.shading, canvas.tiles))

        if self._asked != (asked := (sheet, colouring, errors)):
            self._asked = asked
            self._fetcher.get(dispatch.command, work, show)
        if Change.LANE in change:
            canvas.reveal(self.context.cursor.group)
        canvas.update()

    def _choose(self, index: int) -> None:
        self._chosen = list(Colouring)[index]
        self.invalidate()

    def _errors(self, dispatch: Dispatch) -> Errors:
        """A finding's work-items are those of the dispatch in which it has its step."""
        geometry, trace = dispatch.geometry, self.context.trace
        groups, has_race = set[int](), False
        for finding in self.context.analysis.findings or ():
            if (
                finding.severity is Severity.ERROR
                and finding.step
                and dispatch.command in finding.commands
            ):
                has_race |= finding.kind == "data-race"
                if trace.steps.locate(finding.step)[0] == dispatch.command:
                    lanes = map(geometry.lane_of, finding.work_items)
                    groups |= {n // geometry.lanes_per_group for n in lanes if n is not None}
        return Errors(tuple(sorted(groups)), has_race)

    def _enter(self, group: int) -> None:
        """From the map of errors, it goes on to the work-group's first fault."""
        cursor, dispatch = self.context.cursor, self.canvas.dispatch
        assert dispatch is not None
        if group != cursor.group:
            cursor.jump(lane=group * dispatch.geometry.lanes_per_group)
        self.context.focus_wanted.emit("lanes")
        place, before = cursor.place, cursor.trace.steps.before(dispatch.command)

        def go(found: tuple[int, int] | None) -> None:
            if found and cursor.place == place:
                cursor.move(step=before + found[0], lane=found[1])

        if list(Colouring)[self.colourings.index] is Colouring.ERRORS:
            self._finder.get(object(), partial(first_error_in, dispatch, group), go)
