"""The base of the views that need the full tables of the cursor's step."""

from PySide6.QtCore import QObject, Signal

from lanescope.gui.context import Context
from lanescope.gui.lane_common.fetch import Fetcher
from lanescope.gui.view import View
from lanescope.replay.cursor import Change
from lanescope.replay.lanes import lane_states
from lanescope.sim.simulator import detail_at
from lanescope.trace.lanes import Dispatch


class DetailView(View):
    """In a summary it keeps its last picture until that detail is made, and so never waits."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._detail = context.findChild(CurrentDetail) or CurrentDetail(context)
        self._detail.made.connect(self.flush)
        self._detail.stopped.connect(self.show_stopped)

    def is_ready(self) -> bool:
        return self._detail.is_ready()


class CurrentDetail(QObject):
    """Makes the cursor's detail, and holds it so that no other query can push it out."""

    made = Signal()
    stopped = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._cursor = context.cursor
        self._fetcher = Fetcher(context, "Running the work-group again", self._stop)
        self._asked: object = None
        self._held: tuple[object, Dispatch] | None = None
        self._is_asking = False
        context.changed.connect(self._follow)

    def is_ready(self) -> bool:
        """If not, it has been asked for."""
        cursor = self._cursor
        dispatch, step, lane = cursor.dispatch, cursor.dispatch_step, cursor.place.lane
        if dispatch is None or dispatch.summary is None:
            return True
        wanted = dispatch, cursor.steps_in_detail

        def work() -> Dispatch:
            detail = detail_at(dispatch, step)
            lane_states(dispatch, step, [lane // dispatch.geometry.width])  # builds its indexes
            return detail

        def hold(detail: Dispatch) -> None:
            self._held = wanted, detail
            if not self._is_asking:
                self.made.emit()

        if not self._holds(wanted) and wanted != self._asked:
            self._asked, self._is_asking = wanted, True
            try:
                self._fetcher.get(dispatch.command, work, hold)
            finally:
                self._is_asking = False
        return self._holds(wanted)

    def _holds(self, wanted: object) -> bool:
        return self._held is not None and self._held[0] == wanted

    def _stop(self) -> None:
        self._asked = None
        self.stopped.emit()

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self._fetcher.cancel()
            self._held = self._asked = None
        elif Change.STEP in change and not self._fetcher.is_busy:
            self._asked = None  # so that one which failed is tried again
