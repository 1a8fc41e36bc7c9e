"""The report that `report` and `check` print.

The parts on kernels' costs and on probes are imported only for a trace that has lanes or
measurements: they bring in the simulator, which takes longer than the rest of a small report.
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from lanescope.cli.prose import BOLD, DIM, paragraph, styled
from lanescope.cli.report_findings import print_findings
from lanescope.cli.report_time import print_time
from lanescope.cli.terminal import say, verbatim
from lanescope.diagnose.baseline import accept, add_to_baseline, read_baseline
from lanescope.diagnose.checking import mismatches
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.findings import coverage, overlap_verdict, unchecked
from lanescope.diagnose.profile import Profile, TimeRange, profile
from lanescope.diagnose.steady import steady_state
from lanescope.diagnose.summary import Summary, lane_figures, lead_in_ns, summarise
from lanescope.diagnose.triage import triage
from lanescope.diagnose.unfinished import Unfinished
from lanescope.evidence.saved import SavedEvidence
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Source, Trace
from lanescope.trace.statuses import format_refusals
from lanescope.wording.names import short
from lanescope.wording.phrases import first_of
from lanescope.wording.units import counted, duration

if TYPE_CHECKING:
    from lanescope.diagnose.cost.kernel import KernelCost

_LISTED = 8  # commands, devices or dispatches; the JSON and `list` have them all
_COSTS_TOLD = 2
_LABEL_WIDTH = 16


def add_baseline_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--all", action="store_true", help="give every kernel, line and finding in full")
    add("--baseline", type=Path, metavar="FILE", help="findings that are accepted, and do not fail")
    add("--write-baseline", type=Path, metavar="FILE", help="add these findings to such a file")


def use_baselines(args: argparse.Namespace, findings: list[Finding]) -> None:
    if args.write_baseline:
        added = add_to_baseline(args.write_baseline, findings)
        say(f"added {counted(added, 'line')} to {args.write_baseline}")
    if args.baseline:
        accept(findings, read_baseline(args.baseline))


@dataclass
class Report:
    trace: Trace
    findings: list[Finding]
    title: str
    time_range: TimeRange | None = None
    refusals: Mapping[int, SavedEvidence] = field(default_factory=dict)  # of a replay, by command
    kernel: str = ""  # a glob, or '#4': the kernels whose cost is told in full

    @cached_property
    def _time(self) -> Profile:
        return profile(self.trace, self.time_range)

    def to_json(self) -> dict[str, Any]:
        trace = self.trace
        return {
            "source": trace.source.value,
            "summary": summarise(trace).to_json(),
            **self._time.to_json(),
            "kernel_costs": [each.to_json() for each in self._costs()] if trace.dispatches else [],
            "overlap": overlap_verdict(trace, self.findings) or None,
            "unchecked": unchecked(trace) or None,
            "coverage": msgspec.to_builtins(coverage(trace)),
            "measured": _measured(trace) if trace.measurements else [],
            "unfinished": Unfinished(trace).to_json(),
            "problems": [problem.to_json() for problem in trace.problems],
            "findings": [finding.to_json() for finding in self.findings],
        }

    def print_run(self, *, in_full: bool, with_costs: bool = False) -> None:
        """What ran, and where the time went."""
        trace, time = self.trace, self._time
        _print_summary(trace, summarise(trace), self.title)
        if trace.has_program_times and time.total_ns:
            print_time(time, self.time_range is None, steady_state(trace), in_full)
        if in_full or len(trace.dispatches) <= _LISTED or not trace.has_measured_times:
            _print_lanes(trace)
        if trace.measurements:
            from lanescope.cli.report_measured import print_measurements

            print_measurements(trace, in_full)
        if trace.dispatches and (with_costs or in_full):
            self._print_costs(in_full or bool(self.kernel))

    def print_findings(self, *, in_full: bool) -> None:
        trace, time = self.trace, self._time
        _print_problems(trace)
        _print_mismatches(trace, self.refusals)
        print_findings(trace, triage(trace, self.findings, time.busy_ns), in_full)
        if self.time_range and any(each.saving_ns for each in self.findings):
            print("\nThese findings touch the range. Their figures are of the whole run.")
        for remark in filter(None, (overlap_verdict(trace, self.findings), unchecked(trace))):
            print()
            paragraph("", remark)

    def _print_costs(self, in_full: bool) -> None:
        from lanescope.cli.report_cost import print_cost

        for each in self._costs(None if in_full else _COSTS_TOLD):
            print_cost(each, in_full)
        if not in_full:
            print(styled("  --kernel NAME gives every limit and line, and the roofline.", DIM))

    def _costs(self, most: int | None = None) -> list["KernelCost"]:
        """Of each kernel's longest launch that has lanes, the longest first."""
        from lanescope.diagnose.cost.kernel import chosen_launches, kernel_cost

        trace = self.trace
        commands = [each.command for each in trace.dispatches]
        commands = chosen_launches(trace, commands, self.kernel or "*")
        commands.sort(key=lambda each: trace.commands.start_ns[each] - trace.commands.end_ns[each])
        dispatches = filter(None, map(trace.dispatch_of, commands[:most]))
        return [kernel_cost(trace, each, self.findings) for each in dispatches]


