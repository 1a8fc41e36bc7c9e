"""`lanescope report`: a trace's summary and findings."""

import argparse
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import msgspec

from lanescope.cli.options import add_json, add_trace
from lanescope.cli.prose import BOLD, CYAN, DIM, RED, paragraph, styled
from lanescope.cli.terminal import print_json, printable, progress_bar, say
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.findings import all_findings, coverage, overlap_verdict, unchecked
from lanescope.diagnose.summary import Summary, build_time_ns, lane_figures, lead_in_ns, summarise
from lanescope.diagnose.unfinished import Unfinished
from lanescope.files import open_trace
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.statuses import format_refusals
from lanescope.wording.phrases import first_of, format_lines
from lanescope.wording.units import counted, duration

EXAMPLES = """\
lanescope report run.lanescope
lanescope report profile.json.gz --json
lanescope report run.lanescope --fail-on warning
lanescope report lanes.lanescope --fail-on error --require-lanes"""

_COLOURS = {Severity.ERROR: RED, Severity.WARNING: "1;33", Severity.NOTE: CYAN}
_LISTED = 8  # commands, devices or dispatches; the JSON and `list` have them all
_LABEL_WIDTH = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add_json(parser)
    parser.add_argument(
        "--fail-on",
        choices=[severity.value for severity in Severity],
        metavar="SEVERITY",
        help="exit with 1 if a finding is this grave or graver: error, warning or note",
    )
    parser.add_argument(
        "--require-lanes",
        action="store_true",
        help="exit with 1 if the trace has no lanes, or a captured launch was not checked",
    )


def run(args: argparse.Namespace) -> int:
    with progress_bar("Reading") as progress:
        trace = open_trace(args.trace, progress)
    with progress_bar("Diagnosing") as progress:
        findings = all_findings(trace, progress)
    summary, overlap = summarise(trace), overlap_verdict(trace, findings)
    if args.json:
        print_json(
            {
                "source": trace.source.value,
                "summary": summary.to_json(),
                "overlap": overlap or None,
                "unchecked": unchecked(trace) or None,
                "coverage": msgspec.to_builtins(coverage(trace)),
                "unfinished": Unfinished(trace).to_json(),
                "problems": [problem.to_json() for problem in trace.problems],
                "findings": [finding.to_json() for finding in findings],
            }
        )
    else:
        _print_summary(trace, summary, trace.title or args.trace, overlap)
        _print_problems(trace)
        _print_findings(findings)
        if caveat := unchecked(trace):
            print()
            paragraph("", caveat)
    if args.require_lanes and (lacking := _lacking_lanes(trace)):
        say(f"--require-lanes is not met. {lacking}")
        return 1
    limit = Severity(args.fail_on).rank if args.fail_on else -1
    return int(any(finding.severity.rank <= limit for finding in findings))


def _lacking_lanes(trace: Trace) -> str:
    if (caveat := unchecked(trace)) or trace.dispatches:
        return caveat
    return (
        "The trace has no lanes, so no kernel was checked inside: record with `--capture '*'`, run "
        "`lanescope replay`, and then report on its output."
    )


def _print_summary(trace: Trace, summary: Summary, title: str, overlap: str) -> None:
    basis = "measured" if trace.has_measured_times else "modelled"
    print(styled(printable(title), BOLD))
    _field("Source", f"{trace.source.value}{f' ({trace.made_by})' if trace.made_by else ''}")
    devices = [f"{d.name} ({d.api})" if d.api else d.name for d in trace.devices]
    _field("Devices", _some(list(dict.fromkeys(devices))))
    _field(
        "Commands",
        f"{summary.commands:,}, with {counted(summary.kernels, 'kernel')}, "
        f"on {counted(summary.queues, 'queue')}",
    )
    if summary.span_ns:
        share = summary.busy_ns / summary.span_ns
        busy = f"{share:.0%}" if share >= 0.01 else "under 1%"
        _field("Run time", f"{duration(summary.span_ns)}, busy for {busy} of it ({basis})")
    if waited_ns := lead_in_ns(trace, summary.span_ns):
        _field("Before it", f"{duration(waited_ns)}, with commands queued and none begun ({basis})")
    if building_ns := build_time_ns(trace):
        _field("Builds", f"{duration(building_ns)}, before or during the run ({basis})")
    if summary.kernel_time_ns:
        _field(
            "Kernel time",
            f"{duration(summary.kernel_time_ns)}, with at most "
            f"{counted(summary.max_kernel_concurrency, 'kernel')} at once ({basis})",
        )
    _field("Overlap", overlap)
    _field("Refused", format_refusals(trace))
    for index, sentence in enumerate(Unfinished(trace).sentences()):
        _field("" if index else "Unfinished", sentence)
    if trace.timing_disturbed:
        _field("Timing", "disturbed by capturing: record without --capture to judge speed")
    alike: dict[str, list[int]] = defaultdict(list)
    for dispatch in trace.dispatches[:_LISTED]:
        alike[_lanes(dispatch)].append(dispatch.command)
    for index, (text, commands) in enumerate(alike.items()):
        _field("" if index else "Lanes", f"{', '.join(f'#{each}' for each in commands)} {text}")
    if len(trace.dispatches) > _LISTED:
        _field("", f"and {len(trace.dispatches) - _LISTED:,} more: see lanescope list")


def _lanes(dispatch: Dispatch) -> str:
    figures = lane_figures(dispatch)
    verdict = f"; against the device: {dispatch.verdict.agreement}" if dispatch.verdict else ""
    return (
        f"{dispatch.kernel}: {figures['simt_efficiency']:.0%} of lanes active, "
        f"{counted(figures['global_load_sectors'], 'sector')} loaded, "
        f"{counted(figures['bank_conflicts'], 'bank conflict')} (simulated){verdict}"
    )


def _print_problems(trace: Trace) -> None:
    if trace.problems:
        print(f"\n{styled('Problems with the trace', BOLD)}")
    for problem in trace.problems:
        paragraph("  - ", problem.with_count)


def _print_findings(findings: list[Finding]) -> None:
    print(f"\n{styled(counted(len(findings), 'finding') if findings else 'No findings', BOLD)}")
    for finding, *others in _alike(findings):
        severity = styled(f"{finding.severity}:", _COLOURS[finding.severity])
        tag = styled(f"[{finding.kind}, {finding.confidence}]", DIM)
        print(f"\n{severity} {styled(printable(finding.title), BOLD)} {tag}")
        paragraph("  ", finding.message)
        paragraph("  Fix:     ", finding.fix)
        if finding.saving_ns:
            paragraph("  Saving:  ", f"at most {duration(finding.saving_ns)} (modelled)")
        paragraph("  Where:   ", finding.where)
        if others:
            lines = format_lines(line for other in others for line in other.lines)
            paragraph("  Also:    ", f"{len(others):,} more like it, on {lines}")


def _alike(findings: list[Finding]) -> Iterable[list[Finding]]:
    """One slip often shows on several lines. Findings that differ only in those are told once."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        key: Hashable = finding
        if finding.lines:
            place = finding.kernel, finding.file, finding.buffer
            key = finding.title, finding.fix, finding.severity, finding.confidence, place
        groups[key].append(finding)
    return groups.values()


def _some(items: Sequence[object]) -> str:
    return first_of([str(item) for item in items[:_LISTED]], len(items))


def _field(label: str, text: str) -> None:
    paragraph(f"  {label}".ljust(_LABEL_WIDTH), text)
