"""The Cost view."""

from functools import partial

from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QLayout, QWidget

from lanescope.diagnose.cost import sentences
from lanescope.diagnose.cost.kernel import KernelCost, kernel_cost
from lanescope.diagnose.cost.versions import counters_among
from lanescope.gui.context import Context
from lanescope.gui.cost.bars import Bar, Bars
from lanescope.gui.cost.listing import Listing, line_tip
from lanescope.gui.cost.parts import counter_bars, finding_entry, go_to_line, heading, limit_bars
from lanescope.gui.cost.roofline import Point, RooflineChart
from lanescope.gui.inspector.parts import Part, paragraph, stacked
from lanescope.gui.lane_common.empty import no_steps
from lanescope.gui.theme import theme
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import (
    STRETCH,
    Badge,
    IconButton,
    Scroller,
    Segments,
    column,
    frame,
    label,
    link_button,
    row,
)
from lanescope.gui.widgets.flow import Flow
from lanescope.replay.cursor import Change
from lanescope.trace.progress import watched
from lanescope.wording.cost import limit_words
from lanescope.wording.names import short
from lanescope.wording.units import duration, percentage

SUMMARY, LINES, ROOFLINE = range(3)
_TWO_COLUMNS = 700  # pixels
_TOP_LINES, _TOP_FINDINGS = 4, 5


class CostView(View):
    follows = Change.DISPATCH
    follows_findings = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.scroller = Scroller()
        self.body.addWidget(self.scroller)
        self.modes = Segments(["Summary", "Lines", "Roofline"])
        self.modes.chosen.connect(lambda _: self.invalidate())
        beside = partial(context.action_wanted.emit, "versions")
        self.controls.addWidget(self.modes)
        self.controls.addWidget(
            IconButton(
                "view-column-outline",
                "Set it beside other versions",
                beside,
                text="Versions",
                role="segment",
                size=14,
            )
        )
        self.kernel: KernelCost | None = None
        self._asked: object = None
        self._drawn: object = None
        self._unfolded = False  # the lesser findings

    @property
    def whole(self) -> QWidget:
        return (None if self.shown_empty else self.scroller.widget()) or self

    def empty(self) -> Empty | None:
        return no_steps(self.context)

    def release(self) -> None:
        self.context.tasks.cancel(self)
        self.scroller.empty()
        self.kernel = self._asked = self._drawn = None

    def restyle(self) -> None:
        self._drawn = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate()

    def refresh(self, change: Change) -> None:
        context, dispatch = self.context, self.context.cursor.dispatch
        assert dispatch is not None
        findings = context.analysis.findings
        if self._asked != (dispatch, findings):
            self._asked = dispatch, findings
            work = watched(partial(kernel_cost, context.trace, dispatch, findings or ()))
            context.tasks.start(
                "Modelling its time", work, self._take, stopped=self.show_stopped, key=self
            )
        if self.kernel is None or self.kernel.dispatch is not dispatch:
            self.scroller.empty()
            self._drawn = None
            return
        is_wide = self.width() >= theme().px(_TWO_COLUMNS)
        shows = self.kernel, self.modes.index, is_wide, self._unfolded
        if shows != self._drawn:
            self._drawn = shows
            self.scroller.fill(self._page(self.kernel, is_wide))

    def _take(self, kernel: KernelCost) -> None:
        self._unfolded &= self.kernel is not None and self.kernel.dispatch is kernel.dispatch
        self.kernel = kernel
        self.invalidate()

    def _page(self, kernel: KernelCost, is_wide: bool) -> QLayout:
        colour = self.context.kernel_colour(kernel.dispatch.kernel)
        if self.modes.index == LINES:
            go = partial(go_to_line, self.context, kernel)
            title = heading("Lines", "their shares of the modelled time, less the launch")
            return stacked(title, Listing(self.context, kernel, colour, go))
        chart = RooflineChart(self.context, [Point(short(kernel.dispatch.kernel), kernel, colour)])
        place = paragraph(sentences.roofline_place(kernel), "note")
        if self.modes.index == ROOFLINE:
            layout = column(chart, place, margin=10)
            layout.setStretch(0, 1)
            return layout
        limits = [limit for limit, ns in kernel.limits if ns]
        bars = limit_bars(kernel, limits, colour, kernel.cost.time_ns)
        words = limit_words(kernel.cost.bound_by, kernel.dialect)
        counters = counter_bars(kernel, counters_among([kernel]))
        parts: list[list[Part]] = [
            [
                heading("Limits", "the time that each would take alone"),
                Bars(self.context, bars),
                paragraph(f"{words.message} {words.fix}", "note"),
            ],
            [*self._lines(kernel, colour), *self._findings(kernel)],
            [
                heading("Counters", "simulated; instructions and traffic are modelled"),
                Bars(self.context, counters),
            ],
            [heading("Roofline"), chart, place],
        ]
        if not is_wide:
            return stacked(*_headline(kernel), *(column(*part, spacing=3) for part in parts))
        sides = row(spacing=20)
        for first, second in (parts[::2], parts[1::2]):
            sides.addLayout(column(*first, *second, STRETCH, spacing=3), 1)
        return stacked(*_headline(kernel), sides)

    def _lines(self, kernel: KernelCost, colour: QColor) -> list[Part]:
        bars = [
            Bar(
                f"{line.line:<3} {line.text}",
                duration(line.time_ns),
                line.share,
                colour,
                line_tip(kernel, line),
                percentage(line.share),
                is_code=True,
                click=partial(go_to_line, self.context, kernel, line),
            )
            for line in kernel.lines[:_TOP_LINES]
        ]
        if not bars:
            return []
        top = kernel.lines[0]
        remark = f"line {top.line}: {sentences.line_remark(kernel, top)}"
        return [heading("Costliest lines", remark), Bars(self.context, bars)]

    def _findings(self, kernel: KernelCost) -> list[Part]:
        if not kernel.findings:
            return []
        ranked = [*kernel.errors, *kernel.waste]
        shown = [*ranked, *kernel.harmless] if self._unfolded else ranked[:_TOP_FINDINGS]
        parts: list[Part] = [heading("Findings", "by the modelled saving")]
        parts += [finding_entry(each, self.context.session.choose_finding) for each in shown]
        folded = [f"{len(ranked) - len(shown):,} more"] * (len(ranked) > len(shown))
        if kernel.harmless and not self._unfolded:
            folded.append(f"{len(kernel.harmless):,} that would save nothing")
        if folded:
            parts.append(row(link_button(f"Show {', and '.join(folded)}", self._unfold), STRETCH))
        return parts

    def _unfold(self) -> None:
        self._unfolded = True
        self.invalidate()


def _headline(kernel: KernelCost) -> list[QWidget]:
    cost, words = kernel.cost, limit_words(kernel.cost.bound_by, kernel.dialect)
    title = f"{short(kernel.dispatch.kernel)} is bound by {words.title}"
    modelled = f"{duration(cost.time_ns)} modelled on {kernel.device[:40]}"
    times: list[QWidget] = [Badge(modelled, "accent")]
    if kernel.measured:
        times.append(Badge(sentences.measured_time(kernel)[:100], "good"))
    standing = f"{cost.cycles:,} cycles  ·  this model is {sentences.model_standing(kernel)}"
    parts: list[QWidget] = [
        label(title, "title", wrap=True),
        frame(Flow([*times, label(standing, "small")])),
    ]
    if doubts := sentences.doubts(kernel):
        parts.append(paragraph(doubts, "error"))
    return parts
