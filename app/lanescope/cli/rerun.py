"""`lanescope rerun`: runs captured dispatches on a real driver, and compares their outputs."""

import argparse
from collections import Counter
from pathlib import Path

from lanescope.capture.drivers import find_driver
from lanescope.cli.options import add_json, add_trace_output, at_least, parsed_by
from lanescope.cli.prose import paragraph
from lanescope.cli.report_measured import print_measurement
from lanescope.cli.terminal import print_json, printable, progress_bar
from lanescope.cli.tolerances import add_tolerance_arguments, rules_of, tolerance_of
from lanescope.compare.describing import facts_of
from lanescope.diagnose.replaying import chosen_captures
from lanescope.replay.notation import parse_numbers
from lanescope.rerunning.opening import open_captured
from lanescope.rerunning.reruns import Rerun, RerunOptions, rerun_trace
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.file import save_trace
from lanescope.trace.model import Trace
from lanescope.wording import render
from lanescope.wording.differences.outputs import format_unchecked
from lanescope.wording.units import counted, duration

EXAMPLES = """\
lanescope rerun run.lanescope --driver nvidia
lanescope rerun run.lanescope --driver ./libze_mine.so --kernel 'blur*' -o mine.lanescope
lanescope rerun reduce.toml --driver pocl --repeats 20
lanescope rerun reduce.toml --driver nvidia --probe -o measured.lanescope

This runs the trace's code natively, so use it only on traces that you trust.
The status is 1 if any launch differs, with probes or without, or could not be run or probed."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", type=Path, metavar="TRACE", help="recorded with --capture; or a launch file")
    add("--driver", required=True, metavar="NAME", help="as doctor names it, or its library")
    add("--device", default="", metavar="WHICH", help="the driver's, by number or part of its name")
    add("--probe", action="store_true", help="measure residency and lanes (NVIDIA's OpenCL only)")
    add_trace_output(parser, required=False)
    add("--kernel", metavar="GLOB", help="run only kernels of this name")
    numbers = parsed_by(parse_numbers)
    add("--command", type=numbers, metavar="IDS", help="run only these, as `list` numbers them")
    add_run_arguments(parser)
    add_json(parser)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--repeats",
        type=at_least(1),
        default=RerunOptions.repeats,
        metavar="N",
        help="runs of each launch, all timed and judged (default: %(default)s)",
    )
    add(
        "--timeout",
        type=float,
        default=RerunOptions.timeout_s,
        metavar="SECONDS",
        help="for each build and each run (default: %(default)s)",
    )
    add_tolerance_arguments(parser)


def run(args: argparse.Namespace) -> int:
    driver = find_driver(args.driver)
    with progress_bar("Reading") as progress:
        trace = open_captured(args.trace, progress)
    commands = chosen_captures(trace, args.command or (), args.kernel or "*")
    limits = tolerance_of(args), rules_of(args)
    options = RerunOptions(commands, args.repeats, args.timeout, *limits, args.device, args.probe)
    with progress_bar(f"Running on {driver.name}") as progress:
        done = rerun_trace(trace, driver, options, progress)
    if args.output:
        save_trace(done.trace, args.output, compress=args.compress)
    if args.json:
        print_json(done.to_json())
    else:
        _print(done, trace)
    return int(not done.passed)


def _print(done: Rerun, original: Trace) -> None:
    for each in done.launches:
        took = "" if each.duration_ns is None else f" in {duration(each.duration_ns)}"
        head = printable(f"{each.command:>5}  {each.kernel}{took}: {each.outcome}.")
        print(head, printable(each.message, lines=True).replace("\n", "\n       "))
        if each.measurement:
            print_measurement(done.trace, each.measurement, "       ")
        if not each.passed:
            paragraph("       ", render(facts_of(original, each.command, "The trace")).message)
    outcomes = Counter(each.outcome for each in done.launches)
    tally = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
    launched = int((done.trace.commands.kind == CommandKind.KERNEL).sum())
    share = f"{len(done.launches):,} of {counted(launched, 'launch', 'launches')}"
    unchecked = format_unchecked(int(original.commands.transfers().sum()))
    print(printable(f"{share}, on {done.device.name}: {tally}.{unchecked}"))
    if unsound := sum(not each.is_sound for each in done.trace.measurements):
        print(f"Probes failed, or changed the output, in {counted(unsound, 'launch', 'launches')}.")
