"""The inspector page that shows every variable across the lanes."""

from functools import partial

from PySide6.QtGui import QShowEvent

from lanescope.gui.context import Context
from lanescope.gui.lane_common.detail_view import DetailView
from lanescope.gui.lane_common.empty import no_steps
from lanescope.gui.lane_common.fetch import Fetcher, rerun_topic
from lanescope.gui.lane_common.states import state_tiles
from lanescope.gui.values.table import ValuesTable
from lanescope.gui.view import Empty
from lanescope.gui.widgets import Segments
from lanescope.replay.cursor import Change
from lanescope.replay.for_views.value_tables import variables_at
from lanescope.trace.lanes import Dispatch


class ValuesPage(DetailView):
    follows = Change.STEP | Change.DISPATCH | Change.LANE | Change.HOVER

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.table = ValuesTable(context)
        self.body.addWidget(self.table)
        self.modes = Segments(["Variables", "With operands"])
        self.controls.addWidget(self.modes)
        for signal in (self.modes.chosen, self.table.moved):
            signal.connect(lambda *_: self.invalidate(Change.SELECTION))
        self._fetcher = Fetcher(context, "Finding values", self.show_stopped)
        self._dispatch: Dispatch | None = None
        self._was_raised = False

    def showEvent(self, event: QShowEvent) -> None:
        self._was_raised = True
        super().showEvent(event)

    def empty(self) -> Empty | None:
        dispatch = self.context.cursor.dispatch
        if dispatch is not None and not dispatch.module:
            return Empty("This trace does not hold the kernel, so its values cannot be worked out")
        return no_steps(self.context)

    def wants_front(self, change: Change) -> bool:
        """Once for each trace: when the user first steps into a kernel, with nothing selected.

        In the editor and in lessons, the Launch or Runs page stays.
        """
        context, cursor = self.context, self.context.cursor
        dispatch = cursor.dispatch
        busy = context.session.finding or cursor.place.address or context.editor.launch
        if self._was_raised or busy or change & Change.SELECTION or Change.STEP not in change:
            return False
        self._was_raised = dispatch is not None and 0 < cursor.dispatch_step < dispatch.step_count
        return self._was_raised

    def release(self) -> None:
        self._was_raised = False
        self._fetcher.cancel()
        self._dispatch = None
        self.table.open(None)

    def restyle(self) -> None:
        self.table.tiles = state_tiles()
        self.table.layers.clear()
        self.table.lay_out()

    def refresh(self, change: Change) -> None:
        cursor, table = self.context.cursor, self.table
        dispatch, lane = cursor.dispatch, cursor.place.lane
        assert dispatch is not None
        table.update()
        if change == Change.HOVER:
            return
        if dispatch is not self._dispatch:
            self._fetcher.cancel()
            self._dispatch = dispatch
            table.open(dispatch)
        if table.lanes.first != cursor.lanes_in_detail.start or table.lanes.total != len(
            cursor.lanes_in_detail
        ):
            table.lanes.cover(cursor.lanes_in_detail)
        if change & (Change.LANE | Change.DISPATCH):
            table.lanes.reveal(lane)
        shown, step = table.lanes.shown, cursor.dispatch_step
        topic = [
            rerun_topic(dispatch, range(step, step + 1), lanes)
            for lanes in (shown, range(lane, lane + 1))
        ]
        find = partial(
            variables_at, dispatch, step, lane, shown, with_operands=self.modes.index > 0
        )
        self._fetcher.get(topic, find, table.show_variables)
