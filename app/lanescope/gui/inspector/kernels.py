"""The Kernels page: each kernel's and transfer's share of the time, in the run or in a range."""

from PySide6.QtGui import QColor

from lanescope.diagnose.totals import Totals, clipped, totals
from lanescope.gui.context import Context
from lanescope.gui.theme import theme
from lanescope.gui.view import View
from lanescope.gui.widgets import label
from lanescope.gui.widgets.table import Field, Table
from lanescope.replay.cursor import Change
from lanescope.wording.units import duration


class KernelsPage(View):
    follows = Change.TRACE
    follows_findings = True  # which a new range also announces

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.table = Table(sorted_by=2)
        self.table.chosen.connect(self._find)
        self.body.addWidget(self.table)
        self.body.setContentsMargins(6, 0, 4, 0)
        self._scope = label(role="small")
        self.controls.addWidget(self._scope)
        self._names: list[str] = []
        self._range: tuple[int, int] | None = None
        self._stale = True

    def release(self) -> None:
        self.context.tasks.cancel(self)
        self.table.fill([])
        self._stale = True

    def restyle(self) -> None:
        self._stale = True

    def refresh(self, change: Change) -> None:
        trace, time_range = self.context.trace, self.context.session.time_range
        if self.context.analysis.summary is not None and (self._stale or time_range != self._range):
            self._stale, self._range = False, time_range
            self._scope.setText("in the range" if time_range else "")
            self.context.tasks.start(
                "Adding up kernels",
                lambda _: totals(clipped(trace, time_range)),
                self._show,
                stopped=self.show_stopped,
                key=self,
            )

    def _show(self, found: Totals) -> None:
        def colour(row: int) -> QColor:
            is_kernel = found.is_kernel[row]
            return self.context.kernel_colour(found.names[row]) if is_kernel else theme().transfer

        self._names = found.names
        share = found.total_ns / max(int(found.total_ns.sum()), 1)
        fields = [
            Field("Name", found.labels, width=110),
            Field("Runs", found.count, "{:,}".format, 62),
            Field("Total", found.total_ns, duration),
            Field("Mean", found.total_ns / found.count, duration),
            Field("Share", share, "{:.1%}".format, 62),
            Field("Longest", found.most_ns, duration, 76),
            Field("Shortest", found.least_ns, duration, 80),
            Field("Raw name", found.names, width=320),
        ]
        self.table.fill(fields, colour)

    def _find(self, row: int) -> None:
        self.context.search_wanted.emit(f'"{self._names[row]}"')
