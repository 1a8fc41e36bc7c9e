"""What the parts of the Compare page share."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from lanescope.compare.model import Comparison, Difference, Timing
from lanescope.compare.model import Options as Tolerances
from lanescope.compare.output_model import FirstDifference
from lanescope.gui.context import Context
from lanescope.gui.timeline.build import Options, build_chart
from lanescope.gui.timeline.tracks import Chart, Group
from lanescope.gui.view import View
from lanescope.replay.cursor import Change

Pair = tuple[int, int]
"""A command of A and its match in B. Either may be NONE."""


def charts_of(comparison: Comparison) -> list[Chart]:
    """Safe off the GUI thread."""
    charts = []
    for letter, side in zip("AB", (comparison.a, comparison.b), strict=True):
        chart = build_chart(side.trace, Options(host=False))
        groups = [replace(g, title=f"{letter}  {g.title}", folded=None) for g in chart.groups]
        nothing = Group("", f"{letter}  No command ran", "", [])
        charts.append(replace(chart, groups=groups or [nothing]))
    return charts


class Compared(QObject):
    """The comparison in sight, and what is chosen in it."""

    changed = Signal()
    element_chosen = Signal(int, int)  # a differing buffer, and an index in it
    cause_wanted = Signal()
    side_wanted = Signal(int, int)  # 0 for A or 1 for B, and a command or NONE

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.comparison: Comparison | None = None
        self.charts: list[Chart] = []
        self.tolerances = Tolerances()  # they carry over to the next comparison
        self.chosen: Difference | Timing | Pair | None = None
        self.first: FirstDifference | None = None  # of the kernel whose output was chosen last

    def show(self, comparison: Comparison, charts: list[Chart], tolerances: Tolerances) -> None:
        self.comparison, self.charts, self.tolerances = comparison, charts, tolerances
        self.first = comparison.first_difference
        self.choose(next(iter(comparison.differences), None))

    def choose(self, chosen: Difference | Timing | Pair | None) -> None:
        self.chosen = chosen
        if isinstance(chosen, Difference) and chosen.first:
            self.first = chosen.first
        self.changed.emit()


class ComparedView(View):
    """A view of the comparison, not of the cursor."""

    follows = Change(0)

    def __init__(self, context: Context, compared: Compared) -> None:
        super().__init__(context)
        self.compared = compared
        self._drawn: Comparison | None = None
        compared.changed.connect(self.invalidate)

    def restyle(self) -> None:
        self._drawn = None

    def refresh(self, change: Change) -> None:
        if (comparison := self.compared.comparison) is None:
            return
        if comparison is not self._drawn or Change.TRACE in change:  # kernels' colours follow it
            self._drawn = comparison
            self.context.learn_kernels(comparison.a.trace)
            self.load(comparison)
        self.show_choice(comparison)

    def load(self, comparison: Comparison) -> None:
        """Draws another comparison, or this one in other colours."""

    def show_choice(self, comparison: Comparison) -> None:
        """Follows `compared.chosen`."""
