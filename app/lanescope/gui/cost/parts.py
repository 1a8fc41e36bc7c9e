"""The parts of a kernel's cost that the Cost view and the Versions page both show."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLayout, QWidget

from lanescope.diagnose.cost import sentences
from lanescope.diagnose.cost.counters import Counter
from lanescope.diagnose.cost.kernel import KernelCost
from lanescope.diagnose.cost.lines import LineCost
from lanescope.diagnose.finding import Finding
from lanescope.evidence.cost import Limit
from lanescope.gui.context import Context
from lanescope.gui.cost.bars import Bar
from lanescope.gui.theme import SEVERITY_COLOURS, SEVERITY_ICONS, theme
from lanescope.gui.widgets import STRETCH, Badge, Clickable, Elided, Glyph, label, row, tip
from lanescope.wording.cost import limit_words
from lanescope.wording.units import duration, percentage


def heading(title: str, remark: str = "") -> QLayout:
    layout = row(label(title.upper(), "heading"), Elided(remark, "small"), STRETCH, spacing=8)
    layout.setContentsMargins(0, 6, 0, 0)
    return layout


def limit_bars(
    kernel: KernelCost, limits: Sequence[Limit], colour: QColor, full_ns: float
) -> list[Bar]:
    def bar(limit: Limit) -> Bar:
        ns, words = kernel.cost.limits.get(limit, 0), limit_words(limit, kernel.dialect)
        is_chief = limit == kernel.cost.bound_by
        near = percentage(ns / kernel.cost.time_ns)
        about = tip(words.title, [("Alone", f"{duration(ns)}, {near} of its time")], words.message)
        tint = colour if is_chief else theme().muted
        return Bar(words.title, duration(ns), ns / full_ns, tint, about, near, is_chief)

    return list(map(bar, limits))


def counter_bars(
    kernel: KernelCost,
    counters: Sequence[Counter],
    among: Sequence[KernelCost] = (),
    chief: Sequence[Counter] = (),
    colour: QColor | None = None,
) -> list[Bar]:
    """A full bar is the greatest `among` some kernels. The `chief` ones are in `colour`."""

    def bar(counter: Counter) -> Bar:
        value, title = kernel.counters[counter.key], counter.title(kernel.dialect)
        most = max((each.counters[counter.key] for each in among), default=0)
        about = tip(title, [("In all", f"{value:,}" if value > 1 else counter.show(value))])
        tint = colour if colour and counter in chief else theme().muted
        share = value / most if most else 0
        return Bar(title, counter.show(value), share, tint, about, is_chief=counter in chief)

    return list(map(bar, counters))


def finding_entry(finding: Finding, choose: Callable[[Finding], object]) -> QWidget:
    icon = Glyph(SEVERITY_ICONS[finding.severity], SEVERITY_COLOURS[finding.severity], 14)
    is_placed = not finding.line or f"line {finding.line}" in finding.title
    where = label("" if is_placed else f"line {finding.line}", "small")
    layout = row(icon, Elided(finding.title, "prose"), where, STRETCH, spacing=5, margin=1)
    if saving := sentences.saving(finding):
        layout.addWidget(Badge(saving, "good" if finding.saving_ns else "muted"))
    entry = Clickable(layout, partial(choose, finding))
    entry.setToolTip(tip(finding.title, [("Fix", finding.fix)]))
    return entry


def go_to_line(context: Context, kernel: KernelCost, line: LineCost) -> None:
    before = context.trace.steps.before(kernel.dispatch.command)
    context.session.go_to_step(before + line.first_step, jump=True)
    context.view_wanted.emit("code")
