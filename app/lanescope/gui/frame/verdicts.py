"""The side panel's entries for a check's outcome and for a group of findings."""

from PySide6.QtWidgets import QLayout, QWidget

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.findings import unchecked
from lanescope.diagnose.triage import Group
from lanescope.evidence.checks import CheckOutcome
from lanescope.gui.theme import SEVERITY_COLOURS, SEVERITY_ICONS
from lanescope.gui.widgets import STRETCH, Glyph, column, frame, label, list_entry, prose, row
from lanescope.trace.model import Trace
from lanescope.wording import render
from lanescope.wording.hosts import format_place
from lanescope.wording.names import short
from lanescope.wording.phrases import shortened
from lanescope.wording.units import duration

_LONGEST = 26  # characters of a name
_BETWEEN = "\N{NO-BREAK SPACE}" * 2 + "·  "  # so that no line starts with the dot


def outcome_card(trace: Trace, outcome: CheckOutcome) -> QWidget:
    said = render(outcome)
    icon = (
        Glyph("check-circle", "good", 18) if outcome.passed else Glyph("close-circle", "error", 18)
    )
    layout = column(row(icon, label(said.title, "title"), STRETCH), spacing=4, margin=9)
    layout.addWidget(label(said.message[:1].upper() + said.message[1:], "prose", wrap=True))
    if caveat := unchecked(trace):
        layout.addWidget(prose(caveat, "small"))
    return frame(layout, "well")


def group_entry(trace: Trace, group: Group, in_range: bool) -> QLayout:
    finding, others = group.first, len(group.findings) - 1
    host = finding.host
    notes = [
        shortened(short(finding.kernel), _LONGEST) if finding.kernel else finding.kind,
        f"line {finding.line}{f' and {others:,} more' if others else ''}" if finding.line else "",
        shortened(format_place(*host), _LONGEST) if host else "",
        f"saves ≤ {duration(finding.saving_ns)}" if finding.saving_ns else "",
        "in the whole run" if finding.saving_ns and in_range else "",
    ]
    is_waste = finding.lines and finding.severity != Severity.ERROR and not finding.saving_ns
    if trace.has_measured_times and group.at_stake_ns and is_waste:
        notes.append(f"runs for {duration(group.at_stake_ns)}")
    icon = Glyph(SEVERITY_ICONS[finding.severity], SEVERITY_COLOURS[finding.severity])
    unbroken = (note.replace(" ", "\N{NO-BREAK SPACE}") for note in notes if note)
    return list_entry(icon, finding.title, _BETWEEN.join(unbroken))
