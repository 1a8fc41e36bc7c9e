"""`lanescope report`: a trace's summary and findings."""

import argparse
from dataclasses import asdict

from lanescope.cli.prose import BOLD, CYAN, DIM, RED, paragraph, styled
from lanescope.cli.terminal import print_json, printable, progress_bar
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.diagnose.summary import Summary, lane_figures, summarise
from lanescope.files import open_trace
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Source, Trace
from lanescope.trace.statuses import failed_work, spelled_failure
from lanescope.trace.units import counted, duration

EXAMPLES = """\
  lanescope report run.lanescope
  lanescope report profile.json.gz --json
  lanescope report run.lanescope --fail-on warning"""

_COLOURS = {Severity.ERROR: RED, Severity.WARNING: "1;33", Severity.NOTE: CYAN}
_LISTED = 8  # commands, devices or dispatches; the JSON and `list` have them all
_LABEL_WIDTH = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="a trace, ours or another profiler's")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--fail-on",
        choices=[severity.value for severity in Severity],
        metavar="SEVERITY",
        help="exit with 1 if a finding is this grave or graver: error, warning or note",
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
                "problems": [asdict(problem) for problem in trace.problems],
                "findings": [finding.to_json() for finding in findings],
            }
        )
    else:
        _print_summary(trace, summary, trace.title or args.trace, overlap)
        _print_problems(trace)
        _print_findings(findings)
    limit = Severity(args.fail_on).rank if args.fail_on else -1
    return int(any(finding.severity.rank <= limit for finding in findings))


def _print_summary(trace: Trace, summary: Summary, title: str, overlap: str) -> None:
    basis = "modelled" if trace.source == Source.SIMULATED else "measured"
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
        busy = summary.busy_ns / summary.span_ns
        _field("Run time", f"{duration(summary.span_ns)}, busy for {busy:.0%} of it ({basis})")
    if summary.kernel_time_ns:
        _field(
            "Kernel time",
            f"{duration(summary.kernel_time_ns)}, with at most "
            f"{counted(summary.max_kernel_concurrency, 'kernel')} at once ({basis})",
        )
    _field("Overlap", overlap)
    if len(failed := failed_work(trace)):
        more = f", and {counted(len(failed) - 1, 'more call')} failed" if len(failed) > 1 else ""
        _field("Refused", spelled_failure(trace, failed[0]) + more)
    if trace.timing_disturbed:
        _field("Timing", "disturbed by capturing: record without --capture to judge speed")
    for index, dispatch in enumerate(trace.dispatches[:_LISTED]):
        _field("" if index else "Lanes", _lanes(dispatch))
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
        says_count = problem.count == 1 or f"{problem.count:,}" in problem.message
        paragraph("  - ", problem.message + ("" if says_count else f" ({problem.count:,} times)"))


def _print_findings(findings: list[Finding]) -> None:
    print(f"\n{styled(counted(len(findings), 'finding') if findings else 'No findings', BOLD)}")
    for finding in findings:
        severity = styled(f"{finding.severity}:", _COLOURS[finding.severity])
        tag = styled(f"[{finding.kind}, {finding.confidence}]", DIM)
        print(f"\n{severity} {styled(printable(finding.title), BOLD)} {tag}")
        paragraph("  ", finding.message)
        paragraph("  Fix:     ", finding.fix)
        if finding.saving_ns:
            paragraph("  Saving:  ", f"at most {duration(finding.saving_ns)} (modelled)")
        paragraph("  Where:   ", _place(finding))


def _place(finding: Finding) -> str:
    parts = []
    if finding.line:
        parts.append(f"{finding.file}:{finding.line}" if finding.file else f"line {finding.line}")
    if finding.step is not None:
        parts.append(f"step {finding.step}")
    if total := len(finding.commands):
        listed = ", ".join(map(str, finding.commands[:_LISTED]))
        more = f" and {total - _LISTED:,} more" if total > _LISTED else ""
        parts.append(f"command{'s' * (total > 1)} {listed}{more}")
    return "; ".join(parts)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def _field(label: str, text: str) -> None:
    paragraph(f"  {label}".ljust(_LABEL_WIDTH), text)
