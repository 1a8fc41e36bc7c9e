"""A finding in full: its evidence, its fix and where it is."""

from functools import partial

from PySide6.QtWidgets import QLayout, QWidget

from lanescope.diagnose.finding import Finding
from lanescope.gui.context import Context
from lanescope.gui.inspector.parts import (
    argument_parts,
    call_chip,
    command_links,
    host_chips,
    links,
    paragraph,
    side_by_side,
    stacked,
    well,
)
from lanescope.gui.lane_common.words import without_middle
from lanescope.gui.theme import SEVERITY_COLOURS, SEVERITY_ICONS
from lanescope.gui.widgets import (
    STRETCH,
    Badge,
    Clickable,
    Elided,
    Glyph,
    frame,
    label,
    link_button,
    row,
    tip,
)
from lanescope.gui.widgets.flow import Flow
from lanescope.wording.hosts import format_host
from lanescope.wording.names import short
from lanescope.wording.units import duration

_MOST_ALIKE = 100


def finding_page(context: Context, finding: Finding) -> QLayout:
    colour = SEVERITY_COLOURS[finding.severity]
    badges: list[QWidget] = [Badge(finding.kind, colour), Badge(finding.confidence)]
    if finding.kernel:
        badges.insert(0, Badge(short(finding.kernel), "text"))
        badges[0].setToolTip(tip(finding.kernel))
    if finding.saving_ns:
        badges.append(Badge(f"saves ≤ {duration(finding.saving_ns)}, modelled", "good"))
    accept = link_button(
        "Undo accepting" if finding.accepted else "Accept",
        lambda: context.action_wanted.emit("accept"),
    )
    accept.setToolTip(tip("A baseline lists the accepted findings, which fail no check"))
    locations = []
    if finding.buffer_host:
        made = format_host(*finding.buffer_host)
        locations.append(paragraph(f"{finding.buffer} was made at {made}"[:300], "note"))
    if finding.step is not None:
        locations.append(links("Where", _in_kernel(context, finding)))
    else:
        locations += command_links(context, "Commands", finding.commands)
    if calls := [call_chip(context, int(call)) for call in finding.calls[:4]]:
        locations.append(links("Calls", calls, len(finding.calls)))
    if finding.kernel and len(finding.commands):
        locations += argument_parts(context.trace, int(finding.commands[0]))
    title = row(
        Glyph(SEVERITY_ICONS[finding.severity], colour, 18), Elided(finding.title[:300], "title")
    )
    heading = Flow([frame(title), *badges, *host_chips(context, finding.host), accept], gap=(6, 2))
    return stacked(
        frame(heading),
        side_by_side(well("Evidence", finding.message, *_code(finding)), well("Fix", finding.fix)),
        *locations,
        *_alike(context, finding),
    )


def _code(finding: Finding) -> list[QLayout]:
    """Its line of the kernel."""
    if not (finding.lines and finding.line_texts):
        return []
    code = Elided(" ".join(finding.line_texts[0].split())[:300], "mono")
    return [row(label(f"line {finding.line}", "small"), code, STRETCH, spacing=8)]


def _alike(context: Context, finding: Finding) -> list[QWidget]:
    """Links to the others of its cause in its kernel."""
    triage = context.analysis.triage
    group = triage.group_of(finding) if triage else None
    others = [each for each in group.findings if each is not finding] if group else []
    chips = [
        Clickable(
            row(label(without_middle(each.place, 40)), margin=2),
            partial(context.session.choose_finding, each),
        )
        for each in others[:_MOST_ALIKE]
    ]
    return [links("Also at", chips, len(others))] if chips else []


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
