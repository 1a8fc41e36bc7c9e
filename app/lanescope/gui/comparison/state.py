"""What the parts of the Compare page share."""

from PySide6.QtCore import QObject, Signal

from lanescope.compare.model import Comparison, Difference, Timing
from lanescope.compare.model import Options as Tolerances
from lanescope.compare.output_model import FirstDifference
from lanescope.gui.comparison.charts import hides_idle_at_first
from lanescope.gui.context import Context
from lanescope.gui.timeline.tracks import Chart
from lanescope.gui.view import View
from lanescope.replay.cursor import Change

Pair = tuple[int, int]
"""A command of A and its match in B. Either may be NONE."""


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
        self.hides_idle = False  # in those charts
        self.tolerances = Tolerances()  # they carry over to the next comparison
        self.chosen: Difference | Timing | Pair | None = None
        self.first: FirstDifference | None = None  # of the kernel whose output was chosen last

    def show(self, comparison: Comparison, charts: list[Chart], tolerances: Tolerances) -> None:
        self.comparison, self.charts, self.tolerances = comparison, charts, tolerances
        self.hides_idle = hides_idle_at_first(comparison)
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
