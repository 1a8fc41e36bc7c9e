"""The part of a report that gives the findings."""

from collections import Counter

from lanescope.cli.prose import BOLD, CYAN, DIM, RED, paragraph, styled
from lanescope.cli.terminal import printable
from lanescope.diagnose import thresholds
from lanescope.diagnose.arguments import format_launch
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.triage import Group, Triage
from lanescope.trace.model import Trace
from lanescope.trace.stacks import HostLine
from lanescope.wording.hosts import format_host
from lanescope.wording.names import short
from lanescope.wording.phrases import format_lines, shortened
from lanescope.wording.units import counted, duration

_COLOURS = {Severity.ERROR: RED, Severity.WARNING: "1;33", Severity.NOTE: CYAN}
_TOLD = 8  # groups that are no errors; the rest get a line each
_LONGEST_CODE = 160
_CALLERS = 2  # Many programs make every call in one helper. The JSON has them all.


def print_findings(trace: Trace, triage: Triage, in_full: bool) -> None:
    groups = triage.groups
    count = sum(len(each.findings) for each in groups)
    print(f"\n{styled(counted(count, 'finding') if count else 'No findings', BOLD)}")
    if in_full:
        for finding in (finding for group in groups for finding in group.findings):
            _print_group(trace, [finding])
        return
    told = sum(each.first.severity == Severity.ERROR for each in triage.shown) + _TOLD
    for group in triage.shown[:told]:
        _print_group(trace, group.findings)
    if triage.shown[told:] or triage.slight or triage.accepted:
        print()
    for group in triage.shown[told:]:
        print(_headline(group.first))
    _print_folded(triage.slight, f"not shown, with under {thresholds.SLIGHT_SHARE:.0%} to save")
    _print_folded(triage.accepted, "accepted")


def _headline(finding: Finding) -> str:
    severity = styled(f"{finding.severity}:", _COLOURS[finding.severity])
    kernel = f" in {printable(short(finding.kernel))}" if finding.kernel and finding.lines else ""
    accepted = ", accepted" if finding.accepted else ""
    tag = styled(f"[{finding.kind}, {finding.confidence}{accepted}]", DIM)
    return f"{severity} {styled(printable(finding.title), BOLD)}{kernel} {tag}"


def _print_group(trace: Trace, findings: list[Finding]) -> None:
    finding, *others = findings
    print(f"\n{_headline(finding)}")
    paragraph("  ", finding.message)
    if finding.lines and finding.line_texts:
        code = shortened(" ".join(finding.line_texts[0].split()), _LONGEST_CODE)
        paragraph("  Code:    ", code, is_ours=False)
    paragraph("  Fix:     ", finding.fix)
    if finding.saving_ns:
        paragraph("  Saving:  ", f"at most {duration(finding.saving_ns)} (modelled)")
    if finding.host:
        paragraph("  Host:    ", _stack(finding.host, *finding.callers[:_CALLERS]))
    if finding.buffer_host:
        made = _stack(finding.buffer_host, *finding.buffer_callers[:_CALLERS])
        paragraph("  Buffer:  ", f"{finding.buffer}, made at {made}")
    if finding.kernel and finding.severity == Severity.ERROR and len(finding.commands):
        paragraph("  Launch:  ", format_launch(trace, int(finding.commands[0])))
    paragraph("  Where:   ", finding.where)
    if others:
        lines = format_lines(line for other in others for line in other.lines)
        paragraph("  Also:    ", f"{len(others):,} more like it, on {lines}")


def _stack(*lines: HostLine) -> str:
    return ", from ".join(format_host(*each) for each in lines)


def _print_folded(groups: list[Group], why: str) -> None:
    if kinds := Counter(finding.kind for group in groups for finding in group.findings):
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        paragraph("", f"{kinds.total():,} {why}: {listed}. --all shows them.")
