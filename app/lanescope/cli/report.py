"""`lanescope report`: where a trace's time goes, and its findings."""

import argparse

from lanescope.cli.options import add_json, add_time_range, add_trace, time_range_of
from lanescope.cli.reporting import Report, add_baseline_arguments, use_baselines
from lanescope.cli.terminal import opened, print_json, progress_bar, say
from lanescope.diagnose.finding import Severity
from lanescope.diagnose.findings import all_findings, unchecked
from lanescope.diagnose.profile import profile
from lanescope.diagnose.steady import steady_state
from lanescope.diagnose.triage import slight_launches, within
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace

EXAMPLES = """\
lanescope report run.lanescope
lanescope report run.lanescope --steady
lanescope report lanes.lanescope --kernel 'transpose*'
lanescope report profile.json.gz --from 2s --to 2.5s --json
lanescope report run.lanescope --write-baseline accepted.txt
lanescope report lanes.lanescope --fail-on error --require-lanes --baseline accepted.txt"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add_json(parser)
    add = parser.add_argument
    add(
        "--fail-on",
        choices=[severity.value for severity in Severity],
        metavar="SEVERITY",
        help="exit with 1 if a finding is this grave or graver: error, warning or note",
    )
    add(
        "--require-lanes",
        action="store_true",
        help="exit with 1 if the trace has no lanes, or a captured launch was not checked",
    )
    add(
        "--kernel", default="", metavar="GLOB", help="give these kernels' cost in full; or #COMMAND"
    )
    add_baseline_arguments(parser)
    add_time_range(parser)
    add("--steady", action="store_true", help="only the main loop, less its first pass")


def run(args: argparse.Namespace) -> int:
    with progress_bar("Reading") as progress:
        trace = opened(args.trace, progress)
    if args.kernel:
        from lanescope.diagnose.cost.kernel import chosen_launches

        chosen_launches(trace, [each.command for each in trace.dispatches], args.kernel)
    time_range, steady = time_range_of(args), steady_state(trace) if args.steady else None
    if args.steady:
        if time_range:
            raise InputError("--steady chooses its own range of time: leave out --from and --to")
        if steady is None:
            raise InputError("there is no steady state: no commands come round three times")
        time_range = steady.time_range
    is_brief = trace.dispatches and not (args.json or args.all or args.kernel or time_range)
    folded = slight_launches(trace, profile(trace, None).busy_ns) if is_brief else ()
    with progress_bar("Diagnosing") as progress:
        findings = all_findings(trace, progress, unmodelled=folded)
    if time_range:
        findings = within(trace, findings, time_range)
    use_baselines(args, findings)
    report = Report(trace, findings, trace.title or args.trace, time_range, kernel=args.kernel)
    if args.json:
        print_json(report.to_json())
    else:
        report.print_run(in_full=args.all, with_costs=True)
        report.print_findings(in_full=args.all)
    if args.require_lanes and (lacking := _lacking_lanes(trace)):
        say(f"--require-lanes is not met. {lacking}")
        return 1
    limit = Severity(args.fail_on).rank if args.fail_on else -1
    return int(any(each.severity.rank <= limit and not each.accepted for each in findings))


def _lacking_lanes(trace: Trace) -> str:
    if (caveat := unchecked(trace)) or trace.dispatches:
        return caveat
    return (
        "The trace has no lanes, so no kernel was checked inside: record with `--capture '*'`, run "
        "`lanescope replay`, and then report on its output."
    )
