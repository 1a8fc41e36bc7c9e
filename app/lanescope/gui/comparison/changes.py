"""The list of differences, the chosen one in full, and the table of timings."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from PySide6.QtWidgets import QLayout, QWidget

from lanescope.compare.model import Comparison, Difference, Options, Side, Timing
from lanescope.compare.output_model import FirstDifference
from lanescope.evidence.differences.timing import Spread
from lanescope.gui.comparison.state import Compared, ComparedView, Pair
from lanescope.gui.context import Context
from lanescope.gui.describe import command_facts, command_title, timing_word
from lanescope.gui.inspector.parts import (
    Part,
    fact_grid,
    page,
    paragraph,
    problem_entry,
    side_by_side,
    stacked,
    well,
)
from lanescope.gui.theme import theme
from lanescope.gui.view import Empty
from lanescope.gui.widgets import (
    Badge,
    Button,
    Clickable,
    Elided,
    Glyph,
    Scroller,
    column,
    frame,
    label,
    link_button,
    list_entry,
    list_heading,
    prose,
    row,
    tip,
)
from lanescope.gui.widgets.flow import Flow
from lanescope.gui.widgets.table import Field, Table
from lanescope.trace.table import NONE
from lanescope.wording.units import counted, duration

_MAX_LISTED = 100
_MAX_PROBLEMS = 3  # of each trace; opening it alone lists them all
_TOOLS = {
    "Swap": "compare_swap",
    "Other…": "compare_other",
    "Tolerances…": "compare_tolerances",
    "Report…": "compare_save",
}


class Differences(ComparedView):
    """The side of the page: the verdict, both traces, and the list."""

    def __init__(self, context: Context, compared: Compared) -> None:
        super().__init__(context, compared)
        self._scroller = Scroller()
        self.body.addWidget(self._scroller)
        self.entries: dict[Difference, Clickable] = {}

    def load(self, comparison: Comparison) -> None:
        self.entries = {}
        verdict = label(comparison.verdict, "title", wrap=True)
        layout = column(row(verdict, margin=7), spacing=1, margin=6)
        for index, side in enumerate((comparison.a, comparison.b)):
            layout.addWidget(self._side(index, side))
            for problem in side.trace.problems[:_MAX_PROBLEMS]:
                layout.addWidget(problem_entry(problem))
        run = self.context.action_wanted.emit
        tools = [link_button(text, partial(run, action)) for text, action in _TOOLS.items()]
        layout.addLayout(row(frame(Flow(tools, gap=(0, 4))), margin=3))
        if comparison.differences:
            layout.addWidget(list_heading("Differences", len(comparison.differences)))
        for each in comparison.differences[:_MAX_LISTED]:
            note = f"{each.kind}  ·  matters" if each.matters else each.kind
            choose = partial(self.compared.choose, each)
            self.entries[each] = Clickable(list_entry(_icon(each), each.title, note), choose)
            layout.addWidget(self.entries[each])
        for note in (*_tolerance_notes(self.compared.tolerances), *comparison.notes):
            layout.addLayout(row(prose(note, "small"), margin=8))
        layout.addStretch(1)
        self._scroller.fill(layout)

    def show_choice(self, comparison: Comparison) -> None:
        for difference, entry in self.entries.items():
            entry.set_chosen(difference is self.compared.chosen)

    def _side(self, index: int, side: Side) -> QWidget:
        ran = f"Ran for {duration(side.summary.span_ns)}, {timing_word(side.trace)}"
        ran = ran if side.summary.commands else "No command ran"
        name, devices = Elided(side.name[:200], middle=True), Elided(side.devices[:200], "small")
        words = column(name, devices, Elided(ran, "small"), spacing=1)
        layout = row(Badge("AB"[index], theme().side_colour(index)), words, spacing=8, margin=6)
        entry = Clickable(layout, lambda: self.compared.side_wanted.emit(index, NONE))
        entry.setToolTip(tip("Open this trace alone"))
        return entry


class Explanation(ComparedView):
    """Whatever is chosen, in full."""

    def __init__(self, context: Context, compared: Compared) -> None:
        super().__init__(context, compared)
        self._scroller = Scroller()
        self.body.addWidget(self._scroller)

    def show_choice(self, comparison: Comparison) -> None:
        chosen = self.compared.chosen
        if isinstance(chosen, Difference):
            self._scroller.fill(self._difference(chosen))
        elif isinstance(chosen, Timing):
            spreads = side_by_side(well("In A", _spread(chosen.a)), well("In B", _spread(chosen.b)))
            icon = Glyph("timer-outline", size=18)
            self._scroller.fill(page(icon, chosen.name, [Badge(chosen.verdict)], spreads))
        elif chosen is not None:
            self._scroller.fill(_pair(comparison, chosen))
        else:
            self._scroller.fill(_overview(comparison))

    def _difference(self, difference: Difference) -> QLayout:
        parts: list[Part] = [paragraph(difference.message, "prose")]
        if first := difference.first:
            what = first.observation
            parts = [self._ways_in(first), paragraph(what, "prose"), well("Why", first.explanation)]
            if first.cause is not None:
                parts.append(well("Fix", first.cause.fix))
        if difference.command:
            parts.append(well("Where", difference.command))
        heading = row(_icon(difference), label(difference.title[:300], "title", wrap=True))
        return stacked(heading, *parts)

    def _ways_in(self, first: FirstDifference) -> QWidget:
        """Buttons that lead into the lanes, and the line that stored the element."""
        ways: list[QWidget] = []
        if first.cause is not None:
            ways.append(Button("Show the cause", self.compared.cause_wanted.emit))
        if (writer := first.writer) is not None:
            go = partial(self.compared.element_chosen.emit, 0, first.index)
            line = Elided(f"{writer.line or ''}  {writer.source[:200]}", "mono")
            ways = [Button("Go to the store", go, primary=True), *ways, frame(row(line, margin=5))]
        return frame(Flow(ways, gap=(6, 2)))


class Timings(ComparedView):
    def __init__(self, context: Context, compared: Compared) -> None:
        super().__init__(context, compared)
        self._timings: list[Timing] = []
        self.table = Table()
        self.table.chosen.connect(lambda index: compared.choose(self._timings[index]))
        self.body.addWidget(self.table)
        self.body.setContentsMargins(6, 0, 4, 0)

    def empty(self) -> Empty | None:
        if self.compared.comparison is not None and self.compared.comparison.timings:
            return None
        return Empty(
            "No timings to compare", "Both runs need the same kernel or transfer.", "timer-outline"
        )

    def load(self, comparison: Comparison) -> None:
        timings = self._timings = comparison.timings
        fields = [
            Field("Median of", [each.name for each in timings], width=70),
            Field("A", np.array([each.a.median_ns for each in timings]), duration, 66),
            Field("B", np.array([each.b.median_ns for each in timings]), duration, 66),
            Field("Change", [each.verdict for each in timings], width=120),
            Field("B / A", np.array([each.ratio for each in timings]), "{:.3g}×".format, 66),
            Field("Runs", np.array([each.b.samples for each in timings]), "{:,}".format, 60),
        ]
        trace = comparison.a.trace
        self.table.fill(
            fields, lambda n: self.context.command_colour(timings[n].commands_a[0], trace)
        )


def _icon(difference: Difference) -> Glyph:
    if difference.matters:
        return Glyph("not-equal-variant", "error")
    return Glyph("information", "accent")


def _tolerance_notes(options: Options) -> Iterator[str]:
    """The verdict rests on those that were changed, so they are always in sight."""
    if options.exact:
        yield "Values must be equal bit for bit."
    if options.rules:
        yield f"There are rules for {', '.join(each.glob for each in options.rules)}."
    if options.ulps is not None:
        yield f"Floats may differ by {counted(options.ulps, 'ULP')}."
    if options.absolute:
        yield f"Floats may differ by {options.absolute:g}."
    if options.relative:
        yield f"Floats may differ by {options.relative:g} of their size."
    if options.any_order:
        yield f"Elements of {', '.join(options.any_order)} may come in any order."
    if options.any_size:
        yield "Launches may have other sizes."
    if options.timing_threshold is not None:
        yield f"B may be {options.timing_threshold * 100:g}% slower."


def _spread(spread: Spread) -> str:
    return (
        f"{counted(spread.samples, 'sample')}, with a median of {duration(spread.median_ns)}. Half "
        f"lie from {duration(spread.low_ns)} to {duration(spread.high_ns)}, and all from "
        f"{duration(spread.least_ns)} to {duration(spread.most_ns)}."
    )


def _overview(comparison: Comparison) -> QLayout:
    alignment, a, b = comparison.alignment, comparison.a.summary, comparison.b.summary
    figures = [
        ("Matched", f"{len(alignment.a):,}"),
        ("Only in A", f"{len(alignment.only_a):,}"),
        ("Only in B", f"{len(alignment.only_b):,}"),
        ("Run time", f"{duration(a.span_ns)} → {duration(b.span_ns)}"),
        ("Most at once", f"{a.max_kernel_concurrency:,} → {b.max_kernel_concurrency:,}"),
    ]
    return page(Glyph("compare", size=18), comparison.verdict, [], fact_grid(figures, "figure"))


def _pair(comparison: Comparison, pair: Pair) -> QLayout:
    title, wells = "", []
    for letter, side, command in zip("AB", (comparison.a, comparison.b), pair, strict=True):
        if command == NONE:
            wells.append(well(f"In {letter}", "It has no match here."))
        else:
            title = command_title(side.trace, command)
            facts = fact_grid(command_facts(side.trace, command))
            wells.append(well(f"In {letter}, #{command}", "", facts))
    return page(Glyph("link-variant", size=18), title, [], side_by_side(*wells))
