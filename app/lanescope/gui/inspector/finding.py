"""A finding in full: its evidence, its fix and where it is."""

from PySide6.QtWidgets import QLayout, QWidget

from lanescope.diagnose.finding import Finding
from lanescope.gui.context import Context
from lanescope.gui.inspector.parts import call_chip, command_links, links, page, side_by_side, well
from lanescope.gui.theme import SEVERITY_COLOURS, SEVERITY_ICONS
from lanescope.gui.widgets import STRETCH, Badge, Clickable, Glyph, label, row
from lanescope.wording.units import duration


def finding_page(context: Context, finding: Finding) -> QLayout:
    colour = SEVERITY_COLOURS[finding.severity]
    beside = [Badge(finding.kind, colour), Badge(finding.confidence), STRETCH]
    if finding.saving_ns:
        beside.append(Badge(f"saves ≤ {duration(finding.saving_ns)}, modelled", "good"))
    locations = []
    if finding.step is not None:
        locations.append(links("Where", _in_kernel(context, finding)))
    else:
        locations += command_links(context, "Commands", finding.commands)
    if calls := [call_chip(context, int(call)) for call in finding.calls[:4]]:
        locations.append(links("Calls", calls, len(finding.calls)))
    return page(
        Glyph(SEVERITY_ICONS[finding.severity], colour, 18),
        finding.title,
        beside,
        side_by_side(well("Evidence", finding.message), well("Fix", finding.fix)),
        *locations,
    )


def _in_kernel(context: Context, finding: Finding) -> list[QWidget]:
    step = finding.step or 0
    dispatch = context.trace.dispatch_of(context.trace.steps.locate(step)[0])

    def chip(icon: str, text: str, lane: int | None = None) -> QWidget:
        def go() -> None:
            context.cursor.jump(step=step, lane=context.cursor.place.lane if lane is None else lane)

        return Clickable(row(Glyph(icon, "accent", 13), label(text), spacing=4, margin=2), go)

    line = f", line {finding.line}" if finding.line else ""
    return [chip("debug-step-into", f"step {step:,}{line}")] + [
        chip("target", "work-item ({}, {}, {})".format(*item), dispatch.geometry.lane_of(item))
        for item in finding.work_items[:4]
        if dispatch is not None
    ]
