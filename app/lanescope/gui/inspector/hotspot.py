"""A row of where the time goes: its commands and its calls."""

from PySide6.QtWidgets import QLayout, QWidget

from lanescope.diagnose.hotspots import Hotspot
from lanescope.diagnose.profile import CallSite
from lanescope.gui.context import Context
from lanescope.gui.inspector.parts import (
    call_chip,
    command_chip,
    fact_grid,
    host_links,
    links,
    page,
    paragraph,
)
from lanescope.gui.widgets import Glyph
from lanescope.wording.units import duration

_LISTED = 4
_HOST = "The time in which no command ran, and no call was building, allocating or waiting."


def hotspot_page(context: Context, spot: Hotspot) -> QLayout:
    trace, facts = context.trace, [("Time", duration(spot.time_ns))]
    if isinstance(site := spot.subject, CallSite):
        facts += [("In calls", duration(site.call_ns)), ("On the device", duration(site.device_ns))]
    parts: list[QWidget] = [fact_grid(facts, "figure")]
    if spot.subject == "host":
        parts.append(paragraph(_HOST, "muted"))
    if not isinstance(spot.subject, CallSite):
        parts += host_links(context, trace.host_of(spot.main_call(trace)), "The longest is from")
    lists = (
        ("Longest commands", spot.commands, trace.commands, command_chip),
        ("Longest calls", spot.calls, trace.calls, call_chip),
    )
    for heading, rows, table, chip in lists if spot.is_on_device else lists[::-1]:
        chips = [
            chip(context, row, duration(table.end_ns[row] - table.start_ns[row]))
            for row in rows[:_LISTED].tolist()
        ]
        parts += [links(heading, chips, len(rows))] if chips else []
    return page(Glyph("timer-outline", "accent", 18), spot.title, [], *parts)