def _measured(trace: Trace) -> list[dict[str, Any]]:
    from lanescope.diagnose.measured import Figures

    return [Figures(trace, each).to_json() for each in trace.measurements]


def _print_summary(trace: Trace, summary: Summary, title: str) -> None:
    basis = "measured" if trace.has_measured_times else "modelled"
    print(styled(verbatim(title), BOLD))
    _field("Source", f"{trace.source.value}{f' ({trace.made_by})' if trace.made_by else ''}")
    devices = [f"{d.name} ({d.api})" if d.api else d.name for d in trace.devices]
    _field("Devices", _some(list(dict.fromkeys(devices))))
    _field(
        "Commands",
        f"{summary.commands:,}, with {counted(summary.kernels, 'kernel')}, "
        f"on {counted(summary.queues, 'queue')}",
    )
    if summary.span_ns and trace.source != Source.RERUN:
        share = summary.busy_ns / summary.span_ns
        busy = f"{share:.0%}" if share >= 0.01 else "under 1%"
        _field("Run time", f"{duration(summary.span_ns)}, busy for {busy} of it ({basis})")
    if waited_ns := lead_in_ns(trace, summary.span_ns):
        _field("Before it", f"{duration(waited_ns)}, with commands queued and none begun ({basis})")
    if summary.kernel_time_ns:
        _field(
            "Kernel time",
            f"{duration(summary.kernel_time_ns)}, with at most "
            f"{counted(summary.max_kernel_concurrency, 'kernel')} at once ({basis})",
        )
    _field("Refused", format_refusals(trace))
    for index, sentence in enumerate(Unfinished(trace).sentences()):
        _field("" if index else "Unfinished", sentence)
    if trace.timing_disturbed:
        _field("Timing", "disturbed by capturing: record without --capture to judge speed")


def _print_lanes(trace: Trace) -> None:
    alike: dict[str, list[int]] = defaultdict(list)
    for dispatch in trace.dispatches[:_LISTED]:
        alike[_lanes(dispatch)].append(dispatch.command)
    if alike:
        print(f"\n{styled('Lanes', BOLD)}")
    for text, commands in alike.items():
        paragraph("  ", f"{', '.join(f'#{each}' for each in commands)} {text}")
    if len(trace.dispatches) > _LISTED:
        print(f"  and {len(trace.dispatches) - _LISTED:,} more: see lanescope list")


def _print_mismatches(trace: Trace, refusals: Mapping[int, SavedEvidence]) -> None:
    if said := mismatches(trace, refusals):
        print(f"\n{styled('Against the device', BOLD)}")
    for sentence in said.values():
        paragraph("  - ", sentence)


def _lanes(dispatch: Dispatch) -> str:
    figures = lane_figures(dispatch, with_cost=False)
    verdict = f"; against the device: {dispatch.verdict.outcome}" if dispatch.verdict else ""
    return (
        f"{short(dispatch.kernel)}: {figures['simt_efficiency']:.0%} of lanes active, "
        f"{counted(figures['global_load_sectors'], 'sector')} loaded, "
        f"{counted(figures['bank_conflicts'], 'bank conflict')} (simulated){verdict}"
    )


def _print_problems(trace: Trace) -> None:
    if trace.problems:
        print(f"\n{styled('Problems with the trace', BOLD)}")
    for problem in trace.problems:
        paragraph("  - ", problem.with_count)


def _some(items: Sequence[object]) -> str:
    return first_of([str(item) for item in items[:_LISTED]], len(items))


def _field(label: str, text: str) -> None:
    paragraph(f"  {label}".ljust(_LABEL_WIDTH), text)
