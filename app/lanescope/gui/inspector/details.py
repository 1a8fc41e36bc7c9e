"""The Details page: whatever is selected, and with nothing selected, the run in a few figures."""

from PySide6.QtWidgets import QLayout

from lanescope.gui.context import Context
from lanescope.gui.inspector.command import call_page, command_page
from lanescope.gui.inspector.finding import finding_page
from lanescope.gui.inspector.hotspot import hotspot_page
from lanescope.gui.inspector.overview import overview_page, range_page
from lanescope.gui.view import View
from lanescope.gui.widgets import Scroller
from lanescope.replay.cursor import Change
from lanescope.trace.table import NONE


class DetailsPage(View):
    follows = Change.SELECTION
    follows_findings = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._scroller = Scroller()
        self.body.addWidget(self._scroller)

    def wants_front(self, change: Change) -> bool:
        return change & (Change.SELECTION | Change.MEMORY) == Change.SELECTION and (
            self.context.session.finding is not None or self.context.cursor.dispatch is None
        )

    def release(self) -> None:
        self._scroller.empty()

    def refresh(self, change: Change) -> None:
        self._scroller.fill(self._page())

    def _page(self) -> QLayout:
        context = self.context
        place, finding = context.cursor.place, context.session.finding
        if place.command != NONE:
            return command_page(context, place.command)
        if place.call != NONE:
            return call_page(context, place.call)
        if context.session.hotspot is not None:
            return hotspot_page(context, context.session.hotspot)
        if finding is not None:
            return finding_page(context, finding)
        time_range = context.session.time_range
        return range_page(context, *time_range) if time_range else overview_page(context)
